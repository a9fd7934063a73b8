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
from erasure.io.parts import Parts, labels_file_among, parts_among, without_sprite
from erasure.io.reading import Reading
from erasure.io.source import Source
from erasure.io.tables.splitting import split_table
from erasure.utils.arrays import sampled_rows
from erasure.utils.files import open_for_reading
from erasure.utils.names import matching

# The formats are tried in this order, and the first one that matches reads the file.
_BINARY = (NPY, NPZ, XLSX, TORCH, SAFETENSORS, PARQUET, ARROW, ANNDATA, HDF5, MATLAB, WORD_BINARY)
_TEXT = (KALDI, WORD_TEXT, JSON, CSV)
_MAX_ARCHIVE_DEPTH = 2


def _format_of(source: Source) -> Format | None:
    """Return the format of a decompressed file, or None for an archive of other files."""
    for file_format in _BINARY:
        if file_format.matches(source):
            return file_format
    refuse_known(source)
    if source.zip_names:
        return None
    refuse_misnamed(source)
    return next(file_format for file_format in _TEXT if file_format.matches(source))


def _prepared(file_format: Format, source: Source, reading: Reading) -> Source:
    """Return the source as its format's reader needs it: in memory, and with a sheet chosen.

    A format that streams is not loaded into memory, and only a workbook has sheets.
    """
    source = source if file_format.streams else source.in_memory()
    if file_format.sheets is None:
        return source
    return replace(source, sheet=reading.choose_part(source.name, *file_format.sheets(source)))


def label_readings(source: Source, rows: int, notes: list[str]) -> Iterable[Labels]:
    """Return the possible interpretations of a labels file, with the simplest one first.

    `rows` is the number of rows in the data, or -1 if that is not known yet.
    """
    reading = Reading(notes=notes)
    for _ in range(_MAX_ARCHIVE_DEPTH + 1):
        source = decompressed(source)
        if file_format := _format_of(source):
            break
        paths, opened = zip_members(source)
        source = opened(reading.choose_part(source.name, paths, labels_file_among(paths)))
    else:
        raise archive_of_archives(source)
    if file_format.streams:
        raise InputError(f"{source.name} holds word vectors, not labels. Open it as the data.")
    source = _prepared(file_format, source, reading)
    if file_format.labels:
        return file_format.labels(source, rows)
    parsed = file_format.read(source)
    return [array_labels(parsed, rows) if isinstance(parsed, Arrays) else parsed.as_labels()]


def _with_labels(contents: Contents, source: Source, reading: Reading) -> Contents:
    """Read a labels file, and join its columns to the contents."""
    readings = label_readings(source, contents.rows, reading.notes)
    return join_labels(contents, readings, source.name, reading)


def _with_name_labels(contents: Contents, reading: Reading) -> Contents:
    """Add the columns that the `name_pattern` option extracts from file names, if it is set."""
    pattern = reading.options.name_pattern
    if not pattern:
        return contents
    return replace(contents, columns=with_name_labels(contents.columns, pattern, reading.notes))


def _read_images(image_set: ImageSet, labels: Source | None, reading: Reading) -> Contents:
    """Return a set of images, with labels from their folders, their names and any labels file."""
    notes, files = reading.notes, tuple(image_set.files)
    notes += image_set.notes
    columns = folder_columns([file.name for file in files], notes)
    contents = Contents(None, columns, Original(np.arange(len(files))), images=files)
    contents = _with_name_labels(contents, reading)
    table = labels or image_set.table
    if table is None:
        return contents
    simplest = next(iter(label_readings(table, -1, notes)))
    columns, rows = joined_on_files(
        contents.columns, image_set, simplest.columns, table.name, reading
    )
    added = {name: name for name in simplest.columns if name in columns and name != "file"}
    original = contents.original.with_cells(simplest.original.take(rows), added)
    contents, labelled = replace(contents, columns=columns, original=original), rows != NO_MATCH
    if reading.options.sample and reading.options.sample <= labelled.sum() < len(files):
        notes.append("The random sample was drawn only from the images that have labels.")
        return contents.take(np.flatnonzero(labelled))
    return contents


def _read_parts(parts: Parts, labels: Source | None, reading: Reading, depth: int) -> Contents:
    """Read and concatenate the data files of a folder or an archive, with their bundled labels.

    The user's `labels` file is not joined here. `depth` counts the archives around the files.
    """
    is_paired = len(parts.labels) == len(parts.data)
    if len(parts.data) > 1:
        labels = None  # the total number of labels says nothing about one part's shape
    part_contents, names = [], []
    for index, opener in enumerate(parts.data):
        # Keep only the first part's notes, because the other parts would repeat them.
        part_reading = reading if index == 0 else replace(reading, notes=[])
        source, part_labels = opener(), parts.labels[index]() if is_paired else None
        contents = _read_file(source, part_labels or labels, part_reading, depth + 1)
        part_contents.append(
            _with_labels(contents, part_labels, part_reading) if part_labels else contents
        )
        names.append(source.name)
        if len(parts.data) > 1:
            source.file.close()  # there may be thousands of files
    contents = end_to_end(part_contents, names)
    if parts.labels and not is_paired:
        return _with_labels(contents, parts.labels[0](), reading)
    return contents


def _read_file(source: Source, labels: Source | None, reading: Reading, depth: int = 0) -> Contents:
    """Read one file or archive, and choose its vectors.

    The `labels` file is not joined here. Its length helps to tell which axis holds the rows.
    """
    source = decompressed(source)
    file_format = _format_of(source)
    if file_format is None:
        if depth >= _MAX_ARCHIVE_DEPTH:
            raise archive_of_archives(source)
        parts = parts_among(source.name, *zip_members(source), reading)
        return _read_parts(parts, labels, reading, depth)
    parsed = file_format.read(_prepared(file_format, source, reading))
    if not isinstance(parsed, Arrays):
        return split_table(parsed, reading, has_labels_file=labels is not None)[0]
    labelled_rows = None
    if labels:
        labelled_rows = len(next(iter(label_readings(labels, -1, []))).columns)
    return array_contents(parsed, reading, labelled_rows)


def _with_options(source: Source, reading: Reading) -> Source:
    """Return the source with the user's reading options, which the format's reader needs."""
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
    """Read one file or folder. The `labels` are joined here only if the data is a set of images."""
    reading.chosen.part = None
    if isinstance(source, Source):
        source = decompressed(_with_options(source, reading))
        if reading.options.part is None and is_image_archive(source):
            return _read_images(images_in_archive(source), labels, reading)
        return _read_file(source, labels, reading)
    folder, files = source, files_in(source)
    if not files or any(map(IMAGE_NAME.fullmatch, without_sprite(list(files)))):
        return _read_images(images_in_folder(folder, files), labels, reading)

    def opened(path: str) -> Source:
        file = stack.enter_context(open_for_reading(folder / path))
        return _with_options(Source(Path(path).name, file), reading)

    parts = parts_among(folder.resolve().name, sorted(files), opened, reading)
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
        if contents.holds == "texts":  # the text column may have another name in each file
            text = str(reading.chosen.text)
            shared_text = shared_text or text
            if text != shared_text and shared_text in contents.columns:
                raise InputError(
                    f"The text seems to be in {quoted(shared_text)} in one file, and in "
                    f"{quoted(text)} in another. Name the column that holds the text.",
                    text=None,
                )
            contents = with_columns_renamed(contents, {text: shared_text})
        parts[name] = contents
    reading.chosen.text = shared_text
    return with_sources(parts, reading.notes)


def _check_labels(contents: Contents, reading: Reading, name: str) -> None:
    """Raise if the user named a label column that the data does not have."""
    names = dict.fromkeys(
        [*(contents.layout.columns if contents.layout else ()), *contents.columns]
    )
    refuse_unmatched_labels(reading.resolve_labels(names), list(names), name)


def refuse_unmatched_labels(patterns: Iterable[str], names: list[str], source: str) -> None:
    """Raise if a name or a wildcard in `patterns` matches none of the column `names`."""
    for pattern in patterns:
        if not matching(pattern, names):
            remedy = f"Choose from {listed(names, 20)}" if names else "Do not name a label column"
            raise InputError(
                f"{source} has no column {quoted(pattern)} to keep out of the vectors. {remedy}.",
                label_columns=None,
            )


def _check_options(contents: Contents, reading: Reading, name: str) -> None:
    """Raise if an option does not apply to this data, so that it is not silently ignored."""
    options, chosen, menus = reading.options, reading.chosen, reading.menus
    asks_for_layer = (
        options.layer is not None and chosen.text is None
    ) or options.layer_axis is not None
    uses_column_names = options.column_names and contents.layout and not contents.layout.has_header
    if options.text and chosen.text is None:
        raise InputError(
            f"{name} is not a table with text to encode. Do not choose a text column.", text=None
        )
    if options.vector_columns and not chosen.vector_columns:
        raise InputError(
            f"{name} has only one set of vectors. Do not choose vector columns.",
            vector_columns=None,
        )
    if options.part is not None and chosen.part is None:
        raise InputError(
            f"{name} has no files or sheets to choose from. Do not choose a part.", part=None
        )
    if options.join and menus.join is None:
        raise InputError(
            f"{name} has no labels file to join. Add one, or do not choose columns to join on.",
            join=None,
        )
    if asks_for_layer and not menus.layers:
        raise InputError(f"{name} has no axis of layers. Do not choose a layer.", layer=None)
    if options.all_columns and contents.layout is None:
        raise InputError(
            f"{name} is not a table of numbers and categories. Turn off the option to use all "
            "columns.",
            all_columns=None,
        )
    if options.column_names and not uses_column_names and (contents.layout or not options.labels):
        raise InputError(
            f"{name} is not a table without a header, and only such a table can be given column "
            "names. Remove the column names.",
            column_names=None,
        )


def _fewer_rows(contents: Contents, reading: Reading, has_sources: bool) -> Contents:
    """Keep the first rows or a sample. With several sources, keep the same rows of each."""
    first, sample = reading.options.first, reading.options.sample
    numbers = contents.columns[ROW].to_numpy() if has_sources else np.arange(contents.rows)
    rows = np.arange(numbers.max(initial=-1) + 1)
    of_each = " in each source" if has_sources else ""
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
    """Merge different spellings of a class, such as Male and male, in the labels.

    The audit uses the merged labels. The output file keeps the original spellings.
    """
    columns, original = contents.columns, contents.original
    added = {name: cells_of(columns[name]) for name in columns if name not in original.cells}
    merged = merge_spellings(columns, reading.chosen.text, reading.options.keep_case, reading.notes)
    return replace(
        contents, columns=merged, original=replace(original, cells={**original.cells, **added})
    )


def read(
    sources: Sequence[Source | Path],
    labels: Source | None,
    reading: Reading,
    stack: ExitStack,
    paths: Sequence[str] = (),
) -> Contents:
    """Read the files or folders as one data set.

    Files that are opened here stay open until the `stack` closes, because images are decoded later,
    and a file is read again when its erased copy is written. `paths` are the user's names for the
    sources.
    """
    options, name = reading.options, sources[0].name
    has_sources = len(sources) > 1 or len(options.text) > 1
    labels = labels and replace(labels, encoding=options.encoding)
    try:
        # Hide NumPy's overflow warnings. Infinite values get a clearer error message later.
        with np.errstate(all="ignore"):
            if has_sources:
                contents = _read_sources(sources, paths or [name], labels, reading, stack)
            else:
                contents = _read_source(sources[0], labels, reading, stack)
            if not contents.images:
                # If the data is not a table, the column names must be meant for the labels file.
                if labels and contents.layout is None:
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
    """Prepare a large file for reading in batches, and join its labels.

    Return None if the file is small, or if its format cannot be read in batches.
    """
    stream = stream_of(source, reading, has_labels_file=labels is not None)
    if stream is None:
        return None
    contents = _with_labels(stream.contents, labels, reading) if labels else stream.contents
    _check_labels(contents, reading, source.name)
    return replace(stream, contents=_with_spellings_merged(contents, reading))


def may_need_torch(source: Source | Path) -> bool:
    """Return True if the file is compressed or an archive, and so could be a PyTorch file.

    A .pt file is itself a zip archive, and it may also be inside another archive.
    """
    return isinstance(source, Source) and is_packed(source)
