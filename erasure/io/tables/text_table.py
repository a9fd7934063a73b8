"""Turn a grid of cells into a table, by finding its header, its rows and any footer."""

import re
import unicodedata
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from erasure.errors import Advice, InputError, counted, quoted
from erasure.io.contents import Labels
from erasure.io.source import Source
from erasure.io.tables.cells import (
    PHONE,
    as_written,
    is_blank,
    label_column,
    matches,
    parse_numbers,
    unescape,
    without_unit,
)
from erasure.io.tables.grid import Grid
from erasure.io.tables.list_cells import LIST
from erasure.io.tables.table import Table
from erasure.utils.arrays import Array, row_chunks

_TOTAL = r"(?i)(?:grand )?(?:totals?|sum):?"
_USUAL_NAME = (
    r"(?i)(?:.*[_ ])?(?:id|label|class|target)|labels|y|gender|sex|category|group|concept|"
    r"sentiment|words?|token|name|texts?|sentences?|review|title"
)
_TITLE_LINES = 10
_ENOUGH_TO_JUDGE = 8


class TextTable(Table):
    """A table of text cells. `header_line` is the line of its header, if it has one."""

    def __init__(self, grid: Grid, name: str, header: list[str], header_line: int | None) -> None:
        super().__init__(name, header, header_line is not None)
        self.header_line = header_line
        self.total_lines: list[int] = []  # the lines under the table that hold column totals
        self.grid, self.rows, self.decimal = grid, len(grid), grid.decimal
        self.is_numeric = np.isfinite(grid.numbers).sum(axis=0) > grid.filled.sum(axis=0) / 2
        self._amounts: dict[int, Array] = {}
        for i in np.flatnonzero(~self.is_numeric).tolist():
            amounts = without_unit(self.cells(i), self.decimal)
            if amounts is not None:
                self._amounts[i], self.is_numeric[i] = parse_numbers(amounts), True
        self.is_numeric &= ~matches(grid.row(0), PHONE)

    def numbers(self, positions: list[int]) -> Array:
        numbers = np.empty((self.rows, len(positions)))
        for rows in row_chunks(*self.grid.numbers.shape):  # the grid may be in column order
            numbers[rows] = self.grid.numbers[rows][:, positions]
        for i in self._amounts.keys() & positions:
            numbers[:, positions.index(i)] = self._amounts[i]
        return numbers

    def cells(self, position: int) -> pa.Array:
        return self.grid.column(position)

    def stored(self, position: int) -> pa.Array:
        return as_written(self.cells(position), self.grid.numbers[:, position])

    def is_untyped(self, position: int) -> bool:
        return True

    def column(self, position: int, notes: list[str]) -> pd.Series:
        numbers = self.grid.numbers[:, position]
        return label_column(self.names[position], self.cells(position), numbers, notes)

    def place(self, row: int) -> str:
        return f"Line {self.grid.lines[row]} of {self.name}"


def _times_in_column(grid: Grid, position: int) -> int:
    """Count how often the first row's value occurs in this column."""
    column = grid.column(position)
    return int(np.asarray(pc.equal(column, column[0])).sum())


def _header_by_types(grid: Grid, rows_expected: int | None) -> bool | None:
    """Decide from the types of its cells whether the first row is a header.

    Return None if the types cannot tell, because both that row and the rest are text.
    """
    first, body = grid.row(0), grid.take(slice(1, None))
    numeric = np.isfinite(body.numbers).sum(axis=0) > body.filled.sum(axis=0) / 2
    fractions = np.abs(grid.numbers[:2] % 1) > 0
    names = numeric & np.isnan(grid.numbers[0]) & ~is_blank(first)
    # A row of fractions with one bad cell is data that should be refused, and not a header.
    if names.any() and (names.sum() >= fractions[0].sum() or _has_usual_name(grid)):
        return True
    if not fractions[0].any() and fractions[1].sum() > 1 and _has_usual_name(grid):
        return True  # columns named by years or wavelengths
    if matches(body.row(0), LIST).any():
        return not matches(first, LIST).any()
    # pandas names its columns 0, 1, 2, ...
    counting = [int(cell) for cell in first.filter(matches(first, r"\d{1,9}")).to_pylist()]
    counts_up = counting in (list(range(len(counting))), list(range(1, len(counting) + 1)))
    one_row_over = rows_expected == len(body) and counting[:1] == [0]
    if counts_up and (one_row_over or len(counting) >= max(2, numeric.sum() - 1)):
        return len(counting) >= numeric.sum() or not grid.filled[0, 0] or one_row_over
    if not grid.filled[0, 0] and len(first) > 1 and numeric[0] and not numeric[1:].any():
        return bool(body.filled[:, 0].all())  # above an index
    return False if numeric.any() else None


def _has_usual_name(grid: Grid) -> bool:
    """Return True if the first row holds a typical column name, such as `id` or `label`."""
    named = np.flatnonzero(matches(grid.row(0), _USUAL_NAME))
    return any(_times_in_column(grid, i) == 1 for i in named.tolist()) or (
        len(named) > 1 and len(named) == len(grid.offsets)
    )


def _stands_apart(grid: Grid, position: int) -> bool:
    """Return True if a column's first value occurs only once, while all its other values repeat."""
    counts = np.asarray(pc.value_counts(grid.column(position)).field("counts"))
    return bool(len(grid) >= _ENOUGH_TO_JUDGE and counts[0] == 1 and (counts[1:] > 1).all())


def _starts_with_header(grid: Grid, rows_expected: int | None) -> bool:
    if len(grid) < 2:
        return bool(np.isnan(grid.numbers).all() and rows_expected != 1) and not any(
            matches(grid.row(0), LIST)
        )
    by_types = _header_by_types(grid, rows_expected)
    if by_types is not None:
        return by_types
    columns = range(len(grid.offsets))
    if _has_usual_name(grid) or any(_stands_apart(grid, i) for i in columns):
        return True
    if any(_times_in_column(grid, i) > 1 for i in columns):
        return False
    if rows_expected in (len(grid), len(grid) - 1):
        return rows_expected == len(grid) - 1
    is_prose = matches(grid.row(0), r"(?s)(?:\S+\s+){4}.*|.*[.!]").any()
    return len(columns) > 1 and not is_prose


def _is_footer(grid: Grid) -> bool:
    """Return True if the last row holds totals, or is a line of prose under a table of numbers."""
    numbers, above = grid.numbers[-1], grid.numbers[:-1]
    numeric = np.isfinite(above).all(axis=0)
    present = numeric & np.isfinite(numbers)
    if matches(grid.row(-1), _TOTAL).any():
        if not present.any():
            return bool(numeric.any())
        adds_up = np.isclose(numbers, above.sum(axis=0), rtol=1e-3, atol=1e-2)
        # Zeros add up by chance, and "total" is a word too.
        return bool((adds_up & ((above != 0).sum(axis=0) > 1))[present].mean() > 0.5)
    return bool(numeric.sum() > 1 and grid.filled[-1].sum() == 1 and np.isnan(numbers).all())


def _under_header(grid: Grid, name: str, notes: list[str]) -> Grid:
    """Return the rows under the header, without any repeats of the header."""
    header, body = grid.row(0), grid.take(slice(1, None))
    if len(header) == 1:
        return body  # one cell that equals the header is a label
    alike = np.flatnonzero(np.asarray(pc.equal(body.column(-1), header[-1])))
    repeats = [row for row in alike.tolist() if body.row(row).equals(header)]
    if not repeats:
        return body
    notes.append(f"Skipped {counted(len(repeats), 'repeat')} of the header in {name}.")
    return body.take(np.delete(np.arange(len(body)), repeats))


def _starts_with_group_names(grid: Grid) -> bool:
    """Return True if the first row names groups of columns, and the second is the real header.

    Such a row has gaps where cells were merged, and lies above a full row of names and then
    numbers.
    """
    if len(grid) < 3 or grid.filled[0, 1:].all() or not grid.filled[1].all():
        return False
    return bool(np.isnan(grid.numbers[:2]).all() and np.isfinite(grid.numbers[2]).sum() > 1)


def _given_names(grid: Grid, source: Source) -> list[str]:
    """Return a name for each column, where "..." stands for columns that keep their numbers."""
    names, width = list(source.column_names), len(grid.offsets)
    if len(grid) > 1 and _header_by_types(grid, None):
        raise InputError(
            f"{source.name} names its columns itself, in line {grid.lines[0]}. Leave the column "
            "names out.",
            column_names=None,
        )
    if names.count("...") == 1 and len(names) <= width + 1:
        at = names.index("...")
        names[at : at + 1] = [""] * (width - len(names) + 1)
    if len(names) != width:
        raise InputError(
            f"{source.name} has {counted(width, 'column')}, and {counted(len(names), 'name')} "
            "were given. Name each one, or write ... for those in between, as in id,...,label.",
            column_names=None,
        )
    return names


MakeTable = Callable[[Grid, str, list[str], int | None], TextTable]


def as_table(
    grid: Grid,
    source: Source,
    notes: list[str],
    rows: int | None = None,
    make: MakeTable = TextTable,
) -> TextTable:
    """Find the header and the rows under it. `rows` is how many are expected, if that is known."""
    name, header, header_line = source.name, [""] * len(grid.offsets), None
    if _starts_with_group_names(grid):
        notes.append(f"Skipped line {grid.lines[0]}, above the header of {name}.")
        grid = grid.take(slice(1, None))
    if source.column_names:
        header = _given_names(grid, source)
    elif _starts_with_header(grid, rows):
        cells = (unicodedata.normalize("NFC", cell) for cell in grid.row(0).to_pylist())
        header = [unescape(" ".join(cell.split())) for cell in cells]
        header[0], header_line = re.sub("^# ", "", header[0]), int(grid.lines[0])
        grid = _under_header(grid, name, notes)
        if rows is not None and (len(header) == 1 or len(grid) != rows):
            notes.append(f"Took the first line of {name}, {quoted(header[0])}, as its header.")
    else:
        note = f"{name} has no header row, so its columns are numbered. You can name them."
        notes.append(Advice(note, column_names=None))
    total_lines = []
    while len(grid) > 2 and len(grid) != rows and _is_footer(grid):
        notes.append(f"Skipped line {grid.lines[-1]}, under the table in {name}.")
        if matches(grid.row(-1), _TOTAL).any():
            total_lines.append(int(grid.lines[-1]))
        grid = grid.take(slice(-1))
    if len(grid) == 0:
        raise InputError(f"{name} has a header and no rows. Add a row for each vector.")
    table = make(grid, name, header, header_line)
    table.notes, table.total_lines = notes, total_lines
    return table


def labels_in(grid: Grid, source: Source, rows: int, grid_notes: list[str]) -> Iterator[Labels]:
    """Yield the possible readings of a labels file, with the simplest first.

    A blank line may be padding, an unlabelled row, or the end of a title. The caller chooses the
    reading that has the expected number of `rows`.
    """
    name, filled = source.name, grid.without_blank_rows()
    gaps = [f"Read the blank lines in {name} as unlabelled rows."]
    readings: list[tuple[Grid, list[str]]] = [(filled, [])]
    if len(filled) < len(grid):
        readings += [(grid.take(grid.lines <= filled.lines[-1]), gaps)]
        readings += [(grid, gaps)]
    for line in np.setdiff1d(grid.lines[:_TITLE_LINES], filled.lines):
        below = filled.take(filled.lines > line)
        if len(below) == rows + 1:
            readings.append((below, [f"Skipped the title above line {line} of {name}."]))
    for candidate, remarks in readings:
        table = as_table(candidate, source, [*grid_notes, *remarks], rows)
        doubt = ""
        if table.has_header and table.rows == rows - 1:
            doubt = (
                f" Its first line, {quoted(table.names[0])}, looks like a header; if it is a "
                "label, put a header above it."
            )
        yield table.as_labels(doubt)
