import os
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from benchmarks.serving import SHARED, running_app
from tests import oracles
from tests.browser import driving as user
from tests.conftest import unavailable


@pytest.fixture(scope="module")
def server():
    with running_app("demo:words", *SHARED) as started:
        yield started


def bytes_written(server):
    if not (counters := Path(f"/proc/{server.pid}/io")).exists():
        unavailable("This system does not count a process's writes")
    return int(re.search(r"wchar: (\d+)", counters.read_text())[1])


def test_an_upload_stays_with_its_visitor_and_off_the_disk(page, browser, server, tmp_path):
    X, y = oracles.blobs(4000, 100)
    np.savez(tmp_path / "private.npz", vectors=X, secret=y)
    page.goto(f"{server.url}/erase?demo=tense&erased=1")
    expect(user.headline(page)).to_contain_text("a non-linear one")  # every module is compiled
    user.go_to(page, "Data")
    expect(page.get_by_text("25MB per file").first).to_be_visible()
    before = bytes_written(server)
    user.upload(page, tmp_path / "private.npz")
    expect(page.get_by_text("private.npz: 4,000 rows")).to_be_visible()
    assert bytes_written(server) - before < X.nbytes / 4
    user.press(page, "Go and erase")
    user.press(page, "Erase")
    expect(user.headline(page)).to_contain_text("“secret” is")

    with browser.new_context() as elsewhere:
        other = elsewhere.new_page()
        other.goto(f"{server.url}/erase")
        user.wait_for_points(other, "Before", 12000)
        assert "she" in user.trace(other, "Before", "hovertext")
        expect(user.headline(other)).to_contain_text("Press Erase")
        user.go_to(other, "Data")
        expect(other.get_by_text("demo:words: 12,000 rows")).to_be_visible()
        expect(other.get_by_text(re.compile("private|secret|Page not found"))).to_have_count(0)


def test_encodings_are_not_cached(page, server, model_folder, tmp_path):
    cached = set((cache := Path(os.environ["ERASURE_CACHE"])).rglob("*"))
    texts = [f"A diary, and this is its page number {number}." for number in range(20)]
    pd.DataFrame({"text": texts, "label": ["a", "b"] * 10}).to_csv(tmp_path / "t.csv", index=False)
    page.goto(f"{server.url}/data")
    user.upload(page, tmp_path / "t.csv")
    user.press(page, "Encode")
    expect(page.get_by_text("t.csv: 20 rows, 384 dimensions")).to_be_visible()
    assert set(cache.rglob("*")) == cached
