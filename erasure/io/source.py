"""A file to read, whether on disk, uploaded or inside an archive."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePath
from typing import IO

from erasure.errors import InputError

ARCHIVE_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)
_HEAD_BYTES = 1 << 21  # holds a few lines of the widest vectors


@contextmanager
def as_damage(name: str, *errors: type[Exception]) -> Iterator[None]:
    """Turn what a parsing library raises into a message for the user."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except errors as error:
        cause = " ".join(str(error).split())[:120] or type(error).__name__
        raise InputError(
            f"{name} is damaged or cut short ({cause}). Save or copy it again."
        ) from error


@dataclass(frozen=True)
class Source:
    name: str
    file: IO[bytes]
    archive: "Source | None" = None

    @property
    def suffix(self) -> str:
        return PurePath(self.name).suffix.lower().lstrip(".")

    @cached_property
    def size(self) -> int:
        position = self.file.tell()
        size = self.file.seek(0, io.SEEK_END)
        self.file.seek(position)
        return size

    @cached_property
    def head(self) -> bytes:
        self.file.seek(0)
        start = self.file.read(_HEAD_BYTES)
        self.file.seek(0)
        return start

    @property
    def head_is_all(self) -> bool:
        return len(self.head) < _HEAD_BYTES

    @property
    def stored(self) -> "Source":
        """The file as the user has it."""
        return self.archive.stored if self.archive else self

    def share_read(self) -> float:
        return self.stored.file.tell() / self.stored.size

    @cached_property
    def zip_names(self) -> list[str]:
        """Empty unless this is a zip archive."""
        if not self.head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            return []
        with as_damage(self.name, *ARCHIVE_ERRORS), zipfile.ZipFile(self.file) as archive:
            return archive.namelist()

    def in_memory(self) -> "Source":
        """For readers that jump about, which a packed stream does slowly."""
        if self.archive is None or isinstance(self.file, io.BytesIO):
            return self
        size = self.size  # counting first refuses an endless stream before it is kept
        self.file.seek(0)
        return Source(self.name, io.BytesIO(self.file.read(size)), self.archive)
