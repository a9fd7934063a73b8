import re
import zipfile

from playwright.sync_api import expect

from erasure import Scrubber
from tests.browser import driving as user
from tests.models.tiny import saved, table

CHART = "A probe's accuracy for “gender” at each layer"


def test_from_a_table_of_texts_to_a_scrubber_and_a_baked_model(page, url, tmp_path, model_folder):
    table(120).to_csv(tmp_path / "t.csv", index=False)
    page.goto(f"{url}/data")
    user.upload(page, tmp_path / "t.csv")
    user.press(page, "Encode")
    expect(page.get_by_text("t.csv: 120 rows")).to_be_visible()
    user.go_to(page, "Model")
    box = page.get_by_role("combobox", name="Model")
    box.click()
    box.fill(str(saved("gpt2", tmp_path / "tiny")))
    page.get_by_role("option").first.click()
    user.settle(page)
    page.get_by_text("More settings").click()
    user.choose(page, "Pooling", "Last token")
    user.press(page, "Scrub")
    expect(user.headline(page)).to_contain_text(
        re.compile("scrubbing (takes|leaves) the strongest probe")
    )
    user.type_in(page, "Start a text for the three models to continue", "band <b>*x*</b>")
    expect(page.locator(".lab-passage span")).to_have_text(["band <b>*x*</b>"] * 3)
    assert len(Scrubber.load(user.download(page, "Download the scrubber", tmp_path)).erasers) == 3

    user.plot(page, CHART).locator(".point").nth(2).click(force=True)
    page.wait_for_url("**read.layer=2*")
    expect(page.get_by_text("120 rows, 16 dimensions")).to_be_visible()
    user.choose(page, "Method", "LEACE")
    user.press(page, "Erase")
    expect(user.headline(page)).to_contain_text("“gender” ")
    expect(page.locator(".lab-answer")).to_have_count(3)
    user.go_to(page, "Export")
    with zipfile.ZipFile(user.download(page, "Download the model", tmp_path)) as packed:
        assert "tiny (layer 2, last pooling)" in packed.read("README.md").decode()
