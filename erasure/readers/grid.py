"""Bytes of a CSV file -> a grid of text cells, however the file was saved."""

import codecs
import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice

import pandas as pd

from erasure.errors import InputError, counted
from erasure.limits import MAX_TEXT_BYTES, check_bytes
from erasure.readers.source import Source

Record = tuple[int, list[str]]

_SNIFFED_RECORDS = 60
_BATCH_CELLS = 2_000_000
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\n')
_NUMBERS_WITH_SPACES = re.compile(r"(?:[-+.\deE]+ +)+[-+.\deE]+ *\n")


def _decode(raw: bytes, name: str, notes: list[str]) -> str:
    if raw.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        encoding = "utf-32"
    elif raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "utf-16"
    elif raw[1:8:2] == b"\0" * 4 or raw[0:8:2] == b"\0" * 4:
        encoding = "utf-16-le" if raw[0] else "utf-16-be"
    else:
        encoding = "utf-8"
    try:
        text = raw.decode(encoding)
    except UnicodeDecodeError:
        text = raw.decode("cp1252", errors="replace")
        notes.append(f"{name} is not UTF-8; read it as Windows-1252.")
    text = text.rstrip("\0\x1a").replace("\ufeff", "")
    if "\0" in text:
        raise InputError(f"{name} is not a text file. Save it as CSV, NPZ or NPY.")
    return unicodedata.normalize("NFC", text.replace("\r\n", "\n").replace("\r", "\n"))


def _records(text: str, separator: str) -> Iterator[Record]:
    """Each record, with the line on which it starts."""
    csv.field_size_limit(max(csv.field_size_limit(), 10_000_000))
    lines = (match[0] for match in re.finditer(r".*\n|.+", text))
    # Tab-separated text is usually written without quoting, so a lone quote mark is a word.
    plain = separator == "\t" and re.search(r'(?:^|\t)"[^"\n]*\t[^"\n]*$', text[:1_000_000], re.M)
    reader = csv.reader(
        lines, delimiter=separator, skipinitialspace=True, quotechar=None if plain else '"'
    )
    line = 1
    for cells in reader:
        yield line, cells
        line = reader.line_num + 1


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _sniff(text: str) -> tuple[str, int]:
    """The separator, and the usual number of cells in a record."""
    if _NUMBERS_WITH_SPACES.match(text):
        return " ", len(text[: text.index("\n")].split())
    candidates = []
    # On a tie the comma loses: beside another separator, it is a decimal mark.
    for preference, separator in enumerate(",|;\t"):
        records = (cells for _, cells in _records(text, separator) if _filled(cells))
        try:
            widths = [len(cells) for cells in islice(records, _SNIFFED_RECORDS)]
        except csv.Error:
            continue
        split = [width for width in widths if width > 1]
        if 2 * len(split) > len(widths):
            width, count = max(Counter(split).items(), key=lambda item: item[::-1])
            candidates.append((count / len(widths), preference, separator, width))
    return max(candidates)[2:] if candidates else (",", 1)


def _is_title(cells: list[str], width: int) -> bool:
    """`width` is the usual number of filled cells."""
    filled = _filled(cells)
    if filled == 0 or (cells[0].startswith("#") and filled < width):
        return True
    return 2 * filled < width or (width > 1 and filled == 1 and bool(cells[0].strip()))


def _frames(records: Iterator[Record], width: int, name: str) -> Iterator[pd.DataFrame]:
    while batch := list(islice(records, max(1, _BATCH_CELLS // width))):
        for line, cells in batch:
            if _filled(cells[width:]):
                raise InputError(
                    f"Line {line} of {name} has {len(cells)} cells where the others have {width}. "
                    "Put quotes around text that holds the separator."
                )
        rows = [cells[:width] + [""] * (width - len(cells)) for _, cells in batch]
        yield pd.DataFrame(rows, index=[line for line, _ in batch], dtype="string[pyarrow]")


def read_grid(source: Source, notes: list[str]) -> pd.DataFrame:
    """Trimmed cells, indexed by line number, from the first row of the table on."""
    check_bytes(source.name, source.size(), MAX_TEXT_BYTES)
    text = _decode(source.file.read(), source.name, notes)
    if hint := _SEPARATOR_LINE.match(text):
        text = "\n" + text[hint.end() :]
    separator, width = _sniff(text)

    try:
        records = _records(text, separator)
        counts = sorted(
            filter(
                None, (_filled(c) for _, c in islice(_records(text, separator), _SNIFFED_RECORDS))
            )
        )
        titles = 0
        for line, cells in records:  # noqa: B007 - the loop finds the table's first line
            if counts and not _is_title(cells, counts[len(counts) // 2]):
                break
            titles += bool(_filled(cells))
        else:
            raise InputError(f"{source.name} holds no table. Save it again as CSV.")
        if len(cells) == width - 1:
            cells = ["", *cells]  # R leaves the row names' column out of the header
        width = max(width, len(cells))
        grid = pd.concat(_frames(chain([(line, cells)], records), width, source.name))
    except csv.Error as error:
        raise InputError(f"{source.name} is not valid CSV ({error}). Check its quotes.") from error
    if titles:
        notes.append(f"Skipped {counted(titles, 'line')} above the table in {source.name}.")
    grid = grid.apply(lambda column: column.str.strip())
    return grid.loc[:, (grid != "").any()]
