"""What erasure does to the shape of the data."""

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import v_measure_score
from sklearn.neighbors import NearestNeighbors

from erasure.dataset.concept import Concept
from erasure.utils.arrays import Array

NEIGHBOURS = 10


def edit_size(before: Array, after: Array) -> float:
    """The mean squared edit over the total variance."""
    edit = np.square(before - after, dtype=np.float64).sum(axis=1).mean()
    return float(edit / (before.var(axis=0, dtype=np.float64).sum() or 1))


def _normalised(vectors: Array) -> Array:
    centred = vectors - vectors.mean(axis=0, dtype=np.float64)
    return np.asarray(centred / (np.abs(centred).max() or 1), dtype=vectors.dtype)


def neighbour_overlap(before: Array, after: Array) -> float:
    """The share of each row's nearest neighbours that it keeps."""
    finder = NearestNeighbors(n_neighbors=max(1, min(NEIGHBOURS, len(before) // 4)))
    old, new = (
        finder.fit(_normalised(v)).kneighbors(return_distance=False) for v in (before, after)
    )
    return float((old[:, :, None] == new[:, None, :]).any(axis=2).mean())


def overlap_within_classes(before: Array, after: Array, concept: Concept) -> float | None:
    """The same among the rows of each class: mixing the classes must cost the other neighbours."""
    parts = [concept.values == code for code in range(len(concept.classes))]
    parts = [part for part in parts if part.sum() >= 4]
    kept = [neighbour_overlap(before[part], after[part]) for part in parts]
    return float(np.average(kept, weights=[part.sum() for part in parts])) if parts else None


def v_measure(vectors: Array, concept: Concept, clusters: int | None = None) -> float:
    """How well k-means, by default with a cluster for each class, recovers the classes: 0 to 1."""
    clusters = min(clusters or len(np.unique(concept.values)), len(np.unique(vectors.sum(axis=1))))
    kmeans = KMeans(clusters, n_init=4, random_state=0)
    return float(v_measure_score(concept.values, kmeans.fit_predict(_normalised(vectors))))
