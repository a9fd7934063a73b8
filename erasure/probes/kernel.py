"""A machine with a Gaussian kernel."""

from collections.abc import Callable

import numpy as np
from sklearn.kernel_ridge import KernelRidge
from sklearn.svm import SVC

from erasure.dataset.concept import Concept
from erasure.dataset.split import stratified_sample
from erasure.probes.linear import folds, mean_loss
from erasure.probes.shared import for_every_class
from erasure.utils.arrays import Array, row_chunks
from erasure.utils.limits import MANY_CLASSES

_MOST_TUNING_ROWS = 1000
_FREEDOMS = (3.0, 0.5, 30.0)  # the first wins a tie


def _kernel(first: Array, second: Array, gamma: float) -> Array:
    """scikit-learn's own goes through float64, which centred features do not need."""
    kernel = first @ second.T
    kernel -= np.einsum("ij,ij->i", first, first)[:, None] / 2
    kernel -= np.einsum("ij,ij->i", second, second) / 2
    return np.exp(2 * gamma * kernel).astype(float)


def _fit(kernel: Array, concept: Concept, freedom: float) -> Callable[[Array], Array]:
    """From new rows' kernel values to their scores."""
    if concept.continuous or len(concept.classes) > MANY_CLASSES:
        targets = concept.values[:, None]
        if concept.classes:
            targets = targets == np.arange(len(concept.classes))
        mean = targets.mean(axis=0)
        ridge = KernelRidge(alpha=1 / freedom, kernel="precomputed").fit(kernel, targets - mean)
        return lambda across: across @ ridge.dual_coef_ + mean
    machine = SVC(C=freedom, kernel="precomputed").fit(kernel, concept.values)

    def margins(across: Array) -> Array:
        found = machine.decision_function(across).round(4)
        both = np.column_stack([-found, found]) if found.ndim == 1 else found
        return for_every_class(both, machine.classes_, concept)

    return margins


def _loss(truth: Concept, predictions: Array) -> float:
    if truth.continuous:
        return mean_loss(truth, predictions)
    return float(np.mean(predictions.argmax(axis=1) != truth.values))


def _tune(kernel: Array, concept: Concept, groups: Array) -> float:
    rows = stratified_sample([concept], _MOST_TUNING_ROWS)
    for train, held in folds(concept.take(rows), groups[rows], 3):
        train, held = rows[train], rows[held]
        inner, across = kernel[np.ix_(train, train)], kernel[np.ix_(held, train)]
        losses = [
            _loss(concept.take(held), _fit(inner, concept.take(train), freedom)(across))
            for freedom in _FREEDOMS
        ]
        return _FREEDOMS[int(np.argmin(losses))]
    return _FREEDOMS[0]


def kernel_predictions(
    features: Array, concept: Concept, groups: Array, test: Array, seed: int = 0
) -> Array:
    # The floor keeps the kernel from zooming in on rounding noise when little else is left.
    gamma = 1 / max(float(features.var(axis=0).sum()), 1e-3)
    kernel = _kernel(features, features, gamma)
    predict = _fit(kernel, concept, _tune(kernel, concept, groups))
    chunks = row_chunks(len(test), len(features), least=512)
    return np.vstack([predict(_kernel(test[chunk], features, gamma)) for chunk in chunks])
