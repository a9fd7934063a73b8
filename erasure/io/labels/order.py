"""Look for evidence that two files without a reliable key are in different orders."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from erasure.errors import quoted
from erasure.io.labels.keys import (
    NO_MATCH,
    NUMBERED,
    ROW_NUMBERS,
    Key,
    as_keys,
    first_number,
    identifiers,
    is_identifier,
    key_column,
    other_pairs,
)

# Embedding services return a batch's replies in any order, and identify them by these columns.
_REQUEST_IDS = ("custom_id", "recordId")

# A reason to distrust the order of the rows, and the key that it suggests joining on, if any.
Doubt = tuple[str, Key | None]


def _numbered_out_of_order(table: pd.DataFrame) -> Iterator[tuple[str, str]]:
    """Yield each id column that holds shuffled row numbers, with "row0" or "row1" for its start."""
    for name in filter(is_identifier, identifiers(table)):
        keys = key_column(table, name)
        first = first_number(keys)
        if first is not None:
            numbers = ROW_NUMBERS[first]
            key = Key(((name, numbers),), keys, key_column(table[[]], numbers))
            if not key.loosened(to_numbers=True).is_in_order:
                yield name, numbers


def _in_another_order(data_column: pd.Series, labels_column: pd.Series) -> bool:
    """Return True if two columns hold the same values equally often, but in different orders."""
    if all(map(pd.api.types.is_float_dtype, (data_column, labels_column))):
        data_column, labels_column = data_column.round(3), labels_column.round(3)
    data_keys, labels_keys = as_keys(data_column), as_keys(labels_column)
    counts = [side.value_counts().to_dict() for side in (data_keys, labels_keys)]
    return not data_keys.equals(labels_keys) and counts[0] == counts[1]


def doubts_about_order(data: pd.DataFrame, labels: pd.DataFrame, name: str) -> Iterator[Doubt]:
    """Yield the reasons not to join two tables of equal length by the order of their rows."""
    for key in other_pairs(data, labels):
        if all(key.counts) or key.is_in_order:
            continue
        has_codes = all(
            side[:100].str.contains(r"\d").all() for side in (key.data_keys, key.other_keys)
        )
        moved = (key.rows != NO_MATCH) & (key.rows != np.arange(len(data)))
        if key.share == 1 or (
            not any(key.counts) and (key.is_named or has_codes) and moved.mean() > 0.1
        ):
            yield f"{key.title} have the same values in other rows", key
        elif key.is_named and all(
            side.str.contains("/").all() for side in (key.data_keys, key.other_keys)
        ):
            yield f"{key.title} name different paths", None
    for data_column, numbers in _numbered_out_of_order(data):
        key = Key.of(data, labels[[]], (data_column, numbers)).loosened(to_numbers=True)
        yield f"the data's {quoted(data_column)} numbers its rows in another order", key
    for labels_column, numbers in _numbered_out_of_order(labels):
        key = Key.of(data[[]], labels, (numbers, labels_column)).loosened(to_numbers=True)
        yield f"{quoted(labels_column)} in {name} numbers its rows in another order", key
    for column in data:
        is_shared = column in labels and not NUMBERED.fullmatch(column)
        if is_shared and _in_another_order(data[column], labels[column]):
            yield f"both files have {quoted(column)}, in different orders", None
        elif column in _REQUEST_IDS and not is_shared:
            keys = as_keys(data[column])
            if first_number(keys) is None and not keys.is_monotonic_increasing:
                yield f"a batch's replies come in any order, and no label has its {column}", None
