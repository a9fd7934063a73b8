"""The live game's checks, which hold on a demo and on an upload."""

import re

from playwright.sync_api import expect

from tests.browser import driving as user

REMAINING = "Difference between the class means"
KEEP_TIMERS = """{
  const {setInterval: start, clearInterval: stop} = window
  window.timers = new Map()
  window.setInterval = (work, wait) => {
    const id = start(work, wait)
    timers.set(id, work)
    return id
  }
  window.clearInterval = (id) => (timers.delete(id), stop(id))
}"""
# On a busy machine a timed redraw can fall between a click and its message. Here one does.
CLICK_AND_REDRAW = """async (button) => {
  if (!timers.size) throw Error("The page has no timed redraw")
  button.click()
  timers.forEach((redraw) => redraw())
}"""
WATCH_FOR_BLANKS = """() => {
  const plot = document.querySelector('[aria-label^="A linear probe"]')
  window.frames_seen = window.blank_frames = 0
  const look = () => {
    window.frames_seen++
    if (!plot.isConnected || !plot.querySelector('.js-line')) window.blank_frames++
    if (window.watching) requestAnimationFrame(look)
  }
  window.watching = true
  look()
}"""


def step_and_stop(page):
    user.pick(page, "Step by step")
    user.press(page, "Erase")
    expect(user.headline(page)).to_have_text(re.compile(r"Round 1:.*paused"))
    page.get_by_text("More curves from the training").click()
    user.wait_for_points(page, REMAINING, 2)
    page.get_by_role("button", name=re.compile("Step$")).evaluate(CLICK_AND_REDRAW)
    user.wait_for_points(page, REMAINING, 3)
    page.wait_for_timeout(1000)
    assert user.trace(page, REMAINING, "x") == [0, 1, 2]
    page.get_by_text("More curves from the training").click()
    user.settle(page)
    user.press(page, "Stop")
    expect(page.get_by_text("stopped after 2 rounds, and kept the best eraser")).to_be_attached()


def watch_to_the_end(page, concept):
    user.press(page, "Erase")
    expect(user.headline(page)).to_contain_text("Round")
    user.wait_for_points(page, user.LOSS, 2)
    page.evaluate(WATCH_FOR_BLANKS)
    expect(user.headline(page)).to_contain_text(re.compile(f"“{re.escape(concept)}” (is|may) "))
    assert len(user.trace(page, user.LOSS, "y")) > 5
    assert page.evaluate("watching = false, [frames_seen > 20, blank_frames]") == [True, 0]
