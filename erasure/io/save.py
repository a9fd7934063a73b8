"""Write vectors with their columns, in every format that the readers take back."""

import gzip
import io
import itertools
import re
import zipfile
import zlib
from collections import ChainMap
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

import numpy as np
import pyarrow.parquet as pq
from numpy.lib import format as npy

from erasure.dataset import Dataset
from erasure.dataset.pictures import image_bytes
from erasure.eraser.base import BaseEraser
from erasure.errors import InputError
from erasure.io.formats.arrow import write_arrow
from erasure.io.formats.csv import write_csv, write_projector, write_tsv
from erasure.io.formats.json import write_json, write_json_lines
from erasure.io.formats.numpy import add_to_npz, write_npy, write_npz
from erasure.io.formats.parquet import parquet_table, write_parquet
from erasure.io.formats.safetensors import write_safetensors
from erasure.io.formats.torch import write_torch
from erasure.io.formats.word_vectors import write_glove, write_word2vec_binary, write_word2vec_text
from erasure.io.formats.xlsx import write_xlsx
from erasure.io.images import IMAGES_SUFFIX
from erasure.io.stream import LargeData
from erasure.io.tables.writing import csv_bytes

# What some disks forbid, hide or drop, and a % that would pass for one of those.
_UNSAFE = re.compile(r'[\x00-\x1f<>:"|?*]|^\.|[. ]$|%(?=[0-9A-F]{2})')
_LONGEST_NAME = 230  # bytes, which leaves room for a row's number and the suffix


def _safe_name(name: str) -> str:
    """Names that differ stay different."""
    safe = _UNSAFE.sub(lambda found: f"%{ord(found[0]):02X}", name).encode(errors="replace")
    if len(safe) > _LONGEST_NAME:
        safe = safe[: _LONGEST_NAME - 9] + b"-%08x" % zlib.crc32(safe)
    return safe.decode(errors="ignore")


def _safe_path(source: str) -> str:
    """With its folders and without its suffix, and never leading out of the archive."""
    path = PurePosixPath(source.replace("\\", "/").lstrip("/"))
    return "/".join(map(_safe_name, (*path.parent.parts, path.stem)))


def write_images(data: Dataset, file: IO[bytes]) -> None:
    """Values past black or white are clipped, which can bring a trace of the concept back."""
    if data.pictures is None or data.pictures.canvas is None:
        raise InputError("These vectors are not pixels, so they cannot be drawn. Choose NPZ.")
    sources = data.columns["file"].astype("str").fillna("") if "file" in data.columns else None
    names: dict[str, str] = {}  # by their lower case, which is all that some disks tell apart
    with zipfile.ZipFile(file, "w") as archive:
        for row, vector in enumerate(data.vectors):
            name = _safe_path("" if sources is None else sources[row]) or f"images/{row:06}"
            while f"{name}.png".lower() in names:
                name += f"-{row}"
            names[f"{name}.png".lower()] = f"{name}.png"
            archive.writestr(f"{name}.png", image_bytes(data.pictures.canvas.draw(vector)))
        table = data.columns.rename(columns={"file": "original file"})
        table.insert(0, "file", list(names.values()))
        archive.writestr("labels.csv", csv_bytes(table.loc[:, ~table.columns.duplicated()]))


class Writer(NamedTuple):
    title: str
    write: Callable[[Dataset, IO[bytes]], None]
    has_labels: bool = True


WRITERS = {
    ".npz": Writer("NPZ", write_npz),
    ".csv": Writer("CSV", write_csv),
    ".parquet": Writer("Parquet", write_parquet),
    ".arrow": Writer("Arrow", write_arrow),
    ".zip": Writer("Embedding Projector", write_projector),
    ".tsv": Writer("TSV", write_tsv),
    ".xlsx": Writer("Excel", write_xlsx),
    ".jsonl": Writer("JSON Lines", write_json_lines),
    ".json": Writer("JSON", write_json),
    ".safetensors": Writer("safetensors", write_safetensors),
    ".pt": Writer("PyTorch", write_torch),
    ".npy": Writer("NPY", write_npy, has_labels=False),
    ".txt": Writer("GloVe text", write_glove, has_labels=False),
    ".vec": Writer("word2vec text", write_word2vec_text, has_labels=False),
    ".bin": Writer("word2vec binary", write_word2vec_binary, has_labels=False),
}
# Apart, as it takes pixels only.
IMAGES = Writer("PNG images", write_images)
ALL_WRITERS = ChainMap({IMAGES_SUFFIX: IMAGES}, WRITERS)
USUAL_SUFFIXES = (".npz", ".csv", ".parquet", ".zip")


def own_suffix(data: Dataset) -> str:
    """The format that the data came in."""
    if not data.origin.suffix and data.pictures and data.pictures.canvas:
        return IMAGES_SUFFIX
    return data.origin.suffix or ".npz"


def came_as(data: Dataset, suffix: str) -> bool:
    """Columns between spaces are written with commas, and a table may have lost a column."""
    if layout := data.origin.layout:
        is_whole = set(layout.columns) <= {*data.columns, *layout.vector_columns}
        if layout.separator == " " or layout.encoding or not is_whole:
            return False
    return suffix == data.origin.suffix


def writer_for(path: Path) -> Writer:
    if path.name.lower().endswith(IMAGES_SUFFIX):
        return IMAGES
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix not in WRITERS:
        raise InputError(
            f"Cannot tell which format {path} should have. End it in {', '.join(WRITERS)}."
        )
    return WRITERS[suffix]


def dataset_bytes(data: Dataset, suffix: str) -> bytes:
    buffer = io.BytesIO()
    ALL_WRITERS[suffix].write(data, buffer)
    return buffer.getvalue()


def write_dataset(data: Dataset, path: Path) -> None:
    """As a new file. The suffix chooses the format; a further .gz packs it."""
    writer = writer_for(path)
    with path.open("xb") as file:
        if path.suffix.lower() == ".gz":
            buffer = io.BytesIO()  # some writers go back in their file, which gzip cannot
            writer.write(data, buffer)
            file.write(gzip.compress(buffer.getbuffer(), compresslevel=3, mtime=0))
        else:
            writer.write(data, file)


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
