import re

from playwright.sync_api import expect

from erasure.display.lessons import CHAPTERS
from tests.browser import driving as user

FITS = """() => {
  const main = document.querySelector('[data-testid=stMain]')
  return main.scrollHeight <= main.clientHeight && main.scrollWidth <= main.clientWidth
}"""


def test_all_the_chapters_play_and_fit_a_projector(page, url):
    page.goto(f"{url}/learn?present=true")
    for number, chapter in enumerate(CHAPTERS, start=1):
        expect(page.get_by_role("heading", name=f"{number}. {chapter.title}")).to_be_visible()
        slider = page.locator(f".st-key-film-{number}").get_by_role("slider")
        expect(slider).to_have_attribute("aria-valuetext", re.compile(r"\d"))
        before = slider.input_value()
        user.press(page, "Step")
        expect(slider).not_to_have_value(before)
        page.get_by_test_id("stButtonGroup").get_by_text(chapter.quiz.answer, exact=True).click()
        expect(page.get_by_text(chapter.quiz.why)).to_be_visible()
        assert page.evaluate(FITS), number
        page.keyboard.press("PageDown")
    for number in (9, 8):
        page.keyboard.press("PageUp")
        expect(page.get_by_role("heading", name=f"{number}. ")).to_be_visible()
        user.settle(page)
    page.get_by_role("link", name="Erase the site from reviews").click()
    expect(user.headline(page)).to_contain_text("“site” is reduced, not gone")
    page.go_back()
    expect(page).to_have_url(re.compile(r"chapter=8&present=true"))
    expect(page.get_by_role("heading", name="8. ")).to_be_visible()
    expect(page.get_by_test_id("stHeader")).to_be_hidden()


def test_the_keys_work_after_present_and_a_formula_stays_with_its_chapter(page, url):
    page.goto(f"{url}/learn?chapter=1")
    expect(page.get_by_role("slider")).to_be_visible()
    page.get_by_text("Present", exact=True).click()
    expect(page.get_by_test_id("stHeader")).to_be_hidden()
    page.keyboard.press("PageDown")
    expect(page.get_by_role("heading", name="2. ")).to_be_visible()
    user.settle(page)
    page.get_by_text("The formula").click()
    expect(page.locator(".katex").first).to_be_visible()
    page.keyboard.press("PageDown")
    expect(page.get_by_role("heading", name="3. ")).to_be_visible()
    expect(page.locator(".katex").first).to_be_hidden()


def test_a_link_opens_its_picture_which_moves_without_the_server(page, url):
    sent = []
    page.on("websocket", lambda socket: socket.on("framesent", sent.append))
    page.goto(f"{url}/learn?chapter=2&shape=round&at=29")
    slider, readout = page.get_by_role("slider"), page.locator(".lab-readout")
    expect(slider).to_have_value("29")
    slider.press("ArrowRight")
    expect(readout).to_contain_text("That is the peak")
    expect(page).to_have_url(re.compile(r"shape=round.*at=30|at=30.*shape=round"))
    user.settle(page)

    sent.clear()
    user.press(page, "Play")
    page.wait_for_function("document.querySelector('.lab-player input').value > 50")
    here = user.plot(page, "The best probe's loss").evaluate("plot => plot.data[1].x[0]")
    assert (here > 50, sent) == (True, [])


def test_back_leaves_a_chapter_however_often_its_slider_has_stopped(page, url):
    page.goto(f"{url}/learn?chapter=1")
    user.press(page, "Next")
    slider = page.locator(".st-key-film-2").get_by_role("slider")
    for at in (10, 20, 30):
        slider.fill(str(at))
        expect(page).to_have_url(re.compile(f"chapter=2&at={at}$"))
    slider.press("PageDown")
    expect(page).to_have_url(re.compile("chapter=3$"))
    page.go_back()
    expect(slider).to_have_value("30")
    page.go_back()
    expect(page.get_by_role("heading", name="1. ")).to_be_visible()
