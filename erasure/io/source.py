"""Read a local file, an upload or a member of an archive, as bytes or as text."""

import codecs
import io
import lzma
import math
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import PurePath
from typing import IO, Self

from charset_normalizer import from_bytes

from erasure.errors import Advice, InputError
from erasure.utils.limits import MAX_TEXT_BYTES, check_bytes
from erasure.utils.progress import ProgressCallback, silent

ARCHIVE_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    OSError,
    RuntimeError,
    ValueError,
)
_HEAD_BYTES = 1 << 21  # enough for a few lines of the longest vectors


@contextmanager
def wrap_parse_errors(name: str, *errors: type[Exception]) -> Iterator[None]:
    """Turn these errors from a parsing library into an InputError that calls the file damaged."""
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
    """An open file, with the settings that its reader cannot work out from the bytes.

    archive: the file that this one was unpacked from.
    encoding, column_names: the user's choices for a text file, which override the reader's guesses.
    sheet: the sheet to read, if the file is a workbook.
    max_rows: the number of rows after which a streaming reader may stop.
    """

    name: str
    file: IO[bytes]
    archive: "Source | None" = None
    encoding: str | None = None
    column_names: tuple[str, ...] = ()
    sheet: str | None = None
    max_rows: int | None = None
    progress: ProgressCallback = silent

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
        """The first 2 MiB of the file."""
        self.file.seek(0)
        start = self.file.read(_HEAD_BYTES)
        self.file.seek(0)
        return start

    @property
    def head_is_all(self) -> bool:
        """Whether `head` holds the complete file."""
        return len(self.head) < _HEAD_BYTES

    @property
    def stored(self) -> "Source":
        """The outermost archive that holds this file, or the file itself if it is not in one."""
        return self.archive.stored if self.archive else self

    def share_read(self) -> float:
        """Return the fraction of the outermost file that has been read so far."""
        return self.stored.file.tell() / self.stored.size

    @cached_property
    def zip_names(self) -> list[str]:
        """The names in this zip archive, or an empty list if the file is not a zip archive."""
        if not self.head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            return []
        with wrap_parse_errors(self.name, *ARCHIVE_ERRORS), zipfile.ZipFile(self.file) as archive:
            return archive.namelist()

    def read_bytes(self) -> bytes:
        self.file.seek(0)
        return self.file.read()

    def in_memory(self) -> Self:
        """Unpack a compressed or archived file into memory, for readers that need random access."""
        if self.archive is None or isinstance(self.file, io.BytesIO):
            return self
        # Measure the size first, so that an oversized stream is refused before it fills the memory.
        size = self.size
        self.file.seek(0)
        return replace(self, file=io.BytesIO(self.file.read(size)))


# UTF-32's byte-order marks come first, because they start with the same bytes as UTF-16's.
_ENCODING_OF_BOM = {
    codecs.BOM_UTF32_LE: "utf_32_le",
    codecs.BOM_UTF32_BE: "utf_32_be",
    codecs.BOM_UTF16_LE: "utf_16_le",
    codecs.BOM_UTF16_BE: "utf_16_be",
    codecs.BOM_UTF8: "utf_8",
}


def _decoded(raw: bytes, source: Source, notes: list[str]) -> tuple[str, str]:
    """Return the text and its encoding, or two empty strings if the bytes are not text."""
    if source.encoding:
        with suppress(UnicodeError):
            return raw.decode(source.encoding), source.encoding
        return "", ""
    # charset_normalizer prefers the encoding whose text looks most like prose, but tables are not
    # prose. Samples of one character disable that ranking, so the first valid encoding wins.
    match = from_bytes(
        raw,
        steps=1,
        chunk_size=1,
        threshold=math.inf,
        cp_isolation=["utf_8", "utf_16", "utf_32", "cp1252"],
        preemptive_behaviour=False,
    ).best()
    if match and match.encoding == "cp1252":
        note = (
            f"{source.name} is not UTF-8, so it was read as Windows-1252. If its letters look "
            "wrong, name its encoding."
        )
        notes.append(Advice(note, encoding=None))
    return (str(match), match.encoding) if match else ("", "")


def _with_plain_line_ends(text: str) -> str:
    """Convert every line ending to a single line feed."""
    if "\r" not in text:
        return text
    # Python's csv module doubles the carriage return on Windows, unless it is told not to.
    return io.IncrementalNewlineDecoder(None, True).decode(text.replace("\r\r\n", "\n"), final=True)


def opening_text(source: Source, notes: list[str] | None = None) -> tuple[str, str]:
    """Return the text at the start of a file, and its encoding. No character is cut in half."""
    head = source.head
    cuts = (end for end in range(len(head) - 4, 0, -4) if head[end] < 0x80)
    start = head if source.head_is_all else head[: next(cuts, 0)]
    text, encoding = _decoded(start, source, [] if notes is None else notes)
    return _with_plain_line_ends(text), encoding


def read_text(source: Source, notes: list[str]) -> str:
    """Return the file's text with line feeds as line endings, and without byte-order marks."""
    check_bytes(source.name, source.size, MAX_TEXT_BYTES)
    text, encoding = _decoded(source.read_bytes(), source, notes)
    text = _with_plain_line_ends(text)
    # Files that were joined end to end have a byte-order mark at the start of each part.
    text = text.rstrip("\0\x1a").lstrip("\ufeff").replace("\n\ufeff", "\n")
    if not encoding or "\0" in text:
        raise InputError(
            f"{source.name} is not a text file in "
            f"{source.encoding or 'UTF-8, UTF-16 or Windows-1252'}, and it is not in any other "
            "known format. Name its encoding, or save it again as UTF-8 CSV, Parquet or NPZ.",
            encoding=None,
        )
    return text


def exact_text(source: Source) -> tuple[str, str]:
    """Return the file's unaltered text, and the encoding that reproduces its bytes.

    Unlike `read_text`, this keeps byte-order marks and the original line endings.
    """
    raw = source.read_bytes()
    marked = (name for mark, name in _ENCODING_OF_BOM.items() if raw.startswith(mark))
    encoding = next(marked, None) or _decoded(raw, source, [])[1].removesuffix("-sig")
    return raw.decode(encoding), encoding
