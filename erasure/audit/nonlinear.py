"""The non-linear probe: a machine with a Gaussian kernel."""

import numpy as np
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from erasure.arrays import Array
from erasure.concept import Concept
from erasure.predictors import folds, mean_loss
from erasure.split import stratified_sample

_MOST_ROWS = 3000
_MOST_TUNING_ROWS = 1000
_FREEDOMS = (3.0, 0.5, 30.0)  # the first wins a tie


def _predict(kernel: Array, concept: Concept, across: Array, freedom: float) -> Array:
    if concept.continuous:
        mean = concept.values.mean()
        ridge = KernelRidge(alpha=1 / freedom, kernel="precomputed")
        return np.asarray(ridge.fit(kernel, concept.values - mean).predict(across) + mean)[:, None]
    votes = SVC(C=freedom, kernel="precomputed").fit(kernel, concept.values).predict(across)
    return np.asarray(np.eye(len(concept.classes))[votes])


def _tune(kernel: Array, concept: Concept, groups: Array) -> float:
    rows = stratified_sample([concept], _MOST_TUNING_ROWS)
    for train, held in folds(concept.take(rows), groups[rows], 3):
        train, held = rows[train], rows[held]
        inner, across = kernel[np.ix_(train, train)], kernel[np.ix_(held, train)]
        losses = [
            mean_loss(concept.take(held), _predict(inner, concept.take(train), across, freedom))
            for freedom in _FREEDOMS
        ]
        return _FREEDOMS[int(np.argmin(losses))]
    return _FREEDOMS[0]


def kernel_predictions(features: Array, concept: Concept, groups: Array, test: Array) -> Array:
    """One-hot votes, or numbers."""
    rows = stratified_sample([concept], _MOST_ROWS)
    features, concept = features[rows], concept.take(rows)
    # The floor keeps the kernel from zooming in on rounding noise when little else is left.
    gamma = 1 / max(float(features.var(axis=0).sum()), 1e-3)
    kernel = rbf_kernel(features, gamma=gamma).astype(float)
    freedom = _tune(kernel, concept, groups[rows])
    return _predict(kernel, concept, rbf_kernel(test, features, gamma=gamma), freedom)
