"""Read compressed files and archives. They are unpacked as they are read, and never to disk."""

import bz2
import gzip
import io
import lzma
import re
import shutil
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from erasure.errors import InputError
from erasure.io.source import ARCHIVE_ERRORS, Source, wrap_parse_errors
from erasure.utils.limits import check_unpacked

_STEP = 1 << 20
CLUTTER = re.compile(
    r"(?i)(?:^|/)(?:__MACOSX/|\.[^./]|(?:readme|licen[cs]e|thumbs\.db|desktop\.ini)[^/]*$)|/$"
)
_ENCRYPTED = 0x1
_MAX_COMPRESSION_DEPTH = 2
_DECOMPRESSORS: dict[bytes, Callable[..., Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9](?:1AY&SY|\x17rE8P)": bz2.open,
    rb"\xfd7zXZ\0": lzma.open,
}


class _Unpacking(io.RawIOBase):
    """A seekable stream of unpacked bytes that raises an error when it exceeds the size limit.

    It counts the bytes that it reads, because the size that an archive declares may be false.
    """

    def __init__(self, archive: Source, open_stream: Callable[[], Any]) -> None:
        self._archive, self._open = archive, open_stream
        self._stream: Any = None
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def _next(self, count: int) -> bytes:
        with wrap_parse_errors(self._archive.name, *ARCHIVE_ERRORS):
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
    """Return a source that unpacks one file from `archive` as it is read."""
    file = io.BufferedReader(_Unpacking(archive, open_stream))
    return replace(archive, name=name, file=file, archive=archive)


def _decompressor(source: Source) -> Callable[..., Any] | None:
    return next((f for start, f in _DECOMPRESSORS.items() if re.match(start, source.head)), None)


def _is_tar(source: Source) -> bool:
    return source.head[257:262] == b"ustar" and b"\0" in source.head[:100]


def is_packed(source: Source) -> bool:
    """Return True if the file is compressed, or is a tar or zip archive."""
    return bool(_decompressor(source)) or _is_tar(source) or source.head.startswith(b"PK")


def _as_zip(source: Source) -> Source:
    """Copy a tar archive's plain files into a zip archive, which can be read in any order."""
    buffer, size = io.BytesIO(), 0
    source.file.seek(0)
    with (
        wrap_parse_errors(source.name, tarfile.TarError, *ARCHIVE_ERRORS),
        tarfile.open(fileobj=source.file, mode="r|") as tar,
        zipfile.ZipFile(buffer, "w") as archive,
    ):
        for member in tar:
            size += member.size + tarfile.BLOCKSIZE  # a sparse member is larger than its bytes
            check_unpacked(source.name, source.stored.size, size)
            if not member.isfile():
                continue
            if contents := tar.extractfile(member):
                name = member.name.removeprefix("./").encode(errors="replace").decode()
                with archive.open(name, "w", force_zip64=True) as copy:
                    shutil.copyfileobj(contents, copy)
    return replace(source, file=buffer, archive=source)


def decompressed(source: Source) -> Source:
    """Remove any gzip, bzip2 or xz compression, and convert a tar archive to a zip in memory."""
    for _ in range(_MAX_COMPRESSION_DEPTH + 1):
        decompressor = _decompressor(source)
        if decompressor is None:
            source = _as_zip(source) if _is_tar(source) else source
            return source.in_memory() if source.head.startswith(b"PK\x03\x04") else source

        def open_stream(packed: Source = source, open_file: Any = decompressor) -> Any:
            packed.file.seek(0)
            return open_file(packed.file, "rb")

        source = _inside(source, re.sub(r"(?i)\.(?:gz|bz2|xz)$", "", source.name), open_stream)
    raise archive_of_archives(source)


def archive_of_archives(source: Source) -> InputError:
    """Return the error for archives that are nested too deeply."""
    return InputError(f"{source.stored.name} is an archive of archives. Unpack it first.")


@contextmanager
def open_zip(source: Source) -> Iterator[zipfile.ZipFile]:
    """Open a zip archive, after checking that the total size of its members is within the limit.

    The declared sizes can be trusted here, because zipfile never reads past a member's size.
    """
    with wrap_parse_errors(source.name, *ARCHIVE_ERRORS), zipfile.ZipFile(source.file) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
        check_unpacked(source.name, source.stored.size, unpacked)
        yield archive


def zip_members(source: Source) -> tuple[list[str], Callable[[str], Source]]:
    """Return the paths in an archive, and a function that opens one."""
    names = [name for name in source.zip_names if not CLUTTER.search(name)]
    if not names:
        raise InputError(f"{source.name} holds no data file. Pack it again.")
    archive, opened_sizes = zipfile.ZipFile(source.file), dict[str, int]()

    def member(name: str) -> Source:
        info = archive.getinfo(name)
        if info.flag_bits & _ENCRYPTED:
            raise InputError(f"{source.name} has a password. Unpack it, then open the file in it.")
        opened_sizes[name] = info.file_size
        check_unpacked(source.name, source.stored.size, sum(opened_sizes.values()))
        return _inside(source, PurePosixPath(name).name, lambda: archive.open(name))

    return names, member
