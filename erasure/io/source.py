"""A file to read, whether on disk, uploaded or inside an archive, as bytes or as text."""

import io
import math
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePath
from typing import IO

from charset_normalizer import from_bytes

from erasure.errors import InputError
from erasure.utils.limits import MAX_TEXT_BYTES, check_bytes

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


# The first that fits is taken. The library's own ranking is made for prose: it takes some UTF-8
# word lists for Windows-1252, and gives up on some tables of numbers and symbols.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


def _decoded(raw: bytes, name: str, notes: list[str]) -> tuple[str, str]:
    """The text, empty if there is none, and its encoding."""
    fits = from_bytes(raw, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
    if not (match := min(fits, key=lambda fit: _ENCODINGS.index(fit.encoding), default=None)):
        return "", ""
    if match.encoding == "cp1252":
        notes.append(f"{name} is not UTF-8; read it as Windows-1252.")
    # Python's csv module doubles the carriage return on Windows, unless it is told not to.
    text = str(match).replace("\r\r\n", "\n")
    return io.IncrementalNewlineDecoder(None, True).decode(text, final=True), match.encoding


def opening_text(source: Source, notes: list[str] | None = None) -> tuple[str, str]:
    """The start of a file, cut between two characters, and its encoding."""
    head = source.head
    cuts = (end for end in range(len(head) - 4, 0, -4) if head[end] < 0x80)
    whole = head if source.head_is_all else head[: next(cuts, 0)]
    return _decoded(whole, source.name, [] if notes is None else notes)


def read_text(source: Source, notes: list[str]) -> str:
    check_bytes(source.name, source.size, MAX_TEXT_BYTES)
    source.file.seek(0)
    text, encoding = _decoded(source.file.read(), source.name, notes)
    # Files that were joined end to end have a byte-order mark at each seam.
    text = text.rstrip("\0\x1a").lstrip("\ufeff").replace("\n\ufeff", "\n")
    if not encoding or "\0" in text:
        raise InputError(
            f"{source.name} is not a text file in UTF-8, UTF-16 or Windows-1252, nor in another "
            "known format. Save it again as UTF-8 CSV, Parquet or NPZ."
        )
    return text
