"""Boosted trees, or a forest, on the most telling columns and the top principal components."""

import numpy as np
from sklearn.ensemble import (
    ExtraTreesClassifier,
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
)
from threadpoolctl import ThreadpoolController

from erasure.dataset.concept import Concept
from erasure.probes.shared import for_every_class, on_principal_axes
from erasure.utils.arrays import Array
from erasure.utils.limits import MANY_CLASSES

_COLUMNS, _COMPONENTS, _BINS = 40, 24, 8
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
            (features, test), on_principal_axes(features, test, _COMPONENTS), strict=True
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
