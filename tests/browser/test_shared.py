import re
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

from benchmarks.serving import SHARED, running_app
from erasure import load
from tests import oracles
from tests.browser import driving as user
from tests.browser.conftest import watched_page
from tests.conftest import unavailable


@pytest.fixture(scope="module")
def server():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONDONTWRITEBYTECODE", "1")  # or its imports would count as writes
        with running_app("demo:tense", *SHARED) as started:
            yield started


def bytes_written(server):
    if not (counters := Path(f"/proc/{server.pid}/io")).exists():
        unavailable("This system does not count a process's writes")
    return int(re.search(r"wchar: (\d+)", counters.read_text())[1])


def test_an_upload_stays_with_its_visitor_and_off_the_disk(page, browser, server, tmp_path):
    tense = load("demo:tense")
    X, y = oracles.blobs(600, 400)
    np.savez(tmp_path / "private.npz", vectors=X, secret=y)
    page.goto(f"{server.url}/data")
    expect(page.get_by_text("25MB per file").first).to_be_visible()
    before = bytes_written(server)
    user.upload(page, tmp_path / "private.npz")
    expect(page.get_by_text("private.npz: 600 rows")).to_be_visible()
    assert bytes_written(server) - before < X.nbytes / 4
    user.press(page, "Go and erase")
    user.press(page, "Erase")
    expect(user.headline(page)).to_contain_text(re.compile("“secret” (is|may) "))
    verdict, link = user.headline(page).inner_text(), page.url

    with watched_page(browser) as other:
        other.goto(f"{server.url}/erase")
        user.wait_for_points(other, "Before", len(tense.vectors))
        assert other.evaluate(
            "Object.values(labRows).some((rows) => rows.captions.includes('walked'))"
        )
        expect(user.headline(other)).to_contain_text("Press Erase")
        user.go_to(other, "Data")
        expect(other.get_by_text(f"demo:tense: {len(tense.vectors):,} rows")).to_be_visible()
        expect(other.get_by_text(re.compile("private|secret|Page not found"))).to_have_count(0)

        np.savez(tmp_path / "theirs.npz", vectors=X[:500, :9], label=y[:500])
        user.upload(other, tmp_path / "theirs.npz")
        expect(other).to_have_url(re.compile("file=theirs.npz"))
        for tab in (page, other):
            tab.reload()
        expect(user.headline(page)).to_have_text(verdict)
        expect(other.get_by_text("theirs.npz: 500 rows")).to_be_visible()
        expect(other.get_by_text(re.compile("private|secret"))).to_have_count(0)
        other.goto(link)
        expect(other.get_by_text("This link needs the file private.npz")).to_be_visible()

        (cookie,) = (c for c in other.context.cookies() if c["name"].startswith("erasure-lab"))
        assert (cookie["value"] in link + other.url, cookie["httpOnly"]) == (False, True)
        user.press(other, "Go on without it")
        expect(other).to_have_url(re.compile("file=theirs.npz"))
        own = other.url
        other.goto("about:blank")
        other.context.add_cookies([cookie | {"value": "0" * 64}])  # as if it had expired
        other.goto(own)
        expect(other.get_by_text("the tab was away for too long")).to_be_visible()
        expect(other.get_by_text("500 rows")).to_have_count(0)
