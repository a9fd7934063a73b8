import json

import pandas as pd
import pytest
from playwright.sync_api import expect

from erasure.cli import main
from erasure.methods.registry import METHODS
from tests import oracles
from tests.browser import driving as user

MAIN = "A linear probe's accuracy, trained on the eraser's training rows"
TRADE_OFF = "The best linear probe's accuracy against the edit size"


def test_stopping_keeps_the_runs_that_finished(visit):
    page = visit
    user.go_to(page, "Compare")
    user.choose(page, "Methods", "Kernel game")  # so that it is slow enough to stop
    user.press(page, "Compare")
    user.wait_for_points(page, MAIN, 2)
    user.press(page, "Stop")
    expect(page.get_by_text("Stopped early")).to_be_visible()
    assert user.trace(page, MAIN, "x")[:2] == [0, 1]


def test_a_comparison_matches_the_command_and_a_row_becomes_the_eraser(visit, tmp_path, capsys):
    X, y = oracles.blobs(1000)
    path = tmp_path / "mine.csv"
    pd.DataFrame(X).add_prefix("dim_").assign(label=y).to_csv(path, index=False)
    page = visit
    user.go_to(page, "Data")
    user.upload(page, path)
    expect(page.get_by_text("mine.csv: 1,000 rows")).to_be_visible()
    user.go_to(page, "Compare")
    user.choose(page, "Methods", "SPLINCE")
    user.choose(page, "Ranks", "11")  # fills the line, so the box must not grow while focused
    user.press(page, "Compare")
    expect(user.headline(page)).to_contain_text("training rows takes 1 direction with R-LACE")
    expect(page.locator(".lab-warning")).to_contain_text("SPLINCE needs a task")
    for title in (TRADE_OFF, "LEACE (rank 1)", "Angles between the removed subspaces"):
        expect(user.plot(page, title)).to_be_attached()
    assert user.trace(page, "Would more labels help?", "x") == [31, 62, 125, 250, 500]

    with page.expect_download() as download:
        user.press(page, "Download as CSV")
    flags = ["--concept", "label", "--rank", "1,2,4,8,11", "--json"]
    with pytest.raises(SystemExit, match=r"^0$"):
        main(["compare", str(path), *flags])
    printed = json.loads(capsys.readouterr().out)
    rows = printed["nothing_erased"] + printed["results"]
    tables = pd.read_csv(download.value.path()), pd.DataFrame(rows)
    ordered = (table.sort_values(["method", "rank"], ignore_index=True) for table in tables)
    pd.testing.assert_frame_equal(*(table.drop(columns="fit_seconds") for table in ordered))

    grid = page.get_by_test_id("stDataFrame")
    grid.scroll_into_view_if_needed()
    third_row = {"x": 28, "y": 35 + 2.5 * 33}
    grid.hover(position=third_row)
    grid.click(position=third_row, delay=100)
    method = METHODS[tables[0]["method"][2]].title
    action = f"{method} removed {tables[0]['rank'][2]} direction"
    expect(page.locator(".st-key-banner")).to_contain_text(action)
    expect(page.get_by_role("combobox", name="Method")).to_have_value(method)
