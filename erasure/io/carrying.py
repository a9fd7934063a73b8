"""Convert the non-vector columns for another format, and keep their types where it allows."""

import base64
import json
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from erasure.dataset import Dataset
from erasure.errors import listed
from erasure.io.tables.cells import is_blank, matches, parse_numbers, reads_as_numbers
from erasure.io.tables.list_cells import is_number_type, is_text_type

Columns = dict[str, pa.Array]
Holds = Callable[[pa.Array], bool]  # whether a format can store a column in its own type


def _is_simple(kind: pa.DataType) -> bool:
    """Return True for numbers, text, booleans and the null type."""
    return is_number_type(kind) or is_text_type(kind) or kind in (pa.bool_(), pa.null())


def _fits_a_float(cells: pa.Array, limit: float) -> bool:
    """Return False if the column holds an integer whose absolute value is `limit` or more."""
    if not pa.types.is_integer(cells.type):
        return True
    return bool((np.abs(cells.drop_null().to_numpy().astype(float)) < limit).all())


def arrow_holds(cells: pa.Array) -> bool:
    """Return True, because Arrow and Parquet can store every type of column."""
    return True


def text_holds(cells: pa.Array) -> bool:
    """Return True if a CSV or TSV file can store this column without converting it."""
    return _is_simple(cells.type)


def json_holds(cells: pa.Array) -> bool:
    """Return True if JSON can store this column without converting it to text."""

    def holds(kind: pa.DataType) -> bool:
        if pa.types.is_nested(kind):
            return all(holds(kind.field(i).type) for i in range(kind.num_fields))
        return _is_simple(kind)

    return holds(cells.type)


def sheet_holds(cells: pa.Array) -> bool:
    """Return True if a spreadsheet can store this column without converting it to text.

    A spreadsheet keeps only 15 digits of a number, and has no time zones.
    """
    is_time = pa.types.is_timestamp(cells.type) and cells.type.tz is None
    is_plain = _is_simple(cells.type) or is_time or pa.types.is_date(cells.type)
    return is_plain and _fits_a_float(cells, 1e15)


def array_holds(cells: pa.Array) -> bool:
    """Return True if a NumPy array can store this column without converting it to text.

    An array marks missing values as NaN, so a column that has any must convert to floats exactly.
    """
    if cells.null_count and pa.types.is_boolean(cells.type):
        return False
    return _is_simple(cells.type) and (not cells.null_count or _fits_a_float(cells, 2**53))


def as_json(value: Any) -> str:
    """Convert a value that JSON has no type for to text: bytes to base64, and times to ISO 8601."""
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return str(value.isoformat() if hasattr(value, "isoformat") else value)


def as_text(cells: pa.Array) -> pa.Array:
    """Convert a column to text without losing information. Lists and structs become JSON."""
    if is_text_type(cells.type):
        return cells.cast(pa.large_string())

    def to_text(value: Any) -> str | None:
        if value is None or (isinstance(value, float) and np.isnan(value)):
            return None
        if isinstance(value, list | dict):
            return json.dumps(value, ensure_ascii=False, default=as_json)
        return as_json(value)

    if pa.types.is_float32(cells.type):  # Python would print it with a float64's extra digits
        return pc.if_else(pc.is_nan(cells), None, cells).cast(pa.large_string())
    return pa.array([to_text(value) for value in cells.to_pylist()], pa.large_string())


def _parse_numeric_column(cells: pa.Array, decimal: str, is_label: bool) -> pa.Array:
    """Convert a text file's column to numbers, unless that would change a cell such as 2301.00010.

    If `is_label` is true, the audit has already used the column as numbers, so it is converted even
    if that drops such zeros.
    """
    filled = cells.fill_null("")
    numbers = parse_numbers(filled, decimal == ",")
    if not reads_as_numbers(filled, numbers):
        return cells
    is_missing = is_blank(filled)
    if (is_missing | matches(filled, r"0|-?[1-9]\d*")).all():
        return pa.array(np.nan_to_num(numbers).astype(np.int64), mask=is_missing)
    texts = (text.replace(decimal, ".") for text in filled.filter(~is_missing).to_pylist())
    pairs = zip(texts, map(repr, numbers[~is_missing].tolist()), strict=True)
    if is_label or all(shortest in (text, f"{text}.0") for text, shortest in pairs):
        return pa.array(numbers, mask=is_missing)
    return cells


def cells_of(column: pd.Series) -> pa.Array:
    """Convert a pandas column to an Arrow array of numbers or of text."""
    if pd.api.types.is_numeric_dtype(column):
        return pa.array(column, from_pandas=True)
    return pa.array(column.astype("str").to_numpy(object, na_value=None), pa.large_string())


def stored_columns(data: Dataset) -> Columns:
    """Return the non-vector columns as their files store them, and any that were added since."""
    stored = dict(data.origin.original.cells) if data.origin.original else {}
    names = [name for name in data.columns if name not in data.origin.derived]
    added = {name: cells_of(data.columns[name]) for name in names if name not in stored}
    columns = stored | added
    return {name: columns[name] for name in dict.fromkeys([*names, *stored])}


def _with_types(data: Dataset, holds: Holds) -> Columns:
    """Return the stored columns, with numeric text converted to numbers if the format has types."""
    columns, original = stored_columns(data), data.origin.original
    if original and holds is not text_holds:
        decimal = data.origin.layout.decimal if data.origin.layout else "."
        labels = data.origin.options.get("label_columns", ())
        for name in original.untyped & columns.keys():
            columns[name] = _parse_numeric_column(columns[name], decimal, name in labels)
    return columns


def carried(data: Dataset, holds: Holds) -> Columns:
    """Return the non-vector columns to write, as text where the format lacks their type."""
    columns = _with_types(data, holds)
    return {name: cells if holds(cells) else as_text(cells) for name, cells in columns.items()}


def conversion_notes(data: Dataset, holds: Holds, title: str) -> list[str]:
    """Return notes on what is lost or changed when the columns are written in another format.

    holds: tells whether the format can store a column in its own type.
    title: the format's name, such as "Parquet".
    """
    columns, original, notes = _with_types(data, holds), data.origin.original, []
    if unsupported := [name for name, cells in columns.items() if not holds(cells)]:
        notes.append(
            f"{title} has no type for the values in {listed(unsupported)}, so they are written as "
            "text: lists as JSON, bytes in base64, and times in the ISO 8601 format."
        )
    if original is None:
        return notes
    texts = [name for name, cells in columns.items() if is_text_type(cells.type)]
    numeric = [name for name in texts if name in data.columns and name in original.untyped]
    numeric = [name for name in numeric if pd.api.types.is_numeric_dtype(data.columns[name])]
    if numeric and holds is not text_holds:
        notes.append(
            f"The numbers in {listed(numeric)} are written as text, so that none of their digits "
            "change."
        )
    lost = [*original.structure]
    if omitted_vectors := [name for name in original.other_vectors if name not in columns]:
        lost.append(f"the vectors in {listed(omitted_vectors)}, which are not erased")
    if lost:
        notes.append(f"The {title} file leaves out {', and '.join(lost)}.")
    return notes
