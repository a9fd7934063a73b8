"""A network with one hidden layer."""

import warnings

import numpy as np
from sklearn.neural_network import MLPClassifier, MLPRegressor

from erasure.dataset.concept import Concept
from erasure.probes.shared import for_every_class, on_principal_axes
from erasure.utils.arrays import Array

_MOST_DIMENSIONS, _COMPONENTS = 1024, 128

# It trains for a fixed budget at most. A filter in a `with` block is not safe across threads.
warnings.filterwarnings("ignore", message="Stochastic Optimizer: Maximum", module="sklearn")


def mlp_predictions(
    features: Array, concept: Concept, groups: Array, test: Array, seed: int
) -> Array:
    if features.shape[1] > _MOST_DIMENSIONS:
        features, test = on_principal_axes(features, test, _COMPONENTS)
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
