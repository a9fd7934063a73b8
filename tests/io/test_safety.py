import gzip
import io
import json
import pickle
import random
import re
import struct
import zlib
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.io
import torch

from erasure import Dataset, InputError, load
from erasure.io.read import read
from erasure.io.reading import Reading
from erasure.io.save import WRITERS, dataset_bytes
from erasure.io.source import Source
from erasure.utils import limits
from tests.io.formats import test_services as services
from tests.io.saving import arrow_stream, saved, torch_saved, zipped
from tests.watching import memory_below

VECTORS = np.random.default_rng(0).normal(size=(6, 3)).round(2)


def npy_header(*shape):
    header = {"descr": "<f4", "fortran_order": False, "shape": shape}
    return saved(np.lib.format.write_array_header_1_0, header)


def safetensors_header(*shape):
    spec = {"dtype": "F32", "shape": shape, "data_offsets": [0, 4 * shape[0] * shape[1]]}
    header = json.dumps({"x": spec}).encode()
    return len(header).to_bytes(8, "little") + header


def repeated_text():
    column = pa.DictionaryArray.from_arrays(np.zeros(100_000, np.int32), ["x" * 100_000])
    return saved(lambda file: pq.write_table(pa.table({"t": column}), file, store_schema=False))


def zeros():
    return pa.table({"x": pa.chunked_array([np.zeros(10**6)] * 40)})


def packed_matlab_zeros():
    packed = zlib.compress(bytes(300_000_000), 1)
    return b"MATLAB".ljust(124) + b"\0\1IM" + struct.pack("<II", 15, len(packed)) + packed


TOO_LARGE = {
    "rows.npy": (lambda: npy_header(6_000_000, 2), "6,000,000 rows; the limit is 5,000,000"),
    "dimensions.npy": (lambda: npy_header(2, 70_000), "70,000 dimensions; the limit is 65,536"),
    "values.npy": (lambda: npy_header(4_000_000, 768), "limit is 2,000,000,000"),
    "lying.npy": (lambda: npy_header(1_000_000, 768), "header promises 3,072,000,000 bytes"),
    "lying.npz": (lambda: zipped({"x.npy": npy_header(1_000_000, 768)}), "header promises"),
    "lying.safetensors": (lambda: safetensors_header(1_000_000, 768), "cut short"),
    "lying.vec": (lambda: "4000000 3\na 1 2 3\n", "promises 4,000,000 words"),
    "lying.bin": (lambda: b"4000000 300\na \0\0\0\0", "promises 4,000,000 words"),
    "many.vec": (lambda: "9000000 3\na 1 2 3\n", "limit is 5,000,000. Read only the first"),
    "endless.csv.gz": (lambda: gzip.compress(b"1,2\n" * 2**20) * 2000, "unpacks to more than"),
    "line.txt.gz": (
        lambda: gzip.compress(b"a 1 2\nb 3 4\n") + gzip.compress(b"c" * 2**22) * 500,
        "line of over 10 MB",
    ),
    "nested.gz": (lambda: gzip.compress(gzip.compress(gzip.compress(b"1,2"))), "archive of arch"),
    "view.pt": (lambda: torch_saved(torch.zeros(1).expand(1_000_000, 768)), "unpacks to more"),
    "repeats.parquet": (repeated_text, "unpacks to more than"),
    "layers.npy": (lambda: npy_header(12, 6_000_000, 2), "6,000,000 rows; the limit"),
    "zeros.arrow": (lambda: arrow_stream(zeros(), compression="zstd"), "unpacks to more than"),
    "nulls.arrow": (lambda: arrow_stream(pa.table({"x": pa.nulls(10**9)})), "limit is 5,000,000"),
    "zeros.mat": (packed_matlab_zeros, "unpacks to more than"),
    "many.ark": (lambda: "a [ 1 2 ]\n" + "]" * 5_000_000, "limit is 5,000,000"),
}


@pytest.mark.parametrize("name", TOO_LARGE)
def test_past_a_limit_nothing_large_is_allocated(file, name):
    make, message = TOO_LARGE[name]
    path = file(make(), name)
    with memory_below(60e6), pytest.raises(InputError, match=message):
        load(path)


def test_a_zip_bomb_is_refused_by_its_declared_size(file, monkeypatch):
    monkeypatch.setattr(limits, "FREE_UNPACKED_BYTES", 10_000)
    for members in ({"x.csv": "1,2\n" * 10**6}, {"x.npy": saved(np.save, np.zeros((999, 999)))}):
        with pytest.raises(InputError, match="unpacks to more than 100 times"):
            load(file(zipped(members), "bomb.zip"))


def test_two_million_rows_are_within_the_limits(file):
    vectors = np.ones((2_000_000, 2), np.float32)
    assert load(file(saved(np.save, vectors), "x.npy")).vectors.shape == vectors.shape


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("ran"),)


@pytest.mark.parametrize(
    ("name", "contents"),
    [
        ("d.pkl", pickle.dumps(Trap())),
        ("d.npy", pickle.dumps(Trap())),
        ("d.npy", saved(np.save, np.array([Trap()]))),
        ("d.npz", saved(np.savez, vectors=np.array([Trap()] * 6))),
        ("d.pt", torch_saved({"x": Trap()})),
        ("d.pt", torch_saved(Trap(), _use_new_zipfile_serialization=False)),
    ],
    ids=lambda value: str(value)[:6],
)
def test_a_pickle_is_never_run(file, monkeypatch, tmp_path, name, contents):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=r"pickle.*convert it in Python"):
        load(file(contents, name))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("name", "contents"),
    [
        ("d.pkl", pickle.dumps(VECTORS)),
        ("d.npy", saved(np.save, VECTORS.astype(object))),
        ("d.npz", saved(np.savez, vectors=VECTORS.astype(object))),
        ("d.pt", torch_saved({"vectors": pd.DataFrame(VECTORS)})),
        ("d.pt", torch_saved(torch.tensor(VECTORS), _use_new_zipfile_serialization=False)),
    ],
    ids=lambda value: str(value)[:6],
)
def test_the_line_that_converts_a_pickle_works(file, monkeypatch, tmp_path, name, contents):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError) as refusal:
        load(file(contents, name))
    line = str(refusal.value).partition("in Python: ")[2].partition(" for an array")[0]
    exec(line, {"np": np, "pandas": pd, "torch": torch})
    converted = re.search(r"'((?:plain|new)\.\w+)'", line)[1]
    np.testing.assert_array_equal(load(converted).vectors, VECTORS)


SAMPLE = Dataset(VECTORS, pd.DataFrame({"word": list('ab,é"f'), "y": [0, 1] * 3}))
JUNK = [b'"', b"\n", b"\r", b",", b"\t", b" ", b"\0", b"\xff", b"[", b"]", b"{", b"}", b"-", b"'"]
JUNK += [b"9" * 30, b"1e999", b"nan", b"null", b"true", b"[]", b"{}", b";", b"\\ud800", b"0"]


def mutated(raw, rng):
    raw = bytearray(raw)
    for _ in range(rng.choice([1, 1, 2, 4, 12])):
        at, span = rng.randrange(len(raw) + 1), rng.choice([0, 1, 1, 3, 20, 10_000])
        raw[at : at + span] = rng.choice([b"", rng.randbytes(1), *rng.sample(JUNK, 3)])
    return bytes(raw)


def is_refused(suffix, raw, as_labels):
    """Any other error than InputError escapes."""
    source = Source(f"d{suffix}", io.BytesIO(raw))
    vectors = Source("x.npy", io.BytesIO(saved(np.save, VECTORS)))
    try:
        found = read(
            *(([vectors], source) if as_labels else ([source], None)), Reading(), ExitStack()
        )
        if found.vectors is not None:
            Dataset(found.vectors, found.columns)
    except InputError:
        return True
    return False


@pytest.mark.slow
@pytest.mark.parametrize("as_labels", [False, True], ids=["data", "labels"])
@pytest.mark.parametrize("suffix", [*WRITERS, ".csv.gz", ".vec.gz"])
def test_fuzzing_raises_nothing_but_input_errors(suffix, as_labels):
    kind = suffix.removesuffix(".gz")
    clean = dataset_bytes(SAMPLE, kind)
    if as_labels and kind == ".npy":
        clean = saved(np.save, SAMPLE.columns["y"].to_numpy())
    clean = clean if kind == suffix else gzip.compress(clean, mtime=0)
    refused = [is_refused(suffix, mutated(clean, random.Random(n)), as_labels) for n in range(150)]
    holds_no_labels = as_labels and kind in (".txt", ".vec", ".bin")
    assert is_refused(suffix, clean, as_labels) == holds_no_labels
    assert sum(refused) > 50


def test_a_projector_export_that_is_given_as_labels_gives_its_metadata(file):
    data = load(
        file(saved(np.save, VECTORS), "x.npy"), file(dataset_bytes(SAMPLE, ".zip"), "l.zip")
    )
    assert data.columns["y"].tolist() == SAMPLE.columns["y"].tolist()


READ_ONLY = {
    "batch.jsonl": services.lines(services.batch_line(*row) for row in services.ROWS[:3]).encode(),
    "base64.json": json.dumps(services.reply(services.MIXED, services.packed)).encode(),
    **{f"{name}.json": json.dumps(top).encode() for name, top in services.WITH_METADATA.items()},
    "layers.npy": saved(np.save, VECTORS.reshape(3, 2, 3)),
    "stream.arrow": arrow_stream(pa.table({"x": VECTORS.tolist(), "y": list("ababab")})),
    "kaldi.ark": b"a  [ 0.5 1 ]\nb  [ 2 -1e-3 ]\n",
    "r.txt": b'"PC1" "PC2" "y"\n"a" 0.5 1.5 "m"\n"b" 2.5 -1.5 NA\n',
    "matlab.mat": saved(scipy.io.savemat, {"x": VECTORS, "y": np.array(list("ababab"), object)}),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", READ_ONLY)
def test_fuzzing_the_layouts_that_are_only_read(name):
    suffix, clean = Path(name).suffix, READ_ONLY[name]
    tries = 12 if suffix == ".mat" else 100  # each starts a process
    refused = [is_refused(suffix, mutated(clean, random.Random(n)), False) for n in range(tries)]
    assert not is_refused(suffix, clean, False)
    assert sum(refused) > tries / 4
