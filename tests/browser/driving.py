"""What a user does on the pages."""

import re

from playwright.sync_api import expect

from pages._ui.widgets.navigation import _MENUS

LOSS = "A linear probe, round by round"


def settle(page):
    page.wait_for_timeout(300)
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")


def press(page, label):
    # A button's name starts with its icon's.
    page.get_by_role("button", name=re.compile(rf"^(\w+ icon |[a-z_]+ )?{label}$")).first.click()


def choose(page, label, option):
    box = page.get_by_role("combobox", name=re.compile(f"{label}$"))
    box.click()
    box.fill(option)
    page.get_by_role("option", name=option, exact=True).click()
    page.keyboard.press("Escape")
    settle(page)


def set_rank(page, rank):
    box = page.get_by_role("spinbutton", name="Rank")
    box.fill(str(rank))
    box.press("Enter")
    settle(page)


def upload(page, path, box="Vectors, texts or images"):
    page.get_by_role("region", name=box).locator("input[type=file]").set_input_files(path)


def go_to(page, title):
    """By the navigation, or by a link on the page."""
    menu = next((menu for menu, pages in _MENUS.items() if title.lower() in pages), "")
    if menu:
        page.get_by_test_id("stTopNavSection").filter(has_text=menu, visible=True).click()
    page.get_by_role("menuitem" if menu else "link", name=title).first.click()
    settle(page)


def plot(page, title):
    return page.locator(f'.lab-plot.js-plotly-plot[aria-label="{title}"]')


def morph_slider(page):
    return page.get_by_role("slider", name="from before to after")


def trace(page, title, field):
    return plot(page, title).evaluate(
        "(plot, field) => Array.from(plot.data.find((t) => t.name !== 'warm-up')?.[field] ?? [])",
        field,
    )


def wait_for_points(page, title, count):
    script = """([title, count]) =>
        document.querySelector(`[aria-label="${title}"]`)?.data?.[0]?.x.length >= count"""
    page.wait_for_function(script, arg=[title, count])


def headline(page):
    return page.locator(".st-key-banner .lab-headline:not([aria-busy])").first


def pick(page, option):
    """One of a row of joined buttons."""
    page.get_by_test_id("stButtonGroup").get_by_text(option, exact=True).click()
    settle(page)


def type_in(page, label, text):
    page.get_by_label(label, exact=True).fill(text)
    page.keyboard.press("Enter")
    settle(page)


def download(page, label, folder):
    with page.expect_download() as started:
        press(page, label)
    started.value.save_as(path := folder / started.value.suggested_filename)
    return path


def painted(page, title):
    """How many pixels the canvas over a plot has drawn."""
    script = """(canvas) => canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height)
        .data.filter((value, place) => place % 4 === 3 && value > 0).length"""
    return plot(page, title).locator(".lab-overlay").evaluate(script)
