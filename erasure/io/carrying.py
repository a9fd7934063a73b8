"""Carry the columns beside the vectors into another format, as far as it can hold their types."""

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
    return is_number_type(kind) or is_text_type(kind) or kind in (pa.bool_(), pa.null())


def _fits_a_float(cells: pa.Array, limit: float) -> bool:
    if not pa.types.is_integer(cells.type):
        return True
    return bool((np.abs(cells.drop_null().to_numpy().astype(float)) < limit).all())


def arrow_holds(cells: pa.Array) -> bool:
    return True


def text_holds(cells: pa.Array) -> bool:
    return _is_simple(cells.type)


def json_holds(cells: pa.Array) -> bool:
    def holds(kind: pa.DataType) -> bool:
        if pa.types.is_nested(kind):
            return all(holds(kind.field(i).type) for i in range(kind.num_fields))
        return _is_simple(kind)

    return holds(cells.type)


def sheet_holds(cells: pa.Array) -> bool:
    """A spreadsheet keeps 15 digits, and knows no time zones."""
    is_time = pa.types.is_timestamp(cells.type) and cells.type.tz is None
    is_plain = _is_simple(cells.type) or is_time or pa.types.is_date(cells.type)
    return is_plain and _fits_a_float(cells, 1e15)


def array_holds(cells: pa.Array) -> bool:
    """An array marks a gap as NaN, which only a float can be."""
    if cells.null_count and pa.types.is_boolean(cells.type):
        return False
    return _is_simple(cells.type) and (not cells.null_count or _fits_a_float(cells, 2**53))


def as_json(value: Any) -> str:
    """Spell a value that JSON has no type for: bytes in base64, and times as in ISO 8601."""
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return str(value.isoformat() if hasattr(value, "isoformat") else value)


def as_text(cells: pa.Array) -> pa.Array:
    """Spell a column as text that loses no value. Lists and structures become JSON."""
    if is_text_type(cells.type):
        return cells.cast(pa.large_string())

    def spelled(value: Any) -> str | None:
        if value is None or (isinstance(value, float) and np.isnan(value)):
            return None
        if isinstance(value, list | dict):
            return json.dumps(value, ensure_ascii=False, default=as_json)
        return as_json(value)

    if pa.types.is_float32(cells.type):  # its shortest decimal, and not that of a float64
        return pc.if_else(pc.is_nan(cells), None, cells).cast(pa.large_string())
    return pa.array([spelled(value) for value in cells.to_pylist()], pa.large_string())


def _typed(cells: pa.Array, decimal: str, is_label: bool) -> pa.Array:
    """Give a text file's column a type, unless that would change a cell such as 2301.00010.

    A column that `is_label` was read as numbers for the audit, and stays numbers.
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
    if pd.api.types.is_numeric_dtype(column):
        return pa.array(column, from_pandas=True)
    return pa.array(column.astype("str").to_numpy(object, na_value=None), pa.large_string())


def stored_columns(data: Dataset) -> Columns:
    """Return the columns as their files hold them. Any that was made here follows as it is."""
    stored = dict(data.origin.original.cells) if data.origin.original else {}
    made = {name: cells_of(data.columns[name]) for name in data.columns if name not in stored}
    columns = stored | made
    return {name: columns[name] for name in dict.fromkeys([*data.columns, *stored])}


def _with_types(data: Dataset, holds: Holds) -> Columns:
    columns, original = stored_columns(data), data.origin.original
    if original and holds is not text_holds:
        decimal = data.origin.layout.decimal if data.origin.layout else "."
        labels = data.origin.options.get("label_columns", ())
        for name in original.untyped & columns.keys():
            columns[name] = _typed(columns[name], decimal, name in labels)
    return columns


def carried(data: Dataset, holds: Holds) -> Columns:
    """Return the columns to write. One whose type the format cannot hold becomes text."""
    columns = _with_types(data, holds)
    return {name: cells if holds(cells) else as_text(cells) for name, cells in columns.items()}


def conversion_notes(data: Dataset, holds: Holds, title: str) -> list[str]:
    """Say what is lost when the columns go into the format with this title."""
    columns, original, notes = _with_types(data, holds), data.origin.original, []
    if spelled := [name for name, cells in columns.items() if not holds(cells)]:
        notes.append(
            f"{title} has no type for {listed(spelled)}, so their values are written as text: "
            "lists as JSON, bytes in base64, and times as in ISO 8601."
        )
    if original is None:
        return notes
    texts = [name for name, cells in columns.items() if is_text_type(cells.type)]
    numeric = [name for name in texts if name in data.columns and name in original.untyped]
    numeric = [name for name in numeric if pd.api.types.is_numeric_dtype(data.columns[name])]
    if numeric and holds is not text_holds:
        notes.append(
            f"The numbers in {listed(numeric)} are written as text, so that each keeps its digits."
        )
    lost = [*original.structure]
    if others := [name for name in original.other_vectors if name not in columns]:
        lost.append(f"the vectors in {listed(others)}, which are not erased")
    if lost:
        notes.append(f"The {title} file leaves out {', and '.join(lost)}.")
    return notes
