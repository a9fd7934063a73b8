"""Write a copy of a delimited file in which only the vectors' cells have changed."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import IO

from erasure.errors import InputError
from erasure.io.source import Source, exact_text
from erasure.io.tables.cells import is_formula
from erasure.io.tables.new_cells import spelled_rows
from erasure.io.tables.table import Edit
from erasure.io.tables.text_table import TextTable
from erasure.io.tables.writing import numbered_dimensions

_LINE = re.compile(r"[^\r\n]*+(?:\r\r\n|\r\n|\r|\n)|[^\r\n]++")
_QUOTED = r'"(?:[^"]|"")*+"'
_BETWEEN_SPACES = re.compile(rf"({_QUOTED}(?= |\Z)|[^ ]++)")
_IN_QUOTES = re.compile(rf"\s*+{_QUOTED}\s*+")
_MAY_BE_FORMULA = re.compile(r'[\s"]*+[=+\-@]')


@cache
def _cell_pattern(separator: str) -> re.Pattern[str]:
    stop = re.escape(separator)
    return re.compile(rf"{stop}( *+{_QUOTED} *+(?={stop}|\Z)|[^{stop}]*+)")


@dataclass
class _Record:
    """One record's text, split into pieces that can be joined to give exactly the same text."""

    start: str  # a byte-order mark, or nothing
    cells: list[str]
    gaps: list[str] | None  # the spaces around the cells, if the separator is a space
    end: str

    @classmethod
    def of(cls, text: str, separator: str, *, heeds_quotes: bool = True) -> "_Record":
        """Split a record into cells. Without `heeds_quotes`, quote marks count as plain text."""
        unmarked = text.lstrip("\ufeff")
        body = unmarked.rstrip("\r\n\0\x1a")
        start, end = text[: len(text) - len(unmarked)], unmarked[len(body) :]
        if separator == " ":
            pieces = _BETWEEN_SPACES.split(body)
            return cls(start, pieces[1::2], pieces[0::2], end)
        if heeds_quotes and '"' in body:
            # The extra separator lets the pattern find an empty first cell like any other.
            return cls(start, _cell_pattern(separator).findall(separator + body), None, end)
        return cls(start, body.split(separator), None, end)

    def text(self, separator: str) -> str:
        if self.gaps is None:
            return self.start + separator.join(self.cells) + self.end
        pieces = (gap + cell for gap, cell in zip(self.gaps, [*self.cells, ""], strict=True))
        return self.start + "".join(pieces) + self.end


def _value(cell: str) -> str:
    """Return a cell's text without its quote marks and padding."""
    if _IN_QUOTES.fullmatch(cell):
        return cell.strip()[1:-1].replace('""', '"').strip()
    return cell.strip()


def _escape_formulas(record: _Record, skip: set[int]) -> None:
    """Put an apostrophe before each cell that a spreadsheet would run as a formula.

    The cells at the positions in `skip` are left unchanged.
    """
    for place, cell in enumerate(record.cells):
        if place not in skip and _MAY_BE_FORMULA.match(cell) and is_formula(_value(cell)):
            at = cell.index('"') + 1 if _IN_QUOTES.fullmatch(cell) else 0
            record.cells[place] = f"{cell[:at]}'{cell[at:]}"


def _in_place_of(old: str, new: str, separator: str) -> str:
    """Give a new value the old cell's quote marks and padding."""
    core = old.strip()
    if core.startswith('"') or separator in new or "\n" in new:
        new = '"' + new.replace('"', '""') + '"'
    return new if core == old else old.replace(core, new, 1)


def _record_of_row(
    table: TextTable, row: int, lines: list[str], first: int, checked: list[int]
) -> tuple[_Record, int]:
    """Return the record that starts at the line `first`, and the number of lines that it spans.

    The reader treats a stray quote mark as plain text, so there are several ways to split a record.
    A split is accepted only if it gives the cells that the reader found in the `checked` columns.
    """
    grid, separator = table.grid, table.separator
    limit = int(grid.lines[row + 1]) - 1 if row + 1 < table.rows else len(lines)
    if '"' not in lines[first]:
        return _Record.of(lines[first], separator), 1
    cells = grid.row(row)
    expected = [(int(grid.places[i]), cells[i].as_py().split()) for i in checked]
    last = first + sum(cell.count("\n") for cell in cells.to_pylist() if "\n" in cell)
    while "".join(lines[first : last + 1]).count('"') % 2 and first < last + 1 < limit:
        last += 1  # the reader trims line ends at either end of a cell
    for count, heeds_quotes in ((last + 1 - first, True), (1, True), (1, False)):
        text = "".join(lines[first : first + count])
        record = _Record.of(text, separator, heeds_quotes=heeds_quotes)
        padded_cells = record.cells + [""] * (grid.places[-1] + 1 - len(record.cells))
        is_complete = not any(map(_value, padded_cells[grid.places[-1] + 1 :]))
        if is_complete and all(
            _value(padded_cells[place]).split() == words for place, words in expected
        ):
            return record, count
    raise InputError(
        f"{table.place(row)} has quote marks that leave it unclear where its cells end. Correct "
        "that line, or save the erased data in another format."
    )


def _new_texts(table: TextTable, edit: Edit) -> Iterator[list[str]]:
    """Yield the new cells of each edited row."""
    if edit.cells:
        yield from map(
            list,
            zip(*(cells.fill_null("").to_pylist() for cells in edit.cells.values()), strict=True),
        )
    elif table.decimal == ".":
        yield from spelled_rows(edit.vectors)
    else:
        yield from (
            [n.replace(".", table.decimal) for n in row] for row in spelled_rows(edit.vectors)
        )


def _rewritten(table: TextTable, lines: list[str], edit: Edit) -> Iterator[str]:
    """Yield the text of each record of the file, with the edit applied."""
    separator, grid = table.separator, table.grid
    positions = edit.positions or list(edit.cells)
    places = grid.places[positions].tolist()
    checked = [*positions[:1], *positions[-1:], len(table.names) - 1]
    row_at = {line - 1: row for row, line in enumerate(grid.lines.tolist())}
    edited, dropped, replaced = set(edit.rows.tolist()), set(edit.dropped.tolist()), set(places)
    new_texts, at, width = _new_texts(table, edit), 0, int(grid.places[-1]) + 1
    while at < len(lines):
        row, added = row_at.get(at), []
        if row is None:
            record, count = _Record.of(lines[at], separator), 1
            if at + 1 == table.header_line:
                while "".join(lines[at : at + count]).count('"') % 2 and at + count not in row_at:
                    count += 1  # a quoted column name may contain a line break
                record = _Record.of("".join(lines[at : at + count]), separator)
                if edit.adds_vectors:
                    added = numbered_dimensions(edit.vectors.shape[1], table.names)
        else:
            record, count = _record_of_row(table, row, lines, at, checked)
        at += count
        if row in dropped:
            yield record.start
            continue
        _escape_formulas(record, replaced if row in edited else set())
        if row in edited and edit.adds_vectors:
            added = [_in_place_of("", number, separator) for number in next(new_texts)]
        elif row in edited:
            for place, new in zip(places, next(new_texts), strict=True):
                record.cells[place] = _in_place_of(record.cells[place], new, separator)
        elif at in table.total_lines and edit.positions:
            for place, total in zip(places, edit.vectors.sum(axis=0).tolist(), strict=True):
                if any(map(_value, record.cells[place : place + 1])):
                    new = repr(total).replace(".", table.decimal)
                    record.cells[place] = _in_place_of(record.cells[place], new, separator)
        elif row is not None and edit.adds_vectors:
            added = [""] * edit.vectors.shape[1]
        if added and row is not None:
            record.cells += [""] * (width - len(record.cells))
        record.cells += added
        yield record.text(separator)


def rewrite_delimited(table: TextTable, source: Source, edit: Edit, file: IO[bytes]) -> None:
    """Write a copy of the source with the edit applied, in the source's own encoding."""
    text, encoding = exact_text(source)
    lines = _LINE.findall(text)
    del text
    file.writelines(codecs.iterencode(_rewritten(table, lines, edit), encoding))
