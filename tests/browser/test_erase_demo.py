"""One visit to the first page. The tests that replace its result come last."""

import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from erasure import Eraser
from erasure.display.text.verdict import verdicts
from erasure.experiment.question import Question
from erasure.experiment.run import Experiment
from erasure.experiment.source import MethodChoice
from erasure.utils.files import app_folder
from tests.browser import driving as user
from tests.browser import playing
from tests.browser.conftest import watched_page


@pytest.fixture(scope="module")
def page(browser, url):
    with watched_page(browser) as opened:
        opened.add_init_script(playing.KEEP_TIMERS)
        opened.goto(f"{url}/?demo=reviews")
        user.wait_for_points(opened, "Before", 3000)
        playing.watch_to_the_end(opened, "site")
        yield opened


def test_one_button_reaches_the_verdict(page, reviews, tmp_path):
    expected = Experiment(reviews, Question(("site",), "sentiment")).run(MethodChoice())
    expect(user.headline(page)).to_have_text(verdicts(expected)[0])
    eraser = Eraser.load(user.download(page, "Download the eraser", tmp_path))
    np.testing.assert_allclose(eraser.matrix, expected.fit.eraser.matrix, atol=1e-6)
    assert eraser.metadata["encoder"].endswith("all-MiniLM-L6-v2")


def test_dragging_along_the_curve_shows_any_round_without_the_server(page):
    user.settle(page)
    page.evaluate("""() => {
        const send = WebSocket.prototype.send
        window.sent = 0
        WebSocket.prototype.send = function (message) { sent++; send.call(this, message) }
    }""")
    rounds, line = page.get_by_role("slider", name="round again"), page.locator(".lab-round-line")
    width_of_cloud = """(plot) => {
        const canvas = plot.querySelector(".lab-overlay")
        const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height)
        const columns = new Set()
        data.forEach((value, at) => at % 4 === 3 && value && columns.add((at >> 2) % canvas.width))
        return columns.size
    }"""
    rounds.press("Home")
    expect(line).to_contain_text("Round 0: nothing is erased yet")
    wide = user.plot(page, "After").evaluate(width_of_cloud)
    rounds.press("ArrowRight")
    expect(line).to_contain_text("Round 1:")
    rounds.hover(position={"x": 60, "y": 150})
    box = rounds.bounding_box()
    page.mouse.down()
    page.mouse.move(box["x"] + 0.6 * box["width"], box["y"] + 150, steps=4)
    page.mouse.up()
    loss = user.trace(page, user.LOSS, "y")[int(rounds.get_attribute("aria-valuenow"))]
    expect(line).to_contain_text(f"loss {loss:.2f}")
    assert 0 < user.plot(page, "After").evaluate(width_of_cloud) < wide / 2
    rounds.press("End")
    expect(user.plot(page, "After")).not_to_have_class(re.compile("lab-moving"))
    assert (line.is_visible(), page.evaluate("sent")) == (False, 0)


def test_the_picture_morphs_recolours_and_selects(page):
    user.wait_for_points(page, "After", 3000)
    slider = user.morph_slider(page)
    expect(slider).to_have_value("1")
    after = user.trace(page, "After", "x")
    user.choose(page, "Colour by", "sentiment")
    expect(page.locator(".lab-bar").first).to_contain_text("negative")
    assert user.trace(page, "After", "x") == after
    slider.fill("0")
    assert user.trace(page, "After", "x") == user.trace(page, "Before", "x") != after

    user.plot(page, "Before").scroll_into_view_if_needed()
    box = user.plot(page, "Before").bounding_box()
    page.mouse.move(box["x"] + 100, box["y"] + 100)
    page.mouse.down()
    for x, y in ((250, 100), (250, 220), (100, 220)):
        page.mouse.move(box["x"] + x, box["y"] + y, steps=5)
    page.mouse.up()
    listed = page.get_by_text(re.compile(r"\d rows selected"))
    count = int(re.sub(r"\D", "", listed.inner_text()))
    user.choose(page, "Axes", "A new PCA for each plot")
    expect(listed).to_be_visible()
    assert (count > 100, user.painted(page, "After") > 0) == (True, True)
    expect(user.plot(page, "After")).to_have_class(re.compile("lab-dimmed"))
    user.press(page, "Clear")
    user.settle(page)


def test_a_clicked_point_gets_its_neighbours_and_downloads(page, reviews, tmp_path):
    place = """(plot) => {
        const {xaxis, yaxis} = plot._fullLayout, {x, y} = plot._fullData[0]
        const point = x.indexOf(Math.min(...x))
        return {x: xaxis._offset + xaxis.l2p(x[point]), y: yaxis._offset + yaxis.l2p(y[point])}
    }"""
    before = user.plot(page, "Before")
    before.scroll_into_view_if_needed()
    box, point = before.bounding_box(), before.evaluate(place)
    page.mouse.move(box["x"] + point["x"], box["y"] + point["y"], steps=5)
    expect(page.locator(".lab-tip")).to_be_visible(timeout=5000)
    page.mouse.down()
    page.mouse.up()
    expect(page.get_by_text("1 row selected")).to_be_visible()
    (row,) = pd.read_csv(user.download(page, "These rows", tmp_path))["row"]
    nearest = np.argsort(-reviews.vectors @ reviews.vectors[row])[1]
    expect(page.get_by_text(reviews.columns["text"][nearest][:30]).first).to_be_visible()
    user.press(page, "Clear")


def test_a_step_is_one_round_and_stopping_keeps_the_best(page):
    playing.step_and_stop(page)


def test_pausing_survives_a_change_of_page(page):
    user.pick(page, "Watch")
    user.set_rank(page, 1)
    user.press(page, "Erase")
    user.press(page, "Pause")
    expect(user.headline(page)).to_have_text(re.compile(r"Round \d+.*paused"))
    page.wait_for_timeout(1000)
    paused_at = user.headline(page).inner_text()
    user.go_to(page, "Data")
    user.go_to(page, "Erase")
    expect(user.headline(page)).to_have_text(paused_at)
    user.press(page, "Resume")
    user.pick(page, "Full speed")
    expect(user.headline(page)).to_contain_text(re.compile("is (reduced|not erased)"))


def test_the_menus_reach_every_page(page, url):
    page.goto(f"{url}/?demo=faces")
    pages = {path.stem for path in (app_folder() / "pages").glob("[a-z]*.py")}
    for name in sorted(pages - {"erase"}):
        user.go_to(page, name.title())
        page.wait_for_url(f"**/{name}**")
        content = {"glossary": "h3#probe", "playground": ".pg"}.get(
            name, ".lab-headline, .lab-plot"
        )
        expect(page.locator(content).first).to_be_visible()
        if name not in ("learn", "playground", "compare", "glossary"):
            menu = page.get_by_role(
                "button", name=re.compile(rf"^(Studies|Your files) ?: {name.title()}")
            )
            expect(menu).to_be_visible()
