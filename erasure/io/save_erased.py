"""Erase data and write it: a batch at a time, if it is too large to hold."""

import itertools
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow.parquet as pq
from numpy.lib import format as npy

from erasure.dataset import Dataset
from erasure.eraser.base import BaseEraser
from erasure.io.formats.numpy import add_to_npz
from erasure.io.formats.parquet import parquet_table
from erasure.io.save import write_dataset
from erasure.io.stream import LargeData


def _write_npy(large: LargeData, batches: Iterator[Dataset], file: IO[bytes]) -> None:
    first = next(batches)
    header = npy.header_data_from_array_1_0(first.vectors)
    npy.write_array_header_1_0(file, header | {"shape": (large.rows, large.stream.dimensions)})
    for batch in itertools.chain([first], batches):
        file.write(np.ascontiguousarray(batch.vectors, first.vectors.dtype).tobytes())


def _write_npz(large: LargeData, batches: Iterator[Dataset], file: IO[bytes]) -> None:
    with zipfile.ZipFile(file, "w") as archive:
        with archive.open("vectors.npy", "w", force_zip64=True) as member:
            _write_npy(large, batches, member)
        add_to_npz(archive, large.columns, large.stream.contents.encoder)


def _write_parquet(large: LargeData, batches: Iterator[Dataset], file: IO[bytes]) -> None:
    first = parquet_table(next(batches))
    with pq.ParquetWriter(file, first.schema, use_dictionary=list(large.columns)) as writer:
        writer.write_table(first)
        for batch in batches:
            writer.write_table(
                parquet_table(batch).rename_columns(first.column_names).cast(first.schema)
            )


STREAM_WRITERS: dict[str, Callable[[LargeData, Iterator[Dataset], IO[bytes]], None]] = {
    ".npy": _write_npy,
    ".npz": _write_npz,
    ".parquet": _write_parquet,
}


def write_erased(data: Dataset | LargeData, eraser: BaseEraser, path: Path) -> None:
    if isinstance(data, Dataset):
        write_dataset(replace(data, vectors=eraser(data.vectors)), path)
        return
    batches = (data.holding(rows, eraser(vectors)) for rows, vectors in data.batches())
    with path.open("xb") as file:
        STREAM_WRITERS[path.suffix.lower()](data, batches, file)
