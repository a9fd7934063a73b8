"""A table whose columns know their types, as in Parquet and JSON."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
import pyarrow as pa

from erasure.errors import InputError
from erasure.io.contents import Contents, Format, Labels, ReadState
from erasure.io.source import Source
from erasure.io.tables.cells import matches, parse_numbers, text_column, without_unit
from erasure.io.tables.list_cells import holds_fractions_as_text, is_number_type, is_text_type
from erasure.io.tables.splitting import table_contents
from erasure.io.tables.table import Table
from erasure.utils.arrays import Array


class TypedTable(Table):
    suffix = ""

    def __init__(self, name: str, header: list[str], columns: list[pa.Array]) -> None:
        super().__init__(name, header)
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

    def column(self, position: int, notes: list[str]) -> pd.Series:
        cells = self._columns[position]
        is_whole = pa.types.is_integer(cells.type) or pa.types.is_boolean(cells.type)
        if is_whole and cells.null_count == 0:
            return pd.Series(cells.to_numpy(zero_copy_only=False))
        if is_number_type(cells.type):
            numbers = self.numbers([position])[:, 0].astype(float)
            if not (is_whole and (abs(numbers) >= 2**53).any()):  # a float would change long ids
                return pd.Series(numbers)
        return text_column([_as_text(value) for value in cells.to_pylist()])


def _holds_amounts(cells: pa.Array) -> bool:
    """Digits alone that were stored as text are codes."""
    sample = cells[:1000].drop_null()
    if not is_text_type(cells.type) or matches(sample, r"[-+]?\d*").all():
        return False
    return holds_fractions_as_text(sample) or without_unit(sample, ".") is not None


def _as_text(value: object) -> str | None:
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return None if value is None else str(value)


def typed_format(
    suffixes: tuple[str, ...],
    recognises: Callable[[Source], bool],
    open_table: Callable[[Source, list[str]], TypedTable],
) -> Format:
    def read(source: Source, reading: ReadState) -> Contents:
        table = open_table(source, reading.notes)
        return table_contents(table, reading, table.suffix)

    def labels(source: Source, rows: int) -> Iterator[Labels]:
        notes: list[str] = []
        table = open_table(source, notes)
        yield Labels(table.labels(range(len(table.names)), notes), notes)

    return Format(suffixes, recognises, read, labels)
