"""Least squares with no ridge to speak of, to which a quiet direction is as plain as a loud one."""

import numpy as np
from scipy import linalg

from erasure.dataset.concept import Concept
from erasure.utils.arrays import Array, row_chunks

_RIDGE = 1e-7  # of a column's variance: just above rounding noise


def whitened_predictions(features: Array, concept: Concept, test: Array) -> Array:
    """Needs more rows than dimensions."""
    rows, dimensions = features.shape
    values = concept.values
    targets = np.column_stack([values == code for code in range(len(concept.classes))] or [values])
    centre, mean = features.mean(axis=0, dtype=np.float64), targets.mean(axis=0)
    gram, cross = np.eye(dimensions) * _RIDGE * rows, np.zeros((dimensions, len(mean)))
    for chunk in row_chunks(rows, 64):
        block = features[chunk] - centre
        gram += block.T @ block
        cross += block.T @ (targets[chunk] - mean)
    weights = linalg.lstsq(gram, cross, lapack_driver="gelsy")[0]
    return test @ weights.astype(test.dtype) - centre @ weights + mean
