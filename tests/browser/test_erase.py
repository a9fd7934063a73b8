import re
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
from playwright.sync_api import expect

from benchmarks.serving import serving
from erasure import Eraser, load
from erasure.experiment.question import MethodChoice, Question, first_question
from erasure.experiment.run import Experiment
from erasure.utils.files import app_folder
from tests import oracles
from tests.browser import driving as user

WATCH_FOR_BLANKS = """() => {
  const plot = document.querySelector('[aria-label="Gap left"]')
  window.frames_seen = window.blank_frames = 0
  const look = () => {
    window.frames_seen++
    if (!plot.isConnected || !plot.querySelector('.js-line')) window.blank_frames++
    requestAnimationFrame(look)
  }
  look()
}"""


def step_stop_and_finish(page, concept):
    user.pick(page, "By hand")
    user.press(page, "Erase")
    expect(user.headline(page)).to_have_text(re.compile(r"Round 1:.*paused"))
    user.wait_for_points(page, "Gap left", 2)
    user.press(page, "Step")
    user.wait_for_points(page, "Gap left", 3)
    page.wait_for_timeout(1000)
    assert user.trace(page, "Gap left", "x") == [0, 1, 2]
    user.press(page, "Stop")
    expect(page.get_by_text("stopped after 2 rounds, keeping the best eraser")).to_be_attached()

    user.pick(page, "Watch")
    user.press(page, "Erase")
    expect(user.headline(page)).to_contain_text("Round")
    user.wait_for_points(page, "Gap left", 2)
    page.evaluate(WATCH_FOR_BLANKS)
    expect(user.headline(page)).to_contain_text(f"“{concept}” is linearly erased")
    assert user.trace(page, "Gap left", "y")[-1] <= 1e-5
    assert page.evaluate("[frames_seen > 20, blank_frames]") == [True, 0]


def test_one_button_reaches_the_verdict(page, url, reviews):
    page.goto(url)
    user.wait_for_points(page, "Before", 3000)
    user.press(page, "Erase")
    expected = Experiment(reviews, Question(("site",), "sentiment")).run(MethodChoice())
    expect(user.headline(page)).to_have_text(expected.verdicts[0])
    with page.expect_download() as download:
        user.press(page, "Download the eraser")
    eraser = Eraser.load(download.value.path())
    np.testing.assert_allclose(eraser.matrix, expected.fit.eraser.matrix, atol=1e-6)
    assert eraser.metadata["encoder"].endswith("all-MiniLM-L6-v2")


def test_the_demo_steps_stops_and_runs_to_the_end(page, url):
    page.goto(url)
    step_stop_and_finish(page, "site")


def test_pausing_survives_a_change_of_page(page, url):
    page.goto(url)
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
    expect(user.headline(page)).to_contain_text("only partly erased")


def test_the_picture_morphs_recolours_and_selects(page, url):
    page.goto(url)
    user.pick(page, "Full speed")
    user.press(page, "Erase")
    user.wait_for_points(page, "After", 3000)
    slider = page.get_by_role("slider")
    expect(slider).to_have_value("1")
    after = user.trace(page, "After", "x")
    user.choose(page, "Colour by", "sentiment")
    expect(page.locator(".lab-bar").first).to_contain_text("negative")
    assert user.trace(page, "After", "x") == after
    slider.fill("0")
    assert user.trace(page, "After", "x") == user.trace(page, "Before", "x") != after

    box = user.plot(page, "Before").bounding_box()
    page.mouse.move(box["x"] + 100, box["y"] + 100)
    page.mouse.down()
    for x, y in ((250, 100), (250, 220), (100, 220)):
        page.mouse.move(box["x"] + x, box["y"] + y, steps=5)
    page.mouse.up()
    listed = page.get_by_text(re.compile(r"\d rows selected"))
    count = int(re.sub(r"\D", "", listed.inner_text()))
    user.choose(page, "Axes", "Refitted")
    expect(listed).to_be_visible()
    assert len(user.trace(page, "After", "selectedpoints")) == count > 100


def test_an_upload_runs_and_bad_input_loses_nothing(page, url, tmp_path):
    X, y = oracles.blobs(1000)
    name = "![x](x.png) <b>y</b>"
    table = pd.DataFrame(X).add_prefix("dim_").assign(**{name: y, "constant": "a"})
    table.to_csv(tmp_path / "mine.csv", index=False, sep=";", decimal=",")
    np.save(tmp_path / "nan.npy", X * np.nan)
    (tmp_path / "short.csv").write_text("label\na\nb\na\n")

    page.goto(f"{url}/data")
    user.upload(page, tmp_path / "mine.csv")
    expect(page.get_by_text("mine.csv: 1,000 rows, 12 dimensions")).to_be_visible()
    user.press(page, "Go and erase")
    step_stop_and_finish(page, name)
    verdict = user.headline(page).inner_text()
    error = page.locator(".lab-error")

    user.set_rank(page, 12)
    user.press(page, "Erase")
    expect(error).to_contain_text("from 1 to 11")
    user.choose(page, "Concept to erase", "constant")
    user.press(page, "Erase")
    expect(error).to_contain_text("only one class")

    user.go_to(page, "Data")
    user.upload(page, tmp_path / "nan.npy")
    expect(error).to_contain_text("NaN")
    user.upload(page, tmp_path / "short.csv", "Labels")
    user.settle(page)
    user.upload(page, tmp_path / "mine.csv")
    expect(error).to_contain_text("1,000 vectors, but short.csv has 3 rows")
    user.go_to(page, "Erase")
    expect(user.headline(page)).to_have_text(verdict)


def test_plain_streamlit_is_private_and_follows_a_deep_link_when_cold(page, tmp_path):
    command = [
        sys.executable,
        "-m",
        "streamlit",
        "run",
        app_folder() / "app.py",
        "--server.headless=true",
    ]
    with serving([*command, "--server.port"], tmp_path) as (url, _):
        page.goto(f"{url}/erase?demo=words&method=inlp&rank=2&seed=7&erased=1")
        data = load("demo:words")
        expected = Experiment(data, replace(first_question(data), seed=7)).run(
            MethodChoice("inlp", 2)
        )
        expect(user.headline(page)).to_have_text(expected.verdicts[0])
        expect(page.get_by_role("link", name="Compare")).to_be_visible()
        user.set_rank(page, 3)
        expect(page).to_have_url(re.compile(r"\?demo=words&method=inlp&rank=3&seed=7$"))
        page.go_back()
        expect(page.get_by_role("spinbutton", name="Rank").last).to_have_value("2")
        user.settle(page)
        expect(page.get_by_role("spinbutton", name="Rank")).to_have_value("2")
        expect(page.get_by_text("Page not found")).to_have_count(0)
        assert "started on 127.0.0.1" in (tmp_path / "server.log").read_text()
