"""Leave rows out, and read codes as missing values, as an audit's warnings advise."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from erasure.dataset import Dataset
from erasure.dataset.pictures import Pictures
from erasure.errors import InputError, counted, quoted
from erasure.utils.arrays import Array


def row_numbers(data: Dataset) -> Array:
    """Each row's number as it was read, before any were left out."""
    gone = data.origin.options.get("leave_out", [])
    return np.delete(np.arange(len(data.vectors) + len(gone)), gone)


def _recorded(data: Dataset, option: str, values: list[int] | list[str], note: str) -> Dataset:
    options = data.origin.options
    options = {**options, option: sorted({*options.get(option, []), *values})}
    return replace(data, notes=[*data.notes, note], origin=replace(data.origin, options=options))


def _some_pictures(pictures: Pictures, rows: Array) -> Pictures:
    without = pictures.without
    return Pictures(
        pictures.canvas,
        [pictures.thumbnails[row] for row in rows] if pictures.thumbnails else (),
        without and (lambda row, name: without(int(rows[row]), name)),
    )


def without_rows(data: Dataset, named: Collection[int | str], why: str = "as asked") -> Dataset:
    numbers = row_numbers(data)
    last = len(numbers) + len(data.origin.options.get("leave_out", [])) - 1
    typed = [part.strip() for item in named for part in str(item).split(",")]
    for part in typed:
        if not part.isdecimal() or int(part) > last:
            raise InputError(
                f"Cannot leave out row {quoted(part)}. Give whole numbers from 0 to {last}."
            )
    gone = [int(part) for part in typed]
    if not len(kept := np.flatnonzero(~np.isin(numbers, gone))):
        raise InputError("That would leave out every row. Name fewer.")
    if len(kept) == len(numbers):
        return data
    original = data.origin.original
    fewer = replace(
        data,
        origin=replace(data.origin, original=original and original.take(kept)),
        vectors=data.vectors[kept],
        columns=data.columns.iloc[kept],
        pictures=data.pictures and _some_pictures(data.pictures, kept),
    )
    note = f"Left out {counted(len(numbers) - len(kept), 'row')}, {why}."
    return _recorded(fewer, "leave_out", gone, note)


def _with_missing(data: Dataset, assignment: str) -> Dataset:
    name, equals, code = assignment.rpartition("=")
    if not equals:
        raise InputError(f"The missing code is {quoted(assignment)}. Write COLUMN=VALUE.")
    column = data.column(name)
    is_code = column.astype("str") == code
    if pd.api.types.is_numeric_dtype(column):
        is_code = column == pd.to_numeric(code, errors="coerce")
    if not is_code.any():
        raise InputError(f"{quoted(name)} is never {quoted(code)}. Check the code.")
    columns = data.columns.copy()
    columns[name] = column.mask(is_code)
    if pd.api.types.is_string_dtype(column):  # the code may be all that kept it from being numbers
        with suppress(ValueError):
            columns[name] = pd.to_numeric(columns[name])
    note = f"Took {code} in {quoted(name)} as missing, in {counted(int(is_code.sum()), 'row')}."
    return _recorded(replace(data, columns=columns), "missing", [assignment], note)


def apply_row_edits(
    data: Dataset, leave_out: Collection[int | str] = (), missing: Collection[str] = ()
) -> Dataset:
    """`erasure.load` explains both. The origin records them, so that a command can repeat them."""
    for assignment in missing:
        data = _with_missing(data, assignment)
    return without_rows(data, leave_out) if len(leave_out) else data
