"""How long encoding will take here, before any model is loaded."""

import timeit

import numpy as np

from erasure.io.encoders.catalogue import DEFAULT_MODEL

# Weights outside the embedding table; each costs two operations a token.
_WEIGHTS = {DEFAULT_MODEL: 10.6e6, "bert-base-uncased": 85e6}
# The share of plain matrix speed that they reach; docs/text.md has the method.
_EFFICIENCY = {DEFAULT_MODEL: 0.42, "bert-base-uncased": 0.48}

_trials: list[float] = []


def seconds_to_encode(model: str, tokens: int) -> float:
    """By this processor's best matrix speed so far, since other work only slows a trial down."""
    matrix = np.ones((512, 512), np.float32)
    _trials.append(min(timeit.repeat(lambda: matrix @ matrix, repeat=4, number=1)))
    operations_per_second = 2 * len(matrix) ** 3 / min(_trials)
    return 2 * _WEIGHTS[model] * tokens / (_EFFICIENCY[model] * operations_per_second)
