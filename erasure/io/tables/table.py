"""What every table offers, whichever format it came in."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa

from erasure.io.tables.cells import column_names
from erasure.utils.arrays import Array

# Names the index of a table whose row names only count its rows.
ROW_NAMES = "row names"
_UNNAMED = re.compile(r"|Unnamed: \d+(?:\.\d+)?|__index_level_\d+__")


class Table(ABC):
    """Columns are addressed by position."""

    rows: int
    is_numeric: Array  # one flag a column
    encoder = ""
    separator, decimal = ",", "."
    first_row = 0  # in its file, if it is one batch of many

    def __init__(self, name: str, header: list[str], has_header: bool = True) -> None:
        self.name, self.has_header = name, has_header
        self.names = column_names(header)
        # How pandas and R write their row labels.
        self.indexes = {
            i for i, cell in enumerate(header) if has_header and _UNNAMED.fullmatch(cell)
        }

    @abstractmethod
    def numbers(self, positions: list[int]) -> Array:
        """Rows x positions, with NaN where a cell is not a number."""

    @abstractmethod
    def cells(self, position: int) -> pa.Array:
        """A column as it is stored."""

    @abstractmethod
    def column(self, position: int, notes: list[str]) -> pd.Series:
        """A column as labels."""

    def place(self, row: int) -> str:
        return f"Row {self.first_row + row + 1:,} of {self.name}"

    def counts_rows(self, position: int) -> bool:
        if not self.is_numeric[position]:
            return False
        numbers = self.numbers([position])[:, 0]
        return bool(numbers[0] in (0, 1) and (np.diff(numbers) == 1).all())

    def labels(self, positions: Iterable[int], notes: list[str]) -> pd.DataFrame:
        columns, index = {}, pd.RangeIndex(self.rows)
        for i in positions:
            if i in self.indexes and self.counts_rows(i):
                notes.append(f"Skipped the column of row numbers in {self.name}.")
                first = int(self.numbers([i])[0, 0])
                index = pd.RangeIndex(first, first + self.rows, name=ROW_NAMES)
            else:
                columns[self.names[i]] = self.column(i, notes)
        return pd.DataFrame(columns, index=range(self.rows)).set_axis(index)
