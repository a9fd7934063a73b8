"""Files inside gzip and zip, unpacked as they are read and never onto disk."""

import gzip
import io
import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath
from typing import Any

from erasure.errors import InputError
from erasure.io.contents import ReadState
from erasure.io.formats.arrow import holds_shards, joined_shards
from erasure.io.formats.parquet import joined_parquet, parquet_shards
from erasure.io.source import ARCHIVE_ERRORS, Source, as_damage
from erasure.utils.limits import check_unpacked

_STEP = 1 << 20
CLUTTER = re.compile(
    r"(?i)(?:^|/)(?:__MACOSX/|\.[^./]|(?:readme|licen[cs]e|thumbs\.db|desktop\.ini)[^/]*$)|/$"
)
_LABELS_NAME = re.compile(r"(?i)(?:^|[^a-z])(?:meta(?:data)?|labels?)(?:[^a-z/][^/]*)?$")
_PROJECTORS_OWN = re.compile(r"(?i)(?:^|/)(?:projector_config\.\w+|sprites?\.\w+|events\.out\..*)$")
_ENCRYPTED = 0x1


class _Unpacking(io.RawIOBase):
    """Stops at the limit, whatever the archive declares."""

    def __init__(self, archive: Source, open_stream: Callable[[], Any]) -> None:
        self._archive, self._open = archive, open_stream
        self._stream: Any = None
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def _next(self, count: int) -> bytes:
        with as_damage(self._archive.name, *ARCHIVE_ERRORS):
            self._stream = self._stream or self._open()
            chunk = self._stream.read(min(count, _STEP))
        self._position += len(chunk)
        check_unpacked(self._archive.name, self._archive.stored.size, self._position)
        return chunk

    def readinto(self, buffer: Any) -> int:
        chunk = self._next(len(buffer))
        buffer[: len(chunk)] = chunk
        return len(chunk)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        while whence == io.SEEK_END and self._next(_STEP):
            pass
        target = offset if whence == io.SEEK_SET else self._position + offset
        if target < self._position:
            self._stream, self._position = None, 0
        while self._position < target and self._next(target - self._position):
            pass
        return self._position


def _inside(archive: Source, name: str, open_stream: Callable[[], Any]) -> Source:
    return Source(name, io.BufferedReader(_Unpacking(archive, open_stream)), archive)


def is_gzip(source: Source) -> bool:
    return source.head.startswith(b"\x1f\x8b")


def gunzip(source: Source) -> Source:
    def open_stream() -> gzip.GzipFile:
        source.file.seek(0)
        return gzip.GzipFile(fileobj=source.file, mode="rb")

    return _inside(source, re.sub(r"(?i)\.gz$", "", source.name), open_stream)


@contextmanager
def open_zip(source: Source) -> Iterator[zipfile.ZipFile]:
    """For formats that read every member. zipfile holds each to its declared size."""
    with as_damage(source.name, *ARCHIVE_ERRORS), zipfile.ZipFile(source.file) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
        check_unpacked(source.name, source.stored.size, unpacked)
        yield archive


def unzip(source: Source, reading: ReadState) -> tuple[Source, Source | None]:
    names = [name for name in source.zip_names if not CLUTTER.search(name)]
    if not names:
        raise InputError(f"{source.name} holds no data file. Pack it again.")
    archive = zipfile.ZipFile(source.file)

    def member(name: str) -> Source:
        info = archive.getinfo(name)
        if info.flag_bits & _ENCRYPTED:
            raise InputError(f"{source.name} has a password. Unpack it, then open the file in it.")
        check_unpacked(source.name, source.stored.size, info.file_size)
        return _inside(source, PurePosixPath(name).name, lambda: archive.open(name))

    if holds_shards(names) or parquet_shards(names):
        check_unpacked(source.name, source.stored.size, sum(i.file_size for i in archive.filelist))
    return among_files(source.name, names, member, reading)


def without_sprite(names: list[str]) -> list[str]:
    """The Embedding Projector keeps its settings, and one sheet of thumbnails, beside the data."""
    is_projector = any(name.endswith(".tsv") for name in names)
    return [name for name in names if not (is_projector and _PROJECTORS_OWN.search(name))]


def among_files(
    name: str, paths: list[str], opened: Callable[[str], Source], reading: ReadState
) -> tuple[Source, Source | None]:
    """The data in a folder or an archive, and its labels if there is one file of each."""
    if holds_shards(paths):
        return joined_shards(name, paths, opened, reading), None
    if (shards := parquet_shards(paths)) and reading.options.part not in paths:
        return joined_parquet(name, shards, opened, reading), None
    paths = without_sprite(paths)
    labels = [path for path in paths if _LABELS_NAME.search(path)]
    if len(paths) == 2 and len(labels) == 1 and reading.options.part is None:
        return opened(paths[paths[0] == labels[0]]), opened(labels[0])
    return opened(reading.choose_part(name, paths, paths[0] if len(paths) == 1 else None)), None
