"""A CSV file that holds the vectors beside their labels."""

import re
from collections import defaultdict
from collections.abc import Collection

import numpy as np
import pandas as pd

from erasure.arrays import Array
from erasure.dataset import Dataset
from erasure.errors import InputError, listed, quoted
from erasure.limits import MAX_OBVIOUS_CLASSES, check_values
from erasure.readers.grid import read_grid
from erasure.readers.source import Source
from erasure.readers.table import Table, as_table, without_blank_rows

_LABEL_NAME = re.compile(r"(?i)(?:.*[_ ])?id|index|idx|row|unnamed: \d+|label|target|class")
_DIMENSION_NAME = re.compile(r"(?:[dexv]|dim[a-z]*|emb[a-z]*|vec[a-z]*)?[_ .]?#")
_LIST = r"(?s)\[\s*[-+.\d].*[,\s].*\]"


def _looks_like_labels(name: str, numbers: Array) -> bool:
    present = numbers[np.isfinite(numbers)]
    if _LABEL_NAME.fullmatch(name) or len(present) < 0.8 * len(numbers):
        return True
    if (present != np.round(present)).any():
        return False
    counts_rows = (np.diff(present) == 1).all()
    few_values = len(np.unique(present)) <= MAX_OBVIOUS_CLASSES
    return bool(few_values or counts_rows)


def _vector_positions(table: Table, label_columns: Collection[str]) -> list[int]:
    """A numbered family of columns (dim_0, dim_1, ...), or else the numbers that are not labels."""
    names = list(table.cells.columns)
    filled = (table.cells != "").sum().to_numpy()
    mostly_numbers = np.isfinite(table.numbers).sum(axis=0) > filled / 2
    free = [i for i, name in enumerate(names) if name not in label_columns]
    numeric = [i for i in free if mostly_numbers[i]]

    families = defaultdict(list)
    for i in free if table.has_header else []:
        if not re.fullmatch(r"column \d+", names[i]):
            families[re.sub(r"\d+", "#", names[i]).lower()].append(i)
    pattern = max(families, key=lambda key: mostly_numbers[families[key]].sum(), default="")
    family = families[pattern]
    least = 2 if _DIMENSION_NAME.fullmatch(pattern) else max(2, 0.75 * len(numeric))
    if mostly_numbers[family].sum() >= least:
        return sorted(family, key=lambda i: [int(n) for n in re.findall(r"\d+", names[i])])
    measured = [i for i in numeric if not _looks_like_labels(names[i], table.numbers[:, i])]
    return measured if len(measured) >= max(2, len(numeric) / 4) else numeric


def _from_columns(table: Table, positions: list[int], name: str) -> Array:
    vectors = table.numbers[:, positions]
    bad = np.argwhere(~np.isfinite(vectors))
    if len(bad):
        row, column = bad[0][0], positions[bad[0][1]]
        cell = table.cells.iloc[row, column]
        found = quoted(cell) if cell else "an empty cell"
        raise InputError(
            f"Line {table.cells.index[row]} of {name} has {found} in "
            f"column {quoted(table.cells.columns[column])}, where a vector needs a finite number "
            f"(NaN, infinite or unreadable cells: {len(bad):,}). Fill them in or drop those rows."
        )
    return np.ascontiguousarray(vectors)


def _from_lists(cells: pd.Series, name: str) -> Array:
    """A whole vector in each cell, as pandas writes a column of lists or arrays."""
    vectors: list[Array] = []
    for line, cell in cells.items():
        try:
            vectors.append(np.array(cell.strip("[]").replace(",", " ").split(), dtype=float))
        except ValueError as error:
            cause = "was shortened with '...'" if "..." in cell else "is not a list of numbers"
            raise InputError(
                f"The vector on line {line} of {name} {cause}. Save each one with .tolist()."
            ) from error
        if len(vectors[-1]) != len(vectors[0]):
            raise InputError(
                f"The vector on line {line} of {name} has {len(vectors[-1])} numbers where the "
                f"first has {len(vectors[0])}. Complete it or drop that row."
            )
    return np.array(vectors)


def read_csv(source: Source, label_columns: Collection[str] = ()) -> Dataset:
    """`label_columns` names columns that are not part of the vectors, whatever they hold."""
    notes: list[str] = []
    grid = without_blank_rows(read_grid(source, notes))
    check_values(*grid.shape)
    table = as_table(grid, source.name, notes)
    if table.cells.empty:
        raise InputError(f"{source.name} has a header and no rows. Add a row for each vector.")
    names = list(table.cells.columns)

    first_row = table.cells.iloc[0]
    positions = [i for i, cell in enumerate(first_row) if re.fullmatch(_LIST, cell)]
    dimension_names: tuple[str, ...] = ()
    if positions:
        positions = [max(positions, key=lambda i: len(first_row.iloc[i]))]
        vectors = _from_lists(table.cells.iloc[:, positions[0]], source.name)
        notes.append(f"Took the lists in {quoted(names[positions[0]])} as the vectors.")
    else:
        positions = _vector_positions(table, label_columns)
        if len(positions) < 2:
            raise InputError(
                f"{source.name} has no vectors: fewer than 2 of its columns ({listed(names)}) hold "
                "numbers. Add a column for each dimension, or use it as an .npy file's labels."
            )
        vectors = _from_columns(table, positions, source.name)
        dimension_names = tuple(names[i] for i in positions)
        notes.append(
            f"Took {len(positions):,} columns, {quoted(dimension_names[0])} to "
            f"{quoted(dimension_names[-1])}, as the vectors."
        )
    others = sorted(set(range(len(names))) - set(positions))
    columns = table.labels(others, notes)
    return Dataset(vectors, columns, notes, source.name, dimension_names=dimension_names)
