"""Bytes -> text, in whichever encoding a file was saved."""

import codecs

from erasure.errors import InputError
from erasure.io.source import Source
from erasure.utils.limits import MAX_TEXT_BYTES, check_bytes


def encoding_of(start: bytes) -> str:
    if start.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if start[1:8:2] == b"\0" * 4 or start[0:8:2] == b"\0" * 4:
        return "utf-16-le" if start[0] else "utf-16-be"
    return "utf-8"


def _with_plain_line_ends(text: str) -> str:
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")


def opening_text(source: Source) -> str:
    """The start of a file, well enough to tell its format."""
    text = source.head.decode(encoding_of(source.head), errors="replace")
    return _with_plain_line_ends(text.lstrip("\ufeff"))


def _utf8_or_windows(line: bytes) -> str:
    try:
        return line.decode()
    except UnicodeDecodeError:
        return line.decode("cp1252", errors="replace")


def decode_mixed(raw: bytes) -> str:
    """Line by line, so that one stray byte does not garble the UTF-8 around it."""
    return "".join(map(_utf8_or_windows, raw.splitlines(keepends=True)))


def not_utf8(name: str) -> str:
    return f"{name} is not all UTF-8; read the other lines as Windows-1252."


def read_text(source: Source, notes: list[str]) -> str:
    check_bytes(source.name, source.size, MAX_TEXT_BYTES)
    source.file.seek(0)
    raw = source.file.read()
    encoding = encoding_of(raw)
    try:
        text = raw.decode(encoding)
    except UnicodeDecodeError as error:
        if encoding != "utf-8":
            raise InputError(f"{source.name} is damaged or cut short. Save it again.") from error
        text = decode_mixed(raw.removeprefix(codecs.BOM_UTF8))
        notes.append(not_utf8(source.name))
    # Files that were joined end to end have a byte-order mark at each seam.
    text = text.rstrip("\0\x1a").lstrip("\ufeff").replace("\n\ufeff", "\n")
    if "\0" in text:
        raise InputError(
            f"{source.name} is not a text file, nor in another known format. Save it as CSV, "
            "Parquet or NPZ."
        )
    return _with_plain_line_ends(text)
