import json
import re

import pandas as pd
import pytest
from playwright.sync_api import expect

from erasure import load
from erasure.cli import main
from erasure.dataset import row_captions
from erasure.methods.registry import METHODS
from tests import oracles
from tests.browser import driving as user

MAIN = "The best linear probe's accuracy against the rank"
TRADE_OFF = "The strongest probe's accuracy against the damage"
# The opacity of each canvas under the centre of its ring, which is 0 where no point is drawn.
UNDER_RINGS = """(rings) => rings.map((ring) => {
    const canvas = ring.parentElement.querySelector("canvas")
    const [x, y] = [ring.style.left, ring.style.top].map((at) => parseFloat(at) * devicePixelRatio)
    return canvas.getContext("2d").getImageData(x, y, 1, 1).data[3]
})"""


def test_stopping_keeps_the_runs_that_finished(visit):
    page = visit
    user.go_to(page, "Compare")
    user.choose(page, "Methods", "Kernel game")  # so that it is slow enough to stop
    user.press(page, "Compare")
    user.wait_for_points(page, MAIN, 2)
    user.press(page, "Stop")
    expect(page.get_by_text("Stopped early")).to_be_visible()
    assert user.trace(page, MAIN, "x")[:2] == [0, 1]
    expect(page.locator(".lab-small b").first).to_have_text("Original")
    expect(page.locator(".lab-small")).to_have_count(6)
    expect(page.get_by_text("Waiting for this method")).to_have_count(0)


def test_pointing_marks_one_row_in_every_plot_without_asking_the_server(page, url):
    sent = []
    page.on("websocket", lambda socket: socket.on("framesent", lambda frame: sent.append(frame)))
    page.goto(f"{url}/compare?demo=tense&methods=leace,random&ranks=1&compared=1")
    expect(user.headline(page)).to_contain_text("takes 1 direction with LEACE")
    user.settle(page)
    canvases, rings = page.locator(".lab-small canvas"), page.locator(".lab-ring:visible")
    tip, before = page.locator(".lab-small-tip"), len(sent)
    assert before > 0
    canvases.nth(1).hover()
    expect(rings).to_have_count(3)
    assert all(rings.evaluate_all(UNDER_RINGS))
    row = int(re.match(r"Row (\d+)", tip.inner_text())[1])
    expect(tip).to_contain_text(row_captions(load("demo:tense")).iloc[row])
    page.mouse.move(0, 0)
    expect(rings).to_have_count(0)

    canvases.first.press("ArrowRight")
    leftmost = rings.first.bounding_box()["x"]
    canvases.first.press("ArrowLeft")  # wraps around to the rightmost point
    assert rings.first.bounding_box()["x"] > leftmost + 100
    assert len(sent) == before

    page.set_viewport_size({"width": 390, "height": 800})
    expect(canvases.nth(1)).to_be_in_viewport(ratio=0.99)
    assert tip.evaluate("(tip) => tip.getBoundingClientRect().right <= innerWidth")


def test_a_comparison_matches_the_command_and_a_row_becomes_the_eraser(visit, tmp_path, capsys):
    X, y = oracles.blobs(1000)
    path = tmp_path / "mine.csv"
    pd.DataFrame(X).add_prefix("dim_").assign(label=y).to_csv(path, index=False)
    page = visit
    user.go_to(page, "Data")
    user.upload(page, path)
    expect(page.get_by_text("mine.csv: 1,000 rows")).to_be_visible()
    user.go_to(page, "Compare")
    user.choose(page, "Methods", "SPLINCE")
    user.choose(page, "Ranks", "11")  # fills the line, so the box must not grow while focused
    user.press(page, "Compare")
    expect(user.headline(page)).to_contain_text("training rows takes 1 direction with R-LACE")
    expect(page.locator(".lab-warning")).to_contain_text("SPLINCE needs a task")
    expect(page.locator(".lab-small", has_text="SPLINCE")).to_contain_text("could not run")
    expect(user.plot(page, TRADE_OFF)).to_be_attached()
    expect(page.locator(".lab-plot")).to_have_count(2)
    page.get_by_text("More charts").click()
    expect(user.plot(page, "Angles between the removed subspaces")).to_be_attached()
    assert user.trace(page, "Would more labels help?", "x") == [31, 62, 125, 250, 500]

    with page.expect_download() as download:
        user.press(page, "Download as CSV")
    flags = ["--concept", "label", "--rank", "1,2,4,8,11", "--json"]
    with pytest.raises(SystemExit, match=r"^0$"):
        main(["compare", str(path), *flags])
    printed = json.loads(capsys.readouterr().out)
    rows = printed["nothing_erased"] + printed["results"]
    tables = pd.read_csv(download.value.path()), pd.DataFrame(rows)
    ordered = (table.sort_values(["method", "rank"], ignore_index=True) for table in tables)
    pd.testing.assert_frame_equal(*(table.drop(columns="fit_seconds") for table in ordered))

    grid = page.get_by_test_id("stDataFrame")
    grid.scroll_into_view_if_needed()
    third_row = {"x": 28, "y": 35 + 2.5 * 33}
    grid.hover(position=third_row)
    grid.click(position=third_row, delay=100)
    method = METHODS[tables[0]["method"][2]].title
    action = f"{method} removed {tables[0]['rank'][2]} direction"
    expect(page.locator(".st-key-banner")).to_contain_text(action)
    expect(page.get_by_role("combobox", name="Method")).to_have_value(method)
