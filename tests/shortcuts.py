"""Ways to spend less time in probes, which take most of the time of an audit."""

import hashlib
import pickle
from copy import deepcopy
from weakref import WeakKeyDictionary

from erasure.probes import linear, panel
from erasure.utils import cache

_SMALL_MLP = {"hidden_layer_sizes": (16,), "learning_rate_init": 0.03, "max_iter": 4}
_SMALL_TREES = {"learning_rate": 0.6, "max_iter": 4, "max_leaf_nodes": 8}
_SMALL_MODELS = {
    "MLPClassifier": _SMALL_MLP,
    "MLPRegressor": _SMALL_MLP,
    "HistGradientBoostingClassifier": _SMALL_TREES,
    "HistGradientBoostingRegressor": _SMALL_TREES,
}
_scores_of_small_probes = WeakKeyDictionary()


def _with_settings(model, settings):
    return lambda **given: model(**given | settings)


def _untuned_c(features, concept, groups):
    return linear.UNTUNED_C / len(features)


def use_small_probes(patch):
    """Make every probe quick. Each still trains on its own rows, but scores a little lower."""
    patch.setattr(linear, "tune_c", _untuned_c)
    for name, settings in _SMALL_MODELS.items():
        patch.setattr(panel, name, _with_settings(getattr(panel, name), settings))
    # A data set remembers its scores before erasure, and a complete audit must not get these.
    patch.setattr(cache, "_caches", _scores_of_small_probes)


def computed_once(function):
    """Return a function that reuses the result of any earlier call with equal arguments."""
    results = {}

    def call(*arguments, **named):
        stored = pickle.dumps((arguments, named), protocol=5)
        key = hashlib.sha1(stored, usedforsecurity=False).digest()
        if key not in results:
            results[key] = function(*arguments, **named)
        return deepcopy(results[key])

    return call
