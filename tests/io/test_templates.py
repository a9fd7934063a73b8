"""A file that is written in its own format differs from the input only in its vectors."""

import base64
import csv
import datetime
import decimal
import io
import json
import pickle
import random
import re
from dataclasses import replace

import h5py
import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch
from safetensors.torch import load as load_tensors
from safetensors.torch import save as save_tensors

from erasure import InputError, load
from erasure.io.save import dataset_bytes, output_notes, write_dataset
from erasure.io.tables.cells import is_formula
from tests.io.saving import arrow_stream, saved, torch_saved

ROWS, WIDTH, SEEDS = 12, 8, range(25)
X = (np.random.default_rng(0).normal(size=(ROWS, WIDTH)) * 64).round() / 64 + 1 / 128
NEW = X / 2 + 1  # exact in every float type but bfloat16
TEXTS = ["2301.00010", "+441234", "1.10", "1e5", "aBc", "abc", "007", "-5", " x ", "a,b;c", 'a "b"']
TEXTS += ["two\nlines", "café", "NA", "", "1,5", "-3.5%", "True", "x\ty", "'=kept"]


def rewritten(path, suffix=None, **options):
    data = load(path, **options)
    return dataset_bytes(replace(data, vectors=data.vectors / 2 + 1), suffix or path.suffix)


LIST_STYLES = [
    lambda row: "[" + ",".join(map(repr, row)) + "]",
    lambda row: "{" + ",".join(map(repr, row)) + "}",
    lambda row: "[ " + "\n  ".join(map(repr, row)) + " ]",
    lambda row: "[" + ", ".join(f"np.float32({n!r})" for n in row) + "]",
    lambda row: f"tensor([{list(row)}], device='cuda:0')",
    lambda row: base64.b64encode(np.array(row, "<f4").tobytes()).decode(),
]


@pytest.mark.parametrize("seed", range(80))
def test_a_csv_file_keeps_every_other_byte(file, seed):
    def written(vectors):
        rng = random.Random(seed)
        style, has_header = rng.choice([None, None, *LIST_STYLES]), rng.random() < 0.8
        dialect = {
            "delimiter": rng.choice(",;\t|"),
            "lineterminator": rng.choice(["\n", "\r\n"]),
            "quoting": rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        }
        texts = rng.choice([TEXTS, [text for text in TEXTS if "\n" not in text]])
        before, after = (range(rng.randrange(least, 3)) for least in (0, 1))
        names = ["embedding"] if style else [f"dim_{i}" for i in range(WIDTH)]
        rows = [[*(f"a{i}" for i in before), *names, *(f"b{i}" for i in after)]] * has_header
        for vector in vectors.tolist():
            cells = [style(vector)] if style else vector
            rows.append([*(f"x{rng.choice(texts)}" for _ in before), *cells])
            rows[-1] += [rng.choice(texts) if has_header else "word" for _ in after]
        csv.writer(text := io.StringIO(), **dialect).writerows(rows)
        text = text.getvalue().removesuffix(rng.choice(["", dialect["lineterminator"]]))
        return text.encode(rng.choice(["utf-8", "utf-8-sig", "cp1252", "utf-16"]))

    assert rewritten(file(written(X))) == written(NEW)


@pytest.mark.parametrize(
    "layout",
    [
        'sep=;\nMy vectors\n\nid;a;b\n1;{0};{1}\n\nid;a;b\n2; {2} ;"{3}"\r\n',
        '"a" "b" "y"\n"r1" {0}  {1} "m n"\n"r2"  {2} {3} NA\n',
        'word\ta\tb\n"\t{0}\t{1}\n5" disk\t{2}\t{3}\n',
        'y,"a\nwide name",b\n"x\n",{0},{1}\nfailed,,\n"",{2},{3}',
    ],
)
def test_an_untidy_table_keeps_its_untidiness(file, layout):
    def written(numbers):
        return layout.format(
            *(str(n).replace(".", "," if "sep=" in layout else ".") for n in numbers)
        )

    found = rewritten(file(written([0.5, 1.5, -2.5, 3.25])))
    assert found.decode() == written([1.25, 1.75, -0.25, 2.625])


def test_a_row_of_totals_follows_the_vectors(file):
    path = file("y,a,b\nf,0.5,1.5\nm,2.5,3.5\nf,1.5,0.5\nTotal,4.5,5.5\n")
    assert rewritten(path).decode().endswith("Total,5.25,5.75\n")
    book = saved(lambda to: pd.read_csv(path).to_excel(to, index=False))
    assert cells_of(rewritten(file(book, "d.xlsx")))["Sheet1", "B5"][0] == 5.25


def test_a_short_vector_of_quoted_numbers_is_one_row(file):
    records = [{"embedding": [f"{n:.12f}" for n in row]} for row in X[:, :3]]
    np.testing.assert_array_equal(load(file(json.dumps(records), "d.json")).vectors, X[:, :3])


def test_only_what_a_spreadsheet_would_run_is_guarded(file):
    run = ["=A1", "@SUM(A1)", "+1+1", "-2+3+cmd|' /C calc'!A0", "-A1", " =1", "+1-555-0100"]
    kept = ["-5", "+441234", "+44 20 7946", "-1,5", "-3.5%", "-$3.00", "-1e-5", "-", "-inf", "a=b"]
    assert [is_formula(text) for text in run + kept] == [True] * len(run) + [False] * len(kept)
    path = file('=n,a,b\n=A1,-0.5,1.5\n"@x,y",-4.5,2.5\n+441234,1.5,0.5\n')
    assert rewritten(path).decode() == (
        "'=n,a,b\n'=A1,0.75,1.75\n\"'@x,y\",-1.25,2.25\n+441234,1.75,1.25\n"
    )


def random_column(rng, depth=0):
    """Return a random type, and a function that draws one of its values."""
    day = datetime.datetime(2024, 1, 2, 3, 4, 5)
    kinds = [
        (pa.int8(), lambda: rng.randrange(100)),
        (pa.int64(), lambda: 2**62 + rng.randrange(100)),
        (pa.bool_(), lambda: rng.random() < 0.5),
        (pa.float32(), lambda: rng.randrange(4)),
        (pa.string(), lambda: rng.choice([*TEXTS, "=A1"])),
        (pa.large_string(), lambda: rng.choice(["Male", "male ", "female"])),
        (pa.binary(), lambda: rng.randbytes(rng.randrange(5))),
        (pa.binary(16), lambda: rng.randbytes(16)),
        (pa.decimal128(20, 2), lambda: decimal.Decimal("12345678901234567.89")),
        (pa.timestamp("ns", "Asia/Tokyo"), lambda: day),
        (pa.date32(), day.date),
        (pa.duration("ms"), lambda: 5),
        (pa.map_(pa.string(), pa.int32()), lambda: [("k", rng.randrange(9))]),
    ]
    if depth == 0:
        kinds.append((pa.dictionary(pa.int32(), pa.string()), lambda: rng.choice("ab")))
    if depth < 2:
        inner, draw = random_column(rng, depth + 1)
        kinds += [(pa.list_(inner), lambda: [draw() for _ in range(rng.randrange(2))])] * 2
        kinds += [(pa.struct({"n": pa.int32(), "v": inner}), lambda: {"n": 1, "v": draw()})] * 2
    return rng.choice(kinds)


def random_table(seed, vectors):
    rng, columns = random.Random(seed), {}
    for number in range(rng.randrange(1, 6)):
        kind, draw = random_column(rng)
        cells = [draw() if rng.random() < 0.8 else None for _ in range(ROWS)]
        columns[f"column{'abcdef'[number]}"] = pa.array(cells, kind)
    number = rng.choice([pa.float16(), pa.float32(), pa.float64()])
    typed = vectors.astype(number.to_pandas_dtype())
    lists = pa.FixedSizeListArray.from_arrays(pa.array(typed.ravel()), WIDTH)
    columns |= rng.choice(
        [
            {"embedding": lists},
            {"embedding": pa.array(list(typed), pa.list_(number))},
            {"embedding": pa.array([[row] for row in typed], pa.large_list(pa.list_(number)))},
            {"embedding": pa.FixedShapeTensorArray.from_numpy_ndarray(typed)},
            {"embedding": pa.array([row.astype("<f4").tobytes() for row in vectors])},
            {"item": pa.StructArray.from_arrays([lists, pa.array(range(ROWS))], ["vector", "n"])},
            {f"dim_{i}": pa.array(typed[:, i].copy()) for i in range(WIDTH)},
        ]
    )
    names = rng.sample(list(columns), len(columns))
    fields = [pa.field(name, columns[name].type, metadata={"about": name}) for name in names]
    return pa.table([columns[name] for name in names], pa.schema(fields, {"made by": "a test"}))


def arrow_file(table):
    def write(file):
        with pa.ipc.new_file(file, table.schema) as writer:
            writer.write_table(table)

    return saved(write)


ARROW_FORMATS = {
    "d.parquet": (
        lambda t: saved(lambda f: pq.write_table(t, f)),
        lambda b: pq.read_table(io.BytesIO(b)),
    ),
    "file.arrow": (arrow_file, lambda raw: pa.ipc.open_file(raw).read_all()),
    "stream.arrow": (arrow_stream, lambda raw: pa.ipc.open_stream(raw).read_all()),
}


@pytest.mark.parametrize("name", ARROW_FORMATS)
@pytest.mark.parametrize("seed", SEEDS)
def test_parquet_and_arrow_keep_their_schema_and_every_other_column(file, name, seed):
    write, read = ARROW_FORMATS[name]
    table = random_table(seed, X)
    options = (
        {"number_type": "float32"}
        if table.schema.types.count(pa.binary())
        and "embedding" in table.column_names
        and table["embedding"].type == pa.binary()
        else {}
    )
    path, expected = file(write(table), name), read(write(random_table(seed, NEW)))
    assert read(rewritten(path, **options)).equals(expected, check_metadata=True)
    fewer = read(rewritten(path, leave_out=[0, 5], **options))
    assert fewer.schema.equals(expected.schema, check_metadata=True)
    assert fewer.to_pylist() == [r for i, r in enumerate(expected.to_pylist()) if i not in (0, 5)]


def random_json(rng, depth=0):
    choices = [None, True, 2001, 2**70, 1.5, *rng.sample(TEXTS, 3), "=A1", []]
    if depth < 2:
        choices += [[random_json(rng, 2)], {key: random_json(rng, depth + 1) for key in "pq"}] * 2
    return rng.choice(choices)


@pytest.mark.parametrize("seed", range(50))
def test_json_keeps_every_other_byte(file, seed):
    def written(vectors, rows=range(ROWS)):
        rng, records = random.Random(seed), []
        place = rng.choice(
            [
                lambda v: {"values": v},
                lambda v: {"item": {"embedding": v, "n": 1}},
                lambda v: {"embedding": [repr(n) for n in v]},
                lambda v: {"embedding": json.dumps(v)},
                lambda v: {f"dim_{i}": n for i, n in enumerate(v)},
            ]
        )
        for number, vector in enumerate(vectors.tolist()):
            present = {key: random_json(rng) for key in "abc" if rng.random() < 0.7}
            records.append({"id": f"r{number}", **place(vector), "about": present, "price": "$"})
        records = [records[row] for row in rows]
        style = {"ensure_ascii": rng.random() < 0.5, "separators": rng.choice([None, (",", ":")])}
        if seed % 3 == 0:
            text = "".join(json.dumps(record, **style) + "\r\n" for record in records)
        else:
            top = records if seed % 3 == 1 else {"namespace": "n", "vectors": records}
            text = json.dumps(top, indent=rng.choice([None, 2]), **style)
        return text.replace('"$"', "1.10").encode(rng.choice(["utf-8", "utf-8-sig"]))

    path = file(written(X), "d.json" if seed % 3 else "d.jsonl")
    assert rewritten(path) == written(NEW)
    if seed % 3 != 2:
        assert rewritten(path, leave_out=[0, 4, 10, 11]) == written(NEW, [1, 2, 3, 5, 6, 7, 8, 9])


@pytest.mark.parametrize("orient", ["columns", "index", "split", "values", "table"])
def test_pandas_layouts_keep_their_shape(file, orient):
    def written(vectors):
        table = pd.DataFrame(vectors).add_prefix("dim_").assign(y=list("ab") * 6)
        return table.to_json(orient=orient).encode()

    assert json.loads(rewritten(file(written(X), "d.json"))) == json.loads(written(NEW))


def workbook(seed, vectors):
    rng, book = random.Random(seed), openpyxl.Workbook()
    book.create_sheet("Notes", 0)["A1"] = "Read me"
    values = ["007", "+441234", "=A1", "1.10", True, 7, 2.5, datetime.datetime(2024, 1, 2), None]
    sheet, as_list, others = book["Sheet"], rng.random() < 0.3, rng.randrange(1, 4)
    names = ["embedding"] if as_list else [f"dim_{i}" for i in range(WIDTH)]
    sheet.append(["id", *names, *"abc"[:others]])
    for number, vector in enumerate(vectors.tolist()):
        cells = [str(vector)] if as_list else vector
        sheet.append([f"r{number}", *cells, *rng.choices(values, k=others)])
        for cell in sheet[sheet.max_row]:
            if cell.value == "=A1":
                cell.data_type = "s"
    sheet["A2"].number_format = "@"
    return saved(book.save)


def cells_of(raw, **options):
    book = openpyxl.load_workbook(io.BytesIO(raw), **options)
    return {
        (sheet.title, cell.coordinate): (cell.value, cell.data_type, cell.number_format)
        for sheet in book
        for row in sheet.iter_rows()
        for cell in row
    }


@pytest.mark.parametrize("seed", range(12))
def test_a_workbook_keeps_its_cells_types_and_its_other_sheets(file, seed):
    assert cells_of(rewritten(file(workbook(seed, X), "d.xlsx"))) == cells_of(workbook(seed, NEW))


def test_a_formula_stays_one_and_keeps_its_result(file):
    import zipfile

    from tests.io.saving import zipped

    book = openpyxl.Workbook()
    for row in (["a", "b", "y"], [0.5, 1.5, '=UPPER("m")'], [2.5, 3.5, '=UPPER("m")']):
        book.active.append(row)
    with zipfile.ZipFile(io.BytesIO(saved(book.save))) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    sheet = "xl/worksheets/sheet1.xml"
    members[sheet] = re.sub(
        rb"><f>(.*?)</f><v ?(/>|></v>)", rb' t="str"><f>\1</f><v>M</v>', members[sheet]
    )
    found = rewritten(file(zipped(members), "d.xlsx"))
    assert cells_of(found)["Sheet", "C2"][:2] == ('=UPPER("m")', "f")
    assert cells_of(found, data_only=True)["Sheet", "C2"][0] == "M"


def test_arrays_keep_their_names_types_and_neighbours(file):
    def arrays(vectors):
        parts = {"X_train": vectors[:8].astype("f2"), "X_test": vectors[8:].astype("f2")}
        return parts | {"y_train": np.arange(8, dtype="u1"), "box": np.eye(2), "o": np.array([{}])}

    found = np.load(
        io.BytesIO(rewritten(file(saved(np.savez, **arrays(X)), "d.npz"))), allow_pickle=True
    )
    assert list(found) == list(arrays(NEW))
    for key, expected in arrays(NEW).items():
        np.testing.assert_array_equal(found[key], expected, strict=True)


def test_tensors_keep_their_nesting_and_their_type(file):
    def batches(vectors):
        parts = torch.tensor(vectors).split(5)
        return [{"emb": part.half(), "y": torch.arange(len(part)), "n": "x"} for part in parts]

    found = torch.load(io.BytesIO(rewritten(file(torch_saved(batches(X)), "d.pt"))))
    torch.testing.assert_close(
        [b["emb"] for b in found], [b["emb"] for b in batches(NEW)], atol=0, rtol=0
    )
    assert [(list(b), b["n"]) for b in found] == [(["emb", "y", "n"], "x")] * 3
    stored = {"hidden": torch.tensor(X).bfloat16(), "y": torch.arange(ROWS)}
    path = file(save_tensors(stored, {"about": "mine"}), "d.safetensors")
    expected = stored | {"hidden": (stored["hidden"].float() / 2 + 1).bfloat16()}
    torch.testing.assert_close(load_tensors(raw := rewritten(path)), expected, atol=0, rtol=0)
    assert b'"about":"mine"' in raw


def test_an_hdf5_file_keeps_its_groups_and_none_of_the_old_values(tmp_path):
    with h5py.File(path := tmp_path / "d.h5", "w") as stored:
        stored.attrs["about"] = "mine"
        stored.create_dataset("set/emb", data=X).attrs["model"] = "m"
        stored["set/name"] = [f"r{row}" for row in range(ROWS)]
    raw = rewritten(path)
    with h5py.File(io.BytesIO(raw)) as found:
        np.testing.assert_array_equal(found["set/emb"], NEW)
        assert (found.attrs["about"], found["set/emb"].attrs["model"]) == ("mine", "m")
        assert found["set/name"].asstr()[3] == "r3"
    assert X[0].tobytes() not in raw


def test_integers_become_floats_and_the_note_says_so(file):
    counts = pd.DataFrame(np.arange(24).reshape(8, 3) % 7).add_prefix("dim_").astype("Int64")
    path = file(saved(counts.to_parquet), "d.parquet")
    np.testing.assert_array_equal(pd.read_parquet(io.BytesIO(rewritten(path))), counts / 2 + 1)
    assert "erased ones are floats" in output_notes(load(path), ".parquet")[0]


def test_a_file_that_has_changed_is_not_filled_with_the_old_rows(file):
    data = load(path := file("id,a,b\n1,0.5,1.5\n2,2.5,3.5\n"))
    path.write_text("id,a,b\n2,2.5,3.5\n1,0.5,1.5\n")
    with pytest.raises(InputError, match="has changed since it was read"):
        dataset_bytes(data, ".csv")
    assert b"2.5" in dataset_bytes(pickle.loads(pickle.dumps(data)), ".csv")


def test_another_format_gets_the_stored_cells_and_says_what_it_loses(file, tmp_path):
    ids, spellings = ["2301.00010", "2301.00011"], ["Male", "male"]
    text = "paper,phone,sex,n,dim_0,dim_1\n"
    text += f"{ids[0]},+441234,Male,3,0.5,1.5\n{ids[1]},+49,male,,2.5,3.5\n"
    data = load(file(text))
    table = pq.read_table(io.BytesIO(dataset_bytes(data, ".parquet"))).to_pydict()
    assert [table[name] for name in ("paper", "phone", "sex", "n")] == [
        ids,
        ["+441234", "+49"],
        spellings,
        [3, None],
    ]
    typed = {"raw": [b"\xff", b"\xfe"], "tags": [["a"], []], "key": [2**62 + 1, None]}
    stored = pa.table(typed | {"embedding": X[:2].tolist()}, metadata={"a": "b"})
    data = load(file(saved(lambda f: pq.write_table(stored, f)), "d.parquet"))
    first = json.loads(dataset_bytes(data, ".jsonl").splitlines()[0])
    assert first == {"raw": "/w==", "tags": ["a"], "key": 2**62 + 1, "embedding": X[0].tolist()}
    assert re.search(
        "no type for the values in 'raw',.*metadata", " ".join(output_notes(data, ".jsonl"))
    )
    write_dataset(data, tmp_path / "out.csv.xz")
    assert load(tmp_path / "out.csv.xz").columns["key"][0] == str(2**62 + 1)


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".parquet", ".xlsx"])
def test_texts_gain_their_vectors_and_lose_nothing(file, suffix, monkeypatch):
    from erasure.dataset.encoder import EncoderSpec
    from erasure.encoders import texts

    monkeypatch.setattr(texts, "settled", lambda encoder, progress: encoder)
    monkeypatch.setattr(texts, "encode_texts", lambda *_: (X[:2].astype("f4"), EncoderSpec("m")))
    table = pd.DataFrame({"id": ["007", "008", "009"], "text": ["A good day.", None, "A bad day."]})
    write, read = {
        ".csv": (
            lambda f: table.to_csv(f, index=False),
            lambda f: pd.read_csv(f, dtype={"id": str}),
        ),
        ".jsonl": (
            lambda f: table.to_json(f, orient="records", lines=True),
            lambda f: pd.read_json(f, lines=True, dtype=False),
        ),
        ".parquet": (table.to_parquet, pd.read_parquet),
        ".xlsx": (
            lambda f: table.to_excel(f, index=False),
            lambda f: pd.read_excel(f, dtype={"id": str}),
        ),
    }[suffix]
    raw = rewritten(file(saved(write), f"d{suffix}"))
    assert read(io.BytesIO(raw))["id"].tolist() == ["007", "008", "009"]
    np.testing.assert_array_equal(load(file(raw, f"back{suffix}")).vectors.astype("f4"), NEW[:2])
