"""Tables to write, in which users' text stays text, and reads back as it was."""

import re
from collections.abc import Callable, Iterable, Sequence

import pandas as pd
import pyarrow as pa

from erasure.dataset import Dataset
from erasure.io.tables.cells import escape, parse_numbers, reads_as_numbers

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


def csv_bytes(
    table: pd.DataFrame,
    separator: str = ",",
    decimal: str = ".",
    *,
    header: bool = True,
    labels: Iterable[str] = (),
) -> bytes:
    """UTF-8 that spreadsheets open rightly, with an apostrophe before text that they would run."""
    cells = as_cells(table, escape, decimal)
    for name in labels:  # a gap or one fraction makes floats of a whole column, but 3 stays 3
        if pd.api.types.is_float_dtype(table[name]):
            plain = table[name].astype("str").str.removesuffix(".0")
            cells[escape(name)] = plain.str.replace(".", decimal)
    # With both line-end characters here, a cell that holds either is quoted.
    text = cells.to_csv(
        index=False, sep=separator, decimal=decimal, header=header, lineterminator="\r\n"
    )
    return text.encode("utf-8-sig")


def list_name(data: Dataset) -> str | None:
    """The column in which each vector came whole, if there was one."""
    layout = data.origin.layout
    names = layout.vector_columns if layout and not layout.encoding else ()
    return names[0] if len(names) == 1 and names[0] not in data.columns else None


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
    """A column a dimension, under the names that they came with, if any."""

    def under(names: list[str]) -> pd.DataFrame:
        table = pd.concat([data.columns, pd.DataFrame(data.vectors, columns=names)], axis=1)
        return table[in_input_order(data, names)] if table.columns.is_unique else table

    names = list(data.dimension_names)
    if names and (table := under(names)).columns.is_unique:
        return table
    prefix = "dim_"
    while any(re.fullmatch(rf"(?i){prefix}\d+", name) for name in data.columns):
        prefix += "_"
    return under([f"{prefix}{i}" for i in range(data.vectors.shape[1])])
