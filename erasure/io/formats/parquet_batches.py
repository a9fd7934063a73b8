"""A large Parquet file's rows in batches, in bounded memory."""

import errno
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import chain
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq

from erasure.errors import InputError
from erasure.io.formats.parquet import text_leaves

# A column that is being read holds a page and its dictionary: up to 3 MB, or its row group's part.
_STRIP_COLUMNS = 64
_SMALL_GROUP_BYTES = 200_000_000


class ParquetBatches:
    """Many long columns are read a strip at a time, and set aside in temporary files."""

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
        return [tuple(names[at : at + self._width]) for at in range(0, len(names), self._width)]

    def _read(self, strip: tuple[str, ...]) -> Iterator[pa.RecordBatch]:
        for batch in self.file.iter_batches(self._rows, columns=list(strip), use_threads=False):
            yield batch.select(strip)

    def _set_aside(self, strip: tuple[str, ...]) -> IO[bytes]:
        aside = self._open.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        first = next(batches := self._read(strip))
        try:
            with pa.ipc.new_stream(aside, first.schema) as writer:
                for batch in chain([first], batches):
                    writer.write_batch(batch)
        except OSError as error:
            if error.errno != errno.ENOSPC:
                raise
            raise InputError(
                f"{tempfile.gettempdir()} is full, and a Parquet file with a column a dimension is "
                "unpacked there. Set TMPDIR to a larger disk, or save the vectors as .npy."
            ) from error
        return aside

    def _read_back(self, strip: tuple[str, ...]) -> Iterator[pa.RecordBatch]:
        if strip not in self._aside:
            self._aside[strip] = self._set_aside(strip)
        self._aside[strip].seek(0)
        return iter(pa.ipc.open_stream(self._aside[strip]))

    def first(self) -> pa.Table:
        strips = self._strips(self.file.schema_arrow.names)
        return _side_by_side([next(self._read(strip)) for strip in strips])

    def of(self, names: list[str]) -> Iterator[pa.Table]:
        strips = self._strips(names)
        read = self._read if len(strips) == 1 else self._read_back
        return map(_side_by_side, zip(*map(read, strips), strict=True))


def _side_by_side(strips: Sequence[pa.RecordBatch]) -> pa.Table:
    columns = [column for strip in strips for column in strip.columns]
    return pa.table(columns, names=[name for strip in strips for name in strip.schema.names])
