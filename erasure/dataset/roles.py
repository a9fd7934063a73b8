"""A column that gives each row its role, as benchmarks publish them."""

import numpy as np
import pandas as pd

from erasure.errors import InputError, listed, quoted
from erasure.utils.arrays import Array

_SPELLINGS = {
    "fit": ("fit", "train", "training"),
    "probe": ("probe", "dev", "development", "val", "valid", "validation"),
    "test": ("test", "testing"),
    "unlabelled": ("unlabelled",),  # these three are what rows.csv calls the others
    "unused": ("unused", "held out", ""),
}
_ROLE_OF = {spelling: role for role, spellings in _SPELLINGS.items() for spelling in spellings}


def _spelled(column: pd.Series) -> pd.Series:
    return column.astype("str").fillna("").str.strip().str.lower()


def holds_roles(column: pd.Series) -> bool:
    found = set(_spelled(column.drop_duplicates()).map(_ROLE_OF).fillna("?"))
    return "?" not in found and {"fit", "test"} <= found


def read_roles(column: pd.Series) -> Array:
    """Each row's role: fit, probe, test or unused. A method may see unlabelled rows."""
    roles = _spelled(column).map(_ROLE_OF)
    if roles.isna().any():
        unknown = listed(list(column[roles.isna()].astype("str").unique()), 4)
        raise InputError(
            f"The split {quoted(column.name)} has the unknown role {unknown}. Use fit, probe and "
            "test, or train, dev and test, and leave a row's role empty to leave the row out."
        )
    for role, other in (("fit", "train"), ("test", "test")):
        if not (roles == role).any():
            raise InputError(
                f"The split {quoted(column.name)} has no {other} rows. Give some rows that role, "
                "or leave the split out."
            )
    return np.asarray(roles.replace("unlabelled", "fit"), dtype=str)
