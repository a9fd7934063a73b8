import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from urllib.parse import urlparse

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.conftest import unavailable

# The install check points this at a copy outside the checkout.
ERASURE = (
    [os.environ["ERASURE_COMMAND"]]
    if "ERASURE_COMMAND" in os.environ
    else [sys.executable, "-m", "erasure"]
)
expect.set_options(timeout=60_000)


@contextmanager
def serving(command, folder):
    """Runs `command`, which ends in a port flag, and yields its URL."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with (folder / "server.log").open("w") as log:
        server = subprocess.Popen([*command, str(port)], cwd=folder, stdout=log, stderr=log)
    try:
        for _ in range(300):
            with socket.socket() as client:
                if client.connect_ex(("127.0.0.1", port)) == 0 or server.poll() is not None:
                    break
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}"
    finally:
        server.kill()
        server.wait()


@pytest.fixture(scope="session")
def browser():
    names = (os.environ.get("ERASURE_CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        unavailable("Chromium is not on PATH, and ERASURE_CHROMIUM does not name it")
    flags = [
        "--disable-quic",
        "--disable-background-networking",
        "--disable-component-update",
        "--enable-unsafe-swiftshader",
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=flags)


@pytest.fixture(scope="session")
def url(browser, tmp_path_factory):
    with serving([*ERASURE, "--no-browser", "--port"], tmp_path_factory.mktemp("app")) as address:
        yield address


@pytest.fixture
def page(browser):
    """Fails the test on a script error, a Python exception, or a request to another host."""
    context = browser.new_context(viewport={"width": 1280, "height": 720})
    page, problems = context.new_page(), []
    page.set_default_timeout(60_000)
    page.on("pageerror", lambda error: problems.append(str(error)))

    def keep_local(route):
        problems.append(route.request.url)
        route.abort()

    page.route(lambda url: urlparse(url).hostname not in ("127.0.0.1", None), keep_local)
    yield page
    problems += page.get_by_test_id("stException").all_inner_texts()
    context.close()
    assert problems == []
