import errno
import io
import json
import re

import numpy as np
import pandas as pd
import pytest

from erasure import LEACE, SPLINCE, Eraser, MeanProjection, load
from erasure.cli import main
from erasure.experiment import streamed
from erasure.io.formats import streams
from erasure.utils.outputs import OutputFile
from tests import oracles

X, Y = oracles.blobs(6000, 6)
X[3000:3200], Y[3000:3200] = X[:200], Y[:200]
LABELS = pd.DataFrame(
    {"y": np.array(["a", "b"])[Y], "task": X[:, 1] > X[:, 2], "person": np.arange(6000) // 3}
)
LABELS.loc[5000:, "y"] = None  # whole batches without a label
FILES = {
    "x.npy --labels labels.csv": lambda X: np.save("x.npy", X),
    "x.parquet": lambda X: LABELS.assign(embedding=list(X)).to_parquet("x.parquet"),
    "wide.parquet": lambda X: LABELS.join(pd.DataFrame(X).add_prefix("d")).to_parquet(
        "wide.parquet", row_group_size=777
    ),
}


@pytest.fixture
def erasure(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(streams, "STREAMED_FROM_VALUES", 30_000)
    monkeypatch.setattr(streams, "_BATCH_VALUES", 2500)
    monkeypatch.setattr(streams, "_SMALL_GROUP_BYTES", 0)
    monkeypatch.setattr(streams, "_STRIP_COLUMNS", 4)
    monkeypatch.setattr(streamed, "AUDITED_VALUES", 6000)
    monkeypatch.setattr("erasure.loading.load", None)  # nothing may read the whole file
    LABELS.to_csv("labels.csv", index=False)

    def call(command, code=0):
        with pytest.raises(SystemExit) as ended:
            main(command.split())
        printed = capsys.readouterr()
        assert ended.value.code == code, printed.err
        return printed.err if code else printed.out

    return call


@pytest.mark.parametrize(
    ("data", "name", "method"),
    list(
        zip(
            FILES,
            ("leace", "mean-projection", "splince"),
            (LEACE, MeanProjection, SPLINCE),
            strict=True,
        )
    ),
)
def test_a_streamed_run_fits_as_in_memory_and_keeps_the_test_rows_out(erasure, data, name, method):
    FILES[data](X)
    options = (
        f"--method {name} --task task --no-within-task --group person --out out --refit-all --json"
    )
    found = json.loads(erasure(f"run {data} --concept y {options}"))
    assert (found["rows"], found["gap_left"] < 1e-9) == (6000, True)
    assert found["concept"]["after_fresh_rows"] < 0.6 < 0.8 < found["concept"]["before"]

    roles = pd.read_csv("out/rows.csv")["role"].to_numpy()
    fit, held = roles == "fit", np.isin(roles, ["probe", "test"])
    assert (held.sum(), fit.sum()) == (pytest.approx(500, abs=5), pytest.approx(3650, abs=200))
    assert not set(LABELS["person"][fit]) & set(LABELS["person"][held])
    assert not set(X[fit, 0]) & set(X[held, 0])
    for file, rows in (("eraser", fit), ("eraser-all-rows-not-audited", slice(None))):
        task = {"task": LABELS["task"][rows]} if method is SPLINCE else {}
        expected = method().fit(X[rows], LABELS["y"][rows], **task).eraser_
        np.testing.assert_allclose(
            Eraser.load(f"out/{file}.safetensors")(X), expected(X), atol=1e-8
        )
    erased = load("out/erased.npz")
    np.testing.assert_allclose(erased.vectors, Eraser.load("out/eraser.safetensors")(X))
    assert erased.columns["y"].equals(LABELS["y"])


@pytest.mark.parametrize("data", FILES)
@pytest.mark.parametrize("output", ["out.npy", "out.npz", "out.parquet"])
def test_apply_streams(erasure, data, output):
    FILES[data](X.astype("f4"))
    (eraser := LEACE().fit(X, Y).eraser_).save("e.safetensors")
    erasure(f"apply e.safetensors {data} -o {output}")
    erased = load(output)
    np.testing.assert_array_equal(erased.vectors, eraser(X.astype("f4")))
    assert output == "out.npy" or erased.columns.astype("str").equals(LABELS.astype("str"))


@pytest.mark.parametrize("data", FILES)
def test_a_bad_row_far_down_is_named_and_the_old_output_stays(erasure, data, tmp_path):
    FILES[data](np.where(np.arange(6000)[:, None] == 4321, np.nan, X))
    LEACE().fit(X, Y).eraser_.save("e.safetensors")
    OutputFile("out.npy").write(b"old")
    assert "Row 4,322 of" in erasure(f"apply e.safetensors {data} -o out.npy", 2)
    assert (tmp_path / "out.npy").read_text() == "old"


def test_a_full_disk_is_not_taken_for_a_damaged_file(erasure, monkeypatch):
    class Full(io.BytesIO):
        def write(self, data):
            raise OSError(errno.ENOSPC, "No space left on device")

    FILES["wide.parquet"](X)
    monkeypatch.setattr("tempfile.TemporaryFile", Full)
    assert "Set TMPDIR" in erasure("run wide.parquet --concept y --method leace", 2)


def test_a_streamed_run_takes_a_split_and_seeds_and_names_rows_of_the_file(erasure):
    roles = np.array(["train", "train", "dev", "test"])[LABELS["person"] % 4]
    LABELS.assign(part=roles).to_csv("labels.csv", index=False)
    wild = X * np.where(np.arange(6000) % 97, 1, 1e5)[:, None]
    np.save("x.npy", wild)
    options = "--concept y --method leace --split part --seeds 2 --out out --json"
    found = json.loads(erasure(f"run x.npy --labels labels.csv {options}"))
    fit = roles == "train"
    expected = LEACE().fit(wild[fit], LABELS["y"][fit]).eraser_
    np.testing.assert_allclose(
        Eraser.load("out/eraser.safetensors").matrix, expected.matrix, atol=1e-6
    )
    assert len(found["concept"]["over_seeds"]["statuses"]) == 2
    (text,) = (warning["text"] for warning in found["warnings"] if warning["code"] == "wild-rows")
    assert {int(row) % 97 for row in re.findall(r"(\d+),", text.partition("numbers are")[2])} == {0}


@pytest.mark.parametrize("method", [LEACE, SPLINCE])
def test_a_linked_task_is_kept_while_streaming(erasure, method):
    task = np.where(np.arange(6000) % 7, Y, 1 - Y)
    LABELS.assign(task=task).to_csv("labels.csv", index=False)
    np.save("x.npy", X)
    command = f"run x.npy --labels labels.csv --concept y --task task --method {method._name}"
    assert json.loads(erasure(f"{command} --out out --json"))["erased_within_task"]
    fit = (pd.read_csv("out/rows.csv")["role"] == "fit").to_numpy()
    wanted = method().fit(X[fit], Y[fit], within=task[fit]).eraser_
    found = Eraser.load("out/eraser.safetensors")
    np.testing.assert_allclose(found(X), wanted(X), atol=1e-6)
    assert found.metadata["within"] == "task"


def test_a_streamed_file_is_not_erased_within_clusters(erasure):
    np.save("x.npy", X)
    error = erasure(
        "run x.npy --labels labels.csv --concept y --method leace --within-clusters", code=2
    )
    assert "--sample" in error


def test_a_scan_reads_only_a_sample_of_a_streamed_file(erasure, monkeypatch):
    monkeypatch.setattr("erasure.studies.column_scores._MOST_ROWS", 1000)
    monkeypatch.setattr("erasure.loading.load_with", None)
    data = next(iter(FILES))
    FILES[data](X)
    found = json.loads(erasure(f"scan {data} --group person --json"))
    assert found["train_rows"] + found["test_rows"] == pytest.approx(1000, abs=10)
    assert {column["name"]: column["readable"] for column in found["columns"]}["y"]
