"""Fit, probe and test rows: stratified, with groups and duplicates kept together."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from erasure.dataset.concept import Concept, labelled_rows
from erasure.utils.arrays import Array

FEW_ROWS = 1000
_QUARTERS = {"fit": (0, 1), "probe": (2,), "test": (3,)}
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
    graph = coo_array((np.ones(len(starts)), (starts, ends)), shape=(rows, rows))
    return np.asarray(connected_components(graph, directed=False)[1])


def strata(concepts: Sequence[Concept]) -> Array:
    """For labelled rows: one number for each mix of classes and quantiles."""
    parts = [
        c.values.argsort().argsort() * _QUANTILES // len(c.values) if c.continuous else c.values
        for c in concepts
    ]
    return np.unique(np.column_stack(parts), axis=0, return_inverse=True)[1].ravel()


def stratified_sample(concepts: Sequence[Concept], count: int, seed: int = 0) -> Array:
    """Up to `count` labelled rows, every stratum first. A larger sample holds a smaller one."""
    stratum = strata(concepts)
    shuffled = np.random.default_rng(seed).permutation(len(stratum))
    place = pd.Series(shuffled).groupby(stratum).rank().to_numpy() - 1
    return np.sort(np.lexsort((shuffled, place / np.bincount(stratum)[stratum]))[:count])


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
    row is tested once.
    """

    quarter: Array
    labelled: Array
    groups: Array

    @classmethod
    def of(cls, concepts: Sequence[Concept], groups: Array, seed: int) -> "Split":
        labelled = labelled_rows(concepts)
        quarter_of_group = np.full(groups.max() + 1, -1)
        stratum = strata([concept.take(labelled) for concept in concepts])
        quarter_of_group[groups[labelled]] = assign_folds(stratum, groups[labelled], 4, seed)
        return cls(quarter_of_group[groups], labelled, groups)

    @property
    def rotations(self) -> range:
        return range(4 if self.labelled.sum() < FEW_ROWS else 1)

    def _has_role(self, role: str, rotation: int) -> Array:
        return np.isin(self.quarter, [(quarter + rotation) % 4 for quarter in _QUARTERS[role]])

    def rows(self, role: str, rotation: int = 0) -> Array:
        """The labelled rows in a role."""
        return np.flatnonzero(self._has_role(role, rotation) & self.labelled)

    def open_rows(self, rotation: int = 0) -> Array:
        """The rows that a method may see: fit rows, and unlabelled rows of no held-out group."""
        return np.flatnonzero(self._has_role("fit", rotation) | (self.quarter < 0))

    def roles(self) -> Array:
        roles = np.full(len(self.quarter), "unlabelled")
        for role in _QUARTERS:
            roles[self.rows(role)] = role
        return roles
