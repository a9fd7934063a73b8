"""The first screen: three answers, and a picture that answers in the browser."""

import pandas as pd
import pytest
from playwright.sync_api import expect

from benchmarks.explorer import gestures
from erasure import LEACE, Dataset, audit, load
from tests import oracles
from tests.browser import driving as user
from tests.browser.conftest import watched_page

SENT = []


@pytest.fixture(scope="module")
def page(browser, url):
    with watched_page(browser) as opened:
        opened.on("websocket", lambda socket: socket.on("framesent", lambda f: SENT.append(f)))
        opened.goto(f"{url}/?erased=1")
        expect(opened.locator(".lab-answer")).to_have_count(3)
        expect(user.morph_slider(opened)).to_have_value("1")
        user.settle(opened)
        yield opened


def first_next_step(page):
    return page.locator(".st-key-step").get_by_role("button").first


def test_the_answers_the_picture_and_the_loss_fit_on_the_screen(page):
    expect(page.locator(".lab-answers")).to_contain_text("Search works better")
    for part in (
        page.locator(".lab-answers"),
        *(user.plot(page, t) for t in ("After", user.LOSS)),
    ):
        expect(part).to_be_in_viewport(ratio=1)
    assert user.painted(page, "After") > 3000  # pictures, and not only dots


def test_the_first_next_step_fits_on_the_screen(page):
    expect(first_next_step(page)).to_be_visible()
    expect(first_next_step(page)).to_be_in_viewport(ratio=1, timeout=5000)


def test_an_underlined_term_opens_its_entry_in_the_glossary(page):
    link = page.locator(".lab-answers").get_by_role("link", name="probe", exact=True).first
    with page.expect_popup() as opened:
        link.click()
    with opened.value as glossary:
        expect(glossary.get_by_role("heading", name="Glossary")).to_be_attached()
        user.settle(glossary)
        heading = glossary.locator("h3#probe")
        expect(heading).to_have_text("Probe")
        expect(heading).to_be_in_viewport(timeout=10_000)


def test_gestures_stay_in_the_browser_and_reach_both_sides(page):
    page.wait_for_timeout(1000)
    before = len(SENT)
    gestures(page)
    resting, box = user.painted(page, "Before"), user.plot(page, "After").bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    assert page.locator(".lab-tip").inner_text() in set(load("demo:emoji").columns["name"])
    assert user.painted(page, "Before") != resting
    user.plot(page, "After").locator('[data-title="Zoom in"]').click()
    ranges = [
        user.plot(page, t).evaluate("(p) => p.layout.xaxis.range") for t in ("Before", "After")
    ]
    assert (ranges[0] == ranges[1], before > 0, len(SENT)) == (True, True, before)


def test_no_table_is_cut_off_and_a_phone_shows_the_result_first(page):
    page.get_by_text("All scores").click()
    for width in (1280, 390):
        page.set_viewport_size({"width": width, "height": 720})
        page.wait_for_timeout(800)
        boxes = [table.bounding_box() for table in page.locator(".lab-table").all()]
        assert (len(boxes), max(box["x"] + box["width"] for box in boxes) <= width) == (2, True)
    tops = [
        page.locator(name).bounding_box()["y"]
        for name in (".lab-answers", ".st-key-stage", ".st-key-data-name")
    ]
    assert tops == sorted(tops)


def test_users_text_stays_text_in_a_report(browser, tmp_path):
    X, y = oracles.blobs(200)
    texts = [f'</script><img src=x onerror="document.title=1"> {row}' for row in range(200)]
    audit(Dataset(X, pd.DataFrame({"y": y, "text": texts})), "y", LEACE()).save(tmp_path / "r.html")
    with watched_page(browser) as page:
        page.goto((tmp_path / "r.html").as_uri())
        user.wait_for_points(page, "Before", 200)
        box, tip = user.plot(page, "Before").bounding_box(), page.locator(".lab-tip")
        for step in range(20):
            page.mouse.move(box["x"] + box["width"] * step / 20, box["y"] + box["height"] / 2)
            if tip.is_visible():
                break
        assert (tip.inner_text() in texts, page.locator("img").count()) == (True, 0)


def test_reduced_motion_gets_no_glide(browser, url):
    with watched_page(browser) as page:
        page.emulate_media(reduced_motion="reduce")
        page.goto(f"{url}/?demo=tense&method=leace")
        user.wait_for_points(page, "Before", 3000)
        page.evaluate("""() => {
            window.shares = new Set()
            setInterval(() => shares.add(document.querySelector(".lab-morph input").value), 10)
        }""")
        user.press(page, "Erase")
        user.wait_for_points(page, "After", 3000)
        page.wait_for_timeout(700)
        assert page.evaluate("[...shares]") == ["1"]


def test_the_art_is_credited_on_the_front_page(page):
    credit = page.locator(".st-key-credit")
    for name in ("Twemoji", "Emojitwo", "Emojione", "Noto Emoji"):
        expect(credit.get_by_role("link", name=name)).to_have_count(1)


def test_without_webgl_a_sample_of_the_points_is_drawn(browser, tmp_path):
    audit(*oracles.blobs(8000), LEACE()).save(tmp_path / "report.html")
    with watched_page(browser) as page:
        page.add_init_script(
            """const own = HTMLCanvasElement.prototype.getContext
            HTMLCanvasElement.prototype.getContext = function (kind, ...rest) {
              return kind.includes("webgl") ? null : own.call(this, kind, ...rest)
            }"""
        )
        page.goto((tmp_path / "report.html").as_uri())
        expect(user.plot(page, "After")).to_contain_text("WebGL is off")
        assert 2500 < user.plot(page, "After").locator(".point").count() < 3500


def test_a_next_step_brings_its_result_into_view(page):
    """Comes last, because it adds a second result to the shared page."""
    page.set_viewport_size({"width": 1280, "height": 720})
    page.locator(".lab-answers").scroll_into_view_if_needed()
    first_next_step(page).click()
    table = page.get_by_role("table", name="Both results, side by side")
    expect(table).to_be_visible()
    expect(table).to_be_in_viewport(ratio=1, timeout=10_000)
