"""One file a format. A file's contents choose its reader, whatever its name."""

from dataclasses import replace

import numpy as np
import pandas as pd

from erasure.arrays import sampled_rows
from erasure.errors import InputError, counted
from erasure.readers.classes import merge_spellings
from erasure.readers.csv_files import CSV
from erasure.readers.json_files import JSON
from erasure.readers.labels import join_labels
from erasure.readers.numpy_files import NPY, NPZ
from erasure.readers.packed import gunzip, is_gzip, unzip
from erasure.readers.parquet_files import PARQUET
from erasure.readers.reading import Contents, Format, Reading
from erasure.readers.refusals import refuse_known, refuse_misnamed
from erasure.readers.safetensors_files import SAFETENSORS
from erasure.readers.source import Source
from erasure.readers.torch_files import TORCH
from erasure.readers.word2vec_binary import WORD_BINARY
from erasure.readers.word_vectors import WORD_TEXT
from erasure.readers.xlsx_files import XLSX

# The first that matches reads the file.
_BINARY = (NPY, NPZ, XLSX, TORCH, SAFETENSORS, PARQUET, WORD_BINARY)
_TEXT = (WORD_TEXT, JSON, CSV)
_MOST_LAYERS = 2


def _identify(source: Source, reading: Reading) -> tuple[Format, Source, Source | None]:
    """The format, the unpacked file, and any labels that were packed with it."""
    labels = None
    for _ in range(_MOST_LAYERS + 1):
        if is_gzip(source):
            source = gunzip(source)
            continue
        if source.head.startswith(b"PK\x03\x04"):
            source = source.in_memory()
        form = next((form for form in _BINARY if form.matches(source)), None)
        if form is None:
            refuse_known(source)
            if source.zip_names:
                source, labels = unzip(source, reading)
                continue
            refuse_misnamed(source)
            form = next(form for form in _TEXT if form.matches(source))
        return form, source if form.streams else source.in_memory(), labels
    raise InputError(f"{source.stored.name} is an archive of archives. Unpack it first.")


def _with_labels(contents: Contents, source: Source, notes: list[str]) -> Contents:
    form, source, _ = _identify(source, Reading(notes=notes))
    if form.labels is None:
        raise InputError(f"{source.name} holds word vectors, not labels. Open it as the data.")
    readings = form.labels(source, contents.rows)
    columns = join_labels(contents.columns, contents.rows, readings, source.name, notes)
    return replace(contents, columns=columns)


def _check_options(contents: Contents, reading: Reading, name: str) -> None:
    """An option that a format has no use for must not pass unnoticed."""
    options = reading.options
    if options.text is not None and contents.vectors is not None:
        raise InputError(f"{name} is not a table with text to encode. Leave --text out.")
    if options.vector_columns and not reading.vector_columns:
        raise InputError(f"{name} has only one set of vectors. Leave --vectors out.")
    if options.part is not None and reading.part is None:
        raise InputError(f"{name} has no files or sheets to choose from. Leave --part out.")


def _fewer_rows(contents: Contents, reading: Reading) -> Contents:
    first, sample = reading.options.first, reading.options.sample
    rows = np.arange(contents.rows)
    if first is not None and first < len(rows):
        reading.notes.append(f"Kept only the first {counted(first, 'row')} of {len(rows):,}.")
        rows = rows[:first]
    if sample is not None and sample < len(rows):
        reading.notes.append(f"Kept a random {counted(sample, 'row')} of {len(rows):,}.")
        rows = sampled_rows(len(rows), sample)
    if len(rows) == contents.rows:
        return contents
    vectors = None if contents.vectors is None else contents.vectors[rows]
    columns = contents.columns.iloc[rows] if contents.columns.shape[1] else pd.DataFrame()
    return replace(contents, vectors=vectors, columns=columns)


def read(source: Source, labels: Source | None, reading: Reading) -> Contents:
    try:
        # Overflow and the like end as infinite values, which are refused by name.
        with np.errstate(all="ignore"):
            form, unpacked, packed_labels = _identify(source, reading)
            reading.has_labels_file = bool(labels or packed_labels)
            contents = form.read(unpacked, reading)
            _check_options(contents, reading, source.name)
            for file in filter(None, (packed_labels, labels)):
                contents = _with_labels(contents, file, reading.notes)
    except MemoryError as error:
        raise InputError(
            f"There is not enough free memory to read {source.name}. Save a sample of its rows."
        ) from error
    contents = _fewer_rows(contents, reading)
    keep_case = reading.options.keep_case
    columns = merge_spellings(contents.columns, reading.text, keep_case, reading.notes)
    return replace(contents, columns=columns)


def may_need_torch(source: Source) -> bool:
    """A .pt file is a zip archive, and may be packed again."""
    return is_gzip(source) or source.head.startswith(b"PK")
