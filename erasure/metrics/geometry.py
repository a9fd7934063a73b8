"""What erasure does to the shape of the data."""

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import v_measure_score

from erasure.dataset.concept import Concept
from erasure.probes.linear import in_own_span
from erasure.utils.arrays import Array

NEIGHBOURS = 10


def edit_size(before: Array, after: Array) -> float:
    """The mean squared edit over the total variance."""
    edit = np.einsum("ij,ij->", moved := before - after, moved, dtype=np.float64) / len(before)
    return float(edit / (before.var(axis=0, dtype=np.float64).sum() or 1))


def compact(vectors: Array) -> Array:
    """The same shape of points, centred, near unit size, and in no more dimensions than it needs.
    The functions below want this form, unless the vectors are like that anyway."""
    centred = vectors - vectors.mean(axis=0, dtype=np.float64).astype(vectors.dtype)
    centred /= max(centred.max(), -centred.min()) or 1
    return in_own_span(centred)[0]


def nearest_rows(vectors: Array) -> Array:
    """For a few thousand rows, where this is twice as quick as scikit-learn's search."""
    closeness, count = vectors @ vectors.T, max(1, min(NEIGHBOURS, len(vectors) // 4))
    closeness -= closeness.diagonal() / 2
    np.fill_diagonal(closeness, -np.inf)
    return closeness.argpartition(-count, axis=1)[:, -count:]


def neighbour_overlap(before: Array, after: Array) -> float:
    """The share of each row's nearest neighbours that it keeps."""
    old, new = nearest_rows(before), nearest_rows(after)
    return float((old[:, :, None] == new[:, None, :]).any(axis=2).mean())


def overlap_within_classes(before: Array, after: Array, concept: Concept) -> float | None:
    """The same among the rows of each class: mixing the classes must cost the other neighbours."""
    parts = [concept.values == code for code in range(len(concept.classes))]
    parts = [part for part in parts if part.sum() >= 4]
    kept = [neighbour_overlap(before[part], after[part]) for part in parts]
    return float(np.average(kept, weights=[part.sum() for part in parts])) if parts else None


def clusters(vectors: Array, count: int) -> Array:
    count = min(count, len(np.unique(vectors.sum(axis=1))))
    return np.asarray(KMeans(count, n_init=4, random_state=0).fit_predict(vectors))


def v_measure(vectors: Array, concept: Concept, count: int | None = None) -> float:
    """How well k-means, by default with a cluster for each class, recovers the classes: 0 to 1."""
    found = clusters(vectors, count or len(np.unique(concept.values)))
    return float(v_measure_score(concept.values, found))
