import gzip
import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import safetensors.torch
import torch

from erasure import InputError, load
from tests.io.saving import cells, saved, torch_saved, zipped

VECTORS = np.random.default_rng(0).normal(size=(6, 3)).round(3)
GENDER = ["f", "m", "f", "m", "f", "f"]
LABELS = pd.DataFrame({"id": [17, 3, 99, 41, 8, 250], "gender": GENDER})
WIDE = LABELS.join(pd.DataFrame(VECTORS).add_prefix("e"))
LISTS = LABELS.assign(embedding=VECTORS.tolist())


def written_as(show):
    return LABELS.assign(embedding=[show(vector) for vector in VECTORS]).to_csv(index=False)


def workbook(file):
    with pd.ExcelWriter(file, engine="openpyxl") as book:
        pd.DataFrame({"About": ["Made in May"]}).to_excel(book, sheet_name="Notes", index=False)
        WIDE.to_excel(book, sheet_name="Rows", startrow=2, startcol=1)
        book.sheets["Rows"]["A1"] = "My vectors"


FORMS = {
    "lists.parquet": saved(LISTS.to_parquet),
    "wide.parquet": saved(WIDE.astype({"gender": "category"}).to_parquet),
    "indexed.parquet": saved(LISTS.set_index("id").to_parquet),
    "text-lists.parquet": saved(LISTS.astype({"embedding": str}).to_parquet),
    "lists.jsonl": LISTS.to_json(orient="records", lines=True),
    "wide.jsonl": "\ufeff" + WIDE.to_json(orient="records", lines=True).replace("\n", "\r\n\r\n"),
    "records.json": LISTS.to_json(orient="records", indent=2).encode("utf-16"),
    **{f"{o}.json": LISTS.to_json(orient=o) for o in ("columns", "index", "split", "table")},
    "wide-columns.json": WIDE.to_json(),
    "plain.json": json.dumps(LISTS.to_dict("list")),
    "service.json": json.dumps({"object": "list", "data": LISTS.to_dict("records"), "usage": {}}),
    "text-numbers.json": WIDE.astype(dict.fromkeys(["e0", "e1", "e2"], str)).to_json(),
    "text-items.json": LABELS.assign(e=VECTORS.astype(str).tolist()).to_json(),
    "years.csv": WIDE.set_axis(["id", "gender", 1990, 1995, 2000], axis=1).to_csv(index=False),
    "book.xlsx": saved(workbook),
    "numpy.csv": written_as(str),
    "wrapped.csv": written_as(lambda v: np.array2string(v, max_line_width=12)),
    "scalars.csv": written_as(lambda v: str(list(v))),
    "tensor.csv": written_as(lambda v: repr(torch.tensor(v))),
    "batch.csv": written_as(lambda v: str([v.tolist()])),
    "postgres.csv": written_as(lambda v: "{" + ",".join(map(str, v)) + "}"),
    "bare.csv": written_as(lambda v: " ".join(map(str, v))),
    "wide.csv.gz": gzip.compress(WIDE.to_csv().encode()),
    "mac.zip": zipped({"d/x.parquet": saved(LISTS.to_parquet), "__MACOSX/d/._x.parquet": "x"}),
    "misnamed.csv": saved(LISTS.to_parquet),
    "dict.pt": torch_saved({"x": torch.tensor(VECTORS), **LABELS.to_dict("list")}),
    "rows.pt": torch_saved({"e": list(torch.tensor(VECTORS)), **LABELS.to_dict("list")}),
    "projector.zip": zipped(
        {
            "vectors.tsv": saved(np.savetxt, VECTORS, delimiter="\t"),
            "metadata.tsv": LABELS.to_csv(sep="\t", index=False),
        }
    ),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_data(file, name):
    data = load(file(FORMS[name], name))
    np.testing.assert_allclose(data.vectors, VECTORS, rtol=1e-12)
    assert data.columns[["id", "gender"]].to_dict("list") == LABELS.to_dict("list")


def test_bfloat16_safetensors_with_labels_inside(file):
    tensor = torch.tensor(VECTORS).bfloat16()
    contents = safetensors.torch.save({"hidden": tensor, "y": torch.arange(6) % 2})
    data = load(file(contents, "d.safetensors"))
    np.testing.assert_array_equal(data.vectors, tensor.float())
    assert data.columns["y"].tolist() == [0, 1] * 3


def test_a_saved_pair_of_tensors_and_a_mapping_of_words(file):
    vectors = torch.tensor(VECTORS, requires_grad=True)
    assert load(file(torch_saved((vectors, torch.arange(6))), "d.pt")).columns.shape == (6, 1)
    by_word = dict(zip("abcdef", VECTORS.tolist(), strict=True))
    tensors = {word: torch.tensor(vector) for word, vector in by_word.items()}
    for path in (file(json.dumps(by_word), "w.json"), file(torch_saved(tensors), "w.pt")):
        data = load(path)
        np.testing.assert_allclose(data.vectors, VECTORS, rtol=1e-6)
        assert data.columns.iloc[:, 0].tolist() == list("abcdef")


@pytest.mark.parametrize("name", ["id", "user_id", "docId", "index", "Unnamed: 0"])
def test_an_id_is_never_a_dimension(file, name):
    counts = pd.DataFrame({name: LABELS["id"], "a": [1, 0, 2, 0, 1, 1], "b": [0, 0, 3, 1, 1, 2]})
    assert load(file(counts.to_csv(index=False))).dimension_names == ("a", "b")
    assert load(file(counts.to_csv(index=False)), vector_columns="*").dimension_names == ("a", "b")


def test_an_unnamed_id_is_not_a_dimension(file):
    data = load(file(WIDE.to_csv(index=False, header=False)))
    np.testing.assert_array_equal(data.vectors, VECTORS)


@pytest.mark.parametrize("chosen", [["e1", "e2"], ["e1..e2"], ["e[12]"]])
def test_the_guess_can_be_changed(file, chosen):
    data = load(file(WIDE.to_csv(index=False)), vector_columns=chosen)
    assert (data.dimension_names, list(data.columns)) == (("e1", "e2"), ["id", "gender", "e0"])


def test_the_concept_stays_out_of_chosen_columns_too(file):
    data = load(file(WIDE.to_csv()), vector_columns="e*", label_columns=["e0"])
    assert data.dimension_names == ("e1", "e2")


def test_embeddings_win_over_token_ids(file):
    table = LISTS.assign(input_ids=[[101, 7, 8, 9, 102]] * 6).rename(columns={"embedding": "h"})
    data = load(file(saved(table.to_parquet), "d.parquet"))
    np.testing.assert_array_equal(data.vectors, VECTORS)
    assert data.columns["input_ids"][0] == "[101, 7, 8, 9, 102]"


ODD_WORDS = ["null", "nan", "NA", "None", '"', "the", '"', "N/A"]


@pytest.mark.parametrize("separator", [",", "\t", ";"])
@pytest.mark.parametrize("times", [1, 5])
def test_odd_words_and_classes_stay_words(file, separator, times):
    words = ODD_WORDS * times
    rows = [separator.join([word, f"0.{i}1", "1.5", word]) for i, word in enumerate(words)]
    data = load(file("\n".join([separator.join(["word", "x0", "x1", "kind"]), *rows])))
    assert data.columns.to_dict("list") == {"word": words, "kind": words}


def test_spellings_of_a_class_are_merged_and_noted(file):
    table = LISTS.assign(gender=["Male", "male ", "Male", "female", "", "female"])
    path = file(saved(table.to_parquet), "d.parquet")
    data = load(path)
    assert cells(data.columns["gender"]) == ["Male", "Male", "Male", "female", None, "female"]
    assert "read 'male ' as 'Male'" in data.notes[-1]
    assert load(path, keep_case=True).columns["gender"].nunique() == 3


def test_sheets_and_archive_members_can_be_chosen(file):
    archive = file(zipped({"a.csv": WIDE.to_csv(), "b.csv": WIDE[:4].to_csv()}), "two.zip")
    with pytest.raises(InputError, match=r"several files: 'a\.csv', 'b\.csv'"):
        load(archive)
    assert len(load(archive, part="b.csv").vectors) == 4
    book = file(FORMS["book.xlsx"], "book.xlsx")
    assert "skipped 'Notes'" in load(book).notes[0]
    with pytest.raises(InputError, match="Choose from 'Notes', 'Rows'"):
        load(book, part="Sheet1")


def test_32768_dimensions(file):
    vectors = np.random.default_rng(0).normal(size=(3, 32_768)).round(2)
    np.testing.assert_array_equal(load(file(pd.DataFrame(vectors).to_csv())).vectors, vectors)


def parquet_lists(*lists):
    return saved(lambda file: pq.write_table(pa.table({"v": list(lists)}), file))


@pytest.mark.parametrize(
    ("name", "contents", "message"),
    [
        ("d.parquet", parquet_lists([1.0, 2], [3.0, 4], [5.0]), "Row 3 .* 1 numbers where .* 2"),
        ("d.parquet", parquet_lists([1.0, 2], None, [5.0, 6], [7.0]), "Row 4 .* 1 numbers"),
        ("d.parquet", parquet_lists([1.0, 2], [3.0, None]), "Row 2 .* missing"),
        ("d.parquet", FORMS["lists.parquet"][:-20], "cut short"),
        ("d.jsonl", FORMS["lists.jsonl"][:-20], "Line 6 .* not valid JSON"),
        ("d.jsonl", "// a comment\n" + FORMS["lists.jsonl"], "Line 1 .* not valid JSON"),
        ("d.tsv", "inf\t.2\t.3\n.4\t.5\t.6\n" + ".7\t.8\t.9\n" * 9, "Line 1 .* 'inf'"),
        ("d.json", "[" * 100_000, "nested too deeply"),
        ("d.csv", 'x0,x1,t\n1.5,2.5,"fine"\n3.5,4.5,"cut sho', "Line 3 .* never closes"),
        ("d.csv", "<!DOCTYPE html><html>Not found", "web page"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_table_names_the_cause(file, name, contents, message):
    with pytest.raises(InputError, match=message):
        load(file(contents, name))


@pytest.mark.parametrize("option", [{"text": "a"}, {"vector_columns": "a"}, {"part": "a"}])
def test_an_option_without_effect_is_refused(file, option):
    with pytest.raises(InputError, match="Do not choose ") as refused:
        load(file(saved(np.save, VECTORS), "x.npy"), **option)
    assert refused.value.remedy == dict.fromkeys(option)


def test_dead_dimensions_of_a_file_without_a_header_are_kept(file):
    vectors = np.c_[np.zeros(6), VECTORS[:, 0], [0, 1] * 3, VECTORS[:, 1:]]
    data = load(file(saved(np.savetxt, np.c_[vectors, [0, 1] * 3])))
    np.testing.assert_array_equal(data.vectors, vectors)
