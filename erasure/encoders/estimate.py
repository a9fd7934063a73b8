"""How long encoding will take here, before any model is loaded."""

import time
from functools import cache

import numpy as np

from erasure.encoders.catalogue import DEFAULT_MODEL

# Weights outside the embedding table; each costs two operations a token.
_WEIGHTS = {DEFAULT_MODEL: 10.6e6, "bert-base-uncased": 85e6}
# The share of plain matrix speed that they reach; docs/measurements.md has the method.
_EFFICIENCY = {DEFAULT_MODEL: 0.45, "bert-base-uncased": 0.6}


@cache
def operations_per_second() -> float:
    matrix, times = np.ones((768, 768), np.float32), []
    for _ in range(5):
        started = time.perf_counter()
        _ = matrix @ matrix
        times.append(time.perf_counter() - started)
    return 2 * len(matrix) ** 3 / min(times)


def seconds_to_encode(model: str, tokens: int) -> float:
    """On this machine's processor."""
    return 2 * _WEIGHTS[model] * tokens / (_EFFICIENCY[model] * operations_per_second())
