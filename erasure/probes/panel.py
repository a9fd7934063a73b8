"""The four non-linear probes. Each gives a score for every class, or one number."""

from collections.abc import Callable

import numpy as np
from sklearn.ensemble import (
    ExtraTreesClassifier,
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
)
from sklearn.kernel_ridge import KernelRidge
from sklearn.neighbors import NearestNeighbors
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.svm import SVC
from threadpoolctl import ThreadpoolController

from erasure.dataset.concept import Concept
from erasure.dataset.split import stratified_sample
from erasure.probes.linear import folds, mean_loss
from erasure.utils.arrays import Array, row_chunks, unit_rows
from erasure.utils.limits import MANY_CLASSES
from erasure.utils.linalg import principal_axes
from erasure.utils.quiet import without_warnings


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


_MOST_TUNING_ROWS = 1000
_C_GRID = (3.0, 0.5, 30.0)  # the first wins a tie


def _kernel(first: Array, second: Array, gamma: float) -> Array:
    """scikit-learn's own goes through float64, which centred features do not need."""
    kernel = first @ second.T
    kernel -= np.einsum("ij,ij->i", first, first)[:, None] / 2
    kernel -= np.einsum("ij,ij->i", second, second) / 2
    return np.exp(2 * gamma * kernel).astype(float)


def _fit(kernel: Array, concept: Concept, c: float) -> Callable[[Array], Array]:
    """From new rows' kernel values to their scores."""
    if concept.continuous or len(concept.classes) > MANY_CLASSES:
        targets = concept.values[:, None]
        if concept.classes:
            targets = targets == np.arange(len(concept.classes))
        mean = targets.mean(axis=0)
        ridge = KernelRidge(alpha=1 / c, kernel="precomputed").fit(kernel, targets - mean)
        return lambda across: across @ ridge.dual_coef_ + mean
    machine = SVC(C=c, kernel="precomputed").fit(kernel, concept.values)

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
            _loss(concept.take(held), _fit(inner, concept.take(train), c)(across)) for c in _C_GRID
        ]
        return _C_GRID[int(np.argmin(losses))]
    return _C_GRID[0]


def kernel_predictions(
    features: Array, concept: Concept, groups: Array, test: Array, seed: int = 0
) -> Array:
    # The floor keeps the kernel from zooming in on rounding noise when little else is left.
    gamma = 1 / max(float(features.var(axis=0).sum()), 1e-3)
    kernel = _kernel(features, features, gamma)
    predict = _fit(kernel, concept, _tune(kernel, concept, groups))
    chunks = row_chunks(len(test), len(features), least=512)
    return np.vstack([predict(_kernel(test[chunk], features, gamma)) for chunk in chunks])


_MOST_DIMENSIONS, _MLP_COMPONENTS = 1024, 128


@without_warnings()  # it trains for a fixed budget at most, and says so
def mlp_predictions(
    features: Array, concept: Concept, groups: Array, test: Array, seed: int
) -> Array:
    if features.shape[1] > _MOST_DIMENSIONS:
        features, test = on_principal_axes(features, test, _MLP_COMPONENTS)
        spread = features.std() or 1
        features, test = features / spread, test / spread
    # Weight decay in place of early stopping, which watches accuracy and so misses a rare class.
    model = (MLPRegressor if concept.continuous else MLPClassifier)(
        hidden_layer_sizes=(128,),
        alpha=0.1,
        learning_rate_init=0.003,
        batch_size=min(128, len(features)),
        max_iter=40,
        tol=0.005,
        n_iter_no_change=3,
        random_state=seed,
    )
    if concept.continuous:
        guesses = model.fit(features, concept.targets()[:, 0]).predict(test)
        return np.asarray(guesses * concept.values.std() + concept.values.mean())[:, None]
    model.fit(features, concept.values)
    return for_every_class(model.predict_proba(test), model.classes_, concept)


_NEIGHBOURS = 15


def neighbour_predictions(
    features: Array, concept: Concept, groups: Array, test: Array, seed: int
) -> Array:
    finder = NearestNeighbors(
        n_neighbors=max(1, min(_NEIGHBOURS, len(features) // 4)), algorithm="brute"
    )
    order = np.random.default_rng(seed).permutation(len(features))  # ties go by position
    finder.fit(unit_rows(features[order]))
    labels = concept.values[order[finder.kneighbors(unit_rows(test), return_distance=False)]]
    if concept.continuous:
        return np.asarray(labels.mean(axis=1, keepdims=True))
    return np.column_stack([(labels == code).mean(axis=1) for code in range(len(concept.classes))])


_COLUMNS, _TREE_COMPONENTS, _BINS = 40, 24, 8
_NOISE = 1e-4
_THREADS = ThreadpoolController().select(user_api="openmp")


def _telling_columns(features: Array, concept: Concept) -> Array:
    """Those whose quantiles differ most in their labels."""
    targets = concept.targets()
    targets = ((targets - targets.mean(axis=0)) / targets.std(axis=0)).astype(np.float32)
    edges = np.sort(features, axis=0)[np.arange(1, _BINS) * len(features) // _BINS]
    bins = sum((features > edge).astype(np.int8) for edge in edges)
    strength = np.zeros(features.shape[1])
    for place in range(_BINS):
        inside = np.asarray(bins == place, np.float32)
        strength += np.square(targets.T @ inside).sum(axis=0) / np.maximum(inside.sum(axis=0), 1)
    return np.argsort(-strength, kind="stable")[:_COLUMNS]


def tree_predictions(
    features: Array, concept: Concept, groups: Array, test: Array, seed: int
) -> Array:
    # On embeddings, all the columns take over ten times as long and score no better.
    columns = _telling_columns(features, concept)
    lesson, exam = (
        np.hstack([rows[:, columns], components])
        for rows, components in zip(
            (features, test), on_principal_axes(features, test, _TREE_COMPONENTS), strict=True
        )
    )
    # Trees ignore scale, and would read the concept from rounding noise in a removed direction.
    is_noise = lesson.std(axis=0) < _NOISE
    lesson[:, is_noise] = exam[:, is_noise] = 0
    kind = HistGradientBoostingRegressor if concept.continuous else HistGradientBoostingClassifier
    model = kind(
        learning_rate=0.3,
        max_iter=25,
        max_leaf_nodes=16,
        min_samples_leaf=min(10, 1 + len(features) // 10),
        l2_regularization=1.0,
        max_bins=32,
        random_state=seed,
    )
    if len(concept.classes) > MANY_CLASSES:
        model = ExtraTreesClassifier(40, min_samples_leaf=5, max_features=0.5, random_state=seed)
    # A small tree's nodes take less time than waking other threads for them.
    with _THREADS.limit(limits=1):
        model.fit(lesson, concept.values)
        if concept.continuous:
            return np.asarray(model.predict(exam))[:, None]
        return for_every_class(model.predict_proba(exam), model.classes_, concept)


# From the training rows, their labels and groups, the test rows and a seed. The quickest first.
PANEL: dict[str, Callable[[Array, Concept, Array, Array, int], Array]] = {
    "neighbours": neighbour_predictions,
    "kernel": kernel_predictions,
    "mlp": mlp_predictions,
    "trees": tree_predictions,
}
