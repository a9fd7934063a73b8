"""What several probes do to their inputs and outputs."""

import numpy as np

from erasure.dataset.concept import Concept
from erasure.utils.arrays import Array, unit_rows
from erasure.utils.linalg import principal_axes


def on_principal_axes(features: Array, test: Array, count: int) -> tuple[Array, Array]:
    """Both sets of rows, on the top axes of the first."""
    centred = features - features.mean(axis=0)
    if len(features) < features.shape[1]:  # the rows' own Gram matrix is the smaller
        axes = unit_rows(principal_axes(centred.T, min(count, len(features) - 1)).T @ centred).T
    else:
        axes = principal_axes(centred, count)
    return centred @ axes, (test - features.mean(axis=0)) @ axes


def for_every_class(scores: Array, trained: Array, concept: Concept) -> Array:
    """A class that the probe never saw gets the lowest score."""
    full = np.full((len(scores), len(concept.classes)), scores.min() - 1, float)
    full[:, trained] = scores
    return full
