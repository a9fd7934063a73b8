import re

from playwright.sync_api import expect

from tests.browser import driving as user


def test_the_words_page(page, url):
    page.goto(f"{url}/words")  # which opens the demo of gender in words
    user.pick(page, "Word pairs")
    expect(page.get_by_text("she: 1,500 words")).to_be_visible()
    expect(page.get_by_text("linearly separable by construction")).to_be_visible()
    user.press(page, "Erase")
    expect(user.headline(page)).to_contain_text("“he - she” is reduced, not gone")
    user.type_in(page, "Search a word", "actres")
    expect(page.locator(".lab-error")).to_contain_text("Did you mean 'actress'")
    user.type_in(page, "Search a word", "actress")
    expect(page.locator(".lab-ranking li")).to_have_count(20)
    assert (
        page.locator(".lab-ranking .new").count() == page.locator(".lab-ranking .gone").count() > 0
    )

    user.pick(page, "Analogies")
    expect(page.locator(".lab-ranking li")).to_have_count(16)
    user.pick(page, "Along the axis")
    user.type_in(page, "Words to place", "king, queen, <b>")
    expect(page.get_by_text("no vector for '<b>'")).to_be_visible()
    user.pick(page, "Associations")
    expect(user.plot(page, "WEAT effect size")).to_be_visible()
    user.pick(page, "Meaning and clusters")
    expect(page.get_by_text("SimLex-999 lists how similar")).to_be_visible()

    user.go_to(page, "Export")
    expect(page.get_by_text("demo:words --pair he,she --per-side 1500")).to_be_visible()
    user.go_to(page, "Words")
    user.pick(page, "Neighbours")
    expect(page.get_by_label("Search a word")).to_have_value("actress")


def test_the_fairness_page(page, url, model_folder):
    page.goto(f"{url}/fairness")
    page.get_by_text("Bias in Bios", exact=True).click()
    expect(page.get_by_text("Encoding will take roughly")).to_be_visible()
    user.press(page, "Measure")
    expect(user.headline(page)).to_contain_text(
        re.compile("The gap between .+ shows no clear change")
    )
    user.wait_for_points(page, "True-positive-rate gap in each class, with 95% intervals", 2)
    user.pick(page, "Changed predictions")
    expect(page.get_by_text("of 1,500 predictions changed")).to_be_visible()
    user.pick(page, "Try a sentence")
    user.type_in(page, "Any text", "The soup was cold and the waiter was rude.")
    likeliest = page.locator(".lab-ranking li:first-child span")
    expect(likeliest).to_have_count(5)
    site, _, *sentiments = likeliest.all_inner_texts()
    assert (site, sentiments) == ("yelp", ["negative"] * 3)
