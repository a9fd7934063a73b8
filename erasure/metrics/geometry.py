"""Measure how erasure changes the shape of the data: variance, neighbours and clusters."""

from collections.abc import Sequence

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import v_measure_score

from erasure.dataset.concept import Concept
from erasure.probes.linear import in_own_span
from erasure.utils.arrays import Array, sampled_rows

NEIGHBOURS = 10
_K_MEANS_RUNS = 5
_LEAST_STRUCTURE_ROWS, _MOST_STRUCTURE_ROWS = 20, 400


def edit_size(before: Array, after: Array) -> float:
    """Return the mean squared change of the vectors, divided by their total variance."""
    moved = before - after
    edit = np.einsum("ij,ij->", moved, moved, dtype=np.float64) / len(before)
    return float(edit / (before.var(axis=0, dtype=np.float64).sum() or 1))


def variance_removed(before: Array, after: Array) -> float:
    """Return the share of the total variance that is gone. It is negative if the variance grew."""
    old, new = (vectors.var(axis=0, dtype=np.float64).sum() for vectors in (before, after))
    return float((old - new) / (old or 1))


def compact(vectors: Array) -> Array:
    """Centre the vectors, scale them to about unit size, and drop the dimensions they do not span.

    The points keep their shape. The functions below expect vectors in this form.
    """
    centred = vectors - vectors.mean(axis=0, dtype=np.float64).astype(vectors.dtype)
    centred /= max(centred.max(), -centred.min()) or 1
    return in_own_span(centred)[0]


def nearest_rows(vectors: Array) -> Array:
    """Return the indices of each row's nearest neighbours.

    For a few thousand rows, this is twice as quick as scikit-learn's search.
    """
    closeness, count = vectors @ vectors.T, max(1, min(NEIGHBOURS, len(vectors) // 4))
    rounding = 30 * np.finfo(closeness.dtype).eps * closeness.diagonal().mean()
    closeness -= closeness.diagonal() / 2
    np.fill_diagonal(closeness, -np.inf)
    nearest = closeness.argpartition(-count, axis=1)[:, -count:]

    # Ties must not be broken by position, because in a sorted file the position reveals the class.
    # Each pair of rows gets a random tie-breaker, which is the same before and after erasure.
    last = np.take_along_axis(closeness, nearest[:, :1], axis=1)
    tied = np.flatnonzero((closeness >= last - rounding).sum(axis=1) > count)
    row_noise, neighbour_noise = np.random.default_rng(0).random((2, len(vectors)))
    tie_breakers = (row_noise[tied, None] + neighbour_noise) % 1
    lead = closeness[tied] - last[tied]
    ranks = np.where(np.abs(lead) <= rounding, tie_breakers, 2 * np.sign(lead))
    nearest[tied] = ranks.argpartition(-count, axis=1)[:, -count:]
    return nearest


def shared_share(old: Array, new: Array) -> float:
    """Return the share of the entries in each row of `old` that are also in that row of `new`."""
    return float((old[:, :, None] == new[:, None, :]).any(axis=2).mean())


def neighbour_overlap(before: Array, after: Array) -> float:
    """Return the share of each row's nearest neighbours that it keeps."""
    return shared_share(nearest_rows(before), nearest_rows(after))


def is_like_shuffled(overlap: float, rows: int) -> bool:
    """Return True if this share of kept neighbours is about what shuffling the rows would keep."""
    return overlap < 1.5 * NEIGHBOURS / rows < 0.1


def overlap_within_classes(before: Array, after: Array, concept: Concept) -> float | None:
    """Return the share of nearest neighbours that are kept, among the rows of each class.

    Neighbours from other classes are ignored, because mixing the classes has to change those. The
    result is None if every class is too small.
    """
    masks = [concept.values == code for code in range(len(concept.classes))]
    masks = [mask for mask in masks if mask.sum() >= 4]
    overlaps = [neighbour_overlap(before[mask], after[mask]) for mask in masks]
    return float(np.average(overlaps, weights=[mask.sum() for mask in masks])) if masks else None


def _distances(vectors: Array) -> Array:
    """Return the Euclidean distance between every pair of rows."""
    products = vectors @ vectors.T
    squares = products.diagonal()[:, None] + products.diagonal() - 2 * products
    return np.sqrt(squares[np.triu_indices(len(vectors), 1)].clip(0), dtype=np.float64)


def structure_kept(before: Array, after: Array, concepts: Sequence[Concept]) -> float | None:
    """Return the correlation of the distances between rows before and after erasure.

    Nearest neighbours can stay the same while entire clusters merge, and this measure shows that.
    What the concepts explain is regressed out first. The result is the correlation in the class
    that changed most, where a numeric concept is cut into thirds. It is None if every class is too
    small.
    """
    targets = np.hstack([np.ones((len(before), 1)), *(c.targets() for c in concepts if c.varies())])
    pseudoinverse = np.linalg.pinv(targets, rcond=1e-8)
    before, after = (vectors - targets @ (pseudoinverse @ vectors) for vectors in (before, after))
    classes, correlations = concepts[0].binned(3).values, []
    for code in np.unique(classes):
        rows = np.flatnonzero(classes == code)
        rows = rows[sampled_rows(len(rows), _MOST_STRUCTURE_ROWS)]
        if len(rows) < _LEAST_STRUCTURE_ROWS:
            continue
        old, new = _distances(before[rows]), _distances(after[rows])
        if old.std() > 1e-6:  # otherwise the class had no structure to lose
            correlations.append(np.corrcoef(old, new)[0, 1] if new.std() > 1e-6 else 0.0)
    return float(min(correlations)) if correlations else None


def clusterings(vectors: Array, count: int) -> Array:
    """Run k-means from several starts, and return each run's clusters, the tightest first."""
    count = min(count, len(np.unique(vectors.sum(axis=1))))
    runs = [KMeans(count, n_init=1, random_state=s).fit(vectors) for s in range(_K_MEANS_RUNS)]
    return np.array([run.labels_ for run in sorted(runs, key=lambda run: run.inertia_)])


def v_measure(vectors: Array, concept: Concept, count: int | None = None) -> float:
    """Return how well k-means recovers the concept's classes, from 0 to 1.

    `count` is the number of clusters. By default there is one for each class.
    """
    count = min(count or len(np.unique(concept.values)), len(np.unique(vectors.sum(axis=1))))
    clusters = KMeans(count, n_init=4, random_state=0).fit_predict(vectors)
    return float(v_measure_score(concept.values, clusters))
