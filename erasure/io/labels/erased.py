"""Match vectors that were erased elsewhere to their originals, as labels are matched."""

import numpy as np
import pandas as pd

from erasure.dataset import Dataset
from erasure.errors import InputError, counted, listed, quoted
from erasure.io.labels.keys import NO_MATCH, Key, find_key
from erasure.utils.arrays import Array


def _by_key(key: Key, name: str) -> Array:
    if not key.is_in_order and len(twice := key.given[key.given.duplicated()].dropna()):
        raise InputError(
            f"{name} has several rows for the {key.title} {quoted(twice.iloc[0])}. Keep "
            "one row for each, or the order of the original file."
        )
    if len(lost := key.wanted[key.rows == NO_MATCH]):
        raise InputError(
            f"{name} has no erased vector for {counted(len(lost), 'row')}, such as the "
            f"{key.title} {listed(list(lost[:3]))}. Give one for every row."
        )
    return key.rows


def _by_order(data: Dataset, erased: Dataset) -> Array:
    rows, gone = np.arange(len(erased.vectors)), data.origin.options.get("leave_out", [])
    if len(rows) == len(data.vectors) + len(gone):
        return np.delete(rows, gone)
    if len(rows) != len(data.vectors):
        raise InputError(
            f"{data.name} has {len(data.vectors):,} rows, but {erased.name} has {len(rows):,}. "
            "Give one erased row for each in the same order, or an id column in both files."
        )
    return rows


def _agreement(mine: pd.Series, theirs: pd.Series) -> float:
    """Of the rows where both have a value. Classes may have been renamed, and numbers rounded."""
    both = pd.DataFrame({"mine": mine.to_numpy(), "theirs": theirs.to_numpy()}).dropna()
    if both.empty:
        return 1.0
    if all(pd.api.types.is_float_dtype(column) for column in (mine, theirs)):
        return float(np.isclose(both["mine"], both["theirs"], rtol=1e-2, atol=1e-2).mean())
    return float(both.value_counts().groupby(level="mine").max().sum() / len(both))


def matched_rows(data: Dataset, erased: Dataset, labels: list[str]) -> tuple[Array, str]:
    """The row of `erased` for each of `data`, and a note that says how they were matched.

    Where both files have one of the `labels` columns, it must agree.
    """
    if key := find_key(data.columns, erased.columns):
        rows, how = _by_key(key, erased.name), f"on {key.title}"
    else:
        rows, how = _by_order(data, erased), "by order"
    for name in (name for name in labels if name in erased.columns):
        if (share := _agreement(data.columns[name], erased.columns[name].iloc[rows])) < 0.999:
            raise InputError(
                f"Matched {how}, {data.name} and {erased.name} disagree on {quoted(name)} in "
                f"{1 - share:.1%} of the rows, so their rows do not correspond. Put them in the "
                "same order, or give both files an id column."
            )
    return rows, f"Matched all {len(rows):,} rows to {erased.name} {how}."
