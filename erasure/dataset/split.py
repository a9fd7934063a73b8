"""Give each row a role, at random or from a column, with groups and duplicates kept together."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from erasure.dataset.concept import Concept, labelled_rows
from erasure.errors import InputError, listed, quoted
from erasure.utils.arrays import Array

_SPELLINGS = {
    "fit": ("fit", "train", "training"),
    "probe": ("probe", "dev", "development", "val", "valid", "validation"),
    "test": ("test", "testing"),
    "unlabelled": ("unlabelled",),  # these three are what rows.csv calls the others
    "unused": ("unused", "held out", ""),
}
_CODES = {"0": "train", "1": "validation", "2": "test"}
_ROLE_OF = {spelling: role for role, spellings in _SPELLINGS.items() for spelling in spellings}


def _spelled(column: pd.Series) -> pd.Series:
    return column.astype("str").fillna("").str.strip().str.lower()


def holds_role_codes(column: pd.Series) -> bool:
    """Say whether the roles are numbered, as in CelebA and Waterbirds."""
    return set(_spelled(column.dropna().drop_duplicates()).str.removesuffix(".0")) == set(_CODES)


def holds_roles(column: pd.Series) -> bool:
    if str(column.name).lower() in ("split", "partition") and holds_role_codes(column):
        return True
    found = set(_spelled(column.drop_duplicates()).map(_ROLE_OF).fillna("?"))
    return "?" not in found and {"fit", "test"} <= found


def read_roles(column: pd.Series) -> Array:
    """Each row's role: fit, probe, test or unused. A method may see unlabelled rows."""
    spelled = _spelled(column)
    if holds_role_codes(column):
        spelled = spelled.str.removesuffix(".0").replace(_CODES)
    roles = spelled.map(_ROLE_OF)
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


FEW_ROWS = 1000
_QUARTERS = {"fit": (0, 1), "probe": (2,), "test": (3,)}
_UNUSED = 4
_QUANTILES = 8


def row_digests(vectors: Array) -> Array:
    """A number for each row, which equal rows share."""
    digests = (hashlib.sha1(row.tobytes(), usedforsecurity=False).digest()[:8] for row in vectors)
    return np.frombuffer(b"".join(digests), np.uint64)


def group_rows(digests: Array, columns: Sequence[pd.Series] = ()) -> Array:
    """A number for each row, shared by rows with the same digest or a value in any column."""
    rows = len(digests)
    links = []
    for keys in (digests, *columns):
        codes = pd.factorize(keys)[0]
        members = np.flatnonzero(codes >= 0)
        first_with_code = members[np.unique(codes[members], return_index=True)[1]]
        links.append([members, first_with_code[codes[members]]])
    starts, ends = np.hstack(links)
    return _connected(starts, ends, rows)


def merge_groups(groups: Array, pairs: Array) -> Array:
    """Makes one group of the two that each pair of rows lies in."""
    return _connected(groups[pairs[:, 0]], groups[pairs[:, 1]], groups.max() + 1)[groups]


def _connected(starts: Array, ends: Array, rows: int) -> Array:
    from scipy.sparse import coo_array, csgraph  # slow to load, and the first picture needs none

    graph = coo_array((np.ones(len(starts)), (starts, ends)), shape=(rows, rows))
    return np.asarray(csgraph.connected_components(graph, directed=False)[1])


def _quantiles(values: Array) -> Array:
    # NumPy's usual sort orders ties differently on different processors.
    return values.argsort(kind="stable").argsort() * _QUANTILES // len(values)


def strata(concepts: Sequence[Concept]) -> Array:
    """For labelled rows: one number for each mix of classes and quantiles."""
    parts = [_quantiles(c.values) if c.continuous else c.values for c in concepts]
    return np.unique(np.column_stack(parts), axis=0, return_inverse=True)[1].ravel()


def stratified_sample(
    concepts: Sequence[Concept], count: int, seed: int = 0, least: int = 0
) -> Array:
    """Up to `count` labelled rows, with the `least` of every stratum first. A larger sample holds
    a smaller one."""
    stratum = strata(concepts)
    shuffled = np.random.default_rng(seed).permutation(len(stratum))
    place = pd.Series(shuffled).groupby(stratum).rank().to_numpy() - 1
    turn = np.where(place < least, place - least, place / np.bincount(stratum)[stratum])
    return np.sort(np.lexsort((shuffled, turn))[:count])


def assign_folds(stratum_of: Array, groups: Array, folds: int, seed: int) -> Array:
    """Give each row a fold, whole groups at a time, evening out each stratum.

    scikit-learn's StratifiedGroupKFold does this job, but takes seconds when groups are many.
    """
    _, first_row, group_of, sizes = np.unique(
        groups, return_index=True, return_inverse=True, return_counts=True
    )
    shuffle = np.random.default_rng(seed).permutation(len(sizes))
    stratum = stratum_of[first_row]
    held: dict[int, list[int]] = defaultdict(lambda: [0] * folds)
    totals = [0] * folds
    fold_of = np.empty(len(sizes), int)
    order = np.lexsort((shuffle, stratum, -sizes))
    for group, kind, size in zip(
        order, stratum[order].tolist(), sizes[order].tolist(), strict=True
    ):
        *_, fold = min(zip(held[kind], totals, range(folds), strict=True))
        held[kind][fold] += size
        totals[fold] += size
        fold_of[group] = fold
    return fold_of[group_of]


@dataclass(frozen=True, eq=False)
class Split:
    """Labelled groups are dealt into quarters: two to fit, one to probe, one to test.

    `quarter` is -1 in a group without labels. Where rows are few the roles rotate, so that every
    row is tested once. Roles that were `given` by the user never rotate.
    """

    quarter: Array
    labelled: Array
    groups: Array
    given: bool = False

    @classmethod
    def of(cls, concepts: Sequence[Concept], groups: Array, seed: int) -> "Split":
        labelled = labelled_rows(concepts)
        quarter_of_group = np.full(groups.max() + 1, -1)
        stratum = strata([concept.take(labelled) for concept in concepts])
        quarter_of_group[groups[labelled]] = assign_folds(stratum, groups[labelled], 4, seed)
        return cls(quarter_of_group[groups], labelled, groups)

    @classmethod
    def by_roles(
        cls, roles: Array, concepts: Sequence[Concept], groups: Array, seed: int
    ) -> "Split":
        """Without probe rows, half of the test rows serve: the fit rows must stay as given."""
        quarter = np.select([roles == role for role in _QUARTERS], [0, 2, 3], _UNUSED)
        labelled = labelled_rows(concepts) & (quarter != _UNUSED)
        if "probe" not in roles and len(test := np.flatnonzero(labelled & (quarter == 3))):
            stratum = strata([concept.take(test) for concept in concepts])
            quarter[test] = 2 + assign_folds(stratum, groups[test], 2, seed)
        return cls(quarter, labelled, groups, given=True)

    @property
    def rotations(self) -> range:
        return range(4 if self.labelled.sum() < FEW_ROWS and not self.given else 1)

    def crossing_rows(self) -> int:
        """How many probe and test rows share a group with a row in an earlier role."""
        fit, probe, test = (self.groups[self.rows(role)] for role in _QUARTERS)
        return int(np.isin(probe, fit).sum() + np.isin(test, np.union1d(fit, probe)).sum())

    def _has_role(self, role: str, rotation: int) -> Array:
        return np.isin(self.quarter, [(quarter + rotation) % 4 for quarter in _QUARTERS[role]])

    def rows(self, role: str, rotation: int = 0) -> Array:
        """The labelled rows in a role."""
        return np.flatnonzero(self._has_role(role, rotation) & self.labelled)

    def held_out(self) -> Array:
        """The probe rows, and then the test rows."""
        return np.concatenate([self.rows("probe"), self.rows("test")])

    def open_rows(self, rotation: int = 0) -> Array:
        """The rows that a method may see: fit rows, and unlabelled rows of no held-out group."""
        return np.flatnonzero(self._has_role("fit", rotation) | (self.quarter < 0))

    def roles(self) -> Array:
        roles = np.where(self.quarter == _UNUSED, "unused", "unlabelled")
        for role in _QUARTERS:
            roles[self.rows(role)] = role
        return roles
