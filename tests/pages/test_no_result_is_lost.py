"""Steps that could lose a result, or show another than the one asked for."""

import os

import numpy as np
import pandas as pd
import pytest

from pages._ui import host, store
from tests.io.saving import saved
from tests.pages.conftest import TEXTS
from tests.pages.test_data import LABELS, NPY, OTHER, X, Y, csv
from tests.pages.test_jobs import eventually
from tests.pages.wandering import FILES
from tests.people import census

WORDS = {"words.npz": FILES["words.npz"]}
STOPPED, STALE = ["Stopped early"], ["This result is out of date"]


@pytest.fixture
def compare(tab):
    return tab.upload(WORDS).go("compare").set("Methods", ["leace", "random"]).set("Ranks", [1])


def runs(tab):
    return next(table.value for table in tab.app.dataframe if "use" in table.value)[
        "method"
    ].tolist()[1:]  # after the row for nothing erased


def test_a_stopped_comparison_outlasts_back_and_a_reload_and_has_an_address(compare, gate, new_tab):
    tab, while_running = compare, compare.press_and_hold("Compare", gate, 1).query
    link, audits = tab.stop(gate).query, gate.passed
    assert (runs(tab), tab.outcome[1]) == (["LEACE"], STOPPED)
    for again in (
        tab.go("erase").go("compare", link),
        tab.go("compare", while_running),
        tab.reloaded(),
    ):
        assert (runs(again), again.outcome[1], gate.passed) == (["LEACE"], STOPPED, audits)
    other = new_tab("data").upload(WORDS).go("compare", link)
    assert (runs(other), other.outcome) == (["LEACE"], tab.outcome)


def test_stopping_a_second_comparison_keeps_the_first(compare, gate):
    whole = compare.press("Compare").outcome
    tab = compare.set("Methods", ["random", "pls"]).press_and_hold("Compare", gate, 1).stop(gate)
    assert (runs(tab), tab.outcome[1]) == (["Random"], STOPPED)
    audits = gate.passed
    assert (tab.press("Back to the last complete result").outcome, gate.passed) == (whole, audits)
    assert tab.widget("Methods").value == ["leace", "random"]


def test_going_back_to_earlier_controls_shows_their_result(tab, gate):
    first = tab.upload(WORDS).go("erase").set("Method", "leace").press("Erase").outcome
    assert tab.set("Method", "random").outcome == (first[0], STALE)
    assert tab.press("Erase").outcome != first
    assert (tab.set("Method", "leace").outcome, gate.passed) == (first, 2)


@pytest.mark.parametrize(
    ("page", "query", "label", "value"),
    [
        ("erase", "method=leace&search_in=role&erased=1", "Search in", "role"),
        ("compare", "methods=quadratic&ranks=1&at_rank=32&compared=1", "At rank", 32),
    ],
)
def test_a_link_may_name_a_choice_that_comes_with_its_result(tab, page, query, label, value):
    tab.go(page, f"{tab.upload(WORDS).query}&{query}")
    assert (tab.widget(label).value, tab.state.address.notes) == (value, {})


def test_running_again_keeps_the_pace(new_tab):
    tab = new_tab("erase", "demo=tense&method=random&erased=1").set("Method", "rlace")
    job = tab.set("Pace", "By hand").press("Run it again", wait=False).job()
    eventually(lambda: "Round 1:" in job.status)
    assert (job.is_paused, bool(tab.run(wait=False).buttons("Resume"))) == (True, True)
    job.cancel()


def test_a_scrub_goes_on_while_a_layer_is_open(opened, gate):
    tab = opened().press_and_hold("Scrub", gate).set("Open a layer", 1, wait=False)
    assert "t.csv, layer 1:" in tab.go("erase", wait=False).text
    gate.open()
    assert (tab.run().go("model").outcome[1], tab.downloads[0]) == ([], "Download the scrubber")


def test_every_layer_shows_the_latest_scrub_and_the_table_stays(opened, new_tab):
    tab = opened().press("Probe the layers")
    for layer, scrubbed in ((2, [1]), (3, [2])):
        tab.set("Open a layer", layer).go("model").set("Layers to scrub", scrubbed).press("Scrub")
    latest = tab.outcome
    for layer in (2, 0, 1, 3):
        assert tab.set("Open a layer", layer).go("model").outcome == latest
    assert new_tab("data").upload(TEXTS).go("model", tab.query).outcome == latest
    cards = [line for line in tab.go("data").said("headline") if line.startswith("t.csv")]
    assert cards[:5] == ["t.csv", *(f"t.csv, layer {layer}" for layer in range(4))]


def test_stopping_a_second_scrub_keeps_the_first(opened, gate):
    tab = opened().press("Probe the layers").set("Layers to scrub", [1]).press("Scrub")
    first, _ = tab.outcome
    tab.set("Layers to scrub", [2]).press_and_hold("Scrub", gate).stop(gate)
    assert (tab.outcome, tab.downloads[0]) == ((first, STALE), "Download the scrubber")


def test_texts_reach_the_model_page_before_they_are_encoded(tab, models, monkeypatch):
    monkeypatch.setattr(host, "is_local", lambda: True)
    assert "t.csv: 120 texts" in tab.upload(TEXTS).go("model").text
    tab.go("model", f"{tab.query}&encoder={models['gpt2']}&probed=1")
    assert len(tab.job("probed").value.states) == 120
    assert tab.go("erase").said("headline") == ["t.csv has 120 texts, which are not vectors yet."]
    assert tab.go("data").buttons("Encode")


def test_a_file_that_is_refused_is_not_in_use(tab):
    def in_use():
        return [line for line in tab.said("caption") if "in use:" in line.lower()]

    assert (tab.upload({"bad.npy": NPY[:200]}).said("error") != [], in_use()) == (True, [])
    tab.upload({"x.npy": NPY, "y.csv": LABELS}).upload({"few.csv": LABELS[:50]}, "Labels")
    assert (in_use(), tab.state.data.columns["label"].tolist()) == (["In use: x.npy"], Y.tolist())
    assert (tab.upload({"bad.npy": NPY[:200]}).said("error") != [], in_use()) == (
        True,
        ["In use: x.npy"],
    )


def test_erasing_from_all_columns_says_what_stays_out_and_forgets_earlier_roles(tab):
    table = census(1500).assign(remark=[f"k{n}" for n in range(1500)])
    tab.upload({"c.csv": csv(table)}).go("erase").set("Method", "leace").set("Task to keep", "job")
    tab.press("Erase").press("Erase from all columns")
    kept_out = "Kept 'id', 'remark' out of the features, because the values look like ids or free"
    assert kept_out in tab.said("warning")[0]
    features = tab.set("Task to keep", "").press("Erase").result().data.origin.encoding.columns
    assert "job" in features


def test_the_audit_page_offers_no_erasure(tab):
    table = census(1500)
    tab.upload({"c.csv": csv(table)}).go("audit").upload({"e.csv": csv(table)}).press("Audit")
    found = {warning.code: warning.remedy for warning in tab.result("audited").warnings}
    assert (found["passed-through"], tab.buttons("Erase from all columns")) == ({}, [])


def test_a_mended_reading_leaves_the_first_result_on_the_data_page(tab):
    wild = X.copy()
    wild[7] = 1e6
    tab.upload({"w.npz": saved(np.savez, X=wild, y=Y)}).go("erase").set("Method", "leace")
    first, link = tab.press("Erase").outcome, tab.query
    assert len(tab.press("Leave out the 1 row").result().data.vectors) == 999
    assert tab.reloaded().outcome == tab.outcome != first
    assert sum("1 result" in line for line in tab.go("data").said("caption")) == 2
    assert tab.go("erase", link).outcome == first


def test_large_readings_are_closed_with_a_note_and_small_ones_stay(tab, monkeypatch):
    table = pd.DataFrame(X).add_prefix("dim_").assign(label=Y)
    link = tab.upload({"t.csv": csv(table)}).query
    for rows in (900, 800, 700, 600, 500):
        tab.go("data", f"{link}&read.first={rows}")
    assert (len(tab.state.requests), tab.state.address.notes) == (7, {})
    monkeypatch.setattr(store, "_READINGS_BYTES", 0)
    assert "t.csv was closed" in tab.go("data", f"{link}&read.first=400").text
    assert [read.reading.get("first") for read in tab.state.requests] == [None, 700, 600, 500, 400]


def test_a_path_is_read_again_once_its_file_has_changed(new_tab, file, monkeypatch):
    monkeypatch.setattr(host, "is_local", lambda: True)
    tab = new_tab("data")
    for second, (contents, first_row) in enumerate(((NPY, X[0]), (OTHER, X[-1]))):
        os.utime(path := file(contents, "x.npy"), (second, second))
        tab.widget("Path of the file, or of a folder of images").set_value(str(path))
        np.testing.assert_array_equal(tab.press("Open").state.data.vectors[0], first_row)


def test_texts_are_not_taken_for_erased_vectors(tab):
    tab.upload(WORDS).go("audit").upload(TEXTS).press("Audit")
    assert tab.said("error") == ["t.csv holds texts. Give the erased vectors instead."]
