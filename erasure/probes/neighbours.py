"""The labels of a row's nearest neighbours, by cosine."""

import numpy as np
from sklearn.neighbors import NearestNeighbors

from erasure.dataset.concept import Concept
from erasure.utils.arrays import Array, unit_rows

_NEIGHBOURS = 15


def neighbour_predictions(
    features: Array, concept: Concept, groups: Array, test: Array, seed: int
) -> Array:
    finder = NearestNeighbors(
        n_neighbors=max(1, min(_NEIGHBOURS, len(features) // 4)), algorithm="brute"
    )
    nearest = finder.fit(unit_rows(features)).kneighbors(unit_rows(test), return_distance=False)
    labels = concept.values[nearest]
    if concept.continuous:
        return np.asarray(labels.mean(axis=1, keepdims=True))
    return np.column_stack([(labels == code).mean(axis=1) for code in range(len(concept.classes))])
