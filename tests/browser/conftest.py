import os
import sys
from urllib.parse import urlparse

import pytest
from playwright.sync_api import expect

from benchmarks.serving import chromium, chromium_path, serving
from tests.conftest import unavailable

# The install check points this at a copy outside the checkout.
ERASURE = (
    [os.environ["ERASURE_COMMAND"]]
    if "ERASURE_COMMAND" in os.environ
    else [sys.executable, "-m", "erasure"]
)
expect.set_options(timeout=60_000)


@pytest.fixture(scope="session")
def browser():
    if chromium_path() is None:
        unavailable("Chromium is not on PATH, and ERASURE_CHROMIUM does not name it")
    with chromium() as started:
        yield started


@pytest.fixture(scope="session")
def url(browser, tmp_path_factory):
    with serving([*ERASURE, "--no-browser", "--port"], tmp_path_factory.mktemp("app")) as server:
        yield server.url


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
