import zipfile

from playwright.sync_api import expect

from tests.browser import driving as user


def test_from_a_zip_of_photographs_to_the_gallery(page, url, real_folder, tmp_path):
    page.goto(f"{url}/data")
    user.upload(page, real_folder / "london-aligned.zip")
    expect(page.get_by_text("zip: 204 rows, 2,500 dimensions")).to_be_visible()
    user.choose(page, "Group", "person")
    user.press(page, "Go and erase")
    expect(page.locator(".lab-gallery img")).to_have_count(24)
    user.press(page, "Erase")
    expect(user.headline(page)).to_contain_text("is linearly erased")
    original, erased = (page.locator(f"img[alt^='{name}:']") for name in ("Original", "Erased"))
    expect(erased).to_have_count(8)
    assert original.first.get_attribute("src") != erased.first.get_attribute("src")
    user.pick(page, "Direction")
    expect(page.get_by_alt_text("The direction")).to_be_visible()
    user.pick(page, "Slider")
    expect(page.get_by_text("erasure only softens a smile")).to_be_visible()

    user.go_to(page, "Export")
    with zipfile.ZipFile(user.download(page, "Erased vectors", tmp_path)) as archive:
        assert sum(name.endswith(".png") for name in archive.namelist()) == 204
    page.goto(user.download(page, "Download the report", tmp_path).as_uri())
    expect(page.locator("img[alt^='Erased']").first).to_be_visible()
