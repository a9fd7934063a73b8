import json
import re
import shlex
from contextlib import chdir

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from PIL import Image

from erasure import LEACE
from erasure.cli import main
from erasure.display.export.run_files import json_text
from erasure.display.export.summary import summary
from erasure.eraser.base import to_bytes
from tests import oracles
from tests.io.saving import arrow_stream, saved, zipped
from tests.people import census

X, Y = oracles.blobs(1000, 5)
NPY, OTHER = saved(np.save, X), saved(np.save, X[::-1])
TABLE = pd.DataFrame(X).add_prefix("dim_")


def csv(table):
    return table.to_csv(index=False).encode()


LABELS = csv(pd.DataFrame({"label": Y}))


def data(tab):
    return tab.state.data


def test_a_second_file_asks_for_its_own_labels(tab):
    tab.upload({"y.csv": LABELS}, "Labels").upload({"first.npy": NPY})
    assert "1,000 of 1,000 rows matched" in tab.text
    assert "second.npy has no column of labels" in tab.upload({"second.npy": OTHER}).text
    assert tab.state.request.reading == {}


@pytest.mark.parametrize("order", [1, -1])
def test_a_file_and_its_labels_can_be_dropped_together(tab, order):
    tab.upload(dict([("x.npy", NPY), ("y.csv", LABELS)][::order]))
    assert (data(tab).name, data(tab).columns["label"].tolist()) == ("x.npy", Y.tolist())


def test_several_files_are_one_data_set_unless_the_second_holds_labels(tab):
    tab.upload({"de.npy": NPY, "en.npy": OTHER})
    assert data(tab).columns["source"].value_counts().to_dict() == {"de": 1000, "en": 1000}
    assert tab.buttons("The second file holds labels")


def test_labels_for_the_next_file_are_not_lost_to_the_previous_one(tab):
    tab.upload({"first.npy": NPY}).upload({"y.csv": LABELS}, "Labels").upload({"second.npy": OTHER})
    assert "The labels in y.csv were added for another file" in tab.text
    assert "label" in data(tab.press("Join to the open data")).columns
    tab.go("erase").set("Method", "leace").press("Erase").go("data")
    tab.upload({"z.csv": LABELS}, "Labels")
    assert tab.state.request.reading["labels"].name == "y.csv"
    assert tab.upload({"third.npy": NPY}).state.request.reading["labels"].name == "z.csv"


def test_a_column_moves_in_and_out_of_the_features_and_earlier_moves_stay(tab):
    table = pd.DataFrame(X[:, :3], columns=list("abc")).assign(no=np.arange(1000) * 3, label=Y)
    tab.upload({"people.csv": csv(table)}).set("Use all columns", True)
    assert tab.widget("Columns that are features").value == list("abc")
    tab.set("Columns that are features", list("ab")).set(
        "Columns that are features", ["a", "b", "no"]
    )
    assert data(tab).dimension_names == ("a", "b", "no")
    assert set(re.findall(r"rows, (\d+) dimensions", tab.text)) == {"3"}


def test_a_saved_eraser_is_applied_to_a_file_without_labels(tab):
    eraser = {"e.safetensors": to_bytes(LEACE().fit(X, Y).eraser_)}
    tab.upload({"x.npy": NPY}).go("export").upload(eraser, "Eraser")
    assert "The file holds 1,000 erased rows" in tab.text
    assert "cannot check whether it is gone" in tab.text


def test_the_shards_of_a_saved_data_set_are_read_as_one(tab):
    table = pa.table({"embedding": X.tolist(), "label": Y})
    tab.upload(
        {f"data-0000{i}-of-00002.arrow": arrow_stream(table.slice(500 * i, 500)) for i in (0, 1)}
    )
    np.testing.assert_allclose(data(tab).vectors, X)


def test_the_controls_follow_a_card_and_namesakes_are_told_apart(tab):
    tab.upload({"x.npy": NPY, "first.csv": LABELS}).upload({"x.npy": OTHER, "second.csv": LABELS})
    assert "Labels in use: first.csv" in tab.load("x.npy").text
    tab.upload({"third.csv": LABELS}, "Labels")
    np.testing.assert_array_equal(data(tab).vectors, X)
    assert "Labels in use: second.csv" in tab.load("x.npy (2)").text
    assert tab.load("Tense in verbs").said("caption")[0].startswith("You can upload tables, JSON")


def test_only_the_last_uploads_are_kept_and_the_page_says_so(tab):
    for number in range(5):
        tab.upload({f"{number}.npy": NPY})
    assert "0.npy was closed" in tab.text
    assert [read.data.name for read in tab.state.requests if not read.demo] == [
        f"{n}.npy" for n in (1, 2, 3, 4)
    ]


def test_roles_outlast_other_vector_columns(tab):
    tab.upload({"t.csv": csv(TABLE.assign(task=Y, label=np.arange(1000) % 3, site=Y[::-1]))})
    assert (tab.widget("Concept to erase").value, tab.widget("Task to keep").value) == (
        ["label"],
        "task",
    )
    tab.set("Concept to erase", ["site"]).set("To", "dim_3")
    assert (data(tab).vectors.shape[1], tab.widget("Concept to erase").value) == (4, ["site"])


@pytest.mark.usefixtures("model_folder")
def test_another_pooling_is_marked_until_the_texts_are_encoded_again(tab):
    texts = pd.DataFrame({"text": [f"Page {n} of a long diary." for n in range(24)]})
    tab.upload({"t.csv": csv(texts.assign(label=Y[:24], site=Y[1:25]))}).press("Encode")
    tab.set("Concept to erase", ["site"]).set("Pooling", "cls")
    assert "still from sentence-transformers/all-MiniLM-L6-v2." in tab.said("mark")[0]
    assert (tab.press("Encode").said("mark"), data(tab).encoder[-13:]) == ([], "(cls pooling)")
    assert tab.widget("Concept to erase").value == ["site"]


def test_images_of_one_class_get_advice_and_labels_from_their_names(tab):
    png = saved(Image.new("L", (9, 9)).save, "PNG")
    tab.upload({"cats.zip": zipped({f"cats/{n}_{n % 2}.png": png for n in range(8)})})
    assert "only one class (a concept needs at least two)" in tab.text
    tab.set("Labels in the files' names", "*_{sex}")
    assert tab.widget("Concept to erase").value == ["sex"]
    assert "still from pixels (50 x 50, grey)" in tab.set("Size", 20).said("mark")[0]


def test_a_join_is_shown_and_can_be_chosen(tab):
    ids = [f"k{n}" for n in range(1000)]
    labels = pd.DataFrame({"mine": ids, "yours": ids[::-1], "label": Y})
    tab.upload({"vectors.csv": csv(TABLE.assign(key=ids)), "labels.csv": csv(labels)})
    assert ("several ways" in tab.said("error")[0], "--" in tab.text) == (True, False)
    tab.set("Join the data's", ["key"]).set("to the labels'", ["yours"]).press("Join")
    assert "on 'key' with 'yours', as asked: 1,000 of 1,000" in tab.text
    assert data(tab).columns["label"].tolist() == Y[::-1].tolist()
    assert "still joined as before" in tab.set("to the labels'", ["mine"]).said("mark")[0]
    assert data(tab.press("Join row by row")).columns["label"].tolist() == Y.tolist()


def test_a_layer_is_chosen(tab):
    tab.upload({"states.npy": saved(np.save, np.stack([X, 2 * X, 3 * X]))})
    assert "Choose a layer from 0 to 2." in tab.said("error")[0]
    np.testing.assert_array_equal(data(tab.set("Layer", 1)).vectors, 2 * X)


def repeats(tab, files, folder, capsys):
    """The Export page's command gives the page's own audit."""
    for name, contents in files.items():
        (folder / name).write_bytes(contents)
    command = shlex.split(tab.go("export").app.code[-1].value)
    with pytest.raises(SystemExit, match=r"^0$"), chdir(folder):
        main([*command[1:], "--json"])
    result = tab.result()
    audits = [json.loads(text) for text in (capsys.readouterr().out, json_text(summary(result)))]
    printed, shown = (
        {k: a[k] for k in ("concept", "task", "verdict", "dimensions")} for a in audits
    )
    return printed == shown


@pytest.mark.slow
def test_a_census_is_erased_from_all_columns_and_its_eraser_reads_the_next(tab, tmp_path, capsys):
    files = {"first.csv": csv(census(1500))}
    tab.upload(files).go("erase").set("Method", "leace").press("Erase")
    assert "These columns still predict 'sex': 'role'" in tab.said("warning")[0]
    verdict = tab.press("Erase from all columns").said("headline")[0]
    assert "still there for a non-linear probe" in verdict
    assert "goes from 85% to 59% (chance is 59%)" in verdict
    width, eraser = (
        data(tab).vectors.shape[1],
        tab.result().eraser,
    )
    tab.set("Task to keep", "job").press("Run it again")  # a feature until now
    assert data(tab).vectors.shape[1] < width
    assert repeats(tab, files, tmp_path, capsys)
    assert tab.go("data").widget("Use all columns").value
    assert data(tab.set("Use all columns", False)).vectors.shape[1] == 3

    files, kept = {"second.csv": csv(census(1500, seed=1))}, {"e.safetensors": to_bytes(eraser)}
    tab.upload(files).go("export").upload(kept, "Eraser").press("Apply and audit")
    assert data(tab).vectors.shape[1] == width
    assert repeats(tab, files | kept, tmp_path, capsys)


@pytest.mark.slow
def test_the_repeat_command_repeats_a_concept_of_words(new_tab, tmp_path, capsys):
    query = "demo=tense&pair=go,went&pair=walk,walked&per_side=200&method=random&seed=4&erased=1"
    assert repeats(new_tab("export", query), {}, tmp_path, capsys)
