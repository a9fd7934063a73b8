"""A grid of cells -> a table with named columns."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from erasure.arrays import Array
from erasure.errors import InputError, counted
from erasure.readers.cells import (
    column_names,
    is_blank,
    label_column,
    parse_numbers,
    uses_decimal_comma,
)

_TOTAL = r"(?i)(?:grand )?(?:totals?|sum):?"


@dataclass(frozen=True)
class Table:
    """`cells` is indexed by line number; `numbers` is NaN where a cell is not a number."""

    cells: pd.DataFrame
    numbers: Array
    has_header: bool

    def labels(self, positions: list[int], notes: list[str]) -> pd.DataFrame:
        names = self.cells.columns
        return pd.DataFrame(
            {
                names[i]: label_column(names[i], self.cells.iloc[:, i], self.numbers[:, i], notes)
                for i in positions
            }
        )


def _starts_with_header(grid: pd.DataFrame, numbers: Array, rows_expected: int | None) -> bool:
    first = grid.iloc[0]
    numeric = np.isfinite(numbers[1:]).sum(axis=0) > (grid.iloc[1:] != "").sum().to_numpy() / 2
    if (numeric & np.isnan(numbers[0]) & ~is_blank(first)).any():
        return True
    if first.iloc[0] == "" and len(first) > 1 and (grid.iloc[1:, 0] != "").all():
        return True  # above an index

    # pandas names its columns 0, 1, 2, ...
    counting = [int(cell) for cell in first if cell.isascii() and cell.isdigit()]
    counts_up = counting in (list(range(len(counting))), list(range(1, len(counting) + 1)))
    one_row_over = rows_expected == len(grid) - 1 and counting[:1] == [0]
    if counts_up and (one_row_over or len(counting) >= max(2, numeric.sum())):
        return True
    if numeric.any():
        return False
    return not (grid.iloc[1:] == first).any().any()


def _is_footer(row: pd.Series, numbers: Array, above: Array) -> bool:
    """A row of totals, or a line of prose under a table of numbers."""
    numeric = np.isfinite(above).all(axis=0)
    present = numeric & np.isfinite(numbers)
    if row.astype("string[pyarrow]").str.fullmatch(_TOTAL).any():
        sums = np.isclose(numbers[present], above[:, present].sum(axis=0), rtol=1e-3, atol=1e-2)
        return bool(sums.mean() > 0.5) if present.any() else bool(numeric.any())
    return bool(numeric.sum() > 1 and (row != "").sum() == 1 and not np.isfinite(numbers).any())


def as_table(
    grid: pd.DataFrame, name: str, notes: list[str], rows_expected: int | None = None
) -> Table:
    if len(grid) < 2:
        raise InputError(f"{name} has only one line. It needs a row for each vector.")
    decimal_comma = uses_decimal_comma(grid)
    if decimal_comma:
        notes.append(f"Read the commas in {name}'s numbers as decimal marks.")
    # Apart from the first row, a column of numbers takes the quick path.
    top = parse_numbers(grid.iloc[0].astype("string[pyarrow]"), decimal_comma)
    body = [parse_numbers(cells, decimal_comma) for _, cells in grid.iloc[1:].items()]
    numbers = np.vstack([top, np.column_stack(body)])

    has_header = _starts_with_header(grid, numbers, rows_expected)
    header = list(grid.iloc[0]) if has_header else [""] * grid.shape[1]
    if has_header:
        kept = ~(grid == header).all(axis=1).to_numpy(dtype=bool)
        if grid.shape[1] == 1 and np.isfinite(top).all():
            kept = np.arange(len(grid)) > 0  # a label may equal a numbered header
        if repeats := int((~kept).sum()) - 1:
            notes.append(f"Skipped {counted(repeats, 'repeat')} of the header in {name}.")
        grid, numbers = grid[kept], numbers[kept]
    else:
        notes.append(f"{name} has no header row, so its columns are numbered.")

    while len(grid) > 2 and len(grid) != rows_expected:
        if not _is_footer(grid.iloc[-1], numbers[-1], numbers[:-1]):
            break
        notes.append(f"Skipped line {grid.index[-1]}, under the table in {name}.")
        grid, numbers = grid.iloc[:-1], numbers[:-1]
    return Table(grid.set_axis(column_names(header), axis=1), numbers, has_header)


def without_blank_rows(grid: pd.DataFrame) -> pd.DataFrame:
    return grid[(grid != "").any(axis=1).to_numpy(dtype=bool)]
