"""The interface that tables of every format share."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa

from erasure.dataset.original import Original
from erasure.io.contents import Labels
from erasure.io.tables.cells import column_names
from erasure.utils.arrays import Array

# The name given to a table's index if the file's row names only count its rows.
ROW_NAMES = "row names"
_UNNAMED = re.compile(r"|Unnamed: \d+(?:\.\d+)?|__index_level_\d+__")


@dataclass(frozen=True)
class Edit:
    """The changes to make when a table is written again.

    rows, vectors: the rows that get new vectors, in ascending order, and those vectors.
    dropped: the rows to leave out, because they still hold vectors that are not erased.
    positions: the columns that take one dimension each.
    cells: for columns that hold a complete vector in each cell, the new cells of the `rows`.

    With neither `positions` nor `cells`, the vectors are added to a table that had none.
    """

    rows: Array
    vectors: Array
    dropped: Array
    positions: list[int] = field(default_factory=list)
    cells: Mapping[int, pa.Array] = field(default_factory=dict)

    @property
    def adds_vectors(self) -> bool:
        return not (self.positions or self.cells)


class Table(ABC):
    """A table whose columns are addressed by position.

    suffixes: the suffixes of its format, or none if that format cannot be written.
    usual_suffix: the default output format, if that is not the first of the `suffixes`.
    can_drop_rows, can_add_vectors: what `rewrite` can do besides replacing cells.
    structure: what the file holds besides its cells, which another format would lose.
    """

    rows: int
    is_numeric: Array  # one flag a column
    encoder = ""
    separator, decimal = ",", "."
    first_row = 0  # the number of this table's first row in the file, if it is one batch of many
    suffixes: tuple[str, ...] = ()
    usual_suffix = ""
    can_drop_rows = can_add_vectors = True
    structure: tuple[str, ...] = ()

    def __init__(self, name: str, header: list[str], has_header: bool = True) -> None:
        self.name, self.has_header = name, has_header
        self.names = column_names(header)
        self.notes: list[str] = []
        # pandas and R write their row labels in a column without a name.
        self.indexes = {
            i for i, cell in enumerate(header) if has_header and _UNNAMED.fullmatch(cell)
        }

    @abstractmethod
    def numbers(self, positions: list[int]) -> Array:
        """Return these columns as a matrix, with NaN where a cell is not a number."""

    @abstractmethod
    def cells(self, position: int) -> pa.Array:
        """Return a column as text, numbers or lists."""

    @abstractmethod
    def stored(self, position: int) -> pa.Array:
        """Return a column as the file holds it, to be carried into another format."""

    def is_untyped(self, position: int) -> bool:
        """Return True if the stored cells are text only because the format has no other type."""
        return False

    def rewrite(self, edit: Edit, file: IO[bytes]) -> None:
        """Write the table with the edit applied. Only a table with `suffixes` supports this."""
        raise NotImplementedError

    @abstractmethod
    def column(self, position: int, notes: list[str]) -> pd.Series:
        """Return a column as labels, and add any notes on how it was read."""

    def place(self, row: int) -> str:
        """Describe where a row is in the file, for the start of an error message."""
        return f"Row {self.first_row + row + 1:,} of {self.name}"

    def counts_rows(self, position: int) -> bool:
        """Return True if a column only counts the rows, from 0 or from 1."""
        if not self.is_numeric[position]:
            return False
        numbers = self.numbers([position])[:, 0]
        return bool(numbers[0] in (0, 1) and (np.diff(numbers) == 1).all())

    def labels(self, positions: Iterable[int], notes: list[str]) -> tuple[pd.DataFrame, Original]:
        """Return these columns as labels, and as they are stored."""
        columns, cells, untyped = {}, {}, set()
        index = pd.RangeIndex(self.rows)
        for i in positions:
            name = self.names[i]
            if i in self.indexes and self.counts_rows(i):
                notes.append(f"Skipped the column of row numbers in {self.name}.")
                first = int(self.numbers([i])[0, 0])
                index = pd.RangeIndex(first, first + self.rows, name=ROW_NAMES)
                continue
            columns[name], cells[name] = self.column(i, notes), self.stored(i)
            if self.is_untyped(i):
                untyped.add(name)
        original = Original(np.arange(self.rows), cells, frozenset(untyped), (), self.structure)
        return pd.DataFrame(columns, index=range(self.rows)).set_axis(index), original

    def as_labels(self, doubt: str = "") -> Labels:
        """Return every column as labels. `doubt` is a hint to show if the row count is wrong."""
        notes = [*self.notes]
        return Labels(*self.labels(range(len(self.names)), notes), notes, doubt)
