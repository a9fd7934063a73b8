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

from erasure.dataset.concept import Concept
from erasure.dataset.split import stratified_sample
from erasure.probes.linear import folds, mean_loss
from erasure.utils.arrays import Array, row_chunks, unit_rows
from erasure.utils.limits import MANY_CLASSES
from erasure.utils.linalg import one_openmp_thread, principal_axes
from erasure.utils.quiet import without_warnings

# The training rows and the test rows in a smaller basis that keeps their lengths and angles. Their
# principal components are the same as in the original basis, and are quicker to compute.
Compact = tuple[Array, Array]


def on_principal_axes(rows: Compact, count: int) -> tuple[Array, Array]:
    """Project the training and test rows on the top `count` PCA axes of the training rows."""
    features, test = rows
    centred = features - features.mean(axis=0)
    if len(features) < features.shape[1]:  # the rows' own Gram matrix is the smaller
        axes = unit_rows(principal_axes(centred.T, min(count, len(features) - 1)).T @ centred).T
    else:
        axes = principal_axes(centred, count)
    return centred @ axes, (test - features.mean(axis=0)) @ axes


def for_every_class(scores: Array, trained: Array, concept: Concept) -> Array:
    """Expand the scores to all classes, giving the lowest to classes absent from training."""
    full = np.full((len(scores), len(concept.classes)), scores.min() - 1, float)
    full[:, trained] = scores
    return full


_MOST_TUNING_ROWS = 1000
_C_GRID = (3.0, 0.5, 30.0)  # the first wins a tie


def _kernel(first: Array, second: Array, gamma: float) -> Array:
    """Compute the RBF kernel, without scikit-learn's costly detour through float64.

    Centred features do not need the extra precision.
    """
    kernel = first @ second.T
    kernel -= np.einsum("ij,ij->i", first, first)[:, None] / 2
    kernel -= np.einsum("ij,ij->i", second, second) / 2
    return np.exp(2 * gamma * kernel).astype(float)


def _fit(kernel: Array, concept: Concept, c: float) -> Callable[[Array], Array]:
    """Fit a kernel model, and return a function from new rows' kernel values to their scores."""
    if concept.continuous or len(concept.classes) > MANY_CLASSES:
        targets = concept.values[:, None]
        if concept.classes:
            targets = targets == np.arange(len(concept.classes))
        mean = targets.mean(axis=0)
        ridge = KernelRidge(alpha=1 / c, kernel="precomputed").fit(kernel, targets - mean)
        return lambda test_kernel: test_kernel @ ridge.dual_coef_ + mean
    machine = SVC(C=c, kernel="precomputed").fit(kernel, concept.values)

    def margins(test_kernel: Array) -> Array:
        decisions = machine.decision_function(test_kernel).round(4)
        both = np.column_stack([-decisions, decisions]) if decisions.ndim == 1 else decisions
        return for_every_class(both, machine.classes_, concept)

    return margins


def _loss(truth: Concept, predictions: Array) -> float:
    """Return the error rate, or for a continuous concept the relative squared error."""
    if truth.continuous:
        return mean_loss(truth, predictions)
    return float(np.mean(predictions.argmax(axis=1) != truth.values))


def _tune(kernel: Array, concept: Concept, groups: Array) -> float:
    """Return the value of C that has the lowest loss on one held-out fold."""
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
    """Train an RBF kernel probe, and return its scores for the test rows."""
    # The floor keeps the kernel from zooming in on rounding noise when little else is left.
    gamma = 1 / max(float(features.var(axis=0).sum()), 1e-3)
    kernel = _kernel(features, features, gamma)
    predict = _fit(kernel, concept, _tune(kernel, concept, groups))
    chunks = row_chunks(len(test), len(features), least=512)
    return np.vstack([predict(_kernel(test[chunk], features, gamma)) for chunk in chunks])


_MOST_DIMENSIONS, _MLP_COMPONENTS = 1024, 128


@without_warnings()  # scikit-learn warns when training reaches its fixed limit of epochs
def mlp_predictions(
    features: Array,
    concept: Concept,
    groups: Array,
    test: Array,
    seed: int,
    compact: Compact | None = None,
) -> Array:
    """Train a neural network with one hidden layer, and return its scores for the test rows."""
    if features.shape[1] > _MOST_DIMENSIONS:
        features, test = on_principal_axes(compact or (features, test), _MLP_COMPONENTS)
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
    """Score each test row by the labels of its nearest neighbours among the training rows."""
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


def _most_predictive_columns(features: Array, concept: Concept) -> Array:
    """Return the indices of the columns whose quantile bins differ most in their labels."""
    targets = concept.targets()
    targets = ((targets - targets.mean(axis=0)) / targets.std(axis=0)).astype(np.float32)
    rows, strength = len(features), np.zeros(features.shape[1])
    for chunk in row_chunks(features.shape[1], rows):
        columns = np.ascontiguousarray(features[:, chunk].T)
        edges = np.sort(columns, axis=1)[:, np.arange(1, _BINS) * rows // _BINS]
        bins = sum((columns > edge[:, None]).view(np.int8) for edge in edges.T)
        for place in range(_BINS):
            inside = np.asarray(bins == place, np.float32)
            sizes = np.maximum(inside.sum(axis=1), 1)
            strength[chunk] += np.square(inside @ targets).sum(axis=1) / sizes
    return np.argsort(-strength, kind="stable")[:_COLUMNS]


def tree_predictions(
    features: Array,
    concept: Concept,
    groups: Array,
    test: Array,
    seed: int,
    compact: Compact | None = None,
) -> Array:
    """Train an ensemble of decision trees, and return its scores for the test rows."""
    # On embeddings, all the columns take over ten times as long and score no better.
    columns = _most_predictive_columns(features, concept)
    X_train, X_test = (
        np.hstack([rows[:, columns], components])
        for rows, components in zip(
            (features, test),
            on_principal_axes(compact or (features, test), _TREE_COMPONENTS),
            strict=True,
        )
    )
    # Trees ignore scale, and would read the concept from rounding noise in a removed direction.
    is_noise = X_train.std(axis=0) < _NOISE
    X_train[:, is_noise] = X_test[:, is_noise] = 0
    model_class = (
        HistGradientBoostingRegressor if concept.continuous else HistGradientBoostingClassifier
    )
    model = model_class(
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
    with one_openmp_thread():
        model.fit(X_train, concept.values)
        if concept.continuous:
            return np.asarray(model.predict(X_test))[:, None]
        return for_every_class(model.predict_proba(X_test), model.classes_, concept)


# Each probe takes the training rows, their labels and groups, the test rows and a seed. The
# quickest probe is listed first. Those in USES_COMPONENTS also accept `compact`.
PANEL: dict[str, Callable[..., Array]] = {
    "neighbours": neighbour_predictions,
    "kernel": kernel_predictions,
    "mlp": mlp_predictions,
    "trees": tree_predictions,
}
USES_COMPONENTS = ("mlp", "trees")
