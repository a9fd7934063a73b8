"""Bytes -> text, in whichever encoding a file was saved."""

import io
import math

from charset_normalizer import from_bytes

from erasure.errors import InputError
from erasure.io.source import Source
from erasure.utils.limits import MAX_TEXT_BYTES, check_bytes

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
