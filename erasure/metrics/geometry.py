"""What erasure does to the shape of the data."""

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
    """The mean squared edit over the total variance."""
    edit = np.einsum("ij,ij->", moved := before - after, moved, dtype=np.float64) / len(before)
    return float(edit / (before.var(axis=0, dtype=np.float64).sum() or 1))


def variance_removed(before: Array, after: Array) -> float:
    """Return the share of the total variance that is gone. It is negative if the variance grew."""
    old, new = (vectors.var(axis=0, dtype=np.float64).sum() for vectors in (before, after))
    return float((old - new) / (old or 1))


def compact(vectors: Array) -> Array:
    """The same shape of points, centred, near unit size, and in no more dimensions than it needs.
    The functions below want this form, unless the vectors are like that anyway."""
    centred = vectors - vectors.mean(axis=0, dtype=np.float64).astype(vectors.dtype)
    centred /= max(centred.max(), -centred.min()) or 1
    return in_own_span(centred)[0]


def nearest_rows(vectors: Array) -> Array:
    """Return each row's nearest neighbours. For a few thousand rows, this is twice as quick as
    scikit-learn's search."""
    closeness, count = vectors @ vectors.T, max(1, min(NEIGHBOURS, len(vectors) // 4))
    rounding = 30 * np.finfo(closeness.dtype).eps * closeness.diagonal().mean()
    closeness -= closeness.diagonal() / 2
    np.fill_diagonal(closeness, -np.inf)
    nearest = closeness.argpartition(-count, axis=1)[:, -count:]

    # A tie must not be broken by position, which in a sorted file tells the class. Each pair of
    # rows draws a lot, which is the same before and after erasure.
    last = np.take_along_axis(closeness, nearest[:, :1], axis=1)
    tied = np.flatnonzero((closeness >= last - rounding).sum(axis=1) > count)
    own_lots, other_lots = np.random.default_rng(0).random((2, len(vectors)))
    lots = (own_lots[tied, None] + other_lots) % 1
    lead = closeness[tied] - last[tied]
    ranks = np.where(np.abs(lead) <= rounding, lots, 2 * np.sign(lead))
    nearest[tied] = ranks.argpartition(-count, axis=1)[:, -count:]
    return nearest


def shared_share(old: Array, new: Array) -> float:
    """Return the share of the entries in each row of `old` that are also in that row of `new`."""
    return float((old[:, :, None] == new[:, None, :]).any(axis=2).mean())


def neighbour_overlap(before: Array, after: Array) -> float:
    """Return the share of each row's nearest neighbours that it keeps."""
    return shared_share(nearest_rows(before), nearest_rows(after))


def is_like_shuffled(overlap: float, rows: int) -> bool:
    """Say whether so many rows would keep this share of their neighbours if they were shuffled."""
    return overlap < 1.5 * NEIGHBOURS / rows < 0.1


def overlap_within_classes(before: Array, after: Array, concept: Concept) -> float | None:
    """The same among the rows of each class: mixing the classes must cost the other neighbours."""
    parts = [concept.values == code for code in range(len(concept.classes))]
    parts = [part for part in parts if part.sum() >= 4]
    kept = [neighbour_overlap(before[part], after[part]) for part in parts]
    return float(np.average(kept, weights=[part.sum() for part in parts])) if parts else None


def _distances(vectors: Array) -> Array:
    products = vectors @ vectors.T
    squares = products.diagonal()[:, None] + products.diagonal() - 2 * products
    return np.sqrt(squares[np.triu_indices(len(vectors), 1)].clip(0), dtype=np.float64)


def structure_kept(before: Array, after: Array, concepts: Sequence[Concept]) -> float | None:
    """Return the correlation of the distances between rows before and after erasure.

    Nearest neighbours can stay while whole clusters merge, and this shows it. What the concepts
    explain is taken out first. The result is that of the class which changed most, or for a
    quantity of the third of its range. It is None if every class is too small.
    """
    targets = np.hstack([np.ones((len(before), 1)), *(c.targets() for c in concepts if c.varies())])
    fitting = np.linalg.pinv(targets, rcond=1e-8)
    before, after = (vectors - targets @ (fitting @ vectors) for vectors in (before, after))
    classes, correlations = concepts[0].binned(3).values, []
    for code in np.unique(classes):
        rows = np.flatnonzero(classes == code)
        rows = rows[sampled_rows(len(rows), _MOST_STRUCTURE_ROWS)]
        if len(rows) < _LEAST_STRUCTURE_ROWS:
            continue
        old, new = _distances(before[rows]), _distances(after[rows])
        if old.std() > 1e-6:  # or the class had no structure to lose
            correlations.append(np.corrcoef(old, new)[0, 1] if new.std() > 1e-6 else 0.0)
    return float(min(correlations)) if correlations else None


def clusterings(vectors: Array, count: int) -> Array:
    """Run k-means from several starts, and return each run's clusters, the tightest first."""
    count = min(count, len(np.unique(vectors.sum(axis=1))))
    runs = [KMeans(count, n_init=1, random_state=s).fit(vectors) for s in range(_K_MEANS_RUNS)]
    return np.array([run.labels_ for run in sorted(runs, key=lambda run: run.inertia_)])


def v_measure(vectors: Array, concept: Concept, count: int | None = None) -> float:
    """How well k-means, by default with a cluster for each class, recovers the classes: 0 to 1."""
    count = min(count or len(np.unique(concept.values)), len(np.unique(vectors.sum(axis=1))))
    clusters = KMeans(count, n_init=4, random_state=0).fit_predict(vectors)
    return float(v_measure_score(concept.values, clusters))
