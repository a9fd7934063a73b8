import os
import sys
from contextlib import contextmanager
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


@pytest.fixture(scope="package")
def browser():
    if chromium_path() is None:
        unavailable("Chromium is not on PATH, and ERASURE_CHROMIUM does not name it")
    with chromium("--js-flags=--no-turbofan") as started:  # a visit ends before it would pay
        yield started


@pytest.fixture(scope="package")
def url(browser, tmp_path_factory):
    with serving([*ERASURE, "--no-browser", "--port"], tmp_path_factory.mktemp("app")) as server:
        yield server.url


@contextmanager
def watched_page(browser):
    """Fails on a script error, a Python exception, or a request to another host."""
    # The layout is that of a full-size window, and there is a quarter as much to paint.
    context = browser.new_context(viewport={"width": 1280, "height": 720}, device_scale_factor=0.5)
    page, problems = context.new_page(), []
    page.set_default_timeout(60_000)
    page.on("pageerror", lambda error: problems.append(str(error)))

    def note_other_hosts(request):  # the browser resolves none of them
        if urlparse(request.url).hostname not in ("127.0.0.1", "lab.test", None):
            problems.append(request.url)

    page.on("requestfailed", note_other_hosts)
    yield page
    problems += page.get_by_test_id("stException").all_inner_texts()
    context.close()
    assert problems == []


@pytest.fixture(scope="module")
def visit(browser, url):
    """One tab for a module's tests: opening the app costs as much as a short test."""
    with watched_page(browser) as opened:
        opened.goto(f"{url}/data")
        yield opened


@pytest.fixture
def page(browser):
    with watched_page(browser) as opened:
        yield opened
