import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_diabetes, load_digits, load_wine

from erasure import InputError, load
from erasure.io.source import Source, read_text
from tests.io.saving import saved

VECTORS = np.array([[0.5, -1.25, 1200.5], [2.5, 0.125, -3], [-0.75, 4, 1e-5], [1.5, 2, 3]])
WORDS, GENDER = ["café", "null", "a, b", "total"], ["f", "m", "f", "m"]
TABLE = pd.DataFrame({"word": WORDS, "gender": GENDER}).join(
    pd.DataFrame(VECTORS).add_prefix("dim_")
)
CLEAN = TABLE.to_csv(index=False)


AS_PEOPLE_SAVE_IT = {
    "clean": CLEAN,
    "excel utf-8": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "windows-1252": CLEAN.encode("cp1252"),
    "unicode text": TABLE.to_csv(index=False, sep="\t").encode("utf-16"),
    "decimal commas": "sep=;\n" + TABLE.to_csv(index=False, sep=";", decimal=","),
    "title": "My vectors,,,,\n\n" + CLEAN,
    "blank rows": CLEAN.replace("\n", "\n,,,,\n"),
    "trailing commas": CLEAN.replace("\n", ",\n"),
    "thousands": CLEAN.replace("1200.5", '"1,200.5"').replace("-1.25", "\u22121.25"),
    "pandas index": TABLE.to_csv(),
    "stray spaces": CLEAN.replace(",f,", " , f ,").replace("dim_1", " dim_1 "),
    "spaces around quotes": CLEAN.replace('"a, b"', ' "a, b" '),
    "doubled carriage returns": CLEAN.replace("\n", "\r\r\n"),
    "mixed case": CLEAN.replace('b",f', 'b",F '),
    "all quoted": TABLE.to_csv(index=False, quoting=1),
    "numpy lists": TABLE[["word", "gender"]].assign(e=list(VECTORS)).to_csv(index=False),
    "totals": CLEAN + "Total,,3.75,4.875,1200.5\n",
    "columns out of order": TABLE[["dim_2", "word", "dim_0", "gender", "dim_1"]].to_csv(
        index=False
    ),
    "lists": TABLE[["word", "gender"]].assign(embedding=VECTORS.tolist()).to_csv(index=False),
}


@pytest.mark.parametrize("form", AS_PEOPLE_SAVE_IT)
def test_a_csv_reads_the_same_however_it_was_saved(file, form):
    data = load(file(AS_PEOPLE_SAVE_IT[form]))
    np.testing.assert_array_equal(data.vectors, VECTORS)
    assert data.columns.to_dict("list") == {"word": WORDS, "gender": GENDER}


@pytest.mark.parametrize("index", [False, True])
@pytest.mark.parametrize("table", [load_wine, load_digits])
def test_labels_and_row_numbers_are_told_from_features(file, table, index):
    bunch = table(as_frame=True)
    data = load(file(bunch.frame.to_csv(index=index)))
    np.testing.assert_array_equal(data.vectors, bunch.data)
    assert data.columns["target"].tolist() == bunch.target.tolist()


def test_a_few_numbered_measurements_are_not_taken_for_the_whole_vector(file):
    bunch = load_diabetes(as_frame=True)
    data = load(file(bunch.frame.to_csv(index=False)))
    assert data.dimension_names == tuple(bunch.feature_names)


def test_plain_numbers_with_or_without_a_header(file):
    numbered = pd.DataFrame(VECTORS).to_csv(index=False)
    for text in (numbered, numbered.partition("\n")[2], saved(np.savetxt, VECTORS)):
        np.testing.assert_array_equal(load(file(text)).vectors, VECTORS)


def test_a_named_column_is_kept_out_of_the_vectors(file):
    data = load(file("a,b,age\n.1,.2,30.5\n.3,.4,41.5\n"), label_columns=["age"])
    assert (data.vectors.shape, data.columns["age"].tolist()) == ((2, 2), [30.5, 41.5])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("gender\nf\nm\nf\nm\n\n", GENDER),
        ("f\nm\nf\nm\n", GENDER),
        ("gender,\nf,\nm,\nf,\nm,\n", GENDER),
        ("Labels for my study\n\ngender\nf\nm\nf\nm\n", GENDER),
        ("0\n0\n1\n0\n1\n", [0, 1, 0, 1]),
        ("gender\nf\n\nf\nm\n", ["f", None, "f", "m"]),
        ("gender\nf\nNA\nf\nf\n", ["f", "NA", "f", "f"]),
        ("code\n007\n7\n007\n7\n", ["007", "7", "007", "7"]),
    ],
)
def test_a_labels_file(file, text, expected):
    column = load(file(saved(np.save, VECTORS), "x.npy"), labels=file(text)).columns.iloc[:, 0]
    assert [None if pd.isna(value) else value for value in column] == expected


def test_an_npz_says_what_it_guessed_and_skipped(file):
    arrays = {
        "emb": VECTORS.astype("f2"),
        "y": [b"a", b"b"] * 2,
        "z": [1],
    }
    data = load(file(saved(np.savez, **arrays), "d.npz"))
    assert (data.vectors.dtype, data.columns.to_dict("list")) == ("f4", {"y": ["a", "b"] * 2})
    for note, word in zip(data.notes, ["'emb'", "'z'"], strict=True):
        assert word in note


@pytest.mark.parametrize(
    ("name", "contents", "message"),
    [
        ("d.csv", "", "empty"),
        ("d.csv", CLEAN.replace("0.125", "oops"), "Line 3 .*'oops' in column 'dim_1'"),
        ("d.csv", CLEAN.replace("0.125", "NaN"), "Line 3 .*'NaN'"),
        ("d.csv", CLEAN.replace('"', ""), "Line 4 .* 6 cells"),
        ("d.csv", "id,n\n1,4\n2,7\n", "no vectors"),
        ("d.csv", 'e,y\n"[0.1 ... 0.2]",a\n"[0.3 ... 0.4]",b\n', "shortened"),
        ("d.csv", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "a single image"),
        ("d.csv", b"\x01\x02\0\x03\x04", "not a text file"),
        ("d.xlsx", b"PK\x03\x04", "damaged"),
        ("d.npy", saved(np.save, VECTORS)[:-5], "cut short"),
        ("d.npy", saved(np.save, np.array([[1], "a"], object)), "pickled"),
        ("d.npy", saved(np.save, VECTORS * np.inf), "NaN or infinite"),
        ("d.npy", saved(np.save, VECTORS[0]), "rows x dimensions"),
        ("d.npz", saved(np.savez, vectors=VECTORS)[:-30], "damaged"),
        ("d.npz", saved(np.savez, y=[1, 2]), "no array of numbers"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_names_the_cause(file, name, contents, message):
    with pytest.raises(InputError, match=message):
        load(file(contents, name))


@pytest.mark.parametrize("text", ["gender\nf\nm\nf\n", "f\nm\nf\nm\nf\n"])
def test_labels_one_row_off_are_refused_not_shifted(file, text):
    with pytest.raises(InputError, match=r"4 vectors, but .* [35] rows"):
        load(file(saved(np.save, VECTORS), "x.npy"), labels=file(text))


def test_the_demos(reviews):
    assert reviews.vectors.shape == (3000, 384)
    assert reviews.columns["site"].value_counts().tolist() == [1000] * 3
    words = load("demo:words").columns.set_index("word")["gender"]
    assert (len(words), words.value_counts().tolist()) == (12000, [1500, 1500])
    assert words[["john", "mary"]].tolist() == ["he-leaning", "she-leaning"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@given(st.lists(st.text("ab é€ßÃ©½±“ÿ", min_size=1, max_size=8), max_size=40))
def test_any_symbols_read_back_in_every_encoding(encoding, words):
    text = "".join(f"é {word},0.5\n" for word in ["", *words])
    assert read_text(Source("d.csv", io.BytesIO(text.encode(encoding))), []) == text


@pytest.mark.parametrize("shift", range(3))
def test_a_long_file_is_not_misjudged_by_where_its_start_is_cut(file, shift):
    words = ["a" * shift + "字" * 300 + str(number) for number in range(2400)]
    data = load(file("".join(f"{word} 1.5 2.5\n" for word in words), "w.txt"))
    assert (data.columns["word"].tolist(), data.notes) == (words, [])


@pytest.mark.parametrize("later", ["plain", '"quoted"', '"two\nlines"'])
def test_an_unclosed_quote_is_refused_by_line_and_swallows_no_row(file, later):
    with pytest.raises(InputError, match=r"Line 3 of data\.csv opens a quote that never closes"):
        load(file(f'x0,x1,t\n1.5,2.5,a\n3.5,4.5,"cut\n5.5,6.5,b\n7.5,8.5,{later}\n'))
