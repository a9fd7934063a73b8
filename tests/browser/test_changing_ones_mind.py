"""Random steps in a real browser, with Back and reload among them."""

import os
import random
import re
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from erasure.methods.registry import METHODS
from tests.browser import driving as user
from tests.pages import wandering

SEQUENCES = int(os.environ.get("ERASURE_BROWSER_SEQUENCES", "2"))
STEPS = ["method", "rank", "page", "run", "run", "back", "back", "reload"]


def is_ready(page):
    user.settle(page)
    expect(user.headline(page)).to_be_visible()
    expect(page.get_by_role("button", name=re.compile("(Stop|Cancel)$"))).to_have_count(0)
    user.settle(page)


@pytest.mark.parametrize("seed", range(SEQUENCES))
def test_back_undoes_one_move_and_a_result_is_fresh_or_marked(page, url, file, seed):
    chance = random.Random(seed)
    page.goto(f"{url}/data")
    user.upload(page, file(wandering.FILES["words.npz"], "words.npz"))
    expect(page).to_have_url(re.compile("file="))
    user.go_to(page, "Words")
    user.choose(page, "Method", "LEACE")
    user.press(page, "Erase")
    moves, steps = [("Words", wandering.Controls("words.npz", method="leace"))], []
    for step in chance.sample(STEPS, len(STEPS)) + chance.sample(STEPS, 4):
        is_ready(page)
        steps.append(step)
        title, now = moves[-1]
        if step == "method":
            name = chance.choice([m for m in ("leace", "random", "pls") if m != now.method])
            user.choose(page, "Method", METHODS[name].title)
            moves.append((title, replace(now, method=name)))
        elif step == "rank" and now.rank is None:
            user.set_rank(page, 1)
            moves.append((title, replace(now, rank=1)))
        elif step == "page":
            user.go_to(page, title := "Erase" if title == "Words" else "Words")
            moves.append((title, now))
        elif step == "run":
            user.press(page, "Erase")
        elif step == "back" and len(moves) > 1:
            page.go_back()
            moves.pop()
        elif step == "reload":
            page.reload()
        is_ready(page)
        title, now = moves[-1]
        assert ("/words" in page.url) == (title == "Words"), steps
        expect(page.get_by_role("combobox", name="Method")).to_have_value(METHODS[now.method].title)
        expect(page.get_by_role("spinbutton", name="Rank")).to_have_value(str(now.rank or ""))
        is_marked = page.get_by_text("This result is out of date").count()
        assert is_marked or user.headline(page).inner_text() == wandering.sentence("erase", now), (
            steps
        )
