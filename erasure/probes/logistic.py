"""Fit L2-regularised logistic regression by Newton's method with conjugate gradients.

The objective is scikit-learn's. This solver exists because tuning a probe needs dozens of small
fits. It trains the models of all the folds together, so that they share each pass over the data.
"""

from collections.abc import Callable

import numpy as np

from erasure.utils.arrays import Array

_MOST_NEWTON_STEPS = _MOST_CG_STEPS = 200
_STEP_SIZES = 0.5 ** np.arange(30)
_SUFFICIENT_DECREASE = 1e-4
_LEAST_SHARE = 1e-12  # of a class that a model's training rows lack


def _product(vectors: Array, matrix: Array) -> Array:
    """Return `vectors @ matrix`. For up to three vectors, BLAS is quicker with one at a time."""
    if len(vectors) <= 3:
        return np.asarray(vectors[:, None] @ matrix)[:, 0]
    return np.asarray(vectors @ matrix)


def _conjugate_gradients(product: Callable[[Array], Array], target: Array) -> Array:
    """Solve `product(x) = target` roughly, and more exactly as the target gets smaller."""
    solution, residual, direction = np.zeros_like(target), target.copy(), target.copy()
    size = np.abs(target).sum()
    allowed, squared = min(0.5, size**0.5) * size, np.vdot(residual, residual)
    for _ in range(_MOST_CG_STEPS):
        image = product(direction)
        curvature = np.vdot(direction, image)
        if curvature <= 0:
            break
        solution += squared / curvature * direction
        residual -= squared / curvature * image
        if np.abs(residual).sum() <= allowed:
            break
        previous, squared = squared, np.vdot(residual, residual)
        direction = residual + squared / previous * direction
    return solution


class LogisticModels:
    """Several logistic regressions on the same rows, each trained on its own subset of them.

    `is_training` has a row for each model, which marks that model's training rows. With two
    classes, a model has one output, for the second class. Otherwise it has one for each class.

    parameters: an array of models x outputs x (dimensions + 1), with the intercept last.
    """

    def __init__(self, features: Array, labels: Array, classes: int, is_training: Array) -> None:
        outputs = np.arange(classes) if classes > 2 else np.array([1])
        self._features, self._counts = features, is_training.sum(axis=1)[:, None, None]
        self._targets = labels == outputs[:, None]
        self._row_weights = (is_training[:, None] / self._counts).astype(features.dtype)
        shares = (self._row_weights * self._targets).sum(axis=2, dtype=float)
        shares = shares.clip(_LEAST_SHARE, 1 - _LEAST_SHARE)
        self.parameters = np.zeros((*shares.shape, features.shape[1] + 1), features.dtype)
        self.parameters[..., -1] = np.log(shares if classes > 2 else shares / (1 - shares))

    def scores(self, parameters: Array) -> Array:
        """Return the logits, as an array of models x outputs x rows."""
        flat = parameters.reshape(-1, parameters.shape[-1])
        scores = _product(flat[:, :-1], self._features.T) + flat[:, -1:]
        return np.asarray(scores.reshape(*parameters.shape[:2], -1))

    def _gradient(self, slopes: Array) -> Array:
        """Turn derivatives with respect to the logits into those with respect to the parameters."""
        flat = slopes.reshape(-1, slopes.shape[-1])
        gradient = np.hstack([_product(flat, self._features), flat.sum(axis=1, keepdims=True)])
        return gradient.reshape(self.parameters.shape)

    def _evaluate(self, parameters: Array, scores: Array, penalty: Array) -> tuple[float, Array]:
        """Return the sum of the models' objectives, and the probability of each output."""
        if scores.shape[1] == 1:
            normaliser = np.logaddexp(0, scores)
        else:
            top = scores.max(axis=1, keepdims=True)
            normaliser = top + np.log(np.exp(scores - top).sum(axis=1, keepdims=True))
        losses = normaliser - scores.sum(axis=1, keepdims=True, where=self._targets)
        objective = (losses * self._row_weights).sum(dtype=float)
        objective += (penalty * parameters**2).sum(dtype=float) / 2
        return float(objective), np.exp(scores - normaliser)

    def _newton_direction(self, gradient: Array, probabilities: Array, penalty: Array) -> Array:
        weighted = probabilities * self._row_weights

        def hessian_product(direction: Array) -> Array:
            change = self.scores(direction)
            change -= np.einsum("mor,mor->mr", probabilities, change)[:, None]
            change *= weighted
            return self._gradient(change) + penalty * direction

        return _conjugate_gradients(hessian_product, -gradient)

    def fit(self, c: float, tolerance: float) -> bool:
        """Train from the current parameters, with scikit-learn's inverse regularisation `c`.

        Return True if the fit converged: no entry of the gradient exceeds the tolerance, or the
        objective cannot be lowered at this precision.
        """
        penalty = np.zeros_like(self.parameters)
        penalty[..., :-1] = 1 / (c * self._counts)
        scores = self.scores(self.parameters)
        objective, probabilities = self._evaluate(self.parameters, scores, penalty)
        for _ in range(_MOST_NEWTON_STEPS):
            gradient = self._gradient((probabilities - self._targets) * self._row_weights)
            gradient += penalty * self.parameters
            if np.abs(gradient).max() <= tolerance:
                return True
            direction = self._newton_direction(gradient, probabilities, penalty)
            change, slope = self.scores(direction), float(np.vdot(gradient, direction))
            for size in _STEP_SIZES.tolist():
                moved = self.parameters + size * direction, scores + size * change
                lowered, probabilities = self._evaluate(*moved, penalty)
                if lowered < objective + _SUFFICIENT_DECREASE * size * slope:
                    break
            else:
                return True
            (self.parameters, scores), objective = moved, lowered
        return False
