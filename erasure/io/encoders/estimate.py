"""How long encoding will take here, before any model is loaded."""

import time

import numpy as np

from erasure.io.encoders.catalogue import DEFAULT_MODEL

# Weights outside the embedding table; each costs two operations a token.
_WEIGHTS = {DEFAULT_MODEL: 10.6e6, "bert-base-uncased": 85e6}
# The share of plain matrix speed that they reach; docs/text.md has the method.
_EFFICIENCY = {DEFAULT_MODEL: 0.42, "bert-base-uncased": 0.48}


_fastest = float("inf")


def operations_per_second() -> float:
    """The best seen so far, since other work only ever slows a trial down."""
    global _fastest
    matrix = np.ones((512, 512), np.float32)
    for _ in range(4):
        started = time.perf_counter()
        np.matmul(matrix, matrix)
        _fastest = min(_fastest, time.perf_counter() - started)
    return 2 * len(matrix) ** 3 / _fastest


def seconds_to_encode(model: str, tokens: int) -> float:
    """On this machine's processor."""
    return 2 * _WEIGHTS[model] * tokens / (_EFFICIENCY[model] * operations_per_second())
