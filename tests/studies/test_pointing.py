import numpy as np
import pandas as pd
import pytest

from erasure import Dataset
from erasure.dataset.mending import without_rows
from erasure.errors import InputError
from erasure.io.added_labels import check_name, labels_file, read_columns, with_added_labels
from erasure.io.files import InputFile
from erasure.studies import pointing
from erasure.studies.pointing import from_examples, from_search, from_selection
from erasure.studies.rows import matching_rows
from erasure.utils.progress import silent

X = np.random.default_rng(0).normal(size=(200, 6)).astype("f4")
DATA = Dataset(X, pd.DataFrame({"number": np.arange(200)}))
THIRDS = np.arange(0, 200, 3)


def test_a_search_in_quotes_finds_complete_words_only():
    table = pd.DataFrame({"text": ["Not bad", "a note", "cannot", "it's not.", None, "a+b", "é"]})
    assert matching_rows(table, "not").tolist() == [0, 1, 2, 3]
    assert matching_rows(table, '"not"').tolist() == [0, 3]
    assert matching_rows(table, "“not”").tolist() == [0, 3]
    assert matching_rows(table, "a+b").tolist() == [5]
    assert matching_rows(table, "É").tolist() == [6]
    assert matching_rows(table, "nan").tolist() == []


@pytest.mark.parametrize("name", ["plain", "=SUM(A1)", "a, b; c", 'say "hi"', "2024", "否定", "NA"])
def test_a_column_comes_back_from_its_file_with_its_name_its_labels_and_its_source(name):
    columns = [
        from_search(DATA, name, '=1,"x"', THIRDS),
        from_selection(DATA, "lasso", THIRDS[:20]),
    ]
    file = labels_file(DATA, columns)
    data = with_added_labels(DATA, file)
    assert data.origin.added == (name, "lasso")
    assert data.origin.model_labelled == ("lasso",)
    assert np.flatnonzero(data.columns[name] != "the rest").tolist() == THIRDS.tolist()
    assert data.columns[name][0] == columns[0].labels[0]
    assert ["proves nothing" in note for note in data.notes] == [True]
    assert b",=" not in file.contents.split(b"\n")[0]
    assert labels_file(DATA, read_columns(file, DATA)) == file


def test_labels_stay_with_their_rows_when_rows_are_left_out_or_the_file_is_sorted():
    fewer = without_rows(DATA, [0, 4, 199])
    made_on_fewer = from_selection(fewer, "c", np.flatnonzero(fewer.columns["number"] % 3 == 0))
    for made, source in ((from_selection(DATA, "c", THIRDS), DATA), (made_on_fewer, fewer)):
        header, *lines = labels_file(source, [made]).contents.splitlines()
        file = InputFile("sorted.csv", b"\n".join([header, *lines[::-1]]))
        table = with_added_labels(fewer, file).columns
        assert ((table["c"] == "selected") == (table["number"] % 3 == 0)).all()


def test_a_file_for_other_rows_or_with_a_taken_name_is_refused():
    file = labels_file(DATA, [from_selection(DATA, "number", THIRDS)])
    with pytest.raises(InputError, match="each of the data's 150 rows"):
        with_added_labels(Dataset(X[:150]), file)
    with pytest.raises(InputError, match="both have a column 'number'"):
        with_added_labels(DATA, file)
    with pytest.raises(InputError, match="no column 'row'"):
        with_added_labels(DATA, InputFile("labels.csv", b"kind\n" + b"a\nb\n" * 100))
    for name in ("NUMBER", "Row", "x labelled by"):
        with pytest.raises(InputError, match="Choose another name"):
            check_name(name, ["number"])


@pytest.mark.parametrize("rows", [np.arange(9), np.arange(195)])
def test_a_class_of_a_few_rows_is_refused(rows):
    with pytest.raises(InputError, match="at least 10 rows"):
        from_selection(DATA, "c", rows)


def test_examples_label_the_rows_at_both_ends_of_their_direction(monkeypatch):
    known = {"up": [3, 0, 1, 0, 0, 0], "high": [3, 0, 0, 1, 0, 0], "down": [-3, 0, 1, 0, 0, 0]}
    known["low"] = [-3, 0, 0, 1, 0, 0]
    monkeypatch.setattr(
        pointing, "text_vectors", lambda _, texts, *rest: np.array([known[t] for t in texts], float)
    )
    column = from_examples(DATA, "c", ("up\n\n high ", "down\nlow"), silent)
    order = np.argsort(X[:, 0] / np.linalg.norm(X, axis=1))
    assert set(column.labels.index[column.labels == "like “up”"]) == set(order[-25:])
    assert set(column.labels.index[column.labels == "like “down”"]) == set(order[:25])
    assert (column.labels.count(), column.is_model_labelled) == (50, True)
    for typed, reason in ((("up", " "), "empty"), (("up\nlow", "low"), "Both lists")):
        with pytest.raises(InputError, match=reason):
            from_examples(DATA, "c", typed, silent)
