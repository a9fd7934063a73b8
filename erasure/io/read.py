"""Read a data set: recognise each file by its contents, choose the vectors, and add the labels."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np

from erasure.dataset import STACKED_TEXT
from erasure.dataset.original import Original
from erasure.errors import InputError, counted, listed, quoted
from erasure.io.arrays.arrays import Arrays
from erasure.io.arrays.choosing import array_contents, array_labels
from erasure.io.carrying import cells_of
from erasure.io.combining import (
    ROW,
    end_to_end,
    source_names,
    text_sides,
    with_columns_renamed,
    with_sources,
)
from erasure.io.contents import Contents, Labels
from erasure.io.formats.anndata import ANNDATA
from erasure.io.formats.arrow import ARROW
from erasure.io.formats.csv import CSV
from erasure.io.formats.format import Format
from erasure.io.formats.hdf5 import HDF5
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
from erasure.io.formats.packed import archive_of_archives, decompressed, is_packed, zip_members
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
from erasure.io.labels.keys import NO_MATCH
from erasure.io.parts import Parts, parts_among, without_sprite
from erasure.io.reading import Reading
from erasure.io.source import Source
from erasure.io.tables.splitting import split_table
from erasure.utils.arrays import sampled_rows
from erasure.utils.files import open_for_reading
from erasure.utils.names import matching

# The first that matches reads the file.
_BINARY = (NPY, NPZ, XLSX, TORCH, SAFETENSORS, PARQUET, ARROW, ANNDATA, HDF5, MATLAB, WORD_BINARY)
_TEXT = (KALDI, WORD_TEXT, JSON, CSV)
_MOST_LAYERS = 2


def _format_of(source: Source) -> Format | None:
    """Return the format of a decompressed file, or None for an archive of other files."""
    if binary := next((form for form in _BINARY if form.matches(source)), None):
        return binary
    refuse_known(source)
    if source.zip_names:
        return None
    refuse_misnamed(source)
    return next(form for form in _TEXT if form.matches(source))


def _prepared(form: Format, source: Source, reading: Reading) -> Source:
    """Return the source as its format's reader needs it, with any sheet chosen."""
    source = source if form.streams else source.in_memory()
    if form.sheets is None:
        return source
    return replace(source, sheet=reading.choose_part(source.name, *form.sheets(source)))


def _label_readings(source: Source, rows: int, notes: list[str]) -> Iterable[Labels]:
    reading = Reading(notes=notes)
    for _ in range(_MOST_LAYERS + 1):
        source = decompressed(source)
        if form := _format_of(source):
            break
        paths, opened = zip_members(source)
        source = opened(
            reading.choose_part(source.name, paths, paths[0] if len(paths) == 1 else None)
        )
    else:
        raise archive_of_archives(source)
    if form.streams:
        raise InputError(f"{source.name} holds word vectors, not labels. Open it as the data.")
    source = _prepared(form, source, reading)
    if form.labels:
        return form.labels(source, rows)
    found = form.read(source)
    return [array_labels(found, rows) if isinstance(found, Arrays) else found.as_labels()]


def _with_labels(contents: Contents, source: Source, reading: Reading) -> Contents:
    readings = _label_readings(source, contents.rows, reading.notes)
    return join_labels(contents, readings, source.name, reading)


def _with_name_labels(contents: Contents, reading: Reading) -> Contents:
    if not (pattern := reading.options.name_pattern):
        return contents
    return replace(contents, columns=with_name_labels(contents.columns, pattern, reading.notes))


def _read_images(found: ImageSet, labels: Source | None, reading: Reading) -> Contents:
    notes, files = reading.notes, tuple(found.files)
    notes += found.notes
    columns = folder_columns([file.name for file in files], notes)
    contents = Contents(None, columns, Original(np.arange(len(files))), images=files)
    contents = _with_name_labels(contents, reading)
    if (table := labels or found.table) is None:
        return contents
    plainest = next(iter(_label_readings(table, -1, notes)))
    columns, rows = joined_on_files(contents.columns, found, plainest.columns, table.name, reading)
    added = {name: name for name in plainest.columns if name in columns and name != "file"}
    original = contents.original.with_cells(plainest.original.take(rows), added)
    contents, labelled = replace(contents, columns=columns, original=original), rows != NO_MATCH
    if reading.options.sample and reading.options.sample <= labelled.sum() < len(files):
        notes.append("The sample is of the labelled images.")
        return contents.take(np.flatnonzero(labelled))
    return contents


def _read_parts(parts: Parts, labels: Source | None, reading: Reading, depth: int) -> Contents:
    """Read a folder's or an archive's data with its own labels. The user's are joined later."""
    is_paired = len(parts.labels) == len(parts.data)
    if len(parts.data) > 1:
        labels = None  # they say nothing of one part's shape
    found, names = [], []
    for place, opener in enumerate(parts.data):
        # Every part would repeat the first one's notes.
        of_part = reading if place == 0 else replace(reading, notes=[])
        source, beside = opener(), parts.labels[place]() if is_paired else None
        contents = _read_file(source, beside or labels, of_part, depth + 1)
        found.append(_with_labels(contents, beside, of_part) if beside else contents)
        names.append(source.name)
        if len(parts.data) > 1:
            source.file.close()  # there may be thousands
    contents = end_to_end(found, names)
    if parts.labels and not is_paired:
        return _with_labels(contents, parts.labels[0](), reading)
    return contents


def _read_file(source: Source, labels: Source | None, reading: Reading, depth: int = 0) -> Contents:
    """Choose a file's vectors. Its `labels` are only counted, to tell which axis is the rows."""
    source = decompressed(source)
    form = _format_of(source)
    if form is None:
        if depth >= _MOST_LAYERS:
            raise archive_of_archives(source)
        parts = parts_among(source.name, *zip_members(source), reading)
        return _read_parts(parts, labels, reading, depth)
    found = form.read(_prepared(form, source, reading))
    if not isinstance(found, Arrays):
        return split_table(found, reading, has_labels_file=labels is not None)[0]
    labelled_rows = None
    if labels:
        labelled_rows = len(next(iter(_label_readings(labels, -1, []))).columns)
    return array_contents(found, reading, labelled_rows)


def _told(source: Source, reading: Reading) -> Source:
    """Pass on to a format's reader what the user has said about the data's files."""
    options = reading.options
    return replace(
        source,
        encoding=options.encoding,
        column_names=options.column_names,
        max_rows=options.first,
        progress=reading.progress,
    )


def _read_source(
    source: Source | Path, labels: Source | None, reading: Reading, stack: ExitStack
) -> Contents:
    """Read one file or folder. Only a set of images is joined with its labels here."""
    reading.chosen.part = None
    if isinstance(source, Source):
        source = decompressed(_told(source, reading))
        if reading.options.part is None and is_image_archive(source):
            return _read_images(images_in_archive(source), labels, reading)
        return _read_file(source, labels, reading)
    folder, found = source, files_in(source)
    if not found or any(map(IMAGE_NAME.fullmatch, without_sprite(list(found)))):
        return _read_images(images_in_folder(folder, found), labels, reading)

    def opened(path: str) -> Source:
        file = stack.enter_context(open_for_reading(folder / path))
        return _told(Source(Path(path).name, file), reading)

    parts = parts_among(folder.resolve().name, sorted(found), opened, reading)
    return _read_parts(parts, labels, reading, 0)


def _read_sources(
    sources: Sequence[Source | Path],
    paths: Sequence[str],
    labels: Source | None,
    reading: Reading,
    stack: ExitStack,
) -> Contents:
    """Read several files, or several columns of text, as one data set."""
    parts, texts, shared_text = {}, reading.options.text, None
    for source, name in zip(sources, source_names(paths), strict=True):
        is_images = isinstance(source, Path) or len(sources) == 1
        contents = _read_source(source, labels if is_images else None, reading, stack)
        if len(texts) > 1 and contents.holds == "texts":
            for column, side in text_sides(contents, texts, reading.notes).items():
                parts[column if len(sources) == 1 else f"{name} {column}"] = side
            shared_text = STACKED_TEXT
            continue
        if contents.holds == "texts":  # each file may have its own name for the column
            text = str(reading.chosen.text)
            shared_text = shared_text or text
            if text != shared_text and shared_text in contents.columns:
                raise InputError(
                    f"The text seems to be in {quoted(shared_text)} in one file, and in "
                    f"{quoted(text)} in another. Name its column.",
                    text=None,
                )
            contents = with_columns_renamed(contents, {text: shared_text})
        parts[name] = contents
    reading.chosen.text = shared_text
    return with_sources(parts, reading.notes)


def _check_labels(contents: Contents, reading: Reading, name: str) -> None:
    names = dict.fromkeys(
        [*(contents.layout.columns if contents.layout else ()), *contents.columns]
    )
    refuse_unmatched_labels(reading.resolve_labels(names), list(names), name)


def refuse_unmatched_labels(patterns: Iterable[str], names: list[str], source: str) -> None:
    for pattern in patterns:
        if not matching(pattern, names):
            remedy = f"Choose from {listed(names, 20)}" if names else "Name none"
            raise InputError(
                f"{source} has no column {quoted(pattern)} to keep out of the vectors. {remedy}.",
                label_columns=None,
            )


def _check_options(contents: Contents, reading: Reading, name: str) -> None:
    """Refuse an option that this data has no use for, so that it does not pass unnoticed."""
    options, chosen, menus = reading.options, reading.chosen, reading.menus
    has_layer = (
        options.layer is not None and chosen.text is None
    ) or options.layer_axis is not None
    is_named = options.column_names and contents.layout and not contents.layout.has_header
    unused = {
        ("text", "is not a table with text to encode. Choose no text column."): (
            options.text and chosen.text is None
        ),
        ("vector_columns", "has only one set of vectors. Choose no columns."): (
            options.vector_columns and not chosen.vector_columns
        ),
        ("part", "has no files or sheets to choose from. Choose no part."): (
            options.part is not None and chosen.part is None
        ),
        ("join", "has no labels file to join. Add one, or choose no join."): (
            options.join and menus.join is None
        ),
        ("layer", "has no axis of layers. Choose no layer."): has_layer and not menus.layers,
        ("all_columns", "is not a table of numbers and categories. Do not use all columns."): (
            options.all_columns and contents.layout is None
        ),
        ("column_names", "is not a table without a header. Give no names."): (
            options.column_names and not is_named and (contents.layout or not options.labels)
        ),
    }
    for option, problem in filter(unused.get, unused):
        raise InputError(f"{name} {problem}", **{option: None})


def _fewer_rows(contents: Contents, reading: Reading, has_sources: bool) -> Contents:
    """Keep the first rows or a sample. With several sources, keep the same rows of each."""
    first, sample = reading.options.first, reading.options.sample
    numbers = contents.columns[ROW].to_numpy() if has_sources else np.arange(contents.rows)
    rows, of_each = np.arange(numbers.max(initial=-1) + 1), " in each source" if has_sources else ""
    if first is not None and first < len(rows):
        reading.notes.append(
            f"Kept only the first {counted(first, 'row')} of {len(rows):,}{of_each}."
        )
        rows = rows[:first]
    if sample is not None and sample < len(rows):
        reading.notes.append(f"Kept a random {counted(sample, 'row')} of {len(rows):,}{of_each}.")
        rows = sampled_rows(len(rows), sample)
    return contents.take(np.flatnonzero(np.isin(numbers, rows)))


def _with_spellings_merged(contents: Contents, reading: Reading) -> Contents:
    """Merge the spellings of each class for the audit, and keep them as they are for the output."""
    columns, original = contents.columns, contents.original
    made = {name: cells_of(columns[name]) for name in columns if name not in original.cells}
    merged = merge_spellings(columns, reading.chosen.text, reading.options.keep_case, reading.notes)
    return replace(
        contents, columns=merged, original=replace(original, cells={**original.cells, **made})
    )


def read(
    sources: Sequence[Source | Path],
    labels: Source | None,
    reading: Reading,
    stack: ExitStack,
    paths: Sequence[str] = (),
) -> Contents:
    """Read the files or folders as one data set.

    Images are read late, and so is a file that is written again, so what is opened here stays
    open until the `stack` closes. `paths` are the user's names for the sources.
    """
    options, name = reading.options, sources[0].name
    has_sources = len(sources) > 1 or len(options.text) > 1
    labels = labels and replace(labels, encoding=options.encoding)
    try:
        # Overflow and the like end as infinite values, which are refused by name.
        with np.errstate(all="ignore"):
            if has_sources:
                contents = _read_sources(sources, paths or [name], labels, reading, stack)
            else:
                contents = _read_source(sources[0], labels, reading, stack)
            if not contents.images:
                if labels and contents.layout is None:  # the names are then for the only table
                    labels = replace(labels, column_names=options.column_names)
                if labels:
                    contents = _with_labels(contents, labels, reading)
                contents = _with_name_labels(contents, reading)
            _check_options(contents, reading, name)
            _check_labels(contents, reading, name)
    except MemoryError as error:
        raise InputError(
            f"There is not enough free memory to read {name}. Save a sample of its rows."
        ) from error
    reading.menus.has_images = contents.holds == "images"
    return _with_spellings_merged(_fewer_rows(contents, reading, has_sources), reading)


def read_one(source: Source, reading: Reading) -> Contents:
    """Read a single file that has no labels file and no images."""
    with ExitStack() as stack:
        return read([source], None, reading, stack)


def read_stream(source: Source, labels: Source | None, reading: Reading) -> Stream | None:
    """Return None unless the file is large, and in a format that can be read in batches."""
    if (stream := stream_of(source, reading, has_labels_file=labels is not None)) is None:
        return None
    contents = _with_labels(stream.contents, labels, reading) if labels else stream.contents
    _check_labels(contents, reading, source.name)
    return replace(stream, contents=_with_spellings_merged(contents, reading))


def may_need_torch(source: Source | Path) -> bool:
    """A .pt file is a zip archive, and may be packed again."""
    return isinstance(source, Source) and is_packed(source)
