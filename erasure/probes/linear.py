"""Linear probes: regression with tuned regularisation, and least squares on whitened rows."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.linalg import lapack, solve_triangular
from scipy.special import softmax
from sklearn.linear_model import Ridge

from erasure.dataset.concept import Concept
from erasure.dataset.split import assign_folds, strata, stratified_sample
from erasure.dataset.task import conditional_mean
from erasure.probes.logistic import LogisticModels
from erasure.utils.arrays import Array, row_chunks

# scikit-learn's C, for standardised columns, from the strongest regularisation to the weakest.
C_GRID = (1e-4, 1e-3, 1e-2, 1e-1, 1.0, 10.0, 1e3)
UNTUNED_C = 15.0  # C times the number of rows, for use where tuning would be too slow
_ROWS_FOR_ONE_FOLD = 1200
_MOST_TUNING_ROWS, _MOST_TUNING_SCORES = 10_000, 200_000
_WIDE = 1000
_ROUGHNESS = 0.01
_TOLERANCE = 1e-4
_SMALLEST_PROBABILITY = 1e-6


def _probabilities(logits: Array) -> Array:
    """Turn each row's logits into a probability for each class. Two classes have one logit."""
    if logits.shape[1] == 1:
        logits = np.hstack([np.zeros_like(logits), logits])
    return np.asarray(softmax(logits.astype(float), axis=1))


class LinearModel:
    """Logistic or ridge regression. Predicts a probability for every class, or one number."""

    weights: Array
    bias: Array

    def __init__(self, concept: Concept, tolerance: float = _TOLERANCE) -> None:
        self._concept, self._tolerance = concept, tolerance
        self._parameters: Array | None = None
        self.converged = True

    def fit(self, features: Array, c: float) -> "LinearModel":
        """Fit with the inverse regularisation `c`. Logistic regression starts from its last fit."""
        if self._concept.continuous:
            ridge = Ridge(alpha=1 / c).fit(features.astype(float), self._concept.values)
            self.weights, self.bias = ridge.coef_[:, None], np.atleast_1d(ridge.intercept_)
            return self
        self._classes, labels = np.unique(self._concept.values, return_inverse=True)
        every_row = np.ones((1, len(labels)), bool)
        model = LogisticModels(features, labels, len(self._classes), every_row)
        if self._parameters is not None:
            model.parameters = self._parameters
        self.converged, self._parameters = model.fit(c, self._tolerance), model.parameters
        self.weights, self.bias = model.parameters[0, :, :-1].T, model.parameters[0, :, -1]
        return self

    def predict(self, features: Array) -> Array:
        scores = (features @ self.weights.astype(features.dtype)).astype(float) + self.bias
        if self._concept.continuous:
            return scores
        probabilities = np.zeros((len(features), len(self._concept.classes)))
        probabilities[:, self._classes] = _probabilities(scores)
        if np.ptp(probabilities, axis=0).max() < 1e-4:
            probabilities[:] = probabilities.mean(axis=0)  # what varies is rounding noise
        return probabilities


def in_own_span(features: Array) -> tuple[Array, Callable[[Array], Array]]:
    """Express wide rows in a basis of their own span, to make fitting cheaper.

    Return the new rows, and a function that maps weights back to the original columns. The weights
    of an L2-regularised model lie in that span, so the fitted model is the same.
    """
    rows, dimensions = features.shape
    if dimensions < max(_WIDE, 2 * rows):
        return features, lambda weights: weights
    gram = (features @ features.T).astype(float)
    noise = 30 * np.finfo(features.dtype).eps * gram.diagonal().max()
    factor, order, rank, _ = lapack.dpstrf(gram, tol=noise, lower=True)
    if rank == 0:
        return features, lambda weights: weights
    factor, order = np.tril(factor)[:, :rank], order - 1

    def widen(weights: Array) -> Array:
        mix = np.zeros((rows, weights.shape[1]), features.dtype)
        mix[order[:rank]] = solve_triangular(factor[:rank], weights, lower=True, trans="T")
        return (mix.T @ features).T

    return factor[np.argsort(order)].astype(features.dtype), widen


def mean_loss(concept: Concept, predictions: Array) -> float:
    """Return the log-loss, or for a continuous concept the squared error over the variance."""
    if concept.continuous:
        errors = np.mean((predictions[:, 0] - concept.values) ** 2)
        return float(errors / (concept.values.var() or 1))
    true_probabilities = predictions[np.arange(len(predictions)), concept.values]
    return float(-np.log(np.maximum(true_probabilities, _SMALLEST_PROBABILITY)).mean())


def chance_loss(concept: Concept) -> float:
    """Return the loss of ignoring the vectors: the labels' entropy, or 1 if continuous."""
    if concept.continuous:
        return 1.0
    shares = concept.targets().mean(axis=0)
    return float(-(shares * np.log(shares)).sum())


def folds(
    concept: Concept, groups: Array, count: int, seed: int = 0
) -> Iterator[tuple[Array, Array]]:
    """Yield the training and held-out rows of each fold whose training labels vary."""
    fold_of_row = assign_folds(strata([concept]), groups, count, seed)
    for fold in range(count):
        held_out = fold_of_row == fold
        if held_out.any() and concept.take(~held_out).varies():
            yield np.flatnonzero(~held_out), np.flatnonzero(held_out)


def tuning_folds(concept: Concept, groups: Array) -> list[tuple[Array, Array]]:
    """Return up to four folds to tune on, or only one if there are many rows."""
    return list(folds(concept, groups, 4))[: 1 if len(groups) >= _ROWS_FOR_ONE_FOLD else 4]


def _held_out_predictions(
    features: Array, concept: Concept, parts: list[tuple[Array, Array]]
) -> Iterator[list[Array]]:
    """Yield, for each C in the grid, each fold's predictions for its held-out rows."""
    if concept.continuous:
        for c in C_GRID:
            yield [
                LinearModel(concept.take(train)).fit(features[train], c).predict(features[held])
                for train, held in parts
            ]
        return
    # A loose tolerance is enough to rank the values of C. A rare class has small gradients, so it
    # needs a tighter tolerance.
    tolerance = max(_TOLERANCE, _ROUGHNESS * concept.targets().mean(axis=0).min())
    is_training = np.array([np.isin(np.arange(len(features)), train) for train, _ in parts])
    models = LogisticModels(features, concept.values, len(concept.classes), is_training)
    for c in C_GRID:
        models.fit(c, tolerance)
        logits = models.scores(models.parameters)
        yield [_probabilities(logits[fold].T[held]) for fold, (_, held) in enumerate(parts)]


def tune_c(features: Array, concept: Concept, groups: Array) -> float:
    """Return the value of C that has the lowest held-out loss."""
    most = min(_MOST_TUNING_ROWS, _MOST_TUNING_SCORES // max(len(concept.classes), 1))
    most = max(most, _ROWS_FOR_ONE_FOLD)  # fewer rows would need four folds, which is slower
    if len(features) > most:
        rows = stratified_sample([concept], most)
        features, concept, groups = features[rows], concept.take(rows), groups[rows]
    parts = tuning_folds(concept, groups)
    if not parts:
        return 1.0
    truth = concept.take(np.concatenate([held for _, held in parts]))
    losses: dict[float, float] = {}
    for c, predictions in zip(C_GRID, _held_out_predictions(features, concept, parts), strict=True):
        losses[c] = mean_loss(truth, np.vstack(predictions))
        if losses[c] > 1.1 * min(losses.values()):
            break  # clearly overfitting; a small rise may still be followed by a fall
    return min(losses, key=losses.__getitem__)


def fit_tuned(
    features: Array, concept: Concept, groups: Array, c: float | None = None
) -> LinearModel:
    """Fit a linear probe, and tune its regularisation unless `c` is given."""
    narrow, widen = in_own_span(features)
    model = LinearModel(concept).fit(narrow, c or tune_c(narrow, concept, groups))
    model.weights = widen(model.weights)
    return model


# A relative standard deviation below the machine epsilon to this power counts as rounding error.
# That is 1e-6 in float32, and 2e-14 in float64.
_USABLE_DIGITS = 0.87


def whitener(rows: Array, source_length: float = 0) -> Callable[[Array], Array]:
    """Return a function that whitens vectors, so that these rows get unit variance.

    Directions that hold only rounding error are dropped. If the rows were computed from other rows,
    as by an eraser, pass the typical length of those as `source_length`.
    """
    centre, peak = rows.mean(axis=0, dtype=np.float64), np.abs(rows).max(axis=0).astype(np.float64)
    peak[peak == 0] = 1
    # Use QR, because a Gram matrix squares the scales and would lose the low-variance directions.
    factor, is_single = np.empty((0, len(centre) + 1)), True
    for chunk in row_chunks(len(rows), len(centre), least=4 * len(centre)):
        block = (rows[chunk] - centre) / peak
        # The column of ones takes up what rounding left of the mean.
        stacked = np.vstack([factor, np.c_[np.ones(len(block)), block]])
        factor = np.asarray(np.linalg.qr(stacked, mode="r"))
        with np.errstate(over="ignore"):
            is_single &= bool((rows[chunk].astype(np.float32) == rows[chunk]).all())
    factor = factor[1:, 1:] / np.sqrt(len(rows))
    # A column's rounding error grows with its size, not with its spread.
    size = np.hypot(np.linalg.norm(factor, axis=0), centre / peak)
    precision = np.finfo(np.float32 if is_single else np.float64).eps ** _USABLE_DIGITS
    # An eraser subtracts in float64. Its error grows with the rows that it was given, however small
    # the difference is. A column that is smaller still was scaled down, and any scaler restores it.
    subtraction_error = source_length * np.finfo(np.float64).eps ** _USABLE_DIGITS
    size = np.where(
        peak > subtraction_error, np.hypot(size, subtraction_error / precision / peak), size
    )
    size[size == 0] = 1
    _, spreads, axes = np.linalg.svd(factor / size, full_matrices=False)
    is_signal = spreads > precision
    weights = axes[is_signal].T / spreads[is_signal] / (size * peak)[:, None]

    def whiten(new: Array) -> Array:
        chunks = row_chunks(len(new), len(centre), least=128)
        return np.vstack([((new[c] - centre) @ weights).astype(np.float32) for c in chunks])

    return whiten


def least_squares(
    white: Array, concept: Concept, test: Array, task: Concept | None = None
) -> Array:
    """Fit least squares on the whitened rows `white`, and predict the `test` rows.

    For a concept within a task, `task` holds the task's labels for the test rows.
    """
    values = concept.values
    columns = [values == code for code in range(len(concept.classes))] or [values]
    targets = np.column_stack(columns).astype(float)
    train_baseline = test_baseline = targets.mean(axis=0)
    if concept.within:
        train_baseline, test_baseline = (
            conditional_mean(concept.within, targets, rows) for rows in (None, task)
        )
    spread = targets.std() or 1
    weights = white.T @ ((targets - train_baseline) / spread / len(white)).astype(np.float32)
    return np.asarray((test @ weights).astype(float) * spread + test_baseline)
