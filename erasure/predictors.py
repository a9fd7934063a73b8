"""Linear models that pick their regularisation on their own training rows."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression, Ridge

from erasure.arrays import Array
from erasure.concept import Concept
from erasure.split import deal, strata

# scikit-learn's C, for standardised columns, from the strongest ridge to the weakest.
_FREEDOMS = (1e-4, 1e-3, 1e-2, 1e-1, 1.0, 10.0, 1e3)
_ROWS_FOR_ONE_FOLD = 1200
_MAX_ITERATIONS = 200
_SMALLEST_PROBABILITY = 1e-6

# Convergence is read from the iteration count instead. These fire when float32 runs out of digits
# at the optimum, and a filter in a `with` block would not be safe across threads.
warnings.filterwarnings("ignore", message=".*[lL]ine [sS]earch.*", module="sklearn|scipy")
warnings.filterwarnings("ignore", message="The number of unique classes", module="sklearn")


class LinearModel:
    """Logistic or ridge regression. Predicts a probability for every class, or one number."""

    def __init__(self, concept: Concept) -> None:
        self._concept = concept
        self.converged = True
        self._model: Any = (
            Ridge()
            if concept.continuous
            else LogisticRegression(solver="newton-cg", max_iter=_MAX_ITERATIONS, warm_start=True)
        )

    def fit(self, features: Array, freedom: float) -> "LinearModel":
        """A later fit starts from this one."""
        if self._concept.continuous:
            self._model.set_params(alpha=1 / freedom).fit(
                features.astype(float), self._concept.values
            )
        else:
            self._model.set_params(C=freedom).fit(features, self._concept.values)
            self.converged = bool(self._model.n_iter_.max() < _MAX_ITERATIONS)
        return self

    @property
    def weights(self) -> Array:
        return np.atleast_2d(self._model.coef_).T

    @property
    def bias(self) -> Array:
        return np.atleast_1d(self._model.intercept_)

    def predict(self, features: Array) -> Array:
        if self._concept.continuous:
            return np.asarray(self._model.predict(features))[:, None]
        probabilities = np.zeros((len(features), len(self._concept.classes)))
        probabilities[:, self._model.classes_] = self._model.predict_proba(features)
        if np.ptp(probabilities, axis=0).max() < 1e-4:
            probabilities[:] = probabilities.mean(axis=0)  # what varies is rounding noise
        return probabilities


def mean_loss(concept: Concept, predictions: Array) -> float:
    """Log-loss, or squared error as a share of the variance."""
    if concept.continuous:
        errors = np.mean((predictions[:, 0] - concept.values) ** 2)
        return float(errors / (concept.values.var() or 1))
    given = predictions[np.arange(len(predictions)), concept.values]
    return float(-np.log(np.maximum(given, _SMALLEST_PROBABILITY)).mean())


def blind_loss(concept: Concept) -> float:
    """The loss of ignoring the vectors: the labels' entropy, or 1."""
    if concept.continuous:
        return 1.0
    shares = concept.targets().mean(axis=0)
    return float(-(shares * np.log(shares)).sum())


def folds(
    concept: Concept, groups: Array, count: int, seed: int = 0
) -> Iterator[tuple[Array, Array]]:
    """Training and held-out rows, for each fold that leaves something to learn from."""
    hand = deal(strata([concept]), groups, count, seed)
    for fold in range(count):
        held_out = hand == fold
        if held_out.any() and concept.take(~held_out).varies():
            yield np.flatnonzero(~held_out), np.flatnonzero(held_out)


def tune_freedom(features: Array, concept: Concept, groups: Array) -> float:
    """The regularisation with the least held-out loss."""
    parts = list(folds(concept, groups, 4))[: 1 if len(features) >= _ROWS_FOR_ONE_FOLD else 4]
    if not parts:
        return 1.0
    trials = [(LinearModel(concept.take(train)), features[train], held) for train, held in parts]
    truth = concept.take(np.concatenate([held for _, held in parts]))
    losses: dict[float, float] = {}
    for freedom in _FREEDOMS:
        predictions = [m.fit(rows, freedom).predict(features[held]) for m, rows, held in trials]
        losses[freedom] = mean_loss(truth, np.vstack(predictions))
        if losses[freedom] > 1.1 * min(losses.values()):
            break  # clearly overfitting; a small rise may still be followed by a fall
    return min(losses, key=losses.__getitem__)


def fit_tuned(features: Array, concept: Concept, groups: Array) -> LinearModel:
    return LinearModel(concept).fit(features, tune_freedom(features, concept, groups))
