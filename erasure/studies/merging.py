"""Find out whether an erasure has merged clusters that were clearly apart."""

from itertools import combinations

import numpy as np

from erasure.dataset.clusters import ClusterModel, find_clusters
from erasure.dataset.concept import labelled_rows
from erasure.eraser.base import rows_after
from erasure.errors import InputError
from erasure.experiment.result import Result
from erasure.utils.arrays import Array, sampled_rows
from erasure.utils.cache import remembered

_ROWS_FOR_SCREENING, _ROWS_FOR_SEPARATION, _LEAST_CLUSTER_ROWS = 200, 1000, 15
_LEAST_VARIANCE_MOVED = 0.02
# Two clusters are apart if their means differ by this many standard deviations. The two halves of
# one Gaussian differ by 2.7, and those of a uniform distribution by 3.5.
_APART = 4


def _training_rows(result: Result, most: int) -> Array:
    rows = result.split.rows("fit")
    rows = rows[labelled_rows(result.experiment.concepts)[rows]]
    return np.asarray(rows[sampled_rows(len(rows), most)])


def could_merge_clusters(result: Result) -> bool:
    """Return True if the eraser moves rows with the same labels differently, as merging needs.

    This takes milliseconds, and spares many results the search for clusters.
    """

    def check() -> bool:
        rows = _training_rows(result, _ROWS_FOR_SCREENING)
        targets = [concept.take(rows).targets() for concept in result.experiment.concepts]
        basis = np.linalg.qr(np.hstack([np.ones((len(rows), 1)), *targets]))[0]
        before = result.data.vectors[rows]
        edit = before - rows_after(result.erasure, result.data.vectors, rows)
        moved, total = (np.square(v - basis @ (basis.T @ v)).sum() for v in (edit, before))
        return bool(moved > _LEAST_VARIANCE_MOVED * total)

    return remembered(result, "could merge clusters", check)


def _separation(first: Array, second: Array) -> float:
    """Return the distance between two clusters' means, in standard deviations along that line."""
    gap = first.mean(axis=0) - second.mean(axis=0)
    spread = np.sqrt(((first @ gap).var() + (second @ gap).var()) / 2)
    return float(gap @ gap / max(spread, 1e-100))


def merged_clusters(result: Result) -> ClusterModel | None:
    """Return the clusters of the eraser's training rows if it has merged two of them, or None."""
    vectors, rows = result.data.vectors, result.split.open_rows()
    try:
        model = find_clusters(vectors, rows, [c.take(rows) for c in result.experiment.concepts])
    except InputError:
        return None
    rows = _training_rows(result, _ROWS_FOR_SEPARATION)
    codes = model.assign(vectors, rows)
    sides = [
        model.coordinates(block)
        for block in (vectors[rows], rows_after(result.erasure, vectors, rows))
    ]
    for one, other in combinations(np.flatnonzero(np.bincount(codes) >= _LEAST_CLUSTER_ROWS), 2):
        before, after = (_separation(side[codes == one], side[codes == other]) for side in sides)
        if before >= _APART and after < min(_APART, 0.6 * before):
            return model
    return None
