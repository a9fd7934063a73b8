"""Tables to write, in which users' text stays text, and reads back as it was."""

import re
from collections.abc import Callable

import pandas as pd
import pyarrow as pa

from erasure.dataset import Dataset
from erasure.io.tables.cells import parse_numbers, reads_as_numbers
from erasure.io.tables.escaping import escape
from erasure.io.tables.typed_table import TypedTable
from erasure.io.tables.vector_columns import guess_vector_columns

Escape = Callable[[str], str]


def _text_cells(column: pd.Series, escaped: Escape) -> pd.Series:
    texts = column.astype("str")
    cells = pa.array(texts.fillna("").tolist(), pa.large_string())
    if reads_as_numbers(cells, parse_numbers(cells)):
        return "'" + texts
    return texts.map(escaped, na_action="ignore")


def as_cells(table: pd.DataFrame, escaped: Escape = escape) -> pd.DataFrame:
    safe = table.copy(deep=False)
    for name, kind in table.dtypes.items():
        if not pd.api.types.is_numeric_dtype(kind):
            safe[name] = _text_cells(table[name], escaped)
    return safe.rename(columns=escaped)


def csv_bytes(table: pd.DataFrame, separator: str = ",") -> bytes:
    """UTF-8 that spreadsheets open rightly, with an apostrophe before text that they would run."""
    # With both line-end characters here, a cell that holds either is quoted.
    text = as_cells(table).to_csv(index=False, sep=separator, lineterminator="\r\n")
    return text.encode("utf-8-sig")


def _reads_back(table: pd.DataFrame, names: list[str]) -> bool:
    if not table.columns.is_unique:
        return False
    columns = [pa.array(column, from_pandas=True) for _, column in table.items()]
    return guess_vector_columns(TypedTable("", list(table.columns), columns)) == names


def wide_table(data: Dataset) -> pd.DataFrame:
    """A column a dimension, under the names it came with if those are guessed right again."""

    def under(names: list[str]) -> pd.DataFrame:
        return pd.concat([data.columns, pd.DataFrame(data.vectors, columns=names)], axis=1)

    names = list(data.dimension_names)
    if names and _reads_back(table := under(names), names):
        return table
    prefix = "dim_"
    while any(re.fullmatch(rf"(?i){prefix}\d+", name) for name in data.columns):
        prefix += "_"
    return under([f"{prefix}{i}" for i in range(data.vectors.shape[1])])
