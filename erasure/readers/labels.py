"""A CSV file with one row of labels for each vector."""

import pandas as pd

from erasure.errors import InputError
from erasure.readers.grid import read_grid
from erasure.readers.source import Source
from erasure.readers.table import as_table, without_blank_rows


def read_labels(source: Source, rows: int) -> tuple[pd.DataFrame, list[str]]:
    """The labels, and notes on how they were read."""
    grid_notes: list[str] = []
    grid = read_grid(source, grid_notes)
    filled = without_blank_rows(grid)
    # A blank line is padding, or an unlabelled row. The number of vectors says which.
    found = []
    for candidate in (filled, grid, grid.loc[: filled.index[-1]]):
        notes = list(grid_notes)
        table = as_table(candidate, source.name, notes, rows)
        found.append(len(table.cells))
        if found[-1] == rows:
            if candidate is not filled:
                notes.append(f"Read the blank lines in {source.name} as unlabelled rows.")
            return table.labels(list(range(grid.shape[1])), notes), notes
    header = " under its header" if table.has_header else " and no header"
    raise InputError(
        f"There are {rows:,} vectors, but {source.name} has {found[0]:,} rows of labels{header}. "
        "Give a header, then one row for each vector, in the same order."
    )
