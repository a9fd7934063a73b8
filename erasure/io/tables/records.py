"""Delimited text -> records.

The csv module lets one stray quote mark swallow the lines after it. Word lists are full of
those, so here a quote mark opens a cell only if it also closes one properly.
"""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import dropwhile, islice

from erasure.errors import InputError

Record = tuple[int, list[str]]

ONE_COLUMN = "\0"  # a separator that no text holds
SNIFFED_RECORDS = 60
_NUMBERS_WITH_SPACES = re.compile(r"(?:#.*\n)*+ *+(?:[-+.\deE]++ ++)+[-+.\deE]++ *+\n")
_DECIMAL_COMMAS = re.compile(r"[^\W\d][^,;\t|\n]*+\n(?:(?:-?\d++(?:,\d++)?)?\n)++")


def _joins_whole_rows(span: str, separator: str, opening: str) -> bool:
    """Two stray quote marks, rather than one cell of several lines."""
    counts = {line.count(separator) for line in span.split("\n") if line}
    is_lone = opening.strip() == '"'
    return len(counts) == 1 and (is_lone or (separator == "\t" and counts != {0}))


class _Splitter:
    def __init__(self, text: str, separator: str, name: str) -> None:
        self.text, self.separator, self.name = text, separator, name
        stop = re.escape(separator)
        self.quoted = re.compile(rf' *+"((?:[^"]++|"")*+)" *+(?={stop}|\n|\Z)')
        self.plain = re.compile(rf"[^{stop}\n]*+")

    def line_end(self, position: int) -> int:
        end = self.text.find("\n", position)
        return len(self.text) if end < 0 else end

    def _is_cut_short(self, cell: str, position: int) -> bool:
        """Tab-separated text is often written without quoting, so there it is a plain mark."""
        opens_text = self.separator in ",;" and re.match(r' *"[^"\w]*+\w', cell)
        return bool(opens_text) and self.text.count('"', position, self.line_end(position)) == 1

    def _cell(self, position: int, start: int, line: int) -> tuple[str, int]:
        plain = self.plain.match(self.text, position)
        assert plain is not None
        if quoted := self.quoted.match(self.text, position):
            is_cell = "\n" not in quoted[1] or not _joins_whole_rows(
                self.text[start : self.line_end(quoted.end())], self.separator, plain[0]
            )
            if is_cell:
                return quoted[1].replace('""', '"'), quoted.end()
        elif self.name and self._is_cut_short(plain[0], position):
            raise InputError(
                f"Line {line} of {self.name} opens a quote that never closes. Close it, or save "
                "the file again if it was cut short."
            )
        return plain[0], plain.end()

    def record(self, start: int, line: int) -> tuple[list[str], int]:
        """The cells from `start` on, and where they end."""
        cells: list[str] = []
        position, end = start, self.line_end(start)
        while self.text.find('"', position, end) >= 0:
            cell, position = self._cell(position, start, line)
            cells.append(cell)
            if position > end:
                end = self.line_end(position)
            if position == end:
                return cells, end
            position += 1
        rest = self.text[position:end]
        return cells + (rest.split() if self.separator == " " else rest.split(self.separator)), end


def records(text: str, separator: str, name: str = "") -> Iterator[Record]:
    """Each record, with the line on which it starts. Without a `name`, nothing is refused."""
    splitter = _Splitter(text, separator, name)
    position, line, width = 0, 1, 0
    while position < len(text):
        cells, end = splitter.record(position, line)
        if len(cells) < width and "\n" not in (span := text[position:end]):
            plain = span.split(separator)  # two cells that are each a quote mark
            if len(plain) == width and all(cell == '"' or '"' not in cell for cell in plain):
                cells = plain
        width = len(cells) if len(cells) > 1 else width
        yield line, cells
        line += 1 + text.count("\n", position, end)
        position = end + 1


def filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def sniff_separator(text: str) -> str:
    if _NUMBERS_WITH_SPACES.match(text):
        return " "
    if _DECIMAL_COMMAS.fullmatch(text if text.endswith("\n") else text + "\n"):
        return ONE_COLUMN
    candidates = []
    # On a tie the comma loses: beside another separator, it is a decimal mark.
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
