"""One file a format. A file's contents choose its reader, whatever its name."""

from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from itertools import compress
from pathlib import Path

import numpy as np
import pandas as pd

from erasure.errors import InputError, counted, listed, quoted
from erasure.io.contents import Contents, Format, Labels, ReadState
from erasure.io.formats.arrow import ARROW
from erasure.io.formats.csv import CSV
from erasure.io.formats.images import (
    IMAGE_NAME,
    ImageSet,
    files_in,
    images_in_archive,
    images_in_folder,
    is_image_archive,
)
from erasure.io.formats.json import JSON
from erasure.io.formats.kaldi import KALDI
from erasure.io.formats.matlab import MATLAB
from erasure.io.formats.numpy import NPY, NPZ
from erasure.io.formats.packed import among_files, gunzip, is_gzip, unzip, without_sprite
from erasure.io.formats.parquet import PARQUET
from erasure.io.formats.refusals import refuse_known, refuse_misnamed
from erasure.io.formats.safetensors import SAFETENSORS
from erasure.io.formats.streams import Stream, stream_of
from erasure.io.formats.torch import TORCH
from erasure.io.formats.word_vectors import WORD_BINARY, WORD_TEXT
from erasure.io.formats.xlsx import XLSX
from erasure.io.labels.classes import merge_spellings
from erasure.io.labels.images import folder_columns, joined_on_files, with_name_labels
from erasure.io.labels.join import join_labels
from erasure.io.source import Source
from erasure.io.tables.all_columns import encoded_table
from erasure.utils.arrays import sampled_rows
from erasure.utils.files import open_for_reading
from erasure.utils.names import matching

# The first that matches reads the file.
_BINARY = (NPY, NPZ, XLSX, TORCH, SAFETENSORS, PARQUET, ARROW, MATLAB, WORD_BINARY)
_TEXT = (KALDI, WORD_TEXT, JSON, CSV)
_MOST_LAYERS = 2


def _identify(source: Source, reading: ReadState) -> tuple[Format, Source, Source | None]:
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


def _label_readings(source: Source, rows: int, notes: list[str]) -> Iterable[Labels]:
    form, source, _ = _identify(source, ReadState(notes=notes))
    if form.labels is None:
        raise InputError(f"{source.name} holds word vectors, not labels. Open it as the data.")
    return form.labels(source, rows)


def _with_labels(contents: Contents, source: Source, reading: ReadState) -> Contents:
    readings = _label_readings(source, contents.rows, reading.notes)
    return replace(contents, columns=join_labels(contents, readings, source.name, reading))


def _with_name_labels(columns: pd.DataFrame, reading: ReadState) -> pd.DataFrame:
    pattern = reading.options.name_pattern
    return with_name_labels(columns, pattern, reading.notes) if pattern else columns


def _read_images(found: ImageSet, labels: Source | None, reading: ReadState) -> Contents:
    notes, files = reading.notes, tuple(found.files)
    notes += found.notes
    columns = _with_name_labels(folder_columns([file.name for file in files], notes), reading)
    if table := labels or found.table:
        plainest = next(iter(_label_readings(table, -1, notes)))
        columns, has_row = joined_on_files(columns, found, plainest.columns, table.name, reading)
        if reading.options.sample and reading.options.sample <= has_row.sum() < len(files):
            notes.append("The sample is of the labelled images.")
            files, columns = tuple(compress(files, has_row)), columns[has_row]
    return Contents(None, columns, images=files)


def _read_file(
    source: Source, labels: Source | None, reading: ReadState, beside: Source | None = None
) -> Contents:
    if reading.options.part is None and is_image_archive(source):
        return _read_images(images_in_archive(source), labels, reading)
    form, unpacked, packed_labels = _identify(source, reading)
    packed_labels = packed_labels or beside
    if first := packed_labels or labels:
        reading.has_labels_file = True
        reading.labelled_rows = cache(
            lambda: len(next(iter(_label_readings(first, -1, []))).columns)
        )
    contents = form.read(unpacked, reading)
    reading.labelled_rows = int  # the app keeps the state, which must not hold the file
    for file in filter(None, (packed_labels, labels)):
        contents = _with_labels(contents, file, reading)
    return replace(contents, columns=_with_name_labels(contents.columns, reading))


def _read_folder(folder: Path, labels: Source | None, reading: ReadState) -> Contents:
    found = files_in(folder)
    if not found or any(map(IMAGE_NAME.fullmatch, without_sprite(list(found)))):
        return _read_images(images_in_folder(folder, found), labels, reading)
    with ExitStack() as stack:

        def opened(path: str) -> Source:
            return Source(Path(path).name, stack.enter_context(open_for_reading(folder / path)))

        source, own = among_files(folder.resolve().name, sorted(found), opened, reading)
        return _read_file(source, labels, reading, own)


def _check_labels(contents: Contents, reading: ReadState, name: str) -> None:
    names = dict.fromkeys(
        [*(contents.layout.columns if contents.layout else ()), *contents.columns]
    )
    reading.resolve_labels(names)
    refuse_unmatched_labels(reading.options.label_columns, list(names), name)


def refuse_unmatched_labels(patterns: Iterable[str], names: list[str], source: str) -> None:
    for pattern in patterns:
        if not matching(pattern, names):
            remedy = f"Choose from {listed(names, 20)}" if names else "Name none"
            raise InputError(
                f"{source} has no column {quoted(pattern)} to keep out of the vectors. {remedy}.",
                label_columns=None,
            )


def _check_options(contents: Contents, reading: ReadState, name: str) -> None:
    """An option that a format has no use for must not pass unnoticed."""
    options = reading.options
    is_for_encoder = reading.text is not None
    has_layer = (options.layer is not None and not is_for_encoder) or options.layer_axis is not None
    unused = {
        ("text", "is not a table with text to encode. Choose no text column."): (
            options.text is not None and reading.text is None
        ),
        ("vector_columns", "has only one set of vectors. Choose no columns."): (
            options.vector_columns and not reading.vector_columns
        ),
        ("part", "has no files or sheets to choose from. Choose no part."): (
            options.part is not None and reading.part is None
        ),
        ("join", "has no labels file to join. Add one, or choose no join."): (
            options.join and reading.join is None
        ),
        ("layer", "has no axis of layers. Choose no layer."): has_layer and not reading.layers,
        ("all_columns", "is not a table of numbers and categories. Do not use all columns."): (
            options.all_columns and contents.layout is None
        ),
    }
    for option, problem in filter(unused.get, unused):
        raise InputError(f"{name} {problem}", **{option: None})


def _fewer_rows(contents: Contents, reading: ReadState) -> Contents:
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
    images = tuple(contents.images[row] for row in rows) if contents.images else ()
    has_vector = None if contents.has_vector is None else contents.has_vector[rows]
    return replace(contents, vectors=vectors, columns=columns, images=images, has_vector=has_vector)


def read(source: Source | Path, labels: Source | None, reading: ReadState) -> Contents:
    """A path is that of a folder: of images, or of one data set's files."""
    try:
        # Overflow and the like end as infinite values, which are refused by name.
        with np.errstate(all="ignore"):
            if isinstance(source, Path):
                contents = _read_folder(source, labels, reading)
            else:
                contents = _read_file(source, labels, reading)
            _check_options(contents, reading, source.name)
            _check_labels(contents, reading, source.name)
    except MemoryError as error:
        raise InputError(
            f"There is not enough free memory to read {source.name}. Save a sample of its rows."
        ) from error
    contents = _fewer_rows(contents, reading)
    keep_case = reading.options.keep_case
    columns = merge_spellings(contents.columns, reading.text, keep_case, reading.notes)
    contents = replace(contents, columns=columns)
    return (
        encoded_table(contents, reading) if reading.encodes_table and contents.layout else contents
    )


def read_stream(source: Source, labels: Source | None, reading: ReadState) -> Stream | None:
    """None unless the file is large, and in a format that can be read in batches."""
    reading.has_labels_file = bool(labels)
    if (stream := stream_of(source, reading)) is None:
        return None
    contents = _with_labels(stream.contents, labels, reading) if labels else stream.contents
    _check_labels(contents, reading, source.name)
    columns = merge_spellings(contents.columns, None, reading.options.keep_case, reading.notes)
    return replace(stream, contents=replace(contents, columns=columns))


def may_need_torch(source: Source | Path) -> bool:
    """A .pt file is a zip archive, and may be packed again."""
    return isinstance(source, Source) and (is_gzip(source) or source.head.startswith(b"PK"))
