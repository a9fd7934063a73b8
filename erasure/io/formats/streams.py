"""Read a large file in batches, so that the memory in use stays bounded."""

import errno
import tempfile
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import chain
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.lib import format as npy

from erasure.dataset.original import Original, Template
from erasure.errors import InputError
from erasure.io.contents import Contents
from erasure.io.formats.arrow_table import ARROW_ERRORS
from erasure.io.formats.numpy import NPY, cut_short, read_header
from erasure.io.formats.parquet import PARQUET, ParquetTable, text_leaves, writer_like
from erasure.io.numbers import from_integers, rounded_to
from erasure.io.reading import Reading
from erasure.io.source import Source, wrap_parse_errors
from erasure.io.tables.list_cells import vectors_in
from erasure.io.tables.splitting import split_table
from erasure.utils.arrays import Array, as_floats
from erasure.utils.limits import check_values

# Each column that is being read keeps a page and its dictionary in memory. That takes up to 3 MB,
# or the column's share of its row group if that is less.
_STRIP_COLUMNS = 64
_SMALL_GROUP_BYTES = 200_000_000


class ParquetBatches:
    """A reader of a Parquet file's rows in batches, with bounded memory.

    Reading many long columns at once takes too much memory. They are therefore read in strips,
    which are groups of adjacent columns. Each strip is copied to a temporary file, and the batches
    are assembled from those files.
    """

    def __init__(self, file: IO[bytes], footer: pq.FileMetaData, rows: int) -> None:
        page_by_page = {"buffer_size": 1 << 16, "pre_buffer": False}
        self.file = pq.ParquetFile(
            file, metadata=footer, read_dictionary=text_leaves(footer), **page_by_page
        )
        self._rows = rows
        largest = max(footer.row_group(i).total_byte_size for i in range(footer.num_row_groups))
        self._width = _STRIP_COLUMNS if largest > _SMALL_GROUP_BYTES else footer.num_columns
        self._aside: dict[tuple[str, ...], IO[bytes]] = {}
        self._open = ExitStack()
        weakref.finalize(self, self._open.close)

    def _strips(self, names: list[str]) -> list[tuple[str, ...]]:
        """Split the column names into the groups that are read together."""
        return [tuple(names[at : at + self._width]) for at in range(0, len(names), self._width)]

    def _read(self, strip: tuple[str, ...]) -> Iterator[pa.RecordBatch]:
        for batch in self.file.iter_batches(self._rows, columns=list(strip), use_threads=False):
            yield batch.select(strip)

    def _set_aside(self, strip: tuple[str, ...]) -> IO[bytes]:
        """Copy a strip's batches into a temporary file, and return that file."""
        temporary = self._open.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        batches = self._read(strip)
        first = next(batches)
        try:
            with pa.ipc.new_stream(temporary, first.schema) as writer:
                for batch in chain([first], batches):
                    writer.write_batch(batch)
        except OSError as error:
            if error.errno != errno.ENOSPC:
                raise
            raise InputError(
                f"{tempfile.gettempdir()} is full. A Parquet file that has one column for each "
                "dimension is unpacked in that folder. Set TMPDIR to a folder on a larger disk, "
                "or save the vectors as .npy."
            ) from error
        return temporary

    def _read_back(self, strip: tuple[str, ...]) -> Iterator[pa.RecordBatch]:
        """Return a strip's batches from its temporary file, which is written on first use."""
        if strip not in self._aside:
            self._aside[strip] = self._set_aside(strip)
        self._aside[strip].seek(0)
        return iter(pa.ipc.open_stream(self._aside[strip]))

    def first(self) -> pa.Table:
        """Return the first batch of rows, with all the columns."""
        strips = self._strips(self.file.schema_arrow.names)
        heads = [next(self._read(strip)) for strip in strips]
        return _side_by_side([head[: min(map(len, heads))] for head in heads])

    def of(self, names: list[str]) -> Iterator[pa.Table]:
        """Yield the named columns, one batch of rows at a time."""
        strips = self._strips(names)
        read = self._read if len(strips) == 1 else self._read_back
        readers = [read(strip) for strip in strips]
        heads = [next(reader, None) for reader in readers]
        # A strip with a column of text ends its batches at each row group, and the others do not.
        while all(heads):
            rows = min(len(head) for head in heads if head)
            yield _side_by_side([head[:rows] for head in heads if head])
            pairs = zip(heads, readers, strict=True)
            heads = [head[rows:] or next(reader, None) for head, reader in pairs if head]


def _side_by_side(strips: Sequence[pa.RecordBatch]) -> pa.Table:
    columns = [column for strip in strips for column in strip.columns]
    return pa.table(columns, names=[name for strip in strips for name in strip.schema.names])


STREAMED_FROM_VALUES = 100_000_000
_BATCH_VALUES = 3_000_000


@dataclass(frozen=True)
class Stream:
    """A large file whose vectors are read in batches.

    contents: the non-vector columns of every row. It has no vectors.
    batches: returns an iterator over the batches of vectors, from the start of the file.
    rewrite: writes a copy of the file in its own format, with a function applied to each batch.
    """

    contents: Contents
    dimensions: int
    batches: Callable[[], Iterator[Array]]
    rewrite: Callable[[Callable[[Array], Array], IO[bytes]], None]


def _batch_rows(dimensions: int) -> int:
    return max(1, _BATCH_VALUES // dimensions)


def _checked(batch: Array, first_row: int, name: str) -> Array:
    """Return the batch as floats, and raise if it holds NaN or an infinite value."""
    vectors = as_floats(batch)
    is_finite = np.isfinite(vectors).all(axis=1)
    if not is_finite.all():
        raise InputError(
            f"Row {first_row + int(is_finite.argmin()) + 1:,} of {name} holds NaN or an infinite "
            "value. Drop such rows or fill the values in."
        )
    return vectors


def _npy(source: Source, reading: Reading) -> Stream | None:
    """Return a stream over an NPY file, or None unless it is one large matrix in C order."""
    source.file.seek(0)
    shape, by_columns, dtype = read_header(source.file, source.name)
    if len(shape) != 2 or by_columns or dtype.kind not in "biuf" or reading.options.vector_columns:
        return None
    (rows, dimensions), start = shape, source.file.tell()
    if min(shape) < 1 or rows * dimensions < STREAMED_FROM_VALUES:
        return None
    check_values(rows, 1)
    check_values(1, dimensions)
    declared = rows * dimensions * dtype.itemsize
    if declared > source.size - start:
        raise cut_short(source.name, declared, source.size)
    if declared < source.size - start:  # more arrays follow
        return None
    if dtype.kind in "iu":
        first_rows = np.frombuffer(source.file.read(100 * dimensions * dtype.itemsize), dtype)
        # This raises an error that asks for the number type if the integers look like raw bytes.
        from_integers(first_rows.reshape(-1, dimensions), None, source.name)

    def batches() -> Iterator[Array]:
        source.file.seek(start)
        step = _batch_rows(dimensions)
        for first in range(0, rows, step):
            stored = source.file.read(min(step, rows - first) * dimensions * dtype.itemsize)
            yield _checked(np.frombuffer(stored, dtype).reshape(-1, dimensions), first, source.name)

    stored = dtype if dtype.kind == "f" else np.dtype(np.float32)
    rounding = "float16" if stored.itemsize == 2 else None

    def rewrite(change: Callable[[Array], Array], file: IO[bytes]) -> None:
        changed: Iterator[Array] = map(change, batches())
        if rounding:
            changed = (rounded_to(batch, rounding) for batch in changed)
        write_npy_batches((rows, dimensions), (batch.astype(stored) for batch in changed), file)

    original = Original(np.arange(rows), template=Template((".npy",), None, number_type=rounding))
    contents = Contents(None, pd.DataFrame(index=range(rows)), original, suffix=".npy")
    return Stream(contents, dimensions, batches, rewrite)


def write_npy_batches(shape: tuple[int, int], batches: Iterator[Array], file: IO[bytes]) -> None:
    """Write the batches as one NPY array, whose complete shape is `shape`."""
    first = next(batches)
    header = npy.header_data_from_array_1_0(first) | {"shape": shape, "fortran_order": False}
    npy.write_array_header_1_0(file, header)
    for batch in chain([first], batches):
        file.write(np.ascontiguousarray(batch, first.dtype).tobytes())


def _parquet(source: Source, reading: Reading, has_labels_file: bool) -> Stream | None:
    """Return a stream over a Parquet file, or None if it is small or cannot be read in batches.

    The vector columns are chosen from the first batch.
    """
    with wrap_parse_errors(source.name, *ARROW_ERRORS):
        footer = pq.read_metadata(source.file)
        groups = [footer.row_group(i) for i in range(footer.num_row_groups)]
        values = sum(g.column(i).num_values for g in groups for i in range(g.num_columns))
        if values < STREAMED_FROM_VALUES or not footer.num_rows:
            return None
        check_values(footer.num_rows, 1)
        step = _batch_rows(max(1, values // footer.num_rows))
        parts = ParquetBatches(source.file, footer, step)
        schema = parts.file.schema_arrow
        if any(map(pa.types.is_struct, schema.types)) or len(set(schema.names)) < len(schema):
            return None
        first_batch = ParquetTable(parts.first().replace_schema_metadata(schema.metadata), source)
        trial_reading = Reading(reading.options)
        first, vector_columns = split_table(first_batch, trial_reading, has_labels_file)
        if first.vectors is None or first_batch.names != schema.names or vector_columns.sparse:
            return None
        # Keep only the notes about the choice of vectors, because the rest describe one batch.
        reading.notes.extend(trial_reading.notes_on_choice)
        reading.chosen.follows_eraser = trial_reading.chosen.follows_eraser
        chosen, dimensions = trial_reading.chosen.vector_columns, first.vectors.shape[1]
        columns = pd.DataFrame(index=range(footer.num_rows))
        original = Original(np.arange(footer.num_rows))
        taken = {*chosen, *trial_reading.menus.vector_sets} - set(first.columns)
        if rest := [name for name in first_batch.names if name not in taken]:
            labels = ParquetTable(parts.file.read(rest), source)
            columns, original = labels.labels(range(len(rest)), reading.notes)

    def read_batches(names: list[str]) -> Iterator[tuple[pa.Table, ParquetTable, Array]]:
        """Yield each batch of these columns as it is stored, as a table, and as vectors."""
        done, place = 0, {name: position for position, name in enumerate(names)}
        positions = [place[name] for name in chosen]
        with wrap_parse_errors(source.name, *ARROW_ERRORS):
            for batch in parts.of(names):
                table = ParquetTable(batch, source)
                table.first_row = done
                if first.dimension_names:
                    vectors = table.numbers(positions)
                else:
                    vectors = vectors_in(table.cells(positions[0]), table.place)
                if vectors.shape[1] != dimensions:
                    raise InputError(
                        f"{table.place(0)} has {vectors.shape[1]:,} numbers, and the first has "
                        f"{dimensions:,}. Give every vector the same length."
                    )
                yield batch, table, _checked(vectors, done, source.name)
                done += len(vectors)

    def batches() -> Iterator[Array]:
        return (vectors for _, _, vectors in read_batches(list(chosen)))

    def rewrite(change: Callable[[Array], Array], file: IO[bytes]) -> None:
        stored = pq.ParquetFile(source.file, metadata=footer)

        def edited() -> Iterator[pa.Table]:
            for batch, table, vectors in read_batches(schema.names):
                edit = vector_columns.edit(
                    table, np.arange(len(vectors)), change(vectors), np.arange(0)
                )
                yield table.edited(batch.cast(stored.schema_arrow), edit)

        tables = edited()
        first_table = next(tables)
        with writer_like(stored, first_table.schema, file) as writer:
            for table in chain([first_table], tables):
                writer.write_table(table)

    template = first.original.template and replace(first.original.template, write=None)
    original = replace(first.original, rows=original.rows, cells=original.cells, template=template)
    contents = replace(first, vectors=None, columns=columns, original=original, has_vector=None)
    return Stream(contents, dimensions, batches, rewrite)


def stream_of(source: Source, reading: Reading, has_labels_file: bool) -> Stream | None:
    """Return a stream over the file, or None if it is small, compressed or not NPY or Parquet."""
    if NPY.matches(source):
        return _npy(source, reading)
    return _parquet(source, reading, has_labels_file) if PARQUET.matches(source) else None
