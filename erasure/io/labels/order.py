"""Whether two files without a sure key can be taken to be in one order."""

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

# Services answer a batch in any order, under these names.
_REQUEST_IDS = ("custom_id", "recordId")

Doubt = tuple[str, Key | None]  # what speaks against the order, and the join that it suggests


def _numbered_out_of_order(table: pd.DataFrame) -> Iterator[tuple[str, str]]:
    """Identifiers that number the rows in another order, and which row numbers they would be."""
    for name in filter(is_identifier, identifiers(table)):
        keys = key_column(table, name)
        if (first := first_number(keys)) is not None:
            numbers = ROW_NUMBERS[first]
            key = Key(((name, numbers),), keys, key_column(table[[]], numbers))
            if not key.loosened(to_numbers=True).is_in_order:
                yield name, numbers


def _in_another_order(mine: pd.Series, theirs: pd.Series) -> bool:
    """The same values, each as often, in other places."""
    if all(map(pd.api.types.is_float_dtype, (mine, theirs))):
        mine, theirs = mine.round(3), theirs.round(3)
    wanted, given = as_keys(mine), as_keys(theirs)
    counts = [side.value_counts().to_dict() for side in (wanted, given)]
    return not wanted.equals(given) and counts[0] == counts[1]


def doubts_about_order(own: pd.DataFrame, labels: pd.DataFrame, name: str) -> Iterator[Doubt]:
    """For tables of equal length."""
    for key in other_pairs(own, labels):
        if all(key.counts) or key.is_in_order:
            continue
        has_codes = all(side[:100].str.contains(r"\d").all() for side in (key.wanted, key.given))
        moved = (key.rows != NO_MATCH) & (key.rows != np.arange(len(own)))
        if key.share == 1 or (
            not any(key.counts) and (key.is_named or has_codes) and moved.mean() > 0.1
        ):
            yield f"{key.title} have the same values in other rows", key
        elif key.is_named and all(side.str.contains("/").all() for side in (key.wanted, key.given)):
            yield f"{key.title} name different paths", None
    for mine, numbers in _numbered_out_of_order(own):
        key = Key.of(own, labels[[]], (mine, numbers)).loosened(to_numbers=True)
        yield f"the data's {quoted(mine)} numbers its rows in another order", key
    for theirs, numbers in _numbered_out_of_order(labels):
        key = Key.of(own[[]], labels, (numbers, theirs)).loosened(to_numbers=True)
        yield f"{quoted(theirs)} in {name} numbers its rows in another order", key
    for column in own:
        is_shared = column in labels and not NUMBERED.fullmatch(column)
        if is_shared and _in_another_order(own[column], labels[column]):
            yield f"both files have {quoted(column)}, in different orders", None
        elif column in _REQUEST_IDS and not is_shared:
            keys = as_keys(own[column])
            if first_number(keys) is None and not keys.is_monotonic_increasing:
                yield f"a batch's replies come in any order, and no label has its {column}", None
