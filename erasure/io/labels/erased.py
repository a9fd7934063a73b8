"""Match vectors that were erased elsewhere to their originals, in the same way as labels."""

import numpy as np
import pandas as pd

from erasure.dataset import Dataset
from erasure.errors import InputError, counted, listed, quoted
from erasure.io.labels.keys import NO_MATCH, Key, find_key
from erasure.utils.arrays import Array


def _by_key(key: Key, name: str) -> Array:
    """Return the erased file's row for each row of the data. Every row must have exactly one."""
    if not key.is_in_order:
        repeated = key.other_keys[key.other_keys.duplicated()].dropna()
        if len(repeated):
            raise InputError(
                f"{name} has several rows for the {key.title} {quoted(repeated.iloc[0])}. Keep "
                "one row for each, or keep the rows in the order of the original file."
            )
    unmatched = key.data_keys[key.rows == NO_MATCH]
    if len(unmatched):
        raise InputError(
            f"{name} has no erased vector for {counted(len(unmatched), 'row')}, such as the "
            f"{key.title} {listed(list(unmatched[:3]))}. Give one for every row."
        )
    return key.rows


def _by_order(data: Dataset, erased: Dataset) -> Array:
    """Return the erased file's rows in order, skipping any that were left out of the data."""
    rows, left_out = np.arange(len(erased.vectors)), data.origin.options.get("leave_out", [])
    if len(rows) == len(data.vectors) + len(left_out):
        return np.delete(rows, left_out)
    if len(rows) != len(data.vectors):
        raise InputError(
            f"{data.name} has {len(data.vectors):,} rows, but {erased.name} has {len(rows):,}. "
            "Give one erased row for each in the same order, or an id column in both files."
        )
    return rows


def _agreement(mine: pd.Series, theirs: pd.Series) -> float:
    """Return the share of rows on which two columns agree, among rows where both have a value.

    Renamed classes and rounded numbers still count as agreeing.
    """
    both = pd.DataFrame({"mine": mine.to_numpy(), "theirs": theirs.to_numpy()}).dropna()
    if both.empty:
        return 1.0
    if all(pd.api.types.is_float_dtype(column) for column in (mine, theirs)):
        return float(np.isclose(both["mine"], both["theirs"], rtol=1e-2, atol=1e-2).mean())
    return float(both.value_counts().groupby(level="mine").max().sum() / len(both))


def matched_rows(data: Dataset, erased: Dataset, labels: list[str]) -> tuple[Array, str]:
    """Return the row of `erased` for each row of `data`, and a note on how they were matched.

    Raise InputError if both files have one of the `labels` columns and disagree on it.
    """
    if key := find_key(data.columns, erased.columns):
        rows, how = _by_key(key, erased.name), f"on {key.title}"
    else:
        rows, how = _by_order(data, erased), "by order"
    for name in (name for name in labels if name in erased.columns):
        share = _agreement(data.columns[name], erased.columns[name].iloc[rows])
        if share < 0.999:
            raise InputError(
                f"{data.name} and {erased.name} disagree on {quoted(name)} in {1 - share:.1%} of "
                f"the rows when they are matched {how}, so their rows do not correspond. Put them "
                "in the same order, or give both files an id column."
            )
    return rows, f"Matched all {len(rows):,} rows to {erased.name} {how}."
