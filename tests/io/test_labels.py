import numpy as np
import pandas as pd
import pytest
import torch

from erasure import InputError, load
from tests.io.saving import cells, saved, torch_saved

WITH_IDS = "id,x0,x1\n10,.1,.2\n11,.3,.4\n12,.5,.6\n13,.7,.8\n"


@pytest.fixture
def projector(file):
    def read(rows, metadata):
        vectors = saved(np.savetxt, np.arange(3 * rows).reshape(rows, 3) / 7, delimiter="\t")
        return load(file(vectors, "vectors.tsv"), file(metadata, "metadata.tsv"))

    return read


@pytest.mark.parametrize("header", ["label", "Animal"])
@pytest.mark.parametrize("words", [["cat", "dog", "cat", "dog"], ["cat", "dog", "emu", "fox"]])
def test_a_header_above_one_column_of_metadata_is_recognised_and_noted(projector, header, words):
    data = projector(4, "\n".join([header, *words]) + "\n")
    assert data.columns.to_dict("list") == {header: words}
    assert any(f"{header!r}, as its header" in note for note in data.notes)


@pytest.mark.parametrize(
    "words",
    [
        ["null", '"', "nan", "NA", '"', "None"],
        ["Smith, J.", "Doe, A.", "Roe, B."],
        ["cat", "dog", "dog", "emu"],
        ["#", "the", "#hash", ","],
    ],
)
def test_metadata_without_a_header_keeps_every_line(projector, words):
    assert projector(len(words), "\n".join(words)).columns.iloc[:, 0].tolist() == words


def test_stray_quotes_do_not_join_lines_of_metadata(projector):
    data = projector(3, 'word\tkind\n"so\ta\nit\tb\ngoes"\ta\n')
    assert data.columns["word"].tolist() == ['"so', "it", 'goes"']


@pytest.mark.parametrize("text", ["a\nb\na\n", "label\na\nb\na\n"])
def test_5_vectors_and_3_labels_are_refused_with_both_counts(projector, text):
    with pytest.raises(InputError, match=r"5 vectors, but .* 3 rows"):
        projector(5, text)


def test_a_header_that_would_make_the_count_fit_is_called_ambiguous(projector):
    with pytest.raises(InputError, match="'Animal', looks like a header; if it is a label"):
        projector(9, "Animal\n" + "cat\ndog\n" * 4)


def test_one_column_of_decimal_commas_is_not_split(file):
    data = load(file(WITH_IDS), file("age\n1,5\n2,25\n3,5\n4,75\n", "ages.csv"))
    assert data.columns["age"].tolist() == [1.5, 2.25, 3.5, 4.75]


SHUFFLED = pd.DataFrame({"ID": [13, 10, 99, 11], "y": ["d", "a", "z", "b"]})


@pytest.mark.parametrize(
    ("name", "contents"),
    [
        ("l.csv", SHUFFLED.to_csv()),
        ("l.parquet", saved(SHUFFLED.astype(str).to_parquet)),
        ("l.jsonl", SHUFFLED.to_json(orient="records", lines=True)),
        ("l.xlsx", saved(SHUFFLED.to_excel, engine="openpyxl")),
        ("l.npz", saved(np.savez, **SHUFFLED.to_dict("list"))),
    ],
    ids=lambda value: str(value)[:9],
)
def test_a_shared_id_outranks_the_order(file, name, contents):
    data = load(file(WITH_IDS), file(contents, name))
    assert cells(data.columns["y"]) == ["a", "b", None, "d"]
    assert "no row for 1 vector, kept as unlabelled. Skipped 1 row" in data.notes[-1]


def test_a_word_list_finds_its_words(file):
    words = file("he 1 2\nthe 3 4\nshe 5 6\nhim 7 8\n", "w.txt")
    data = load(words, file("she,f\nhe,m\nhim,m\nher,f\nhers,f\n", "l.csv"))
    assert cells(data.columns.iloc[:, 1]) == ["m", None, "f", "m"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,y\n10,a\n10,b\n11,a\n12,b\n", "different rows for the 'id' '10'"),
        ("id,y\n1,a\n2,b\n3,a\n4,b\n", "no value in common"),
    ],
)
def test_an_unclear_join_is_refused(file, text, message):
    with pytest.raises(InputError, match=message):
        load(file(WITH_IDS), file(text, "l.csv"))


@pytest.mark.parametrize(
    ("name", "contents"),
    [
        ("y.npy", saved(np.save, [0, 1, 1, 0])),
        ("y.pt", torch_saved(torch.tensor([0, 1, 1, 0]))),
        ("y.json", "[0, 1, 1, 0]"),
    ],
    ids=lambda value: str(value)[:6],
)
def test_labels_as_one_array(file, name, contents):
    assert load(file(WITH_IDS), file(contents, name)).columns.iloc[:, 1].tolist() == [0, 1, 1, 0]


@pytest.mark.parametrize(("mine", "theirs"), [('""', '""'), ("cell", "barcode"), ("cell", '""')])
def test_text_identifiers_join_under_any_name(file, mine, theirs):
    vectors = file(f"{mine},x0,x1\nc1,.1,.2\nc2,.3,.4\nc3,.5,.6\nc4,.7,.8\n")
    data = load(vectors, file(f"{theirs},y\nc4,b\nc2,a\nc1,a\nc3,b\n", "l.csv"))
    assert data.columns["y"].tolist() == ["a", "a", "b", "b"]
    assert data.notes[-1].startswith("Joined l.csv on")


def test_identifiers_that_join_in_two_ways_are_refused(file):
    vectors = file("cell,x0,x1\nc1,.1,.2\nc2,.3,.4\nc3,.5,.6\n")
    with pytest.raises(InputError, match="'cell' with 'child', or 'cell' with 'parent'"):
        load(vectors, file("child,parent,y\nc1,c2,a\nc2,c3,a\nc3,c1,b\n", "l.csv"))


def test_words_that_merely_overlap_are_no_key(file):
    vectors = file("prompt,x0,x1\ncat,.1,.2\ndog,.3,.4\nemu,.5,.6\nfox,.7,.8\n")
    data = load(vectors, file("answer,y\ndog,a\nemu,a\ncat,b\nyak,b\n", "l.csv"))
    assert data.columns["y"].tolist() == ["a", "a", "b", "b"]
