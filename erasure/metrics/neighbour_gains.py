"""Measure the gains that concern nearest neighbours and clusters, on held-out rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from erasure.dataset.concept import Concept
from erasure.metrics import geometry
from erasure.metrics.bootstrap import RESAMPLES, Bootstrap
from erasure.metrics.gains import MATCHING, MIXING, Gain
from erasure.utils.arrays import Array

_LEAST_ROWS = 10
_MOST_CLUSTERS, _MOST_IN_A_POOL = 30, 2000
_ROWS_OF_A_GROUP_AT_A_TIME = 20
_DESTROYED_NEIGHBOURS = (
    "The erased rows keep no more of their nearest neighbours than shuffled rows would."
)


class Pool(NamedTuple):
    """A set of rows with their neighbours and clusters, either before or after erasure.

    nearest: the row numbers of each row's nearest neighbours.
    clusterings: several runs of k-means on the rows that have a task label, the best run first.
    """

    rows: Array
    nearest: Array
    clusterings: Array | None

    @classmethod
    def of(cls, rows: Array, vectors: Array, task: Concept | None) -> "Pool":
        points, clusterings = geometry.compact(vectors), None
        if task:
            known = task.labelled[rows]
            count = len(np.unique(task.values[rows[known]]))
            if 1 < count <= min(_MOST_CLUSTERS, known.sum() // 2):
                clusterings = geometry.clusterings(points[known], count)
        return cls(rows, rows[geometry.nearest_rows(points)], clusterings)


def pool_rows(rows: Array, groups: Array) -> Array:
    """Choose the rows among which to look for neighbours.

    Small groups stay complete, so that a row's match is there to be found. Large groups take turns
    to add rows, so that none of them fills the pool.
    """
    rng = np.random.default_rng(0)
    rows = rng.permutation(rows)
    batch = pd.Series(rows).groupby(groups[rows]).cumcount() // _ROWS_OF_A_GROUP_AT_A_TIME
    group_order = rng.permutation(groups.max() + 1)[groups[rows]]
    return np.sort(rows[np.lexsort((group_order, batch))[:_MOST_IN_A_POOL]])


class _Neighbours(NamedTuple):
    """Rows, with the numbers of their nearest neighbours before and after erasure."""

    rows: Array
    before: Array
    after: Array

    def where(self, chosen: Array) -> "_Neighbours":
        return _Neighbours(self.rows[chosen], self.before[chosen], self.after[chosen])


def _joined(parts: Sequence[_Neighbours]) -> _Neighbours:
    return _Neighbours(*map(np.concatenate, zip(*parts, strict=True)))


def _mean_gain(
    name: str, near: _Neighbours, measure: Callable[[Array], Array], groups: Array
) -> Iterator[Gain]:
    """Yield the change in the mean of `measure`, which scores each row's neighbours."""
    if len(np.unique(near.rows)) < _LEAST_ROWS:
        return
    bootstrap, one_cell = Bootstrap(groups[near.rows]), np.zeros_like(near.rows)
    counts = bootstrap.sums(one_cell, 1)[:, 0]
    before, after = (
        bootstrap.sums(one_cell, 1, measure(nearest))[:, 0] / counts
        for nearest in (near.before, near.after)
    )
    yield Gain(name, float(before[0]), float(after[0]), *bootstrap.interval(after - before))


def _same_label_gain(
    name: str, near: _Neighbours, labels: Concept, groups: Array
) -> Iterator[Gain]:
    """Yield the change in the share of a row's nearest neighbours that have its label."""
    near = near.where(labels.labelled[near.rows])
    row_labels = labels.values[near.rows, None]

    def share(nearest: Array) -> Array:
        known = np.maximum(labels.labelled[nearest].sum(axis=1), 1)
        return np.asarray((labels.values[nearest] == row_labels).sum(axis=1) / known)

    return _mean_gain(name, near, share, groups)


def _mixing_gain(pools: Sequence[_Neighbours], concept: Concept, groups: Array) -> Iterator[Gain]:
    """Yield the change in the share of neighbours that have the row's class of the concept."""
    sizes = np.bincount(concept.values[pools[0].rows])
    mixed_level = float(sizes @ (sizes - 1) / (sizes.sum() * (sizes.sum() - 1)))
    for gain in _same_label_gain(MIXING, _joined(pools), concept, groups):
        yield replace(gain, mixed=mixed_level)


def _matching_gain(
    pools: Sequence[_Neighbours], concept: Concept, groups: Array, matches: Array
) -> Iterator[Gain]:
    """Yield the change in how often a row's neighbours include its match in another class."""

    def has_match(rows: Array) -> Array:
        groups_by_class = np.unique(np.c_[matches[rows], concept.values[rows]], axis=0)[:, 0]
        present, classes = np.unique(groups_by_class, return_counts=True)
        return np.isin(matches[rows], present[(classes > 1) & (present >= 0)])

    near = _joined([pool.where(has_match(pool.rows)) for pool in pools])
    row_groups, row_classes = matches[near.rows, None], concept.values[near.rows, None]

    def finds_match(nearest: Array) -> Array:
        is_match = (matches[nearest] == row_groups) & (concept.values[nearest] != row_classes)
        return np.asarray(is_match.any(axis=1))

    return _mean_gain(MATCHING, near, finds_match, groups)


def _adjusted_rand(tables: Array) -> Array:
    """Return the adjusted Rand index of each table in draws x classes x clusters."""
    both, first, second, rows = (
        (counts * (counts - 1) / 2).reshape(len(tables), -1).sum(axis=1)
        for counts in (tables, tables.sum(axis=2), tables.sum(axis=1), tables.sum(axis=(1, 2)))
    )
    by_chance = first * second / rows
    return np.asarray((both - by_chance) / np.maximum((first + second) / 2 - by_chance, 1e-12))


def _cluster_gain(before: Pool, after: Pool, task: Concept, groups: Array) -> Iterator[Gain]:
    """Yield the change in how well k-means clusters match the task's classes.

    Each resample also picks one run of k-means for each side, so that the interval covers the
    randomness of k-means.
    """
    if before.clusterings is None or after.clusterings is None:
        return
    rows = before.rows[task.labelled[before.rows]]
    present, truth = np.unique(task.values[rows], return_inverse=True)
    count, bootstrap, rng = len(present), Bootstrap(groups[rows]), np.random.default_rng(0)

    def draws_of(clusterings: Array) -> Array:
        run_of_draw = np.r_[0, rng.integers(len(clusterings), size=RESAMPLES)]
        tables = np.empty((len(run_of_draw), count**2))
        for run, clusters in enumerate(clusterings):
            picked = run_of_draw == run
            tables[picked] = bootstrap.sums(truth * count + clusters, count**2)[picked]
        return _adjusted_rand(tables.reshape(-1, count, count))

    old, new = draws_of(before.clusterings), draws_of(after.clusterings)
    yield Gain("task_clusters", float(old[0]), float(new[0]), *bootstrap.interval(new - old))


def neighbour_gains(
    concept: Concept,
    task: Concept | None,
    pools: Sequence[tuple[Pool, Pool]],
    groups: Array,
    matches: Array | None,
) -> list[Gain]:
    """Measure every gain in neighbours or clusters that applies to this concept and task.

    task: the task, or None unless it has classes.
    pools: each fold's rows, before and after erasure.
    matches: a number for each row's group as the user gave it, or -1 for none.
    """
    near = [_Neighbours(old.rows, old.nearest, new.nearest) for old, new in pools]
    gains: list[Gain] = []
    if concept.classes:
        gains += _mixing_gain(near, concept, groups)
    if concept.classes and matches is not None:
        gains += _matching_gain(near, concept, groups, matches)
    if task:
        gains += _same_label_gain("task_neighbours", _joined(near), task, groups)
        gains += _cluster_gain(*pools[0], task, groups)
    if geometry.is_like_shuffled(geometry.shared_share(*near[0][1:]), len(near[0].rows)):
        return [replace(gain, damage=_DESTROYED_NEIGHBOURS) for gain in gains]
    return gains
