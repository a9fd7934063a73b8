import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from erasure import Dataset, InputError, load
from erasure.io.save import WRITERS, write_dataset
from erasure.utils.outputs import OutputFile
from tests.io.saving import cells

HOSTILE = ["<b>", "![x](y)", "=1+1", "'=1", "@a", "-", " a", "b ", "' c '", '"', '"q"', "a,b"]
HOSTILE += ["a;b", "a\tb", "a\nb", "null", "NA", "nan", "007", "1.0", "1,5", "'", "é", "#", "Total"]
TEXT = st.sampled_from(HOSTILE) | st.text("ab1 \"',;\t\n=.é字😀", min_size=1, max_size=6)
WORD = st.sampled_from([w for w in HOSTILE if len(w.split()) == 1 and w == w.strip()])
NUMBER = st.floats(-1e6, 1e6, width=32, allow_subnormal=False)


# Text files and sheets hold each cell as it is, and their reader trims it and guesses its type.
TIDY = TEXT.filter(lambda text: text == text.strip().strip("'"))
UNTYPED = (".csv", ".tsv", ".xlsx", ".csv.gz")


@st.composite
def datasets(draw, words):
    rows, dimensions = draw(st.integers(2, 7)), draw(st.integers(2, 5))

    def column(values):
        return draw(st.lists(values, min_size=rows, max_size=rows))

    columns = {
        "word": pd.Series(["the", *column(words)[1:]], dtype="str"),
        draw(st.sampled_from(["=kind", "<i>y", "vectors", "file", "dim_1"])): pd.Series(
            ["a", *column(st.sampled_from(["a", "null", "=b", None]))[1:]], dtype="str"
        ),
        "id": column(st.integers(-(10**9), 10**9)),
        "age": [0.5, *column(st.just(np.nan) | st.integers(0, 999).map(lambda n: n / 8))[1:]],
    }
    vectors = draw(arrays(np.float32, (rows, dimensions), elements=NUMBER))
    return Dataset(vectors, pd.DataFrame(columns))


@pytest.mark.parametrize("suffix", [*WRITERS, ".csv.gz", ".npz.gz", ".txt.gz"])
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(draw=st.data())
def test_every_format_reads_back_unchanged(tmp_path, suffix, draw):
    has_labels = bool(WRITERS[suffix.removesuffix(".gz")].holds)
    texts = TIDY if suffix in UNTYPED else TEXT
    data = draw.draw(datasets(texts if has_labels else WORD))
    with OutputFile(tmp_path / f"out{suffix}").writing() as path:
        write_dataset(data, path)
    back = load(tmp_path / f"out{suffix}")
    # Text holds the shortest decimal that gives the same float32.
    np.testing.assert_array_equal(back.vectors.astype(np.float32), data.vectors)
    assert back.origin.suffix == suffix.removesuffix(".gz")
    kept = data.columns if has_labels else [] if suffix == ".npy" else ["word"]
    # An array file needs the name "vectors" for itself.
    found = {name.rstrip("_"): cells(column) for name, column in back.columns.items()}
    assert found == {name: cells(data.columns[name]) for name in kept}


FORMULAS = Dataset(np.eye(3), pd.DataFrame({"=n": ["=1+1", "@SUM(A1)", "+1+1"]}))


def test_a_spreadsheet_would_run_nothing(tmp_path):
    write_dataset(FORMULAS, tmp_path / "d.csv")
    lines = (tmp_path / "d.csv").read_text("utf-8-sig").splitlines()
    assert [line.split(",")[0] for line in lines] == ["'=n", "'=1+1", "'@SUM(A1)", "'+1+1"]
    write_dataset(FORMULAS, tmp_path / "d.xlsx")
    column = openpyxl.load_workbook(tmp_path / "d.xlsx").active["A"]
    assert [(cell.value, cell.data_type) for cell in column[:2]] == [("=n", "s"), ("=1+1", "s")]


def test_named_dimensions_keep_their_names_beside_a_numeric_label(tmp_path):
    vectors, path = np.random.default_rng(0).normal(size=(9, 2)), tmp_path / "d.csv"
    write_dataset(
        Dataset(vectors, pd.DataFrame({"y": vectors.sum(1)}), dimension_names=("a", "b")), path
    )
    assert load(path, label_columns="y").dimension_names == ("a", "b")


@pytest.mark.parametrize("failure", [InputError("no room"), KeyboardInterrupt()])
def test_a_failed_write_leaves_the_old_file_whole(tmp_path, monkeypatch, failure):
    def fail(data, file):
        file.write(b"half")
        raise failure

    OutputFile(path := tmp_path / "d.csv").write(b"old")
    before = set(tmp_path.iterdir())
    monkeypatch.setitem(WRITERS, ".csv", WRITERS[".csv"]._replace(write=fail))
    with pytest.raises(type(failure)), OutputFile(path).writing() as new:
        write_dataset(FORMULAS, new)
    assert (set(tmp_path.iterdir()), path.read_text()) == (before, "old")
