"""Vectors with their columns, in every format that the readers take back."""

import gzip
import io
from collections import ChainMap
from collections.abc import Callable
from pathlib import Path
from typing import IO, NamedTuple

from erasure.dataset import Dataset
from erasure.errors import InputError
from erasure.export import array_files, image_files, table_files, word_files
from erasure.files import open_for_writing
from erasure.image_loading import IMAGES_SUFFIX


class Writer(NamedTuple):
    title: str
    write: Callable[[Dataset, IO[bytes]], None]
    has_labels: bool = True


WRITERS = {
    ".npz": Writer("NPZ", array_files.write_npz),
    ".csv": Writer("CSV", table_files.write_csv),
    ".parquet": Writer("Parquet", table_files.write_parquet),
    ".zip": Writer("Embedding Projector", table_files.write_projector),
    ".tsv": Writer("TSV", table_files.write_tsv),
    ".xlsx": Writer("Excel", table_files.write_xlsx),
    ".jsonl": Writer("JSON Lines", table_files.write_json_lines),
    ".json": Writer("JSON", table_files.write_json),
    ".safetensors": Writer("safetensors", array_files.write_safetensors),
    ".pt": Writer("PyTorch", array_files.write_torch),
    ".npy": Writer("NPY", array_files.write_npy, has_labels=False),
    ".txt": Writer("GloVe text", word_files.write_glove, has_labels=False),
    ".vec": Writer("word2vec text", word_files.write_word2vec_text, has_labels=False),
    ".bin": Writer("word2vec binary", word_files.write_word2vec_binary, has_labels=False),
}
# Apart, as it takes pixels only.
IMAGES = Writer("PNG images", image_files.write_images)
ALL_WRITERS = ChainMap({IMAGES_SUFFIX: IMAGES}, WRITERS)
USUAL_SUFFIXES = (".npz", ".csv", ".parquet", ".zip")


def own_suffix(data: Dataset) -> str:
    """The format that the data came in."""
    if not data.origin.suffix and data.pictures and data.pictures.canvas:
        return IMAGES_SUFFIX
    return data.origin.suffix or ".npz"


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
    """The suffix chooses the format; a further .gz packs it."""
    writer = writer_for(path)
    with open_for_writing(path) as file:
        if path.suffix.lower() == ".gz":
            buffer = io.BytesIO()  # some writers go back in their file, which gzip cannot
            writer.write(data, buffer)
            file.write(gzip.compress(buffer.getbuffer(), compresslevel=3, mtime=0))
        else:
            writer.write(data, file)
