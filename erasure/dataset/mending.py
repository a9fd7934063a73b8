"""Drop rows and treat codes as missing values, which are remedies that the audit suggests."""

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
    """Return each row's original number, from before any rows were left out."""
    left_out = data.origin.options.get("leave_out", [])
    return np.delete(np.arange(len(data.vectors) + len(left_out)), left_out)


def _record_edit(data: Dataset, option: str, values: list[int] | list[str], note: str) -> Dataset:
    """Add the values to an option in the data's origin, and add the note to the data's notes."""
    options = data.origin.options
    options = {**options, option: sorted({*options.get(option, []), *values})}
    return replace(data, notes=[*data.notes, note], origin=replace(data.origin, options=options))


def _take_pictures(pictures: Pictures, rows: Array) -> Pictures:
    without = pictures.without
    return Pictures(
        pictures.canvas,
        [pictures.thumbnails[row] for row in rows] if pictures.thumbnails else (),
        without and (lambda row, name: without(int(rows[row]), name)),
    )


def without_rows(data: Dataset, named: Collection[int | str], why: str = "as asked") -> Dataset:
    """Drop the rows with these original numbers, and add a note that ends with `why`.

    An item of `named` may be several numbers in one string, separated by commas.
    """
    numbers = row_numbers(data)
    last = len(numbers) + len(data.origin.options.get("leave_out", [])) - 1
    entries = [part.strip() for item in named for part in str(item).split(",")]
    for part in entries:
        if not part.isdecimal() or int(part) > last:
            raise InputError(
                f"Cannot leave out row {quoted(part)}. Give whole numbers from 0 to {last}."
            )
    left_out = [int(part) for part in entries]
    remaining = np.flatnonzero(~np.isin(numbers, left_out))
    if not len(remaining):
        raise InputError("That would leave out every row. Name fewer rows.")
    if len(remaining) == len(numbers):
        return data
    original = data.origin.original
    subset = replace(
        data,
        origin=replace(data.origin, original=original and original.take(remaining)),
        vectors=data.vectors[remaining],
        columns=data.columns.iloc[remaining],
        pictures=data.pictures and _take_pictures(data.pictures, remaining),
    )
    note = f"Left out {counted(len(numbers) - len(remaining), 'row')}, {why}."
    return _record_edit(subset, "leave_out", left_out, note)


def _with_missing(data: Dataset, assignment: str) -> Dataset:
    """Treat one value of one column as missing. `assignment` has the form COLUMN=VALUE."""
    name, equals, code = assignment.rpartition("=")
    if not equals:
        raise InputError(f"The missing code is {quoted(assignment)}. Write COLUMN=VALUE.")
    column = data.column(name)
    is_code = column.astype("str") == code
    if pd.api.types.is_numeric_dtype(column):
        is_code = column == pd.to_numeric(code, errors="coerce")
    if not is_code.any():
        raise InputError(
            f"{quoted(name)} is never {quoted(code)}. Check how the code for a missing value "
            "is written."
        )
    columns = data.columns.copy()
    columns[name] = column.mask(is_code)
    if pd.api.types.is_string_dtype(column):  # without the code, the column may be numeric
        with suppress(ValueError):
            columns[name] = pd.to_numeric(columns[name])
    note = f"Took {code} in {quoted(name)} as missing, in {counted(int(is_code.sum()), 'row')}."
    return _record_edit(replace(data, columns=columns), "missing", [assignment], note)


def apply_row_edits(
    data: Dataset, leave_out: Collection[int | str] = (), missing: Collection[str] = ()
) -> Dataset:
    """Apply the options `missing` and `leave_out` of `erasure.load`.

    The data's origin records both, so that a command can repeat them.
    """
    for assignment in missing:
        data = _with_missing(data, assignment)
    return without_rows(data, leave_out) if len(leave_out) else data
