"""The directions in which the classes' covariances differ."""

from collections.abc import Iterator

import numpy as np

from erasure.methods.distributions.frame import Frame
from erasure.utils.arrays import Array
from erasure.utils.linalg import complement


def class_covariances(rows: Array, classes: Array) -> Iterator[Array]:
    for code in range(classes.max() + 1):
        own = rows[classes == code]
        own -= own.mean(axis=0)
        yield own.T @ own / len(own)


def disagreement(frame: Frame, power: float = 0) -> Array:
    """The sum of share x (S_c - S)^2, with each axis first divided by its variance to `power`."""
    scale = (frame.variances + 0.01 * frame.variances.mean()) ** -power
    mean, squares = np.zeros((2, frame.width, frame.width))
    covariances = class_covariances(frame.rows * scale, frame.classes)
    for share, covariance in zip(frame.shares, covariances, strict=True):
        mean += share * covariance
        squares += share * covariance @ covariance
    return squares - mean @ mean


def most_alike(frame: Frame, count: int, pinned: Array, power: float = 0) -> Array:
    """`count` orthonormal columns: the `pinned` ones, and then where the spreads differ least."""
    free = complement(pinned)
    axes = np.linalg.eigh(free.T @ disagreement(frame, power) @ free)[1]
    return np.hstack([pinned, free @ axes[:, : count - pinned.shape[1]]])
