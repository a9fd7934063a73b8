"""Layouts that people save, each against the rows that went into it."""

import base64
import json
import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from erasure import InputError, load
from erasure.io.formats import word_vectors
from erasure.utils import limits

rng = np.random.default_rng(0)
X, Y = rng.normal(size=(60, 8)).astype("f"), rng.integers(2, size=60)
TABLE = pd.DataFrame({"y": Y, "embedding": list(X)})


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "set").mkdir()


def holds(data, rows=slice(None), label="y"):
    np.testing.assert_allclose(data.vectors, X[rows], rtol=1e-6)
    return data.columns[label].astype(int).tolist() == Y[rows].tolist()


def as_folder_and_zip():
    return load("set"), load(shutil.make_archive("set", "zip", "set"))


def test_parquet_shards_are_joined_in_order(tmp_path):
    for part in range(12):
        TABLE[5 * part : 5 * part + 5].to_parquet(f"set/part-{part}.parquet")
    (tmp_path / "set/_SUCCESS").touch()
    assert all(map(holds, as_folder_and_zip()))
    assert holds(load("set", part="part-1.parquet"), slice(5, 10))
    TABLE.drop(columns="y").to_parquet("set/part-12.parquet")
    with pytest.raises(InputError, match="different columns"):
        load("set")


def test_a_partitions_folder_gives_its_column():
    TABLE.to_parquet("set", partition_cols=["y"], basename_template="part-{i}.parquet")
    assert all(holds(data, np.argsort(Y, kind="stable")) for data in as_folder_and_zip())


def test_the_projectors_folder_is_no_set_of_images(tmp_path):
    np.savetxt("set/tensors.tsv", X, delimiter="\t")
    np.savetxt("set/metadata.tsv", Y, "%d")
    (tmp_path / "set/projector_config.pbtxt").write_text("embeddings {}")
    Image.new("L", (8, 8)).save("set/sprite.png")
    assert all(holds(data, label="column 1") for data in as_folder_and_zip())


@pytest.mark.parametrize("form", ["parquet", "jsonl", "lists.csv", "wide.csv"])
@pytest.mark.parametrize("gaps", [[0, 59], [7, 8]])
def test_rows_without_a_vector_are_left_out_after_their_labels_are_joined(form, gaps):
    table = pd.DataFrame({"n": "row", "embedding": [row.tolist() for row in X]})
    table.loc[gaps, "embedding"] = None
    if form == "wide.csv":
        table = pd.DataFrame(X).add_prefix("dim_").drop(gaps).reindex(range(60)).assign(n="row")
    if form == "jsonl":
        table.to_json("d", orient="records", lines=True, double_precision=15)
    else:
        (table.to_parquet if form == "parquet" else table.to_csv)("d", index=False)
    TABLE[["y"]].to_csv("labels.csv", index=False)
    for leave_out in ([], gaps, [20]):
        data = load("d", "labels.csv", leave_out=leave_out)
        assert holds(data, np.delete(np.arange(60), gaps + leave_out))
        assert any("2 rows, with no vector" in note for note in data.notes)


def test_a_matrix_is_turned_only_on_the_word_of_labels():
    np.savez("d.npz", X=X.T, y=Y)
    np.save("x.npy", X.T)
    TABLE[["y"]].to_csv("labels.csv", index=False)
    assert holds(load("x.npy", "labels.csv"))
    assert holds(load("d.npz", label_columns=["y"]))
    np.savez("d.npz", X=X, mean=X.mean(axis=0))
    assert load("d.npz").vectors.shape == X.shape


@pytest.mark.parametrize("name", ["{}_{}", "{1}_{0}", "{}{}"])
def test_arrays_of_splits_are_joined_by_their_names(name):
    parts = {"test": slice(30), "train": slice(30, 60)}
    arrays = {name.format("X", split): X[rows] for split, rows in parts.items()}
    arrays |= {name.format("y", split): Y[parts[split]] for split in ("train", "test")}
    np.savez("d.npz", **arrays)
    assert holds(data := load("d.npz"))
    assert data.columns["split"].tolist() == ["test"] * 30 + ["train"] * 30
    alone = load("d.npz", vector_columns=[name.format("X", "train")])
    assert list(alone.columns) == [name.format("y", "train")]
    del arrays[name.format("y", "test")]
    np.savez("d.npz", **arrays)
    assert load("d.npz").columns["y"].isna().tolist() == [True] * 30 + [False] * 30


@pytest.mark.parametrize("kind", ["float", "base64"])
@pytest.mark.parametrize("size", [60, 6])
def test_replies_give_a_row_for_each_vector(tmp_path, kind, size):
    cells = [row.tolist() if kind == "float" else base64.b64encode(row).decode() for row in X]
    replies = [
        {
            "id": "a",
            "texts": ["a text"] * (size == 60) * size,
            "embeddings": {kind: cells[at : at + size]},
        }
        for at in range(0, 60, size)
    ]
    (tmp_path / "d.json").write_text("\n".join(map(json.dumps, replies)))
    np.testing.assert_allclose(load("d.json").vectors, X)


def test_images_in_a_bare_test_folder_are_unlabelled(tmp_path):
    for folder in ("train/good", "train/bad", "test"):
        (tmp_path / "set" / folder).mkdir(parents=True)
        Image.new("L", (8, 8)).save(f"set/{folder}/1.png")
    columns = load("set", size=8).columns
    assert columns["label"].fillna("").tolist() == ["", "bad", "good"]
    assert columns["folder"].tolist() == ["test", "train", "train"]


@pytest.mark.parametrize("colour", [False, True])
@pytest.mark.parametrize(("dtype", "suffix"), [("u2", "png"), ("u2", "tif"), ("f4", "tif")])
def test_deep_images_share_one_scale_and_keep_every_shade(dtype, suffix, colour):
    levels = [200, 201, 300, 4000]
    for place, level in enumerate(levels):
        Image.fromarray(np.full((8, 8), level, dtype)).save(f"set/{place}.{suffix}")
    vectors = load("set", size=8, colour=colour).vectors
    np.testing.assert_allclose(4095 * vectors.T, [levels] * (192 if colour else 64), rtol=1e-5)


def test_too_many_json_lines_are_refused_before_any_is_parsed(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROWS", 100)
    (tmp_path / "d.jsonl").write_text("{broken}\n" + '{"embedding": [0.5, 1]}\n' * 100)
    with pytest.raises(InputError, match="101 rows; the limit"):
        load("d.jsonl")


def test_a_long_line_of_word_vectors_is_measured_whole(tmp_path):
    line = "w" * (word_vectors.MAX_LINE_BYTES + 10) + " 0.5 0.25\n"
    (tmp_path / "d.txt").write_text("cat 0.1 0.2\n" * 30 + line + "dog 0.3 0.4\n")
    with pytest.raises(InputError, match="line of over 10 MB"):
        load("d.txt")
