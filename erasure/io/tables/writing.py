"""Tables to write, in which users' text stays text, and reads back as it was."""

import re
from collections.abc import Callable, Sequence

import pandas as pd
import pyarrow as pa

from erasure.dataset import Dataset
from erasure.io.tables.cells import parse_numbers, reads_as_numbers
from erasure.io.tables.escaping import escape
from erasure.io.tables.typed_table import TypedTable
from erasure.io.tables.vector_columns import guess_vector_columns

Escape = Callable[[str], str]


def _text_cells(column: pd.Series, escaped: Escape, decimal: str) -> pd.Series:
    texts = column.astype("str")
    cells = pa.array(texts.fillna("").tolist(), pa.large_string())
    if reads_as_numbers(cells, parse_numbers(cells, decimal == ",")):
        return "'" + texts
    return texts.map(escaped, na_action="ignore")


def as_cells(table: pd.DataFrame, escaped: Escape = escape, decimal: str = ".") -> pd.DataFrame:
    safe = table.copy(deep=False)
    for name, kind in table.dtypes.items():
        if not pd.api.types.is_numeric_dtype(kind):
            safe[name] = _text_cells(table[name], escaped, decimal)
    return safe.rename(columns=escaped)


def csv_bytes(table: pd.DataFrame, separator: str = ",", decimal: str = ".") -> bytes:
    """UTF-8 that spreadsheets open rightly, with an apostrophe before text that they would run."""
    # With both line-end characters here, a cell that holds either is quoted.
    text = as_cells(table, escape, decimal).to_csv(
        index=False, sep=separator, decimal=decimal, lineterminator="\r\n"
    )
    return text.encode("utf-8-sig")


def _reads_back(table: pd.DataFrame, names: list[str]) -> bool:
    columns = [pa.array(column, from_pandas=True) for _, column in table.items()]
    return guess_vector_columns(TypedTable("", list(table.columns), columns)) == names


def in_input_order(data: Dataset, dimensions: Sequence[str]) -> list[str]:
    """The names of the columns and of the `dimensions`, each where it stood in the table that was
    read. Vectors that came in one cell stay together, and columns of other files come last."""
    names, layout = [*data.columns, *dimensions], data.origin.layout
    if layout is None:
        return names
    place = {name: i for i, name in enumerate(layout.columns)}
    sources = list(layout.vector_columns)
    if layout.encoding:
        sources = [part.column for part in layout.encoding.parts for _ in part.names]
    if len(sources) != len(dimensions):
        sources = (sources or [""])[:1] * len(dimensions)
    places = [place.get(name, len(place)) for name in (*data.columns, *sources)]
    return [name for _, name in sorted(zip(places, names, strict=True), key=lambda pair: pair[0])]


def wide_table(data: Dataset) -> pd.DataFrame:
    """A column a dimension, under the names it came with if those are guessed right again."""

    def under(names: list[str]) -> pd.DataFrame:
        table = pd.concat([data.columns, pd.DataFrame(data.vectors, columns=names)], axis=1)
        return table[in_input_order(data, names)] if table.columns.is_unique else table

    names = list(data.dimension_names)
    can_keep = names and (table := under(names)).columns.is_unique
    is_told_by_eraser = data.origin.encoding or "like" in data.origin.options
    if can_keep and (is_told_by_eraser or _reads_back(table, names)):
        return table
    prefix = "dim_"
    while any(re.fullmatch(rf"(?i){prefix}\d+", name) for name in data.columns):
        prefix += "_"
    return under([f"{prefix}{i}" for i in range(data.vectors.shape[1])])
