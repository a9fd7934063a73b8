"""Each class's move, for Transport."""

from typing import NamedTuple

import numpy as np

from erasure.methods.distributions.frame import Frame
from erasure.methods.distributions.gaussians import maps_to, maps_to_barycentre
from erasure.methods.distributions.spreads import class_covariances, disagreement
from erasure.utils.arrays import Array

_WHITENING = (
    0.75  # so that a quiet axis that tells the class fades before a loud one that hardly does
)


class Moves(NamedTuple):
    """As in `TransportMap`, for the rows of a `Sample`."""

    read: Array
    maps: Array
    write: Array
    shifts: Array


def fading(frame: Frame, further: int) -> tuple[Array, Array]:
    """The axes to keep, and how much of each: less, the nearer it came to being removed."""
    if not further:
        return np.eye(frame.width), np.ones(frame.width)
    differences, axes = np.linalg.eigh(disagreement(frame, _WHITENING))
    count = frame.width - further
    shares = np.maximum(differences[:count], 0) / max(differences[count], 1e-12)
    return axes[:, :count], np.maximum(1 - np.sqrt(shares), 0.01)


def class_means(rows: Array, classes: Array) -> Array:
    return np.array([rows[classes == code].mean(axis=0) for code in range(classes.max() + 1)])


def class_maps(rows: Array, classes: Array, target: int | None) -> Array:
    """The linear parts. A class with few rows for its width is taken to be like the others."""
    counts, width = np.bincount(classes), rows.shape[1]
    covariances = list(class_covariances(rows, classes))
    pooled = np.tensordot(counts / len(rows), covariances, 1)
    ball = np.eye(width) * (pooled.diagonal().sum() / max(1, width) or 1)
    usual = pooled + 1e-3 * ball
    shrunk = [
        own + width / (width + 3 * count) * (usual - own)
        for own, count in zip(covariances, counts, strict=True)
    ]
    if target is None:
        return maps_to_barycentre(shrunk, counts / len(rows))
    return maps_to(shrunk[target], shrunk)


def mixed(rows: Array, guesses: Array, maps: Array) -> Array:
    return np.asarray(sum(guesses[:, [code]] * (rows @ own) for code, own in enumerate(maps)))


def levelling_shifts(moved: Array, guesses: Array, classes: Array) -> Array:
    """Those that bring every true class's mean to zero, wrong guesses included."""
    confusion = class_means(guesses, classes)
    return -np.linalg.lstsq(confusion, class_means(moved, classes), rcond=1e-9)[0]
