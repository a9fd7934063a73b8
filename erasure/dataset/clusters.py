"""Find the kinds of item in the vectors without labels, so that they can stand in for a task.

Each vector is modelled as its cluster's centre, plus an offset that depends on the concept, plus
noise. The centres and the offsets are fitted in turn. docs/methods.md gives the details.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from erasure.dataset.concept import Concept, labelled_rows
from erasure.errors import InputError, listed
from erasure.utils.arrays import Array, row_chunks
from erasure.utils.linalg import one_blas_thread

CLUSTERS = "clusters"  # the value of `within` that asks for clusters
_COUNTS = (2, 3, 4, 6, 8, 12, 16, 24)
_PATIENCE = 2  # the search ends after this many counts in a row that fit no better
_MOST_ROWS, _MOST_VALUES, _ROWS_A_CLUSTER = 2000, 2_000_000, 20
_COMPONENTS, _MOST_ROUNDS, _SEEDING_TRIALS = 30, 10, 6
_TIE = 1.01  # fits whose squared errors are within this ratio count as equally good
# With less than this share of the concept's variance, a cluster has too little to compare. For two
# batches of equal size, that is a cluster with 95% of its rows from one batch.
_LEAST_VARIANCE, _FEW_STRAYS = 0.19, 0.01


@dataclass(frozen=True, eq=False)
class Clusters(Concept):
    """Each row's cluster, as a column of classes.

    by_fold: one column of codes for each fold of a cross-validation, since every fold finds its own
        clusters. `values` holds those of the first fold.
    """

    by_fold: Array = field(kw_only=True)

    @classmethod
    def of(cls, codes_by_fold: Sequence[Array]) -> "Clusters":
        by_fold = np.column_stack(codes_by_fold)
        names = tuple(f"cluster {code + 1}" for code in range(by_fold.max() + 1))
        return cls(CLUSTERS, by_fold[:, 0], names, by_fold=by_fold)

    def take(self, rows: Array) -> "Clusters":
        return replace(self, values=self.values[rows], by_fold=self.by_fold[rows])

    def in_fold(self, fold: int) -> "Clusters":
        return replace(self, values=self.by_fold[:, fold])


class ClusterModel(NamedTuple):
    """The clusters' centres, in a subspace that leaves out the directions of the concept's offsets.

    A row's cluster therefore depends neither on its label nor on its offset. Using the label would
    invent a leak within the clusters, and using the offset would hide one.
    """

    mean: Array
    axes: Array
    centres: Array

    def coordinates(self, vectors: Array) -> Array:
        return np.asarray((vectors - self.mean) @ self.axes)

    def assign(self, vectors: Array, rows: Array) -> Array:
        """Return the cluster of each of these rows."""
        chunks = row_chunks(len(rows), vectors.shape[1])
        return np.concatenate(
            [_nearest(self.coordinates(vectors[rows[chunk]]), self.centres) for chunk in chunks]
        )


class _Fit(NamedTuple):
    codes: Array
    centres: Array
    offsets: Array
    error: float  # the mean squared distance from a row to its centre, after its offset


def _nearest(points: Array, centres: Array) -> Array:
    return np.asarray((points @ centres.T - np.square(centres).sum(axis=1) / 2).argmax(axis=1))


def _principal_axes(centred: Array, count: int, rng: np.random.Generator) -> Array:
    """Return an orthonormal basis that nearly spans the top `count` principal components."""
    if centred.shape[1] <= 2 * count:
        return np.eye(centred.shape[1])
    axes = centred.T @ rng.normal(size=(len(centred), count))
    for _ in range(2):
        axes = centred.T @ (centred @ np.linalg.qr(axes)[0])
    return np.asarray(np.linalg.qr(axes)[0])


def _seeded_centres(points: Array, count: int, rng: np.random.Generator) -> Array:
    """Choose rows that lie far apart, by greedy k-means++."""
    norms = np.square(points).sum(axis=1)

    def distances_to(rows: Array) -> Array:
        return np.asarray(np.maximum(norms[rows, None] - 2 * points[rows] @ points.T + norms, 0))

    chosen = [int(rng.integers(len(points)))]
    nearest = distances_to(np.array(chosen))[0]
    for _ in range(count - 1):
        totals = nearest.cumsum()
        trials = totals.searchsorted(rng.random(_SEEDING_TRIALS) * totals[-1])
        distances = np.minimum(nearest, distances_to(trials))
        best = distances.sum(axis=1).argmin()
        chosen.append(trials[best])
        nearest = distances[best]
    return points[chosen]


def _fit_given(points: Array, targets: Array, codes: Array) -> _Fit:
    """Regress the points on the targets, with one intercept for each cluster and a ridge of 1."""
    sizes = np.bincount(codes)
    codes, sizes = ((sizes > 0).cumsum() - 1)[codes], sizes[sizes > 0]
    averaging = np.zeros((len(sizes), len(codes)))
    averaging[codes, np.arange(len(codes))] = 1 / sizes[codes]
    means, target_means = averaging @ points, averaging @ targets
    within = targets - target_means[codes]
    gram, cross = within.T @ within, within.T @ points
    offsets = np.linalg.solve(gram + np.eye(len(gram)), cross)
    explained = sizes @ np.square(means).sum(axis=1) + np.vdot(offsets, 2 * cross - gram @ offsets)
    error = float(np.vdot(points, points) - explained) / len(points)
    return _Fit(codes, means - target_means @ offsets, offsets, max(error, 1e-12))


def _fit_from(
    points: Array, targets: Array, offsets: Array, count: int, rng: np.random.Generator
) -> _Fit:
    """Assign the clusters and estimate the offsets in turn, starting from these offsets."""
    centres, error = _seeded_centres(points - targets @ offsets, count, rng), np.inf
    for _ in range(_MOST_ROUNDS):
        fit = _fit_given(points, targets, _nearest(points - targets @ offsets, centres))
        if fit.error > 0.998 * error:
            break
        centres, offsets, error = fit.centres, fit.offsets, fit.error
    return fit


def _cost(fit: _Fit) -> float:
    """Return the Bayesian information criterion of the clustering, in nats for each row."""
    rows, (count, width) = len(fit.codes), fit.centres.shape
    shares = np.bincount(fit.codes) / rows
    parameters = count * width * np.log(rows) / (2 * rows)
    return float(width / 2 * np.log(fit.error) - shares @ np.log(shares) + parameters)


def _best_fit(points: Array, targets: Array, rng: np.random.Generator) -> _Fit:
    """Fit more and more clusters, and return the fit with the lowest cost."""
    best = plain = _fit_given(points, targets, np.zeros(len(points), int))
    residuals = points - targets @ plain.offsets
    content = np.linalg.eigh(residuals.T @ residuals)[1][:, ::-1]
    failures = 0
    for count in _COUNTS:
        if count * _ROWS_A_CLUSTER > len(points) or failures == _PATIENCE:
            break
        # Starting from no offsets would let a large offset split the clusters by the concept. The
        # first start takes a difference for content if the rows of one class also differ that way.
        axes = content[:, : count - 1]
        starts = plain.offsets - plain.offsets @ axes @ axes.T, best.offsets
        fits = [_fit_from(points, targets, start, count, rng) for start in starts]
        # A batch with one kind of item fits any cluster equally well, so prefer the nearest one.
        least_error = min(fit.error for fit in fits)
        fit = min(
            (fit for fit in fits if fit.error <= _TIE * least_error),
            key=lambda fit: float(np.linalg.norm(targets @ fit.offsets)),
        )
        failures += 1
        if _cost(fit) < _cost(best):
            best, failures = fit, 0
    return best


@one_blas_thread()  # its products are so small that waking more threads takes longer
def find_clusters(vectors: Array, rows: Array, concepts: Sequence[Concept]) -> ClusterModel:
    """Find clusters in `vectors[rows]`. The concepts hold the labels of those rows.

    Unlabelled rows are left out. The result depends on nothing else, so an audit can find the very
    clusters that a method used. Raise InputError if the rows form no clusters.
    """
    rng, known = np.random.default_rng(0), np.flatnonzero(labelled_rows(concepts))
    most = int(np.clip(_MOST_VALUES // vectors.shape[1], _MOST_ROWS // 4, _MOST_ROWS))
    known = np.sort(rng.permutation(known)[:most])
    sample = vectors[rows[known]].astype(np.float64)
    mean = sample.mean(axis=0)
    sample -= mean
    sample /= (scale := np.linalg.norm(sample) / len(sample) ** 0.5 or 1.0)
    targets = np.hstack([concept.take(known).targets() for concept in concepts]).astype(np.float64)
    targets -= targets.mean(axis=0)
    axes = _principal_axes(sample, _COMPONENTS + targets.shape[1], rng)
    fit = _best_fit(sample @ axes, targets, rng)

    _, sizes, directions = np.linalg.svd(fit.offsets)
    others = directions[int((sizes > 1e-6 * sizes[0]).sum()) :].T
    if len(fit.centres) == 1 or not others.size:
        names = listed([concept.name for concept in concepts])
        raise InputError(
            f"The eraser's {len(known):,} training rows form no clusters apart from the "
            f"differences in {names}, so there are no clusters to erase within. Either the content "
            "does not fall into distinct kinds, or each class holds a kind of its own, or the rows "
            "are too few. Erase without clusters, or within a task that labels the content.",
            within_clusters=False,
        )
    largest_first = np.argsort(-np.bincount(fit.codes), kind="stable")
    return ClusterModel(mean, axes @ others, scale * fit.centres[largest_first] @ others)


def unmixed_rows(concept: Concept, clusters: Concept) -> Array:
    """Return a mask of the labelled rows whose cluster holds almost only one value of the concept.

    Such a cluster may be a kind of item that only one batch has, or a batch effect that the offsets
    do not describe, and the vectors cannot tell which. A few strays are ignored. If the clusters
    separate some classes from all the others, every labelled row is marked.
    """
    known = concept.labelled
    targets, codes = concept.take(known).targets().astype(np.float64), clusters.values[known]
    targets -= targets.mean(axis=0)
    within, is_unmixed = targets.copy(), np.zeros(len(codes), bool)
    for code in np.unique(codes):
        inside = codes == code
        within[inside] -= targets[inside].mean(axis=0)
        is_unmixed[inside] = within[inside].var(0).sum() < _LEAST_VARIANCE * targets.var(0).sum()
    if is_unmixed.mean() < _FEW_STRAYS:
        variances, contrasts = np.linalg.eigh(targets.T @ targets)
        varies = variances > 1e-9 * variances[-1]
        whitened = within @ contrasts[:, varies] / np.sqrt(variances[varies])
        is_unmixed[:] = np.linalg.eigvalsh(whitened.T @ whitened)[0] < _LEAST_VARIANCE
    mask = np.zeros(len(known), bool)
    mask[known] = is_unmixed
    return mask
