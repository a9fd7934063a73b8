"""Write erased vectors into a copy of the user's file, or into a new file of another format."""

import bz2
import gzip
import io
import itertools
import lzma
import re
import zipfile
import zlib
from collections import ChainMap
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

import pyarrow.parquet as pq

from erasure.dataset import Dataset
from erasure.dataset.original import Template
from erasure.dataset.pictures import image_bytes
from erasure.eraser.base import BaseEraser
from erasure.errors import InputError
from erasure.io.carrying import (
    Holds,
    array_holds,
    arrow_holds,
    carried,
    conversion_notes,
    json_holds,
    sheet_holds,
    text_holds,
)
from erasure.io.formats.anndata import write_anndata
from erasure.io.formats.arrow import write_arrow
from erasure.io.formats.arrow_table import new_arrow_table
from erasure.io.formats.csv import write_csv, write_projector, write_tsv
from erasure.io.formats.hdf5 import write_hdf5
from erasure.io.formats.images import IMAGES_SUFFIX
from erasure.io.formats.json import write_json, write_json_lines
from erasure.io.formats.numpy import add_to_npz, write_npy, write_npz
from erasure.io.formats.parquet import write_parquet
from erasure.io.formats.safetensors import write_safetensors
from erasure.io.formats.streams import write_npy_batches
from erasure.io.formats.torch import write_torch
from erasure.io.formats.word_vectors import write_glove, write_word2vec_binary, write_word2vec_text
from erasure.io.formats.xlsx import write_xlsx
from erasure.io.stream import LargeData
from erasure.io.tables.writing import columns_as_text, csv_bytes

# Characters that some file systems forbid, hide or drop, and any % that looks like an escape.
_UNSAFE = re.compile(r'[\x00-\x1f<>:"|?*]|^\.|[. ]$|%(?=[0-9A-F]{2})')
_LONGEST_NAME = 230  # bytes, which leaves room for a row's number and the suffix


def _safe_name(name: str) -> str:
    """Escape and shorten a file name so that any file system accepts it.

    A shortened name ends in a checksum, so that different names stay different.
    """
    safe = _UNSAFE.sub(lambda match: f"%{ord(match[0]):02X}", name).encode(errors="replace")
    if len(safe) > _LONGEST_NAME:
        safe = safe[: _LONGEST_NAME - 9] + b"-%08x" % zlib.crc32(safe)
    return safe.decode(errors="ignore")


def _safe_path(source: str) -> str:
    """Return a safe relative path, without its suffix, that cannot point outside the archive."""
    path = PurePosixPath(source.replace("\\", "/").lstrip("/"))
    return "/".join(map(_safe_name, (*path.parent.parts, path.stem)))


def write_images(data: Dataset, file: IO[bytes]) -> None:
    """Write a zip archive with a PNG file for each row, and labels.csv for the other columns.

    Values that are darker than black or brighter than white are clipped.
    """
    if data.pictures is None or data.pictures.canvas is None:
        raise InputError(
            "These vectors are not pixels, so they cannot be drawn as images. Choose another "
            "format, such as NPZ."
        )
    sources = data.columns["file"].astype("str").fillna("") if "file" in data.columns else None
    names: dict[str, str] = {}  # keyed in lower case, because some file systems ignore case
    with zipfile.ZipFile(file, "w") as archive:
        for row, vector in enumerate(data.vectors):
            name = _safe_path("" if sources is None else sources[row]) or f"images/{row:06}"
            while f"{name}.png".lower() in names:
                name += f"-{row}"
            names[f"{name}.png".lower()] = f"{name}.png"
            archive.writestr(f"{name}.png", image_bytes(data.pictures.canvas.draw(vector)))
        table = columns_as_text(data).rename(columns={"file": "original file"})
        table.insert(0, "file", list(names.values()))
        archive.writestr("labels.csv", csv_bytes(table.loc[:, ~table.columns.duplicated()]))


class Writer(NamedTuple):
    """A format in which a new file can be written.

    holds: tells whether the format can store a column in its own type. It is None if the format
        cannot store columns of labels at all.
    """

    title: str
    write: Callable[[Dataset, IO[bytes]], None]
    holds: Holds | None = None


WRITERS = {
    ".npz": Writer("NPZ", write_npz, array_holds),
    ".csv": Writer("CSV", write_csv, text_holds),
    ".parquet": Writer("Parquet", write_parquet, arrow_holds),
    ".arrow": Writer("Arrow", write_arrow, arrow_holds),
    ".zip": Writer("Embedding Projector", write_projector, text_holds),
    ".tsv": Writer("TSV", write_tsv, text_holds),
    ".xlsx": Writer("Excel", write_xlsx, sheet_holds),
    ".jsonl": Writer("JSON Lines", write_json_lines, json_holds),
    ".json": Writer("JSON", write_json, json_holds),
    ".safetensors": Writer("safetensors", write_safetensors, array_holds),
    ".pt": Writer("PyTorch", write_torch, array_holds),
    ".h5": Writer("HDF5", write_hdf5, array_holds),
    ".h5ad": Writer("AnnData", write_anndata, array_holds),
    ".npy": Writer("NPY", write_npy),
    ".txt": Writer("GloVe text", write_glove),
    ".vec": Writer("word2vec text", write_word2vec_text),
    ".bin": Writer("word2vec binary", write_word2vec_binary),
}
# This writer is not in WRITERS, because it works only for vectors that are pixels.
IMAGES = Writer("PNG images", write_images, text_holds)
ALL_WRITERS = ChainMap({IMAGES_SUFFIX: IMAGES}, WRITERS)
USUAL_SUFFIXES = (".npz", ".csv", ".parquet", ".zip")
STREAMED_SUFFIXES = (".npy", ".npz", ".parquet")
_OTHER_SPELLINGS = {".ndjson": ".jsonl", ".feather": ".arrow", ".pth": ".pt", ".hdf5": ".h5"}
_COMPRESSORS: dict[str, Callable[[memoryview], bytes]] = {
    ".gz": partial(gzip.compress, compresslevel=3, mtime=0),
    ".bz2": bz2.compress,
    ".xz": partial(lzma.compress, preset=1),
}


def format_of(path: Path) -> str:
    """Return the usual suffix of the format that a file's name indicates."""
    name = path.name.lower()
    if name.endswith(IMAGES_SUFFIX):
        return IMAGES_SUFFIX
    suffix = Path(Path(name).stem if path.suffix.lower() in _COMPRESSORS else name).suffix
    suffix = _OTHER_SPELLINGS.get(suffix, suffix)
    if suffix not in WRITERS:
        raise InputError(
            f"Cannot tell which format {path} should have. End its name in one of these: "
            f"{', '.join(WRITERS)}."
        )
    return suffix


def template_for(data: Dataset, suffix: str) -> Template | None:
    """Return the template that writes these rows into a copy of the user's file, or None.

    There is none if the file has another format, or if it needs rows that have been left out.
    """
    original = data.origin.original
    if not original or not original.template:
        return None
    template = original.template
    if suffix not in template.suffixes:
        return None
    return template if template.needed_rows in (None, len(original.rows)) else None


def own_suffix(data: Dataset) -> str:
    """Return the suffix of the format that the data came in."""
    if not data.origin.suffix and data.canvas:
        return IMAGES_SUFFIX
    is_table = data.origin.layout is not None
    if data.origin.suffix == ".txt" and is_table and not template_for(data, ".txt"):
        return ".csv"  # a new .txt file would be word vectors
    return data.origin.suffix or ".npz"


def without_template(data: Dataset) -> Dataset:
    """Return the data without its template, so that it is always written as a new file."""
    original = data.origin.original and replace(data.origin.original, template=None)
    return replace(data, origin=replace(data.origin, original=original))


def output_notes(data: Dataset, suffix: str) -> list[str]:
    """Return notes on what the output file loses or changes, apart from the vectors."""
    if template := template_for(data, suffix):
        return list(template.notes)
    writer, original = ALL_WRITERS[suffix], data.origin.original
    if writer.holds is None:
        lost = set(data.columns) - {"word", *data.origin.derived}
        if lost:
            return [f"{writer.title} holds no labels. NPZ, CSV and Parquet would keep them."]
        return []
    notes = conversion_notes(data, writer.holds, writer.title)
    if original and original.template and suffix in original.template.suffixes:
        notes.insert(
            0, f"Rows were left out, so this is a new {writer.title} file, and not a copy of yours."
        )
    return notes


def _write(data: Dataset, suffix: str, file: IO[bytes]) -> None:
    """Write a copy of the user's file with new vectors if possible, and otherwise a new file."""
    template, original = template_for(data, suffix), data.origin.original
    if template and template.write and original:
        template.write(original.rows, data.vectors, file)
    else:
        ALL_WRITERS[suffix].write(data, file)


def dataset_bytes(data: Dataset, suffix: str) -> bytes:
    buffer = io.BytesIO()
    _write(data, suffix, buffer)
    return buffer.getvalue()


def write_dataset(data: Dataset, path: Path) -> None:
    """Write the data to a path that does not exist yet, in the format that its suffix names.

    A further suffix of .gz, .bz2 or .xz compresses the file.
    """
    suffix = format_of(path)
    with path.open("xb") as file:
        if compress := _COMPRESSORS.get(path.suffix.lower()):
            # Some writers seek backwards in their file, which a compressed stream does not allow.
            file.write(compress(memoryview(dataset_bytes(data, suffix))))
        else:
            _write(data, suffix, file)


def _write_streamed(large: LargeData, eraser: BaseEraser, suffix: str, file: IO[bytes]) -> None:
    """Erase and write a large file's vectors one batch at a time."""
    shape = large.rows, large.stream.dimensions
    erased = (eraser(vectors) for _, vectors in large.batches())
    if suffix == large.stream.contents.suffix:
        large.stream.rewrite(eraser, file)
    elif suffix == ".npy":
        write_npy_batches(shape, erased, file)
    elif suffix == ".npz":
        with zipfile.ZipFile(file, "w") as archive:
            with archive.open("vectors.npy", "w", force_zip64=True) as member:
                write_npy_batches(shape, erased, member)
            add_to_npz(archive, large.without_vectors())
    else:
        # Choose the columns' types from all the rows, so that every batch has the same schema.
        columns = carried(large.without_vectors(), arrow_holds)
        tables = (
            new_arrow_table(
                large.holding(rows, eraser(vectors)), {n: c.take(rows) for n, c in columns.items()}
            )
            for rows, vectors in large.batches()
        )
        first = next(tables)
        with pq.ParquetWriter(file, first.schema, use_dictionary=list(columns)) as writer:
            for table in itertools.chain([first], tables):
                writer.write_table(table)


def write_erased(data: Dataset | LargeData, eraser: BaseEraser, path: Path) -> None:
    """Apply the eraser to the data's vectors, and write the result to a new file."""
    if isinstance(data, Dataset):
        write_dataset(replace(data, vectors=eraser(data.vectors)), path)
        return
    with path.open("xb") as file:
        _write_streamed(data, eraser, path.suffix.lower(), file)
