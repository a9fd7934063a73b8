import zipfile

import numpy as np
import pandas as pd
from playwright.sync_api import expect

from erasure import Eraser, audit, load
from tests import oracles
from tests.browser import driving as user
from tests.browser.conftest import watched_page
from tests.browser.contrast import faint_texts
from tests.browser.driving import download

FACE_BOX = "A photograph of a face, seen from the front"
HOSTILE = ["<img src=x onerror=fail()>", "</script>![x](y)"]


def erase(page):
    user.press(page, "Go and erase")
    user.pick(page, "Full speed")
    user.press(page, "Erase")
    expect(user.headline(page)).to_contain_text("a linear probe's accuracy goes from")
    return user.headline(page).inner_text()


def test_from_a_zip_of_photographs_to_the_gallery(visit, browser, real_folder, tmp_path):
    page = visit
    user.go_to(page, "Data")
    user.upload(page, real_folder / "london-aligned.zip")
    expect(page.get_by_text("zip: 204 rows, 30,000 dimensions")).to_be_visible()
    user.choose(page, "Group", "person")
    user.press(page, "Go and erase")
    expect(page.locator(".lab-gallery img")).to_have_count(24)
    user.press(page, "Erase")
    expect(user.headline(page)).to_contain_text("The strongest probe")
    original, erased = (page.locator(f"img[alt^='{name}:']") for name in ("Original", "Erased"))
    expect(erased).to_have_count(8)
    assert original.first.get_attribute("src") != erased.first.get_attribute("src")
    user.pick(page, "Direction")
    expect(page.get_by_alt_text("The direction")).to_be_visible()
    user.pick(page, "Slider")
    expect(page.get_by_text("Erasure only softens “smile”")).to_be_visible()

    user.pick(page, "Your photograph")
    user.upload(page, real_folder / "london" / "index.csv", FACE_BOX)
    expect(page.locator(".lab-error")).to_contain_text("cannot be read as an image")
    user.press(page, "Take my photograph away")
    user.upload(page, real_folder / "london/inst/neutral_front/002_03.jpg", FACE_BOX)
    # As shares of the width: twice on one spot, on the photograph's eyes, and on the mean face's.
    for picture, clicks, down in (
        (0, (0.42, 0.42), 0.45),
        (0, (0.6, 0.42), 0.45),
        (1, (0.29, 0.71), 0.32),
    ):
        image = page.locator(".lab-eyes img").nth(picture)
        for across in clicks:
            width = image.bounding_box()["width"]
            image.click(position={"x": across * width, "y": down * width})
        user.settle(page)
        expect(page.get_by_text("on one spot")).to_have_count(int(clicks[0] == clicks[1]))
    expect(page.locator("img[alt^='Moved to smile']")).to_have_count(2)

    user.go_to(page, "Export")
    with zipfile.ZipFile(user.download(page, "Erased vectors", tmp_path)) as archive:
        drawn = {name for name in archive.namelist() if name.endswith(".png")}
    with zipfile.ZipFile(real_folder / "london-aligned.zip") as archive:
        assert drawn == {name[:-3] + "png" for name in archive.namelist() if name.endswith(".jpg")}
    expect(page.get_by_text("The images are 100 x 100 pixels, in colour")).to_be_visible()
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        page.reload()
        expect(page.locator("code .token").first).to_be_visible()
        user.settle(page)
        assert faint_texts(page) == []
    page.emulate_media(color_scheme="light")
    with watched_page(browser) as report:
        report.goto(download(page, "Download the report", tmp_path).as_uri())
        expect(report.locator("img[alt^='Erased']").first).to_be_visible()


def test_from_a_csv_of_texts_to_an_eraser_that_works(visit, reviews, model_folder, tmp_path):
    rows = reviews.columns.drop_duplicates("text").sample(400, random_state=0)
    table = pd.DataFrame({"text": rows["text"], "label": rows["sentiment"]})
    table.to_csv(tmp_path / "mine.csv", index=False)
    page = visit
    user.go_to(page, "Data")
    user.upload(page, tmp_path / "mine.csv")
    expect(page.get_by_text("mine.csv has 400 texts")).to_be_visible()
    expect(page.get_by_role("combobox", name="Model")).to_have_value("all-MiniLM-L6-v2")
    user.press(page, "Encode")
    user.press(page, "Stop")
    expect(page.get_by_text("Stopped reading mine.csv")).to_be_visible()
    user.press(page, "Encode")
    expect(page.get_by_text("mine.csv: 400 rows, 384 dimensions")).to_be_visible()
    erase(page)
    user.go_to(page, "Export")
    eraser = Eraser.load(download(page, "Download the eraser", tmp_path))
    fit = (
        pd.read_csv(download(page, "Training and test rows", tmp_path))["role"] == "fit"
    ).to_numpy()
    X, y = load(tmp_path / "mine.csv").vectors, pd.factorize(table["label"])[0]
    assert oracles.gap(eraser.matrix, X[fit], y[fit]) < 1e-4
    assert eraser.metadata["encoder"] == reviews.encoder


def test_an_upload_and_its_result_outlast_sliders_pages_and_downloads(visit, browser, tmp_path):
    X, y = oracles.blobs(600)
    table = pd.DataFrame(X).add_prefix("x").assign(age=X[:, 0] * 2, y=np.array(HOSTILE)[y])
    table.rename(columns={"age": "x12"}).to_parquet(tmp_path / "mine.parquet")
    page = visit
    user.go_to(page, "Data")
    user.upload(page, tmp_path / "mine.parquet")
    expect(page.get_by_text("mine.parquet: 600 rows, 13 dimensions")).to_be_visible()
    user.choose(page, "Except these labels", "x12")
    expect(page.get_by_text("mine.parquet: 600 rows, 12 dimensions")).to_be_visible()
    verdict = erase(page)
    user.morph_slider(page).fill("0.4")
    user.go_to(page, "Export")
    scores = download(page, "JSON", tmp_path).read_text()
    erased = load(download(page, "Erased vectors", tmp_path), label_columns=["x12"])
    eraser = download(page, "Download the eraser", tmp_path)
    np.testing.assert_allclose(erased.vectors, Eraser.load(eraser)(X))
    assert (erased.name, set(erased.columns["y"])) == ("erased.parquet", set(HOSTILE))

    user.go_to(page, "Data")
    expect(page.get_by_text("In use: mine.parquet")).to_be_visible()
    expect(page.get_by_text("mine.parquet: 600 rows, 12 dimensions")).to_be_visible()
    user.go_to(page, "Erase")
    expect(user.headline(page)).to_have_text(verdict)
    user.go_to(page, "Export")
    # The scores hold the fit's time to the nanosecond, which a second fit would change.
    assert download(page, "JSON", tmp_path).read_text() == scores
    report = download(page, "Download the report", tmp_path)

    user.upload(page, eraser, "Eraser file")
    expect(page.get_by_text("Ready to apply")).to_be_visible()
    user.press(page, "Apply and audit")
    expect(page.get_by_text("The saved eraser eraser.safetensors removes 1")).to_be_attached()

    with watched_page(browser) as page:
        page.context.set_offline(True)
        page.goto(report.as_uri())
        user.wait_for_points(page, "After", 600)
        expect(page.locator(".verdict")).to_have_text(verdict)
        expect(page.locator("#picture .lab-bar .lab-legend span")).to_have_text(sorted(HOSTILE))
        expect(page.locator("#command")).to_contain_text(
            "--label-column x12 --vectors x0..x12 --concept y"
        )
        assert page.locator("img").count() == 0


def test_vectors_erased_elsewhere_are_audited_once_wild_rows_are_left_out(visit, tmp_path):
    X, y = oracles.blobs(1000, 6)
    X[[3, 8]] *= 1e6
    roles = np.array(["train", "train", "train", "dev", "test"] * 200)
    np.savez(tmp_path / "before.npz", vectors=X, y=y, part=roles)
    np.save(tmp_path / "after.npy", X[:, :4])
    page = visit
    user.go_to(page, "Data")
    user.upload(page, tmp_path / "before.npz")
    expect(page.get_by_text("before.npz: 1,000 rows")).to_be_visible()
    user.go_to(page, "Check vectors that another tool erased")
    user.upload(page, tmp_path / "after.npy", "Vectors erased elsewhere")
    user.choose(page, "Split", "part")
    user.press(page, "Audit")
    user.press(page, "Leave out the 2 rows")
    expect(page.get_by_text("before.npz: 998 rows")).to_be_visible()
    kept = np.delete(np.arange(1000), [3, 8])
    expected = audit(X[kept], y[kept], after=X[kept, :4], split=roles[kept])
    expect(user.headline(page)).to_have_text(expected.verdict)
    expect(user.headline(page)).to_have_attribute("data-status", expected.status)
    user.wait_for_points(page, "After", 998)
    assert "Trees" in download(page, "Markdown", tmp_path).read_text()
    user.choose(page, "Split", "(none)")
    expect(page.get_by_text("This result is out of date")).to_be_visible()
