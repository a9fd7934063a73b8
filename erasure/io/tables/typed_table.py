"""A table whose columns know their types, as in Parquet and JSON."""

import numpy as np
import pandas as pd
import pyarrow as pa

from erasure.errors import InputError
from erasure.io.tables.cells import matches, parse_numbers, text_column, without_unit
from erasure.io.tables.list_cells import holds_fractions_as_text, is_number_type, is_text_type
from erasure.io.tables.table import Table
from erasure.utils.arrays import Array


class TypedTable(Table):
    def __init__(self, name: str, header: list[str], stored: list[pa.Array]) -> None:
        super().__init__(name, header)
        self._stored, columns = stored, [_plain(column) for column in stored]
        if not columns or len(columns[0]) == 0:
            raise InputError(f"{name} has no rows. Save it again with a row for each vector.")
        self._columns, self.rows = columns, len(columns[0])
        self.is_numeric = np.array([is_number_type(c.type) or _holds_amounts(c) for c in columns])

    def numbers(self, positions: list[int]) -> Array:
        narrow = all(self._columns[i].type in (pa.float16(), pa.float32()) for i in positions)
        numbers = np.full((self.rows, len(positions)), np.nan, np.float32 if narrow else float)
        for place, i in enumerate(positions):
            if is_text_type(self._columns[i].type):
                cells = self._columns[i].fill_null("")
                numbers[:, place] = parse_numbers(without_unit(cells, ".") or cells)
            elif self.is_numeric[i] or pa.types.is_boolean(self._columns[i].type):
                numbers[:, place] = self._columns[i].cast(pa.float64(), safe=False)
        return numbers

    def cells(self, position: int) -> pa.Array:
        return self._columns[position]

    def stored(self, position: int) -> pa.Array:
        return self._stored[position]

    def column(self, position: int, notes: list[str]) -> pd.Series:
        return labels_of(self._columns[position])


def _plain(cells: pa.Array) -> pa.Array:
    """Return the cells in the few types that the rest of the reader knows."""
    if isinstance(cells, pa.ExtensionArray):
        cells = cells.storage
    if pa.types.is_decimal(cells.type):
        return cells.cast(pa.float64())
    if pa.types.is_temporal(cells.type):
        return cells.cast(pa.large_string())
    return cells


def labels_of(cells: pa.Array) -> pd.Series:
    """Return typed cells as labels: numbers, booleans or text."""
    is_integer = pa.types.is_integer(cells.type) or pa.types.is_boolean(cells.type)
    if is_integer and cells.null_count == 0:
        return pd.Series(cells.to_numpy(zero_copy_only=False))
    if is_number_type(cells.type):
        numbers = cells.to_numpy(zero_copy_only=False).astype(float)
        if not (is_integer and (abs(numbers) >= 2**53).any()):  # a float would change long ids
            return pd.Series(numbers)
    return text_column([_as_text(value) for value in cells.to_pylist()])


def _holds_amounts(cells: pa.Array) -> bool:
    """Return True if a text column holds decimals or amounts. Plain digits are taken for codes."""
    sample = cells[:1000].drop_null()
    if not is_text_type(cells.type) or matches(sample, r"[-+]?\d*").all():
        return False
    return holds_fractions_as_text(sample) or without_unit(sample, ".") is not None


def _as_text(value: object) -> str | None:
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return None if value is None else str(value)
