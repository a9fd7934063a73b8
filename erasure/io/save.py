"""Vectors with their columns, in every format that the readers take back."""

import gzip
import io
from collections import ChainMap
from collections.abc import Callable
from pathlib import Path
from typing import IO, NamedTuple

from erasure.dataset import Dataset
from erasure.errors import InputError
from erasure.io.formats.arrow import write_arrow
from erasure.io.formats.csv import write_csv, write_projector, write_tsv
from erasure.io.formats.json import write_json, write_json_lines
from erasure.io.formats.numpy import write_npy, write_npz
from erasure.io.formats.parquet import write_parquet
from erasure.io.formats.safetensors import write_safetensors
from erasure.io.formats.torch import write_torch
from erasure.io.formats.word_binary import write_word2vec_binary
from erasure.io.formats.word_text import write_glove, write_word2vec_text
from erasure.io.formats.xlsx import write_xlsx
from erasure.io.images import IMAGES_SUFFIX
from erasure.io.save_images import write_images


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
