"""Sparse and packed vectors, marks for missing values, data in parts, and several files."""

import bz2
import io
import json
import lzma
import tarfile
from dataclasses import replace

import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch
from scipy import sparse

from erasure import InputError, load
from erasure.dataset.concept import read_concept
from erasure.dataset.split import read_roles
from erasure.io.files import InputFile
from erasure.io.formats import csv as csv_format
from erasure.io.options import LoadOptions
from erasure.io.save import dataset_bytes
from erasure.loading import load_texts
from tests.io.saving import cells, saved, torch_saved, zipped

RNG = np.random.default_rng(0)
X = RNG.normal(size=(40, 16)).astype("f4") / 4
Y = np.arange(40) % 2
HOLES = np.where(RNG.random(X.shape) < 0.3, X, 0).astype(float).round(3)
HOLES[:, -1] = 0.5
PAIRS = [{int(i): float(row[i]) for i in np.flatnonzero(row)} for row in HOLES]


def parquet(**columns):
    return saved(lambda file: pq.write_table(pa.table(columns), file))


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def in_csv(spell):
    return pd.DataFrame({"y": Y, "features": [*map(spell, PAIRS)]}).to_csv(index=False)


def spark(pairs, row):
    if row % 3 == 0:
        return {"type": 1, "size": None, "indices": None, "values": HOLES[row].tolist()}
    return {"type": 0, "size": 16, "indices": list(pairs), "values": list(pairs.values())}


SPARSE = {
    "spark.parquet": parquet(y=Y, features=[*map(spark, PAIRS, range(40))]),
    "map.parquet": parquet(
        y=Y, v=pa.array([[*p.items()] for p in PAIRS], pa.map_(pa.int32(), pa.float64()))
    ),
    "spark.csv": in_csv(lambda p: f"(16,{list(p)},{list(p.values())})".replace(" ", "")),
    "pgvector.csv": in_csv(lambda p: "{" + ",".join(f"{i + 1}:{v}" for i, v in p.items()) + "}/16"),
    "python.csv": in_csv(str),
    "records.csv": in_csv(lambda p: str({"indices": list(p), "values": list(p.values())})),
    "qdrant.jsonl": lines(
        {"y": 1, "vector": {"indices": [*p], "values": [*p.values()]}} for p in PAIRS
    ),
    "milvus.jsonl": lines({"y": 1, "vector": pairs} for pairs in PAIRS),
    **{
        f"{form}.npz": saved(sparse.save_npz, sparse.csr_array(HOLES).asformat(form))
        for form in ("csr", "csc", "coo")
    },
}


@pytest.mark.parametrize("name", SPARSE)
def test_sparse_vectors_are_read_with_their_zeros_and_written_back(file, name):
    data = load(path := file(SPARSE[name], name))
    np.testing.assert_array_equal(data.vectors, HOLES)
    assert set(data.columns) <= {"y"}
    written = dataset_bytes(replace(data, vectors=HOLES + 1), path.suffix)
    np.testing.assert_array_equal(load(file(written, f"back{path.suffix}")).vectors, HOLES + 1)


def test_a_dense_vector_is_preferred_to_the_keywords_beside_it(file):
    keywords = {"indices": [3_000_000_000 + i for i in range(20)], "values": [0.5] * 20}
    text = lines({"values": row, "sparse_values": keywords} for row in X.tolist())
    data = load(file(text, "d.jsonl"))
    np.testing.assert_array_equal(data.vectors, X)
    assert data.origin.original.other_vectors == ("sparse_values.values",)


HALVES = {"float16": torch.tensor(X).half(), "bfloat16": torch.tensor(X).bfloat16()}
PACKINGS = {
    "bytes.parquet": lambda bits: parquet(y=Y, vector=[row.tobytes() for row in bits]),
    "uint8.parquet": lambda bits: parquet(y=Y, vector=list(bits.view("u1"))),
    "uint16.jsonl": lambda bits: lines({"vector": row} for row in bits.view("u2").tolist()),
    "int16.npy": lambda bits: saved(np.save, bits),
    "void.npy": lambda bits: saved(np.save, bits.view("V2")),
}


@pytest.mark.parametrize("name", PACKINGS)
@pytest.mark.parametrize("number_type", HALVES)
def test_half_precision_is_read_rightly_or_asked_about(file, name, number_type):
    truth = HALVES[number_type].float().numpy()
    path = file(PACKINGS[name](HALVES[number_type].view(torch.int16).numpy()), name)
    try:
        guessed = load(path).vectors
    except InputError as question:
        guessed = load(path, number_type=number_type).vectors
        assert number_type in question.remedy["number_type"]  # noqa: PT017
    np.testing.assert_array_equal(guessed, truth)
    data = load(path, number_type=number_type)
    written = dataset_bytes(replace(data, vectors=truth * 2), path.suffix)
    back = load(file(written, f"back{path.suffix}"), number_type=number_type)
    np.testing.assert_array_equal(back.vectors, truth * 2)


def test_floats_that_once_had_half_precision_are_not_taken_for_pairs(file):
    for half in HALVES.values():
        wide = half.float().numpy()
        data = load(file(parquet(vector=[row.tobytes() for row in wide]), "d.parquet"))
        np.testing.assert_array_equal(data.vectors, wide)


def test_packed_bits_are_asked_about(file):
    bits = RNG.integers(2, size=(200, 64), dtype="u1")
    path = file(saved(np.save, np.packbits(bits, axis=1)), "d.npy")
    with pytest.raises(InputError, match="bits or integers"):
        load(path)
    np.testing.assert_array_equal(load(path, number_type="bits").vectors, bits)
    assert load(path, number_type="integers").vectors.shape == (200, 8)


AGES = [str(age) for age in range(20, 60)]


@pytest.mark.parametrize("mark", ["#NULL!", "#DIV/0!", "\\N", ".", ".a", "..", "-", "n.a.", "NA"])
def test_marks_among_numbers_are_missing_in_every_format(file, mark):
    ages = [mark, *AGES[1:]]
    table = pd.DataFrame(X).add_prefix("dim_").assign(age=ages)
    for path in (
        file(table.to_csv(index=False)),
        file(saved(table.to_parquet), "d.parquet"),
        file(saved(np.savez, vectors=X, age=ages), "d.npz"),
    ):
        assert cells(load(path).columns["age"]) == [None, *range(21, 60)]


def test_numbers_with_unknown_strays_are_never_taken_for_classes(file):
    path = file(saved(np.savez, vectors=X, age=["refused", ">90", *AGES[2:]]), "d.npz")
    with pytest.raises(InputError, match="38 different numbers") as refusal:
        read_concept("age", load(path).columns["age"])
    mended = load(path, **refusal.value.remedy).columns["age"]
    assert cells(mended) == [None, None, *range(22, 60)]


def test_split_codes_are_training_validation_and_test():
    assert read_roles(pd.Series([0, 2, 1, None])).tolist() == ["fit", "test", "probe", "unused"]
    with pytest.raises(InputError, match="unknown value"):  # either could be the training rows
        read_roles(pd.Series([0, 1]))


def test_amounts_with_spaces_between_thousands_are_numbers(file):
    pay = [f"{40 + row}\u00a0628,{10 + row} €" for row in range(40)]
    data = load(
        file(pd.DataFrame({"a": X[:, 0], "pay": pay}).to_csv(index=False)), all_columns=True
    )
    assert data.dimension_names == ("a", "pay")


def appended(file):
    for part in np.split(X, 4):
        np.save(file, part)


def tarred(members, mode="w:gz"):
    def write(file):
        with tarfile.open(fileobj=file, mode=mode) as tar:
            for name, contents in members.items():
                (info := tarfile.TarInfo(f"./{name}")).size = len(contents)
                tar.addfile(info, io.BytesIO(contents))

    return saved(write)


NPY_PARTS = {f"emb_{n}.npy": saved(np.save, part) for n, part in enumerate(np.split(X, 20))}
LABEL_PARTS = {f"labels_{n}.npy": saved(np.save, part) for n, part in enumerate(np.split(Y, 20))}
TABLE = pd.DataFrame(X.astype(float)).add_prefix("dim_").assign(label=Y)
BATCHES = list(zip(torch.tensor(X).split(16), torch.tensor(Y).split(16), strict=True))
IN_PARTS = {
    "parts.zip": zipped(NPY_PARTS),
    "with labels.tar.gz": tarred(NPY_PARTS | LABEL_PARTS),
    "one labels file.tar": tarred(NPY_PARTS | {"labels.npy": saved(np.save, Y)}, "w"),
    "tables.zip": zipped(
        {f"part-{n}.csv": TABLE[10 * n : 10 * n + 10].to_csv(index=False) for n in range(4)}
    ),
    "appended.npy": saved(appended),
    "batches.npz": saved(np.savez, **{f"batch_{n}": p for n, p in enumerate(np.split(X, 4))}),
    "uneven.pt": torch_saved([x for x, _ in BATCHES]),
    "pairs.pt": torch_saved(BATCHES),
    "records.pt": torch_saved([{"emb": x, "label": y} for x, y in BATCHES]),
    "numpy.pt": torch_saved({"emb": np.asfortranarray(X), "label": Y, "n": np.float32(1)}),
    "objects.npz": saved(np.savez, vectors=X, label=Y, name=np.array(["a"] * 40, object)),
    "d.csv.bz2": bz2.compress(TABLE.to_csv(index=False).encode()),
    "d.npy.xz": lzma.compress(saved(np.save, X)),
}


@pytest.mark.parametrize("name", IN_PARTS)
def test_data_in_parts_or_packed_is_read_whole_and_in_order(file, name):
    data = load(file(IN_PARTS[name], name))
    np.testing.assert_array_equal(data.vectors, X)
    has_labels = name not in ("parts.zip", "appended.npy", "batches.npz", "uneven.pt", "d.npy.xz")
    assert [column.tolist() for _, column in data.columns.items()] == [Y.tolist()] * has_labels


def test_parts_that_are_unclear_or_incomplete_are_asked_about(file):
    path = file(saved(np.savez, *np.split(X, 4)), "d.npz")
    with pytest.raises(InputError, match=r"batches of one data set, or layers"):
        load(path)
    np.testing.assert_array_equal(load(path, vector_columns="arr_*").vectors, X)
    np.testing.assert_array_equal(load(path, layer=-1).vectors, X[30:])
    with pytest.raises(InputError, match="some numbers are missing"):
        load(file(zipped({k: v for k, v in NPY_PARTS.items() if k != "emb_7.npy"}), "gap.zip"))
    with pytest.raises(InputError, match="Choose the one to read"):
        load(file(zipped({k.replace("emb", "layer"): v for k, v in NPY_PARTS.items()}), "l.zip"))


def test_a_tar_archive_cannot_unpack_without_bound(file, monkeypatch):
    monkeypatch.setattr("erasure.utils.limits.FREE_UNPACKED_BYTES", 10_000)
    with pytest.raises(InputError, match="unpacks to more than 100 times"):
        load(file(tarred({"d.csv": bytes(2_000_000)}, "w:xz"), "d.tar.xz"))


def test_no_object_in_a_numpy_array_is_built_from_a_pt_file(file):
    with pytest.raises(InputError, match="never loaded"):
        load(file(torch_saved({"emb": X, "o": np.array([InputFile("x")])}), "d.pt"))


def test_hdf5_never_reads_another_file(tmp_path):
    X.tofile(tmp_path / "private")
    with h5py.File(tmp_path / "other.h5", "w") as other:
        other["vectors"] = X
    with h5py.File(tmp_path / "link.h5", "w") as stored:
        stored["vectors"] = h5py.ExternalLink(str(tmp_path / "other.h5"), "vectors")
    with h5py.File(tmp_path / "external.h5", "w") as stored:
        stored.create_dataset(
            "x", X.shape, "f4", external=[(str(tmp_path / "private"), 0, X.nbytes)]
        )
    with pytest.raises(InputError, match="no array of numbers"):
        load(tmp_path / "link.h5")
    with pytest.raises(InputError, match="never opened"):
        load(tmp_path / "external.h5")


def test_several_files_are_one_data_set(file):
    english = file(TABLE.assign(source="web").to_csv(index=False), "en.csv")
    german = file(saved(TABLE[TABLE.columns[::-1]].to_parquet), "de.parquet")
    data = load([english, german])
    np.testing.assert_array_equal(data.vectors, np.vstack([X, X]))
    assert data.columns["source"].tolist() == ["en"] * 40 + ["de"] * 40
    assert data.columns["row"].tolist() == [*range(40)] * 2
    assert cells(data.columns["original source"]) == ["web"] * 40 + [None] * 40
    sampled = load([english, german], sample=5).columns["row"].tolist()
    assert (len(sampled), sampled[:5]) == (10, sampled[5:])
    with pytest.raises(InputError, match="same dimensions"):
        load([english, file(saved(np.save, X[:, :3]), "fr.npy")])


def test_several_text_columns_are_stacked_as_pairs(file):
    path = file("text1,text2,topic\nGood day,Guten Tag,a\nThank you,,b\nGood night,Gute Nacht,a\n")
    texts = load_texts(path, LoadOptions(text=("text1", "text2")))
    assert texts.columns.to_dict("list") == {
        "text": ["Good day", "Thank you", "Good night", "Guten Tag", "Gute Nacht"],
        "topic": list("abaaa"),
        "source": ["text1"] * 3 + ["text2"] * 2,
        "row": [0, 1, 2, 0, 2],
    }


def test_columns_without_a_header_can_be_named(file):
    path = file("7,0.5,1.5,cat\n8,2.5,3.5,dog\n")
    data = load(path, column_names="id,...,animal")
    assert data.columns.to_dict("list") == {"id": [7, 8], "animal": ["cat", "dog"]}
    assert dataset_bytes(data, ".csv") == path.read_bytes()
    with pytest.raises(InputError, match="4 columns, and 2 names"):
        load(path, column_names=["id", "animal"])


def test_an_encoding_can_be_named_and_the_note_says_so(file):
    path = file("town,a,b\nŁódź,0.5,1.5\nPłock,2.5,3.5\n".encode("cp1250"))
    assert [note.remedy for note in load(path).notes if "Windows" in note] == [{"encoding": None}]
    data = load(path, encoding="cp1250")
    assert data.columns["town"].tolist() == ["Łódź", "Płock"]
    assert dataset_bytes(data, ".csv") == path.read_bytes()
    with pytest.raises(InputError, match="no text encoding"):
        load(path, encoding="zlib")


def test_label_studios_export_gives_its_choices(file):
    def task(row, *choices):
        made = [{"result": [{"from_name": "tone", "value": {"choices": [c]}}]} for c in choices]
        return {"id": row + 1, "data": {"text": f"note {row}"}, "annotations": made}

    tasks = [task(2, "calm", "angry"), task(0, "calm"), task(1, "angry", "angry"), task(3)]
    table = parquet(id=range(4), text=[f"note {row}" for row in range(4)], embedding=list(X[:4]))
    data = load(file(table, "d.parquet"), file(json.dumps(tasks), "studio.json"), join="text")
    assert cells(data.columns["tone"]) == ["calm", "angry", None, None]
    assert data.columns["id"].tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("seed", range(30))
def test_pyarrow_reads_a_regular_body_as_our_own_reader_does(file, monkeypatch, seed):
    rng = np.random.default_rng(seed)
    words = ['"a,b"', '"say ""x"""', "plain", " padded ", "", "007", "1e5", "inf", "+5", "NA", "é"]
    rows = [",".join([*rng.choice(words, 2), *X[row].astype(str)]) for row in range(40)]
    rows.insert(rng.integers(40), rng.choice(["", rows[0]]))
    path = file("\n".join(["A title", "p,q," + ",".join(TABLE.columns[:-1]), *rows]))
    used, quick = [], csv_format.regular_columns
    monkeypatch.setattr(csv_format, "regular_columns", lambda *a: used.append(quick(*a)) or used[0])
    fast = load(path)
    monkeypatch.setattr(csv_format, "regular_columns", lambda *_: None)
    slow = load(path)
    assert used[0] is not None
    np.testing.assert_array_equal(fast.vectors, slow.vectors)
    pd.testing.assert_frame_equal(fast.columns, slow.columns)
    assert fast.notes == slow.notes


@pytest.mark.parametrize(
    "ids",
    [
        {"customer_no": np.sort(RNG.integers(10**6, size=400))[::-1]},
        {"who": 5000 + RNG.permutation(1200)[:400]},
        {"who": RNG.integers(10**7, 10**8, 400)},
        {"who": np.cumsum(RNG.integers(1, 9000, 400))},
    ],
)
def test_all_columns_keeps_a_numeric_id_out_unless_it_is_moved_in(file, ids):
    pay = RNG.lognormal(12.5, 0.2, 400).astype(int)
    table = pd.DataFrame({**ids, "pay": pay, "age": RNG.integers(20, 70, 400)})
    path = file(table.to_csv(index=False))
    assert load(path, all_columns=True).dimension_names == ("pay", "age")
    assert load(path, all_columns=True, feature_columns=ids).dimension_names == tuple(table)
