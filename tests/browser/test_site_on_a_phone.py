"""The static site at a width of 390 pixels. The chapter is 10, whose slider label is longest."""

from itertools import islice

import pytest
from playwright.sync_api import expect

from erasure.display.export import site
from erasure.display.lessons import CHAPTERS
from erasure.experiment.callbacks import Callbacks
from tests.browser.conftest import watched_page

# The page, and every part of it that can scroll by itself, such as the menu.
SCROLLS_SIDEWAYS = """() => [...document.querySelectorAll("*")]
  .filter((e) => e === document.documentElement || getComputedStyle(e).overflowX === "auto")
  .filter((e) => e.scrollWidth > e.clientWidth).map((e) => e.tagName)"""


@pytest.fixture(scope="module")
def phone(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(site, "CHAPTERS", CHAPTERS[-1:])
        for name, text in islice(site.site_files(Callbacks()), 5):  # stop before the demos
            (folder / name).write_text(text, "utf-8")
    with watched_page(browser) as page:
        page.set_viewport_size({"width": 390, "height": 844})
        yield page, folder


@pytest.mark.parametrize("name", ["about", "glossary", "playground"])
def test_a_page_does_not_scroll_sideways(phone, name):
    page, folder = phone
    page.goto((folder / f"{name}.html").as_uri())
    assert page.evaluate(SCROLLS_SIDEWAYS) == []


def test_a_chapter_fits_with_its_slider_beside_each_plot_and_leads_to_the_playground(phone):
    page, folder = phone
    page.goto((folder / "lesson-1.html").as_uri())
    expect(page.locator(".js-plotly-plot")).to_have_count(2)
    assert page.evaluate(SCROLLS_SIDEWAYS) == []
    for plot in page.locator(".lab-plot").all():
        plot.evaluate("(plot) => plot.scrollIntoView({ block: 'center' })")
        expect(page.get_by_role("slider")).to_be_in_viewport(ratio=1)
    page.get_by_role("link", name="Open in the playground").click()
    expect(page.locator('[data-part="size-0"]')).to_have_text("200 points")
