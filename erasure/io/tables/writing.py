"""Write a new table, in which a spreadsheet cannot run the user's text as a formula."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa

from erasure.dataset import Dataset
from erasure.io.carrying import Columns, as_text, carried, text_holds
from erasure.io.tables.cells import guarded
from erasure.io.tables.list_cells import is_number_type
from erasure.io.tables.new_cells import spelled_rows


def csv_bytes(table: pd.DataFrame) -> bytes:
    """Return the table as CSV for spreadsheets, with an apostrophe before any formula."""
    cells = table.copy(deep=False)
    for name, kind in table.dtypes.items():
        if not pd.api.types.is_numeric_dtype(kind):
            cells[name] = table[name].astype("str").map(guarded, na_action="ignore")
    # With both line-end characters here, a cell that holds either is quoted.
    text = cells.rename(columns=guarded).to_csv(index=False, lineterminator="\r\n")
    return text.encode("utf-8-sig")


def _cell_texts(cells: pa.Array, decimal: str) -> list[str]:
    texts = as_text(cells).fill_null("").to_pylist()
    if is_number_type(cells.type):  # one gap or fraction makes a column floats, but 3 stays "3"
        return [text.removesuffix(".0").replace(".", decimal) for text in texts]
    return list(texts)


def columns_as_text(data: Dataset, decimal: str = ".") -> pd.DataFrame:
    """Return the columns beside the vectors, with each cell spelled as its file has it."""
    columns = carried(data, text_holds)
    texts = {name: _cell_texts(cells, decimal) for name, cells in columns.items()}
    return pd.DataFrame(texts, index=data.columns.index)


def list_name(data: Dataset, columns: Iterable[str]) -> str | None:
    """Return the name of the column that held a complete vector in each cell, if there was one."""
    layout = data.origin.layout
    names = layout.vector_columns if layout and not layout.encoding else ()
    return names[0] if len(names) == 1 and names[0] not in columns else None


def in_input_order(data: Dataset, columns: Iterable[str], dimensions: Sequence[str]) -> list[str]:
    """Order the columns and the `dimensions` as they stood in the table that was read.

    Vectors that came in one cell stay together, and columns of other files come last.
    """
    columns, layout = list(columns), data.origin.layout
    names = [*columns, *dimensions]
    if layout is None:
        return names
    place = {name: i for i, name in enumerate(layout.columns)}
    sources = list(layout.vector_columns)
    if layout.encoding:
        sources = [part.column for part in layout.encoding.parts for _ in part.names]
    if len(sources) != len(dimensions):
        sources = (sources or [""])[:1] * len(dimensions)
    places = [place.get(name, len(place)) for name in (*columns, *sources)]
    return [name for _, name in sorted(zip(places, names, strict=True), key=lambda pair: pair[0])]


def numbered_dimensions(count: int, taken: Iterable[str]) -> list[str]:
    """Return dim_0, dim_1 and so on, with a longer prefix if the table has such names already."""
    prefix, taken = "dim_", list(taken)
    while any(re.fullmatch(rf"(?i){prefix}\d+", name) for name in taken):
        prefix += "_"
    return [f"{prefix}{i}" for i in range(count)]


def dimension_names(data: Dataset, columns: Iterable[str]) -> list[str]:
    """Return the names that the dimensions came with, if they are free, or else numbered ones."""
    names, columns = list(data.dimension_names), list(columns)
    if names and len({*names, *columns}) == len(names) + len(columns):
        return names
    return numbered_dimensions(data.vectors.shape[1], columns)


def wide_columns(data: Dataset, columns: Columns) -> Columns:
    """Return the columns together with one for each dimension, in the input's order."""
    names = dimension_names(data, columns)
    both = columns | dict(zip(names, map(pa.array, np.asfortranarray(data.vectors).T), strict=True))
    return {name: both[name] for name in in_input_order(data, columns, names)}


def write_delimited(data: Dataset, file: IO[bytes], separator: str, decimal: str) -> None:
    table = columns_as_text(data, decimal)
    dimensions = dimension_names(data, table)
    place = {name: i for i, name in enumerate([*table, *dimensions])}
    names = in_input_order(data, table, dimensions)
    order = [place[name] for name in names]
    # Without the byte-order mark, Excel garbles UTF-8.
    text = io.TextIOWrapper(file, "utf-8-sig", newline="")
    writer = csv.writer(text, delimiter=separator, lineterminator="\r\n")
    writer.writerow(map(guarded, names))
    for cells, numbers in zip(table.to_numpy().tolist(), spelled_rows(data.vectors), strict=True):
        if decimal != ".":
            numbers = [number.replace(".", decimal) for number in numbers]
        row = [*map(guarded, cells), *numbers]
        writer.writerow([row[i] for i in order])
    text.flush()
    text.detach()  # or it would close the file
