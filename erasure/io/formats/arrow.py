"""Read and write Arrow and Feather files, and read folders from Hugging Face's `save_to_disk`."""

import io
import re
from collections.abc import Callable, Iterator
from pathlib import PurePosixPath
from typing import IO

import numpy as np
import pyarrow as pa

from erasure.dataset import Dataset
from erasure.errors import InputError
from erasure.io.formats.arrow_table import ARROW_ERRORS, ArrowTable, new_arrow_table
from erasure.io.formats.format import Format
from erasure.io.reading import Reading
from erasure.io.source import Source, wrap_parse_errors
from erasure.io.tables.table import Edit
from erasure.utils.limits import MAX_ARRAY_BYTES, check_bytes, check_unpacked, check_values

_FILE_START, _MESSAGE_START = b"ARROW1", b"\xff" * 4
_SHARD = re.compile(r"(?:.*/)?(?:data-\d+-of-(\d+)|dataset)\.arrow")
_CODECS = np.frombuffer(b"\x28\xb5\x2f\xfd\x04\x22\x4d\x18", "<u4")  # zstd and LZ4
_NO_SIZE = 1 << 40


def _declared_bytes(raw: bytes) -> int:
    """Return the total size that the file's compressed buffers will have when they are unpacked.

    Arrow cannot report this without unpacking them, so the bytes are scanned. Each buffer starts at
    a multiple of 8 bytes with its size, which is followed by its codec's magic number.
    """
    words = np.frombuffer(raw, "<u8", len(raw) // 8)
    marks = words.view("<u4")[2::2]
    sizes = words[:-1][(marks == _CODECS[0]) | (marks == _CODECS[1])]
    return int(sizes[sizes < _NO_SIZE].sum())


def _tables(raw: bytes) -> Iterator[pa.Table]:
    if raw.startswith(_FILE_START):
        yield pa.ipc.open_file(raw).read_all()
        return
    stream = pa.BufferReader(raw)
    while stream.tell() < len(raw):  # several shards may have been concatenated
        yield pa.ipc.open_stream(stream).read_all()


def _count_values(column: pa.Array) -> int:
    """Count the values in a column, including those inside its lists and structs.

    The file's size does not limit this count, because a list of nulls takes no space in the file.
    """
    if pa.types.is_struct(column.type):
        return sum(map(_count_values, column.flatten()))
    return _count_values(column.values) if hasattr(column, "values") else len(column)


class IpcTable(ArrowTable):
    suffixes = (".arrow", ".feather")

    def __init__(self, stored: pa.Table, source: Source) -> None:
        super().__init__(stored, source)
        self._file_table, self._is_stream = stored, not source.head.startswith(_FILE_START)

    def rewrite(self, edit: Edit, file: IO[bytes]) -> None:
        table = self.edited(self._file_table, edit)
        if not self._is_stream:  # Arrow's file format allows only one dictionary for each column
            table = table.unify_dictionaries()
        new_writer = pa.ipc.new_stream if self._is_stream else pa.ipc.new_file
        with new_writer(file, table.schema) as writer:
            writer.write_table(table)


def _read(source: Source) -> IpcTable:
    check_bytes(source.name, source.size, MAX_ARRAY_BYTES)
    raw = source.read_bytes()
    check_unpacked(source.name, source.stored.size, _declared_bytes(raw))
    with wrap_parse_errors(source.name, *ARROW_ERRORS):
        stored = pa.concat_tables(_tables(raw))
        check_values(len(stored), 1)
        stored.validate(full=True)
        values = sum(_count_values(chunk) for column in stored.columns for chunk in column.chunks)
        check_unpacked(source.name, source.stored.size, 4 * values)
        return IpcTable(stored, source)


def _matches(source: Source) -> bool:
    head = source.head
    return head.startswith(_FILE_START) or (head.startswith(_MESSAGE_START) and head[7:8] == b"\0")


ARROW = Format(("arrow", "feather"), _matches, _read)


def holds_shards(paths: list[str]) -> bool:
    """Return True if the paths include an Arrow file that is named as `save_to_disk` names them."""
    return any(map(_SHARD.fullmatch, paths))


def joined_shards(
    name: str, paths: list[str], opened: Callable[[str], Source], reading: Reading
) -> Source:
    """Concatenate the Arrow files of one split of a Hugging Face data set into one source.

    `paths` are the files in the folder or the archive called `name`, and `opened` opens one.
    """
    shards = sorted(filter(_SHARD.fullmatch, paths))
    splits = sorted({PurePosixPath(path).parent.name for path in shards})
    if len(splits) > 1 or reading.options.part is not None:
        split = reading.choose_part(name, splits, None)
        shards = [path for path in shards if PurePosixPath(path).parent.name == split]
    matches = map(_SHARD.fullmatch, shards)
    expected = {int(match[1] or 1) for match in matches if match}
    if expected != {len(shards)}:
        raise InputError(
            f"{name} has {len(shards)} of its {max(expected)} Arrow files. Copy the whole folder."
        )
    joined = io.BytesIO()
    for path in shards:
        shard = opened(path)
        with shard.file:
            check_bytes(name, joined.tell() + shard.size, MAX_ARRAY_BYTES)
            joined.write(shard.file.read())
    joined.seek(0)
    return Source(name, joined)


def write_arrow(data: Dataset, file: IO[bytes]) -> None:
    table = new_arrow_table(data)
    with pa.ipc.new_file(file, table.schema) as writer:
        writer.write_table(table)
