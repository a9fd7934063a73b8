"""One file a format. A file's first bytes choose its reader, whatever its name."""

from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import PurePath

import pandas as pd

from erasure.dataset import Dataset
from erasure.errors import InputError, listed
from erasure.readers.csv_vectors import read_csv
from erasure.readers.labels import read_labels
from erasure.readers.numpy_files import NPY_MAGIC, read_npy, read_npz
from erasure.readers.source import Source

Reader = Callable[[Source, Collection[str]], Dataset]

_READERS: tuple[tuple[bytes, Reader], ...] = (
    (NPY_MAGIC, lambda source, _: read_npy(source)),
    (b"PK", lambda source, _: read_npz(source)),
)
TEXT_SUFFIXES = ("csv", "tsv", "txt")
SUFFIXES = (*TEXT_SUFFIXES, "npz", "npy")
_OTHER_FORMATS = {"xlsx", "xls", "ods", "parquet", "json", "jsonl", "pt", "pkl", "h5", "gz", "zip"}


def _reader(source: Source) -> Reader:
    suffix = PurePath(source.name).suffix.lower().lstrip(".")
    if suffix in _OTHER_FORMATS:
        raise InputError(
            f"{source.name} is a .{suffix} file, which cannot be read. Save it as CSV, NPZ or NPY."
        )
    start = source.head(8)
    if not start:
        raise InputError(f"{source.name} is empty. Save or copy it again.")
    for magic, reader in _READERS:
        # Text may start with "PK" too, but goes on with printable characters.
        if start.startswith(magic) and (min(start[len(magic) :], default=0) < 9):
            return reader
    if suffix in ("npy", "npz"):
        raise InputError(
            f"{source.name} is damaged or not a NumPy file. Save it again with numpy.save or "
            "numpy.savez."
        )
    return read_csv


def read(
    source: Source, labels: Source | None = None, label_columns: Collection[str] = ()
) -> Dataset:
    data = _reader(source)(source, label_columns)
    if labels is None:
        return data
    if _reader(labels) is not read_csv:
        raise InputError(f"The labels file {labels.name} is not text. Save the labels as CSV.")
    table, notes = read_labels(labels, len(data.vectors))
    if shared := [name for name in table if name in data.columns]:
        notes.append(f"Both files have {listed(shared)}; took those of {labels.name}.")
    columns = pd.concat([data.columns.drop(columns=shared), table], axis=1)
    return replace(data, columns=columns, notes=[*data.notes, *notes])
