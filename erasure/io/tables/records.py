"""Split delimited text into records, each of which is a line number and a list of cells.

One stray quote mark would make the csv module swallow the lines after it, and word lists are full
of such marks. So a line whose quote marks do not form proper cells is read again without quoting.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.util import find_spec, module_from_spec
from itertools import dropwhile, islice
from typing import Any

from erasure.errors import InputError
from erasure.utils.limits import MAX_TEXT_BYTES

Record = tuple[int, list[str]]

ONE_COLUMN = "\0"  # a separator that no text holds
SNIFFED_RECORDS = 60
_LINE = re.compile(r".*\n|.+")
_NUMBERS_WITH_SPACES = re.compile(r"(?:#.*\n)*+ *+(?:[-+.\deE]++ ++)+[-+.\deE]++ *+\n")
_SPACED_CELL = re.compile(r'"[^"]*+"|[^\s",;|\[\]]++')
_SPACED_LINE = re.compile(rf"(?:(?:{_SPACED_CELL.pattern})(?: ++|$))++")
_DECIMAL_COMMAS = re.compile(r"[^\W\d][^,;\t|\n]*+\n(?:(?:-?\d++(?:,\d++)?)?\n)++")


def _private_csv_module() -> Any:
    """Load a second copy of Python's CSV parser, with its own limit on a cell's length.

    A cell may hold a complete vector, so the limit must be raised. Raising it in the shared copy
    would affect the user's program.
    """
    spec = find_spec("_csv")
    assert spec is not None
    assert spec.loader is not None
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(MAX_TEXT_BYTES)
    return module


_csv = _private_csv_module()


def _has_stray_quotes(lines: list[str], cells: list[str], separator: str, width: int) -> bool:
    """Return True if two unrelated quote marks were mistaken for the two ends of one cell."""
    if len(lines) == 1:
        plain = lines[0].rstrip("\n").split(separator) if len(cells) < width else []
        return len(plain) == width > 0 and all(cell == '"' or '"' not in cell for cell in plain)
    counts = {line.count(separator) for line in lines if line != "\n"}
    has_lone_mark = '"' in map(str.strip, lines[0].split(separator))
    return len(counts) == 1 and (has_lone_mark or (separator == "\t" and counts != {0}))


def _reader(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    return iter(_csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True))


def _parse_irregular_line(line: str, separator: str, place: str) -> list[str] | None:
    """Parse a line that the csv module refused. Return None if its quote marks are ordinary text.

    If `place` is given, a quote that never closes raises an InputError that names that place.
    """
    stop = re.escape(separator)
    with suppress(_csv.Error):  # the csv module allows no spaces after a closing quote
        return next(_reader([re.sub(rf'" ++(?={stop}|$)', '"', line)], separator))
    # Tab-separated text is often written without quoting, so there a quote mark is ordinary text.
    if place and separator in ",;" and re.search(rf'(?:^|{stop}) *+"[^"\w{stop}]*+\w[^"]*+$', line):
        raise InputError(
            f"{place} opens a quote that never closes. Close it, or save the file again if it was "
            "cut short."
        )
    return None


def records(text: str, separator: str, name: str = "") -> Iterator[Record]:
    """Yield each record, with the number of the line on which it starts.

    `name` is the file's name for error messages. Without it, malformed lines raise no error.
    """
    record_lines: list[str] = []

    def lines_from(position: int) -> Iterator[str]:
        for match in _LINE.finditer(text, position):
            record_lines.append(match[0])
            yield record_lines[-1].rstrip() if separator == " " else record_lines[-1]

    position, line, width, reader = 0, 1, 0, _reader(lines_from(0), separator)
    while position < len(text):
        try:
            cells = next(reader) or [""]
        except _csv.Error:
            cells = []
        if not cells or _has_stray_quotes(record_lines, cells, separator, width):
            del record_lines[1:]
            place = name and f"Line {line} of {name}"
            plain = record_lines[0].rstrip("\n").split(separator)
            cells = (
                plain
                if cells
                else _parse_irregular_line(record_lines[0], separator, place) or plain
            )
            reader = _reader(lines_from(position + len(record_lines[0])), separator)
        yield line, cells
        width = len(cells) if len(cells) > 1 else width
        position, line = position + sum(map(len, record_lines)), line + len(record_lines)
        record_lines.clear()


def filled(cells: list[str]) -> int:
    """Count the cells that are not blank."""
    return sum(bool(cell.strip()) for cell in cells)


def _has_spaces_between(text: str, is_labels: bool) -> bool:
    """Return True if the text is a table whose cells are separated by spaces, and is not prose.

    R's write.table, Kaldi's lists and some published tables are written in this way.
    """
    lines = [line[0].strip() for line in islice(_LINE.finditer(text), SNIFFED_RECORDS)]
    lines = [line for line in lines if line]
    if len(lines) < 3 or not all(map(_SPACED_LINE.fullmatch, lines)):
        return False
    header, *rows = (_SPACED_CELL.findall(line) for line in lines)
    width, cells = len(rows[0]), [cell for row in rows for cell in row]
    if width < 2 or {len(row) for row in rows} != {width} or width - len(header) not in (0, 1):
        return False
    if all(cell.startswith('"') for cell in header):
        return True
    has_digit = [any(map(str.isdigit, cell)) for cell in cells]
    if is_labels and all(has_digit[::width]) and len({row[0] for row in rows}) == len(rows):
        is_number = all(cell.replace(".", "").isdigit() for cell in cells[1::width])
        return is_number or len({row[1] for row in rows}) < len(rows) or width > len(header)
    return width > 2 and 2 * sum(has_digit) >= len(cells) + len(rows)


def sniff_separator(text: str, is_labels: bool = False) -> str:
    """Guess the character that separates the cells, or return ONE_COLUMN if there is none."""
    if _NUMBERS_WITH_SPACES.match(text) or _has_spaces_between(text, is_labels):
        return " "
    if _DECIMAL_COMMAS.fullmatch(text if text.endswith("\n") else text + "\n"):
        return ONE_COLUMN
    candidates = []
    # The comma loses a tie, because beside another separator it is a decimal mark.
    for preference, separator in enumerate(",|;\t"):
        rows = (cells for _, cells in islice(records(text, separator), 10_000) if filled(cells))
        widths = [len(cells) for cells in islice(rows, SNIFFED_RECORDS)]
        split = [width for width in widths if width > 1]
        if 2 * len(split) <= len(widths):
            continue
        usual = max(Counter(split).values())
        below_title = len(list(dropwhile(lambda width: width == 1, widths)))
        # One column of sentences splits at its commas too, but unevenly and not in its header.
        if widths[0] > 1 or usual >= 0.75 * below_title:
            candidates.append((usual / len(widths), preference, separator))
    return max(candidates)[2] if candidates else ONE_COLUMN
