"""A CSV file with one row of labels for each vector."""

import pandas as pd

from erasure.errors import InputError
from erasure.readers.grid import read_grid
from erasure.readers.source import Source
from erasure.readers.table import as_table, without_blank_rows

_TITLE_LINES = 10


def read_labels(source: Source, rows: int) -> tuple[pd.DataFrame, list[str]]:
    """The labels, and notes on how they were read."""
    grid_notes: list[str] = []
    grid = read_grid(source, grid_notes)
    filled = without_blank_rows(grid)
    # A blank line is padding, an unlabelled row, or the end of a title. The count says which.
    gaps = f"Read the blank lines in {source.name} as unlabelled rows."
    readings = [(filled, []), (grid, [gaps]), (grid.loc[: filled.index[-1]], [gaps])]
    for line in grid.index[:_TITLE_LINES].difference(filled.index):
        if len(below := filled.loc[line:]) == rows + 1:
            readings.append((below, [f"Skipped the title above line {line} of {source.name}."]))
    found = []
    for candidate, remarks in readings:
        notes = [*grid_notes, *remarks]
        table = as_table(candidate, source.name, notes, rows)
        found.append(len(table.cells))
        if found[-1] == rows:
            return table.labels(list(range(grid.shape[1])), notes), notes
    header = " under its header" if table.has_header else " and no header"
    raise InputError(
        f"There are {rows:,} vectors, but {source.name} has {found[0]:,} rows of labels{header}. "
        "Give a header, then one row for each vector, in the same order."
    )
