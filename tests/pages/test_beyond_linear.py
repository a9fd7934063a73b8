"""The way from a non-linear leak to its remedy, and the views that show what is left."""

import re

import numpy as np
import pytest

from erasure.display.text.verdict import verdicts
from erasure.methods.registry import GOALS, IN_ORDER, METHODS
from erasure.utils.files import DATA_VARIABLE
from tests.io.saving import saved
from tests.methods.test_repaint import spotted

REMEDY = "Hide it from non-linear probes too"


@pytest.fixture
def tab(new_tab, tmp_path, monkeypatch):
    """On classes that differ in one mean and in two spreads."""
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(3000, 8)), np.arange(3000) % 2
    X[:, 0] += 4 * y
    X[y == 1, 1:3] *= 0.2
    names = [f"item {row}." for row in rng.permutation(3000)]
    np.savez(tmp_path / "d.npz", vectors=X, y=np.array(["wide", "thin"])[y], name=names)
    monkeypatch.setenv(DATA_VARIABLE, str(tmp_path / "d.npz"))
    return new_tab("erase", "concept=y").set("Method", "leace")


def result(tab):
    return tab.result()


def results(tab):
    return [job.value for job in tab.state.store.jobs if job.request.study == "erased"]


def test_every_method_serves_a_goal_and_the_controls_come_last():
    assert sorted([*IN_ORDER, "repaint"]) == sorted(METHODS)
    assert IN_ORDER[-3:] == GOALS["Run a control"]


def test_a_goal_picks_a_method_and_a_method_shows_its_goal(tab):
    assert tab.widget("I want to").value == "Make the smallest edit"
    tab.set("I want to", "Stop non-linear probes")
    assert tab.widget("Method").value == "kernel-game"
    assert tab.set("Method", "quadratic").widget("I want to").value == "Stop non-linear probes"
    assert tab.set("Method", "random").widget("I want to").value == "Run a control"
    assert results(tab) == []


def test_the_remedy_stands_beside_the_result_until_it_is_adopted(tab, new_tab):
    tab.press("Erase").set("Method", "inlp").press(REMEDY)
    linear, beside = tab.result(), tab.result("beside")
    assert (linear.status, linear.source.method) == ("linearly-erased", "leace")
    assert (beside.status, beside.source.method) == ("erased", "kernel-game")
    assert "“y” is erased." in tab.said("headline")
    assert verdicts(new_tab("erase", tab.query).result("beside")) == verdicts(beside)

    tab.go("data").upload({"refused.npy": b"\x93NUMPY"}).go("erase")
    tab.press("Go on with the kernel game")
    assert tab.state.pending_study == ""
    assert result(tab) is beside
    assert (tab.widget("Method").value, tab.said("mark")) == ("kernel-game", [])
    assert tab.buttons(REMEDY) == []


def test_the_link_of_a_stopped_next_step_stops_there_again(new_tab, tab):
    linked = new_tab("erase", f"{tab.press('Erase').query}&beside=1&beside.stopped=2")
    fit = linked.result("beside").fit
    assert (fit.rounds, fit.stop_reason) == (2, "stopped")
    assert "Stopped early" in linked.said("mark")[0]
    assert "beside.stopped=2" in linked.query


def test_a_stopped_comparison_says_why_and_goes_on_where_it_was(tab, gate):
    tab.go("compare", "concept=y&methods=leace,random&ranks=1")
    job = tab.press_and_hold("Compare", gate, after=1).job("compared")
    job.cancel("The browser was disconnected for too long.")
    gate.open()
    (first,) = job.value.results
    assert "disconnected" in tab.run().said("mark")[0]
    whole = tab.press("Continue").job("compared").value
    assert (whole.results[0] is first, len(whole.results), tab.said("mark")) == (True, 2, [])


def test_data_with_no_task_says_so_where_a_task_is_to_be_kept(new_tab):
    tab = new_tab("erase", "demo=tense").set("I want to", "Keep a task")
    assert "no other column of labels" in tab.text
    assert "no other column of labels" in tab.press("Erase").said("error")[0]


def test_the_words_page_opens_on_its_own_demo(new_tab):
    assert new_tab("words").state.request.demo == "demo:words"


def test_a_remedy_goes_with_the_result_that_it_was_for(tab):
    tab.press("Erase").press(REMEDY).set("Seed", 1).press("Erase")
    assert "beside" not in tab.query
    assert len(tab.buttons(REMEDY)) == 1


@pytest.mark.slow
def test_the_map_shows_the_patches_go_and_is_made_once(tab):
    def alike():
        shares = re.search(
            r"(\d+)% of a row's nearest neighbours.*?After erasure, (\d+)%", tab.text
        )
        return [int(share) for share in shares.groups()]

    tab.press("Erase").set("Picture", "Map")
    before, linear = alike()
    made = tab.job("erased.map").value
    assert set(result(tab).roles[made.view.rows]) == {"probe", "test"}
    tab.set("Picture", "PCA").set("Colour by", "role").set("Picture", "Map")
    assert tab.job("erased.map").value is made

    tab.set("Method", "kernel-game").press("Erase")
    assert before > linear > 60 > 54 > alike()[1]


def test_the_explorer_finds_ranks_and_shows_neighbours(tab):
    def listed():
        return next(t.value for t in tab.app.dataframe if "name" in t.value)

    tab.press("Erase").set("Search", "ITEM 77")
    assert sorted(listed()["name"]) == [f"item {number}." for number in (77, *range(770, 780))]
    names = result(tab).data.columns["name"].tolist()
    row = names.index("item 77.")
    tab.set("Search", "item 77.")
    vectors = result(tab).data.vectors
    erased = result(tab).eraser(vectors)
    cosines = erased @ erased[row] / np.linalg.norm(erased, axis=1)
    shown = "".join(node.proto.body for node in tab.app.get("html"))
    assert names[np.argsort(-cosines)[1]] in shown.split("Nearest neighbours after erasure")[1]

    tab.set("Search", "").set("Rows to list", "Rows that moved most")
    moved = np.argsort(-np.linalg.norm(erased - vectors, axis=1))
    assert listed().index.tolist() == moved[:50].tolist()
    tab.set("Rows to list", "Rows that give it away")
    assert set(listed()["role"]) <= {"probe", "test"}
    assert tab.job("erased.guesses").value.finds_concept


def test_compare_names_the_run_that_leaves_least(tab):
    tab.go("compare", "concept=y&methods=leace,quadratic&compared=1")
    best = r"Quadratic at rank \d+ does best against the strongest probe, which then gets 5\d%"
    assert re.search(best, tab.said("headline")[0])
    assert list(tab.charts())[:2] == ["multiples", "charts"]


@pytest.mark.usefixtures("one_split")
def test_images_are_moved_to_the_chosen_class_and_erased_again(new_tab):
    tab = new_tab("data").upload({"spots.npz": saved(np.savez, **spotted())}).go("images")
    tab.set("What to do", "Move images to one class")
    moved = result(tab.set("Move every image to", "yes").press("Move"))
    vectors, inside = moved.data.vectors, (moved.data.columns["spot"] == "yes").to_numpy()
    apart = [
        np.linalg.norm(rows[~inside].mean(0) - vectors[inside].mean(0))
        for rows in (vectors, moved.eraser(vectors))
    ]
    assert (moved.source.method, apart[1] < apart[0] / 2) == ("repaint", True)
    assert "Download the eraser" not in tab.go("erase").downloads + tab.go("export").downloads
    assert tab.go("images").set("What to do", "Erase").said("mark") != []
    assert result(tab.press("Erase")).source.method == "whitened-rlace"


def test_the_goal_of_removing_a_batch_survives_a_change_of_method(tab):
    goal = "Remove a batch or a source"
    tab.set("I want to", goal)
    assert tab.set("Method", "rlace").widget("I want to").value == goal
    tab.set("I want to", "Make the smallest edit")
    assert tab.set("Method", "pls").widget("I want to").value == "Make the smallest edit"
