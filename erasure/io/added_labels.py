"""Read and write the labels file that holds the columns which a user has made in the app.

The file has a column `row` with each row's number, and then the columns of labels. If a column was
made from the vectors themselves, the file also has a column whose name ends in " labelled by", and
whose cells say "model".
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from erasure.dataset import Dataset
from erasure.dataset.mending import row_numbers
from erasure.errors import InputError, quoted
from erasure.io.files import InputFile
from erasure.io.read import label_readings
from erasure.io.tables.writing import csv_bytes

FILE_NAME = "my-columns.csv"
_ROW, _LABELLED_BY, _MODEL = "row", " labelled by", "model"


@dataclass(frozen=True, eq=False)
class AddedColumn:
    """A column of labels, indexed by each row's number from before any rows were left out."""

    name: str
    labels: pd.Series
    is_model_labelled: bool


def model_labelled_note(name: str) -> str:
    return (
        f"{quoted(name)} is model-labelled, which means that its labels were made from these "
        "vectors. Such labels are always easy to predict, so a high score before erasure proves "
        "nothing."
    )


def check_name(name: str, taken: Sequence[str]) -> None:
    """Raise InputError unless a new column can have this name."""
    if name.casefold() in (other.casefold() for other in taken):
        raise InputError(f"There is already a column {quoted(name)}. Choose another name.")
    if name.casefold() == _ROW or name.endswith(_LABELLED_BY):
        raise InputError(f"The labels file needs the name {quoted(name)}. Choose another name.")


def _rows_as_read(data: Dataset) -> int:
    """Count the data's rows, including those that were left out after reading."""
    return len(data.vectors) + len(data.origin.options.get("leave_out", ()))


def labels_file(data: Dataset, columns: Sequence[AddedColumn]) -> InputFile:
    """Return the labels file that holds these columns of the data."""
    rows = pd.RangeIndex(_rows_as_read(data))
    table = pd.DataFrame({_ROW: rows})
    for column in columns:
        table[column.name] = column.labels.reindex(rows)
        if column.is_model_labelled:
            table[column.name + _LABELLED_BY] = _MODEL
    return InputFile(FILE_NAME, csv_bytes(table))


def read_columns(file: InputFile, data: Dataset) -> list[AddedColumn]:
    """Read the columns of a labels file, after checking that it was made for this data."""
    count = _rows_as_read(data)
    with file.opened() as source:
        tables = (labels.columns for labels in label_readings(source, count, []))
        table = next((table for table in tables if _ROW in table), None)
    if table is None:
        raise InputError(
            f"{file.name} has no column {quoted(_ROW)} that numbers the rows. Use the file that "
            "the app gave you, or give this one as an ordinary labels file.",
            labels=None,
        )
    numbers = pd.to_numeric(table[_ROW], errors="coerce").to_numpy(float, na_value=np.nan)
    if not np.array_equal(np.sort(numbers), np.arange(count)):
        raise InputError(
            f"{file.name} does not fit {data.name}. It has {len(table):,} rows, and must number "
            f"each of the data's {count:,} rows once, from 0. Read the data with the same options "
            "as when the columns were made."
        )
    table = table.drop(columns=_ROW).set_axis(numbers.astype(int))
    return [
        AddedColumn(name, table[name], name + _LABELLED_BY in table)
        for name in table
        if not name.endswith(_LABELLED_BY)
    ]


def with_added_labels(data: Dataset, file: InputFile) -> Dataset:
    """Return the data with the labels file's columns, and a note on each model-labelled one."""
    added, rows = read_columns(file, data), row_numbers(data)
    for column in added:
        if column.name in data.columns:
            raise InputError(
                f"{file.name} and {data.name} both have a column {quoted(column.name)}. Rename or "
                "remove one of the two."
            )
    labels = pd.DataFrame({c.name: c.labels.loc[rows].reset_index(drop=True) for c in added})
    model_labelled = [column.name for column in added if column.is_model_labelled]
    origin = replace(
        data.origin,
        added=tuple(labels),
        model_labelled=(*data.origin.model_labelled, *model_labelled),
    )
    notes = [*data.notes, *map(model_labelled_note, model_labelled)]
    return replace(data, columns=data.columns.join(labels), notes=notes, origin=origin)
