"""`erasure site`, from a file and from a sub-path. One demo stands for them all."""

import re
import sys

import numpy as np
import pytest
from playwright.sync_api import expect

from benchmarks.serving import serving
from erasure import RLACE, audit, load
from erasure.cli import main
from erasure.demos.shipped import EMOJI
from erasure.display.export import site
from erasure.display.lessons import CHAPTERS
from tests.browser import driving as user
from tests.browser.conftest import watched_page


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("host") / "course" / "lab"
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit, match=r"^0$"):  # noqa: PT012
        patch.setattr(site, "_demos", lambda: [EMOJI])
        patch.setattr(site, "_METHODS", site._METHODS[:2])
        main(["site", str(folder)])
    return folder


@pytest.fixture(scope="module", params=["file", "http"])
def root(request, folder):
    if request.param == "file":
        yield folder.as_uri()
        return
    command = [sys.executable, "-m", "http.server", "--bind", "127.0.0.1"]
    with serving(command, folder.parents[1]) as server:
        yield f"{server.url}/course/lab"


def test_every_link_leads_to_a_page_that_a_whole_site_has(folder):
    pages = "".join(path.read_text() for path in folder.glob("*.html"))
    links = set(re.findall(r'(?:href|src)="([\w-]+\.(?:html|js))"', pages))
    assert (
        {"lab.js", "lesson-10.html", "faces-whitened-rlace.html"} <= links <= set(site.site_names())
    )


def test_the_front_page_is_small_and_leads_to_a_demo_that_answers(browser, root, folder):
    with watched_page(browser) as page:
        asked = set()
        page.on("request", lambda request: asked.add(request.url))
        page.goto(f"{root}/index.html")
        expect(page.locator(".lab-answer")).to_have_count(3)
        user.wait_for_points(page, "After", 900)
        files = {url.removeprefix(f"{root}/") for url in asked if not url.startswith("data:")}
        assert sum((folder / name).stat().st_size for name in files) < 3e6

        page.get_by_role("link", name="Explore all the emoji").click()
        user.wait_for_points(page, user.LOSS, 3)
        rounds = page.get_by_role("slider", name="Show a round again")
        expect(rounds).to_have_attribute("aria-valuetext", "The result")
        user.press(page, "Play it again")
        expect(page.locator(".lab-round-line")).to_contain_text("Round")
        page.get_by_label("Search the rows").fill("pizza")
        page.locator("#found button").first.click()
        columns = (data := load(EMOJI.name)).columns
        units = data.vectors / np.linalg.norm(data.vectors, axis=1, keepdims=True)
        row = page.evaluate(
            "(rows) => Object.values(labRows)[0].rows.find((r) => rows.includes(r))",
            np.flatnonzero(columns["name"] == "pizza").tolist(),
        )
        nearest = np.argsort(-units @ units[row])[1:9]
        expected = (columns["style"] + " · " + columns["name"])[nearest].tolist()
        expect(page.locator("#found section").nth(1).locator("button")).to_have_text(expected)
        expect(page.get_by_text("This page shows a stored result")).to_be_visible()
        page.get_by_role("link", name="LEACE").click()
        expect(user.morph_slider(page)).to_have_value("1")


def test_the_lesson_plays_with_its_settings_formulas_and_quizzes(browser, root):
    with watched_page(browser) as page:
        page.goto(f"{root}/lesson-1.html")
        for number, chapter in enumerate(CHAPTERS, start=1):
            expect(page.get_by_role("heading", name=f"{number}. {chapter.title}")).to_be_visible()
            expect(slider := page.get_by_role("slider")).to_have_attribute(
                "aria-valuetext", re.compile(r"\d")
            )
            assert (
                page.locator("math").count() > 0,
                "$" in page.locator(".stage").text_content(),
            ) == (True, False)
            page.locator("#quiz").get_by_text(chapter.quiz.answer, exact=True).click()
            expect(page.locator("#quiz output")).to_have_text(f"Right. {chapter.quiz.why}")
            if number == 4:
                page.locator("#settings").get_by_text("Fast eraser").click()
                expect(page.locator(".lab-readout")).to_contain_text("the eraser's 20")
                slider.fill("7")
                page.reload()
                expect(slider).to_have_value("7")
                expect(page.locator(".lab-readout")).to_contain_text("the eraser's 20")
            slider.press("PageDown")


@pytest.mark.usefixtures("small_probes")
def test_a_bare_report_holds_none_of_the_rows_texts(reviews, tmp_path):
    report = audit(reviews, "site", RLACE())
    report.save(tmp_path / "whole.html")
    report.save(tmp_path / "bare.html", bare=True)
    whole, bare = ((tmp_path / f"{name}.html").read_text() for name in ("whole", "bare"))
    starts = [
        text[:20] for text in reviews.columns["text"][::20] if re.match(r"[\w ]{20}", text, re.A)
    ]
    assert (all(s in whole for s in starts), any(s in bare for s in starts)) == (True, False)
    assert '\\"regions\\":[]' in bare
