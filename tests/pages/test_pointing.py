"""Columns that the user makes on the Erase page."""

import io
import json
import shlex

import numpy as np
import pandas as pd
import pytest

from erasure.cli import main
from erasure.display.export.summary import summary
from erasure.io.save import dataset_bytes
from erasure.request.codec import repeat_command
from erasure.studies import pointing
from pages._ui.widgets import explorer

MAKE = "Make these rows a concept"


def unlabelled_csv():
    rng = np.random.default_rng(0)
    is_negated, vectors = rng.random(400) < 0.4, rng.normal(size=(400, 8))
    vectors[:, 0] += 3 * is_negated
    table = pd.DataFrame(vectors.round(4)).add_prefix("dim_")
    words = np.where(is_negated, "not good", "noted")
    table.insert(0, "text", [f"{word} {row}" for row, word in enumerate(words)])
    return table.to_csv(index=False).encode(), is_negated


CSV, IS_NEGATED = unlabelled_csv()


def make(tab, name):
    tab.widget("Name of the new column").set_value(name)
    return tab.press(MAKE)


@pytest.fixture
def searched(new_tab):
    tab = new_tab("data").upload({"plain.csv": CSV}).go("erase")
    assert "no labels to erase yet" in tab.text
    assert not tab.buttons("Erase")
    return make(tab.set("Search", '"not"'), "negation")


def select(tab, rows):
    explorer.select(tab.state, rows)
    return tab.run()


def test_a_search_becomes_the_concept_and_stays_out_of_the_link(searched):
    column = searched.state.data.columns["negation"]
    assert ((column == "contains “not”") == IS_NEGATED).all()
    assert searched.widget("Concept to erase").value == ["negation"]
    assert searched.widget("Colour by").value == "negation"
    assert "not" not in searched.query
    assert "model-labelled" not in searched.text


def test_a_made_concept_survives_a_reload_and_its_command_repeats_it(
    searched, tmp_path, monkeypatch, capsys
):
    tab = searched.set("Method", "leace").press("Erase").reloaded()
    result = tab.result()
    assert "“negation”" in tab.said("headline")[0]
    assert "out of date" not in tab.text
    monkeypatch.chdir(tmp_path)
    (tmp_path / "plain.csv").write_bytes(CSV)
    (tmp_path / "my-columns.csv").write_bytes(result.request.added.contents)
    with pytest.raises(SystemExit) as ended:
        main([*shlex.split(repeat_command(result))[1:], "--json", "--out", "out"])
    assert not ended.value.code
    assert json.loads(capsys.readouterr().out)["concept"] == summary(result)["concept"]
    assert "negation" in np.load(tmp_path / "out" / "erased.npz")


def test_a_selection_is_model_labelled_and_an_earlier_column_can_be_the_task(searched):
    tab = make(select(searched, list(range(150))), "")
    assert "“my concept” is model-labelled" in tab.text.replace("'my concept'", "“my concept”")
    assert "proves nothing" in tab.text
    result = tab.set("Task to keep", "negation").set("Method", "leace").press("Erase").result()
    assert result.scores.task.name == "negation"
    assert any("proves nothing" in note for note in result.data.notes)
    table = pd.read_csv(io.BytesIO(dataset_bytes(result.data, ".tsv")), sep="\t")
    assert (table["my concept"] == "selected").sum() == 150


def test_a_taken_name_or_too_few_rows_changes_nothing(searched):
    before = searched.state.request
    assert "already a column" in make(select(searched, list(range(50))), "Negation").text
    assert "at least 10 rows" in make(select(searched, [1, 2]), "few").text
    assert searched.state.request == before


def test_a_removed_column_loses_its_role_and_back_restores_it(searched):
    link = searched.query
    assert "no labels to erase yet" in searched.press("Remove").text
    assert searched.go("erase", link).widget("Concept to erase").value == ["negation"]


def test_a_link_without_its_columns_runs_nothing(new_tab):
    tab = new_tab("erase", "demo=reviews&concept=mine&add_labels=my-columns.csv~00000000&erased=1")
    assert "my-columns.csv" in tab.text
    assert not tab.state.store.results(tab.state.request.read)


def test_made_columns_follow_a_new_reading_only_if_it_keeps_the_rows(searched):
    state = searched.state
    state.read(state.request.reread(leave_out=("0",)))
    column = searched.run().state.data.columns["negation"]
    assert ((column != "the rest") == IS_NEGATED[1:]).all()
    state.read(state.request.reread(sample=300))
    assert "belong to the rows as they were read before" in searched.run().text
    assert "negation" not in state.data.columns


def test_examples_make_a_model_labelled_concept(new_tab, monkeypatch):
    tab = new_tab("erase", "demo=explore")
    vectors = tab.state.data.vectors
    monkeypatch.setattr(pointing, "text_vectors", lambda *given: vectors[[10, 2000]])
    tab.widget("Examples of one class, one on each line").set_value("private words")
    tab.widget("Examples of the other class").set_value("other words")
    labels = tab.press("Make the concept").state.data.columns["my concept"]
    assert (labels[10], labels[2000]) == ("like “private words”", "like “other words”")
    assert labels.count() == 750
    assert "proves nothing" in tab.text
    assert "private" not in tab.query
