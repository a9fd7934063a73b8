"""Turn records into a rectangle of trimmed text cells that starts at the table's first row."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from erasure.errors import InputError, counted
from erasure.io.source import Source
from erasure.io.tables.cells import parse_numbers, plain_numbers, uses_decimal_comma
from erasure.io.tables.records import SNIFFED_RECORDS, Record, filled
from erasure.utils.arrays import Array
from erasure.utils.limits import MAX_ROWS, check_unpacked, check_values

_BATCH_CELLS = 500_000
_BYTES_PER_CELL = 17  # an offset, a number and a flag


@dataclass(frozen=True)
class Grid:
    """A rectangle of text cells, with the number that each cell holds.

    One flat array holds every cell, so that 30,000 columns cost no more than 30,000 rows. A cell's
    index in that array is its row's entry in `row_starts` plus its column's entry in `offsets`.

    `lines` holds each row's line in the file. `places` holds each column's position in a line,
    counted from 0. `filled` marks the cells that are not empty.
    """

    cells: pa.Array
    row_starts: Array
    offsets: Array
    places: Array
    lines: Array
    filled: Array
    numbers: Array  # NaN where a cell is not a number
    decimal: str

    def __len__(self) -> int:
        return len(self.lines)

    def row(self, position: int) -> pa.Array:
        return self.cells.take(self.row_starts[position] + self.offsets)

    def column(self, position: int) -> pa.Array:
        return self.cells.take(self.row_starts + self.offsets[position])

    def take(self, rows: Array | slice) -> "Grid":
        return replace(
            self,
            row_starts=self.row_starts[rows],
            lines=self.lines[rows],
            filled=self.filled[rows],
            numbers=self.numbers[rows],
        )

    def without_blank_rows(self) -> "Grid":
        is_filled = np.asarray(self.filled.any(axis=1))
        return self if is_filled.all() else self.take(is_filled)


def _is_title(cells: list[str], usual: int, width: int) -> bool:
    """Return True if a row looks like a title, a comment or a blank line above the table.

    `usual` is the usual number of filled cells in a row, and `width` is the usual number of cells.
    """
    count = filled(cells)
    if count == 0 or (cells[0].startswith("#") and count < usual and len(cells) < width):
        return True
    return 2 * count < usual or (usual > 1 and count == 1 and bool(cells[0].strip()))


def _skip_title(
    records: Iterator[Record], name: str, notes: list[str]
) -> tuple[Iterator[Record], int]:
    """Skip any title, and return the remaining records with the table's number of columns."""
    records = chain(list(islice((r for r in records if filled(r[1])), 1)), records)
    opening = list(islice(records, SNIFFED_RECORDS))
    rows = [cells for _, cells in opening if filled(cells)]
    if not rows:
        raise InputError(f"{name} holds no table. Save it again with a row for each vector.")
    usual = sorted(map(filled, rows))[len(rows) // 2]
    width = max(Counter(map(len, rows)).items(), key=lambda item: item[::-1])[0]
    start = next(i for i, (_, cells) in enumerate(opening) if not _is_title(cells, usual, width))
    if titles := sum(bool(filled(cells)) for _, cells in opening[:start]):
        notes.append(f"Skipped {counted(titles, 'line')} above the table in {name}.")
    line, first = opening[start]
    below = [cells for _, cells in opening[start + 1 :] if len(cells) == width]
    if len(first) == width - 1 and any(cells[-1].strip() for cells in below):
        first = ["", *first]  # R leaves the row names' column out of the header
    return chain([(line, first)], opening[start + 1 :], records), max(width, len(first))


def _flat(batch: list[Record], width: int, name: str) -> pa.Array:
    """Return the records' trimmed cells as one array, with each row padded to `width` cells."""
    cells: list[str] = []
    for line, row in batch:
        if len(row) != width:
            if filled(row[width:]):
                raise InputError(
                    f"Line {line} of {name} has {len(row)} cells where the others have {width}. "
                    "Put quotes around text that holds the separator."
                )
            row = row[:width] + [""] * (width - len(row))
        cells += row
    return pc.utf8_trim_whitespace(pa.array(cells, pa.large_string()))


def _column_by_column(
    first: Record, body: pa.Table, source: Source
) -> tuple[pa.Array, Array, bool]:
    """Return all the cells in column order, their numbers, and whether commas are decimal marks."""
    width, rows = body.num_columns, len(body) + 1
    check_unpacked(source.name, source.size, source.size + rows * width * _BYTES_PER_CELL)
    top = _flat([first], width, source.name)
    sample = body[: max(1, _BATCH_CELLS // 10 // width)]
    sampled = pa.concat_arrays([top, *(column.combine_chunks() for column in sample.columns)])
    decimal_comma = uses_decimal_comma(pc.utf8_trim_whitespace(sampled))
    numbers, pieces = np.empty((width, rows)), []
    numbers[:, 0] = parse_numbers(top, decimal_comma)
    for position, column in enumerate(body.columns):
        chunks, parsed = column.chunks, None if decimal_comma else plain_numbers(column)
        if parsed is None:
            chunks = [pc.utf8_trim_whitespace(column.combine_chunks())]
            parsed = parse_numbers(chunks[0], decimal_comma)
        numbers[position, 1:] = parsed
        pieces += [top[position : position + 1], *chunks]
    return pa.concat_arrays(pieces), numbers.T, decimal_comma


def _row_by_row(
    rows: Iterator[Record], width: int, source: Source
) -> tuple[pa.Array, Array, bool, Array]:
    """Return all the cells in row order, with their numbers.

    Also return whether commas are decimal marks, and each row's line in the file.
    """
    chunks, lines, size = [], [], 0
    while batch := list(islice(rows, max(1, _BATCH_CELLS // width))):
        lines += [line for line, _ in batch]
        if len(lines) > MAX_ROWS + 1:
            check_values(len(lines), 1)
        size += sum(len("".join(row)) + width * _BYTES_PER_CELL for _, row in batch)
        check_unpacked(source.name, source.size, size)
        chunks.append(_flat(batch, width, source.name))
    decimal_comma = uses_decimal_comma(chunks[0])
    numbers = np.concatenate([parse_numbers(chunk, decimal_comma) for chunk in chunks])
    return pa.concat_arrays(chunks), numbers.reshape(-1, width), decimal_comma, np.array(lines)


def _without_empty_columns(grid: Grid, name: str, notes: list[str]) -> Grid:
    """Drop the columns that are completely empty, and add a note if commas are decimal marks."""
    if grid.decimal == ",":
        notes.append(f"Read the commas in {name}'s numbers as decimal marks.")
    used = np.flatnonzero(grid.filled.any(axis=0))
    if not len(used):
        raise InputError(f"{name} holds no table. Save it again.")
    if len(used) == len(grid.places):
        return grid
    filled_cells, numbers = grid.filled[:, used], grid.numbers[:, used]
    return replace(
        grid, offsets=grid.offsets[used], places=used, filled=filled_cells, numbers=numbers
    )


def as_grid(records: Iterable[Record], source: Source, notes: list[str]) -> Grid:
    """Make a grid from the records, skipping any title above the table."""
    rows, width = _skip_title(iter(records), source.name, notes)
    check_values(0, width - 100)  # some columns are labels
    cells, numbers, decimal_comma, lines = _row_by_row(rows, width, source)
    is_filled = np.asarray(pc.not_equal(cells, "")).reshape(-1, width)
    starts, places, decimal = (
        np.arange(len(lines)) * width,
        np.arange(width),
        "," if decimal_comma else ".",
    )
    return _without_empty_columns(
        Grid(cells, starts, places, places, lines, is_filled, numbers, decimal), source.name, notes
    )


def regular_grid(
    opening: Iterable[Record],
    source: Source,
    notes: list[str],
    read_body: Callable[[int, int], pa.Table | None],
) -> Grid | None:
    """Make the same grid as `as_grid`, but faster, from the `opening` records and a parsed body.

    `read_body` takes the line number of the table's second row and the number of columns, and
    parses the file from there. Return None if it does, or if there are fewer than two rows.
    """
    rows, width = _skip_title(iter(opening), source.name, notes)
    top = list(islice(rows, 2))
    if len(top) < 2:
        return None
    body = read_body(top[1][0], width)
    if body is None:
        return None
    cells, numbers, decimal_comma = _column_by_column(top[0], body, source)
    lines = np.r_[top[0][0], top[1][0] + np.arange(len(body))]
    del body
    is_filled = np.asarray(pc.not_equal(cells, "")).reshape(width, -1).T
    starts, places, decimal = np.arange(len(lines)), np.arange(width), "," if decimal_comma else "."
    grid = Grid(cells, starts, places * len(lines), places, lines, is_filled, numbers, decimal)
    return _without_empty_columns(grid, source.name, notes)
