"""Hidden states, bit patterns, Arrow, Kaldi and MATLAB."""

import numpy as np
import pyarrow as pa
import pytest
import scipy.io
import torch

from erasure import InputError, load
from erasure.errors import with_flags
from tests.io.saving import arrow_stream, saved, torch_saved, zipped

N = 40
STATES = np.random.default_rng(0).normal(size=(5, N, 24)).astype(np.float32)
X, SIDES = STATES[0], ["a", "b"] * (N // 2)
LABELS = "side\n" + "\n".join(SIDES)
LAYERED = {
    "first.npy": saved(np.save, STATES),
    "second.npy": saved(np.save, STATES.swapaxes(0, 1)),
    "named.npz": saved(np.savez, **{f"layer_{i}": layer for i, layer in enumerate(STATES)}),
    "tuple.pt": torch_saved(tuple(torch.tensor(STATES))),
}


@pytest.mark.parametrize("name", LAYERED)
@pytest.mark.parametrize("has_labels", [False, True])
def test_a_layer_is_taken_from_either_axis_and_never_in_silence(file, name, has_labels):
    paths = file(LAYERED[name], name), file(LABELS, "l.csv") if has_labels else None
    for layer in (0, 3, -1):
        np.testing.assert_array_equal(load(*paths, layer=layer).vectors, STATES[layer])
    with pytest.raises(InputError, match="no layer 5"):
        load(*paths, layer=5)
    try:
        data = load(*paths)
        said, pictures = " ".join(map(with_flags, data.notes)), data.pictures
    except InputError as error:
        said, pictures = with_flags(error), None
    assert ("--layer" in said, pictures) == (True, None)


def test_equal_axes_must_be_told_apart(file):
    path = file(saved(np.save, STATES[:, :5]), "d.npy")
    with pytest.raises(InputError, match="layer_axis=0, or layer_axis=1"):
        load(path, layer=1)
    np.testing.assert_array_equal(load(path, layer=1, layer_axis=1).vectors, STATES[:, 1])


def test_a_file_without_layers_refuses_one(file):
    with pytest.raises(InputError, match="layer"):
        load(file(saved(np.save, X), "d.npy"), layer=2)


@pytest.mark.parametrize(
    ("bits", "meant"),
    [
        (torch.tensor(X).bfloat16().view(torch.uint16).numpy(), "bfloat16"),
        (torch.tensor(X).bfloat16().view(torch.int16).numpy(), "bfloat16"),
        (X.astype(np.float16).view(np.uint16), "float16"),
        (X.view(np.int32), "float32"),
    ],
)
def test_integers_that_may_be_the_bits_of_floats_are_asked_about(file, bits, meant):
    path = file(saved(np.save, bits), "d.npy")
    with pytest.raises(InputError, match=f"number_type='{meant}'"):
        load(path)
    np.testing.assert_allclose(load(path, number_type=meant).vectors, X, rtol=0.01, atol=1e-4)


@pytest.mark.parametrize("kind", ["uint8", "int16", "uint16", "int32"])
def test_counts_are_not_asked_about(file, kind):
    counts = np.random.default_rng(0).poisson(20, X.shape).astype(kind)
    assert load(file(saved(np.save, counts), "d.npy")).notes == []


def shards(folder):
    table = pa.table({"embedding": X.tolist(), "side": SIDES})
    parts = {f"{folder}data-0000{i}-of-00002.arrow": table[20 * i : 20 * i + 20] for i in (1, 0)}
    return {name: arrow_stream(part) for name, part in parts.items()} | {
        f"{folder}state.json": b"{}"
    }


def test_a_saved_data_set_reads_as_a_folder_or_a_zip(file, tmp_path):
    for name, contents in shards("").items():
        file(contents, name)
    splits = zipped(shards("set/train/") | shards("set/test/"))
    for data in (load(tmp_path), load(file(splits, "set.zip"), part="test")):
        np.testing.assert_array_equal(data.vectors, X)
        assert data.columns["side"].tolist() == SIDES
    with pytest.raises(InputError, match="'test', 'train'"):
        load(tmp_path / "set.zip")
    (tmp_path / "data-00001-of-00002.arrow").unlink()
    with pytest.raises(InputError, match="1 of its 2 Arrow files"):
        load(tmp_path)


def test_kaldi_text_joins_its_list_on_the_first_field(file):
    ark = "".join(f"utt{i}  [ {' '.join(map(str, row))} ]\n" for i, row in enumerate(X.tolist()))
    listed = "".join(f"utt{i} {SIDES[i]}\n" for i in reversed(range(N)))
    data = load(file(ark, "xvector.txt"), file(listed, "utt2side"))
    np.testing.assert_allclose(data.vectors, X)
    assert data.columns.iloc[:, -1].tolist() == SIDES
    with pytest.raises(InputError, match="matrix of frames"):
        load(file("utt0  [\n 1 2\n 3 4 ]\n", "feats.ark"))


@pytest.mark.parametrize("stored", [X, X.T], ids=["rows", "columns"])
def test_matlab_variables_become_vectors_and_columns(file, stored):
    variables = {"features": stored, "side": np.array(SIDES, object), "y": np.arange(N) % 3}
    data = load(file(saved(scipy.io.savemat, variables, do_compression=True), "d.mat"))
    np.testing.assert_array_equal(data.vectors, X)
    assert (data.columns["side"].tolist(), data.columns["y"][4]) == (SIDES, 1)


@pytest.mark.parametrize(
    ("name", "start", "advice"),
    [
        ("d.mat", b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM", "'-v7'"),
        ("d.txt", b"1 3:0.5 7:1.5\n", "load_svmlight_file"),
        ("d.rds", b"X\n\0\0\0\3", "readRDS"),
        ("d.ark", b"utt0 \0BFV \4\2\0\0\0", "copy-vector"),
        ("d.index", b"IxF2", "faiss.read_index"),
    ],
)
def test_a_format_that_is_not_read_is_named_with_its_conversion(file, name, start, advice):
    with pytest.raises(InputError, match=advice):
        load(file(start + bytes(100), name))
