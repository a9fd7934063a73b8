"""Measure the gains on held-out rows. Each is a function of counts, whose groups are resampled."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from erasure.dataset.concept import Concept
from erasure.errors import quoted
from erasure.metrics import geometry
from erasure.metrics.gains import GAINS, Gain
from erasure.utils.arrays import Array

_DRAWS, _LEAST_IN_A_CELL = 400, 10
_MOST_UNITS = 2000  # with more groups, they are resampled in this many bundles
_MOST_CLUSTERS, _MOST_IN_A_POOL = 30, 2000


@dataclass(frozen=True, eq=False)
class Seen:
    """What was found of some rows. `before` and `after` have an entry for each."""

    rows: Array
    before: Array
    after: Array

    @classmethod
    def joined(cls, parts: Sequence["Seen"]) -> "Seen":
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    def where(self, kept: Array) -> "Seen":
        return Seen(self.rows[kept], self.before[kept], self.after[kept])


class Pool(NamedTuple):
    """Rows in one state: each one's nearest, and the clusters of those with a task's label."""

    rows: Array
    nearest: Array
    clusters: Array | None

    @classmethod
    def of(cls, rows: Array, vectors: Array, task: Concept | None) -> "Pool":
        points, clusters = geometry.compact(vectors), None
        if task:
            known = task.labelled[rows]
            count = len(np.unique(task.values[rows[known]]))
            if 1 < count <= min(_MOST_CLUSTERS, known.sum() // 2):
                clusters = geometry.clusters(points[known], count)
        return cls(rows, rows[geometry.nearest_rows(points)], clusters)


def whole_groups(rows: Array, groups: Array) -> Array:
    """A pool to look for neighbours in. If rows are many, some of their groups."""
    order = np.random.default_rng(0).permutation(groups.max() + 1)[groups[rows]]
    return np.sort(rows[order.argsort(kind="stable")[:_MOST_IN_A_POOL]])


@lru_cache(maxsize=2)
def _weights(count: int) -> Array:
    """Units x draws: how often each is drawn."""
    drawn = np.random.default_rng(0).integers(count, size=(_DRAWS, count))
    return np.column_stack([np.ones(count), *(np.bincount(own, minlength=count) for own in drawn)])


def _tallies(cells: Array, size: int, groups: Array, values: Array | None = None) -> Array:
    """Draws x cells: the sums of `values`. The first draw is the data itself, and the same groups
    always give the same draws."""
    units = np.unique(groups, return_inverse=True)[1] % _MOST_UNITS
    count = int(units.max()) + 1
    values = np.ones(len(cells)) if values is None else values.astype(float)
    return np.asarray(csr_array((values, (cells, units)), (size, count)) @ _weights(count)).T


def _interval(draws: Array) -> list[float]:
    return list(np.nanpercentile(draws[1:], [2.5, 97.5]).tolist())


def _gain(name: str, before: Array, after: Array) -> Gain:
    low, high = _interval(change := after - before)
    own = float(change[0])
    return Gain(name, float(before[0]), float(after[0]), min(low, own), max(high, own))


def _rates(seen: Seen, cells: Array, size: int, groups: Array) -> Array:
    """Before and after x draws x cells: the mean of each cell, or NaN if it is too small."""
    units = groups[seen.rows]
    rows, *sums = (_tallies(cells, size, units, v) for v in (None, seen.before, seen.after))
    distinct = np.bincount(cells[np.unique(seen.rows, return_index=True)[1]], minlength=size)
    return np.array(sums) / np.where((distinct >= _LEAST_IN_A_CELL) & (rows > 0), rows, np.nan)


def _mean_gain(name: str, seen: Seen, groups: Array) -> Iterator[Gain]:
    if len(np.unique(seen.rows)) >= _LEAST_IN_A_CELL:
        yield _gain(name, *_rates(seen, np.zeros_like(seen.rows), 1, groups)[..., 0])


def _of_each(near: Seen, count: Callable[[Array], Array]) -> Seen:
    return Seen(near.rows, count(near.before), count(near.after))


def _sharing(name: str, near: Seen, labels: Concept, groups: Array) -> Iterator[Gain]:
    near = near.where(labels.labelled[near.rows])
    own = labels.values[near.rows, None]

    def share(nearest: Array) -> Array:
        known = np.maximum(labels.labelled[nearest].sum(axis=1), 1)
        return np.asarray((labels.values[nearest] == own).sum(axis=1) / known)

    return _mean_gain(name, _of_each(near, share), groups)


def _neighbour_gains(
    pools: Sequence[Seen], concept: Concept, groups: Array, matches: Array | None
) -> Iterator[Gain]:
    """In each pool, every row has the numbers of its nearest rows. `matches` numbers the user's own
    groups, with -1 for none."""
    near = Seen.joined(pools)
    sizes = np.bincount(concept.values[pools[0].rows])
    mixed = float(sizes @ (sizes - 1) / (sizes.sum() * (sizes.sum() - 1)))
    for gain in _sharing("concept_neighbours", near, concept, groups):
        yield replace(gain, mixed=mixed)
    if matches is None:
        return

    def has_match(rows: Array) -> Array:
        spans = np.unique(np.c_[matches[rows], concept.values[rows]], axis=0)[:, 0]
        found, classes = np.unique(spans, return_counts=True)
        return np.isin(matches[rows], found[(classes > 1) & (found >= 0)])

    near = Seen.joined([pool.where(has_match(pool.rows)) for pool in pools])
    group, own = matches[near.rows, None], concept.values[near.rows, None]
    found = _of_each(near, lambda n: ((matches[n] == group) & (concept.values[n] != own)).any(1))
    yield from _mean_gain("match_recall", found, groups)


def _adjusted_rand(tables: Array) -> Array:
    """Of draws x classes x clusters."""
    both, first, second, rows = (
        (counts * (counts - 1) / 2).reshape(len(tables), -1).sum(axis=1)
        for counts in (tables, tables.sum(axis=2), tables.sum(axis=1), tables.sum(axis=(1, 2)))
    )
    by_chance = first * second / rows
    return np.asarray((both - by_chance) / np.maximum((first + second) / 2 - by_chance, 1e-12))


def _cluster_gain(before: Pool, after: Pool, task: Concept, groups: Array) -> Iterator[Gain]:
    if before.clusters is None or after.clusters is None:
        return
    rows = before.rows[task.labelled[before.rows]]
    present, truth = np.unique(task.values[rows], return_inverse=True)
    count = len(present)
    tables = (
        _tallies(truth * count + c, count**2, groups[rows])
        for c in (before.clusters, after.clusters)
    )
    yield _gain("task_clusters", *(_adjusted_rand(t.reshape(-1, count, count)) for t in tables))


def _spread(rates: Array) -> Array:
    return np.asarray(np.fmax.reduce(rates, axis=-1) - np.fmin.reduce(rates, axis=-1))


def _reversal(rates: Array, what: str, concept: Concept) -> str:
    """Of the two classes that were furthest apart, if they clearly were and clearly swapped."""
    high, low = (int(pick(rates[0, 0])) for pick in (np.nanargmax, np.nanargmin))
    before, after = rates[..., high] - rates[..., low]
    if not (_interval(before)[0] > 0 > _interval(after)[1] and after[0] < -0.01):
        return ""
    return (
        f"The gap in {what} changed sign: it was {100 * before[0]:.0f} points higher for "
        f"{quoted(concept.classes[high])}, and is now {-100 * after[0]:.0f} higher for "
        f"{quoted(concept.classes[low])}."
    )


def fairness_gains(said: Seen, concept: Concept, task: Concept, groups: Array) -> Iterator[Gain]:
    """`said` holds the task model's answers."""
    truth, own, size = task.values[said.rows], concept.values[said.rows], len(concept.classes)
    present, cells = np.unique(truth * size + own, return_inverse=True)
    right = _rates(_of_each(said, lambda answers: answers == truth), cells, len(present), groups)
    if np.isfinite(right[0, 0]).sum() > 1:
        yield _gain("worst_group", *np.fmin.reduce(right, axis=-1))
    if len(task.classes) > 2:
        return
    answer = quoted(task.classes[1])
    by_truth = _rates(said, truth * size + own, 2 * size, groups)
    for name, parts in {
        "parity_gap": {f"predictions of {answer}": _rates(said, own, size, groups)},
        "odds_gap": {
            f"the true-positive rate for {answer}": by_truth[..., size:],
            f"the false-positive rate for {answer}": by_truth[..., :size],
        },
    }.items():
        if parts := {what: r for what, r in parts.items() if np.isfinite(r[0, 0]).sum() > 1}:
            gain = _gain(name, *np.fmax.reduce([_spread(rates) for rates in parts.values()]))
            reversals = filter(None, (_reversal(r, what, concept) for what, r in parts.items()))
            yield replace(gain, reversal=next(reversals, ""))


def gains_of(
    concept: Concept,
    task: Concept | None,
    pools: Sequence[tuple[Pool, Pool]],
    said: Seen | None,
    groups: Array,
    matches: Array | None,
) -> tuple[Gain, ...]:
    """`pools` has each rotation's rows before and after."""
    near, found = [Seen(old.rows, old.nearest, new.nearest) for old, new in pools], list[Gain]()
    if concept.classes:
        found += _neighbour_gains(near, concept, groups, matches)
    if task:
        found += _sharing("task_neighbours", Seen.joined(near), task, groups)
        found += _cluster_gain(*pools[0], task, groups)
    if concept.classes and task and said:
        found += fairness_gains(said, concept, task, groups)
    return tuple(sorted(found, key=lambda gain: list(GAINS).index(gain.name)))
