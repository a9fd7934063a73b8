"""Split the rows, at random or by a column, keeping groups and duplicates together.

A row's role is its part of the split: "fit" for the eraser's training rows, "probe" for the probes'
training rows, and "test" for the test rows.
"""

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
    "unlabelled": ("unlabelled",),  # rows.csv uses this and the next two for the remaining rows
    "unused": ("unused", "held out", ""),
}
_CODES = {"0": "train", "1": "validation", "2": "test"}
_ROLE_OF = {spelling: role for role, spellings in _SPELLINGS.items() for spelling in spellings}


def _normalised(column: pd.Series) -> pd.Series:
    return column.astype("str").fillna("").str.strip().str.lower()


def holds_role_codes(column: pd.Series) -> bool:
    """Return True if the column gives the split as 0, 1 and 2, as CelebA and Waterbirds do."""
    return set(_normalised(column.dropna().drop_duplicates()).str.removesuffix(".0")) == set(_CODES)


def holds_roles(column: pd.Series) -> bool:
    """Return True if the column looks like a split into training and test rows."""
    if str(column.name).lower() in ("split", "partition") and holds_role_codes(column):
        return True
    roles = set(_normalised(column.drop_duplicates()).map(_ROLE_OF).fillna("?"))
    return "?" not in roles and {"fit", "test"} <= roles


def read_roles(column: pd.Series) -> Array:
    """Return each row's role: fit, probe, test or unused.

    Rows marked "unlabelled" get the role fit, because a method may train on them.
    """
    values = _normalised(column)
    if holds_role_codes(column):
        values = values.str.removesuffix(".0").replace(_CODES)
    roles = values.map(_ROLE_OF)
    if roles.isna().any():
        unknown = listed(list(column[roles.isna()].astype("str").unique()), 4)
        raise InputError(
            f"The split {quoted(column.name)} has the unknown value {unknown}. Mark each row as "
            "fit (to train the eraser), probe (to train the probes) or test. The names train, dev "
            "and test work too. To leave a row out, leave its cell empty."
        )
    for role, usual_name in (("fit", "train"), ("test", "test")):
        if not (roles == role).any():
            raise InputError(
                f"The split {quoted(column.name)} has no {usual_name} rows. Mark some rows as "
                f"{usual_name} in that column, or leave the split out."
            )
    return np.asarray(roles.replace("unlabelled", "fit"), dtype=str)


FEW_ROWS = 1000
_QUARTERS = {"fit": (0, 1), "probe": (2,), "test": (3,)}
_UNUSED = 4
_QUANTILES = 8


def row_digests(vectors: Array) -> Array:
    """Return a 64-bit hash of each row, so that equal rows get the same number."""
    digests = (hashlib.sha1(row.tobytes(), usedforsecurity=False).digest()[:8] for row in vectors)
    return np.frombuffer(b"".join(digests), np.uint64)


def group_rows(digests: Array, columns: Sequence[pd.Series] = ()) -> Array:
    """Return a group number for each row.

    Rows are in one group if they have the same digest, or the same value in any of the columns.
    """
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
    """Return new group numbers, in which the two rows of each pair share a group."""
    return _connected(groups[pairs[:, 0]], groups[pairs[:, 1]], groups.max() + 1)[groups]


def _connected(starts: Array, ends: Array, rows: int) -> Array:
    """Return each node's connected component, in the graph with edges from `starts` to `ends`."""
    from scipy.sparse import coo_array, csgraph  # slow to import, and the first plot needs none

    graph = coo_array((np.ones(len(starts)), (starts, ends)), shape=(rows, rows))
    return np.asarray(csgraph.connected_components(graph, directed=False)[1])


def _quantiles(values: Array) -> Array:
    # NumPy's usual sort orders ties differently on different processors.
    return values.argsort(kind="stable").argsort() * _QUANTILES // len(values)


def strata(concepts: Sequence[Concept]) -> Array:
    """Return a code for each row's combination of classes and quantiles. All must be labelled."""
    parts = [_quantiles(c.values) if c.continuous else c.values for c in concepts]
    return np.unique(np.column_stack(parts), axis=0, return_inverse=True)[1].ravel()


def stratified_sample(
    concepts: Sequence[Concept], count: int, seed: int = 0, least: int = 0
) -> Array:
    """Return the positions of a stratified sample of up to `count` rows, which must be labelled.

    The first `least` rows of every stratum are taken before any others. With the same seed, a
    larger sample contains a smaller one.
    """
    stratum = strata(concepts)
    shuffled = np.random.default_rng(seed).permutation(len(stratum))
    rank = pd.Series(shuffled).groupby(stratum).rank().to_numpy() - 1
    priority = np.where(rank < least, rank - least, rank / np.bincount(stratum)[stratum])
    return np.sort(np.lexsort((shuffled, priority))[:count])


def assign_folds(stratum_of: Array, groups: Array, folds: int, seed: int) -> Array:
    """Assign each row to a fold, keeping groups together and spreading each stratum evenly.

    scikit-learn's StratifiedGroupKFold does this job, but takes seconds when there are many groups.
    """
    _, first_row, group_of, sizes = np.unique(
        groups, return_index=True, return_inverse=True, return_counts=True
    )
    shuffle = np.random.default_rng(seed).permutation(len(sizes))
    stratum = stratum_of[first_row]
    fold_sizes: dict[int, list[int]] = defaultdict(lambda: [0] * folds)
    totals = [0] * folds
    fold_of = np.empty(len(sizes), int)
    order = np.lexsort((shuffle, stratum, -sizes))
    for group, group_stratum, size in zip(
        order, stratum[order].tolist(), sizes[order].tolist(), strict=True
    ):
        *_, fold = min(zip(fold_sizes[group_stratum], totals, range(folds), strict=True))
        fold_sizes[group_stratum][fold] += size
        totals[fold] += size
        fold_of[group] = fold
    return fold_of[group_of]


@dataclass(frozen=True, eq=False)
class Split:
    """A split of the groups into quarters: two train the eraser, one the probes, and one tests.

    `quarter` is -1 for the rows of a group without labels. With fewer than FEW_ROWS labelled rows,
    the quarters rotate as in four-fold cross-validation, so that every row is tested once. A split
    that was `given` by the user never rotates.
    """

    quarter: Array
    labelled: Array
    groups: Array
    given: bool = False

    @classmethod
    def of(cls, concepts: Sequence[Concept], groups: Array, seed: int) -> "Split":
        """Make a random split that is stratified by the concepts."""
        labelled = labelled_rows(concepts)
        quarter_of_group = np.full(groups.max() + 1, -1)
        stratum = strata([concept.take(labelled) for concept in concepts])
        quarter_of_group[groups[labelled]] = assign_folds(stratum, groups[labelled], 4, seed)
        return cls(quarter_of_group[groups], labelled, groups)

    @classmethod
    def by_roles(
        cls, roles: Array, concepts: Sequence[Concept], groups: Array, seed: int
    ) -> "Split":
        """Make a split from the roles that the user gave.

        If no row has the role probe, half of the test rows train the probes, because the eraser's
        training rows must stay as given.
        """
        quarter = np.select([roles == role for role in _QUARTERS], [0, 2, 3], _UNUSED)
        labelled = labelled_rows(concepts) & (quarter != _UNUSED)
        test = np.flatnonzero(labelled & (quarter == 3))
        if "probe" not in roles and len(test):
            stratum = strata([concept.take(test) for concept in concepts])
            quarter[test] = 2 + assign_folds(stratum, groups[test], 2, seed)
        return cls(quarter, labelled, groups, given=True)

    @property
    def rotations(self) -> range:
        """The folds to run: four for a small data set that was split at random, or else one."""
        return range(4 if self.labelled.sum() < FEW_ROWS and not self.given else 1)

    def crossing_rows(self) -> int:
        """Count the held-out rows that share a group with a row in an earlier part of the split."""
        fit, probe, test = (self.groups[self.rows(role)] for role in _QUARTERS)
        return int(np.isin(probe, fit).sum() + np.isin(test, np.union1d(fit, probe)).sum())

    def _has_role(self, role: str, fold: int) -> Array:
        return np.isin(self.quarter, [(quarter + fold) % 4 for quarter in _QUARTERS[role]])

    def rows(self, role: str, rotation: int = 0) -> Array:
        """Return the positions of the labelled rows that have this role in this fold."""
        return np.flatnonzero(self._has_role(role, rotation) & self.labelled)

    def held_out(self) -> Array:
        """Return the probes' training rows, followed by the test rows."""
        return np.concatenate([self.rows("probe"), self.rows("test")])

    def open_rows(self, rotation: int = 0) -> Array:
        """Return the rows that a method may train on.

        These are the eraser's training rows, and the unlabelled rows that are in no held-out group.
        """
        return np.flatnonzero(self._has_role("fit", rotation) | (self.quarter < 0))

    def roles(self) -> Array:
        """Return each row's role in the first fold: fit, probe, test, unlabelled or unused."""
        roles = np.where(self.quarter == _UNUSED, "unused", "unlabelled")
        for role in _QUARTERS:
            roles[self.rows(role)] = role
        return roles
