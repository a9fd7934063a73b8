"""Optimal transport between Gaussians of mean zero."""

from collections.abc import Sequence

import numpy as np

from erasure.utils.arrays import Array

_MOST_ROUNDS, _CLOSE_ENOUGH = 20, 1e-3


def _power(matrix: Array, power: float) -> Array:
    values, axes = np.linalg.eigh(matrix)
    values = np.maximum(values, 1e-15 * values.max(initial=1e-15))
    return (axes * values**power) @ axes.T


def maps_to(target: Array, covariances: Sequence[Array]) -> Array:
    """For each covariance S, the symmetric A with A S A = target."""
    root = _power(target, 0.5)
    return np.array([root @ _power(root @ own @ root, -0.5) @ root for own in covariances])


def maps_to_barycentre(covariances: Sequence[Array], shares: Array) -> Array:
    """By the fixed point of Álvarez-Esteban and others (2016)."""
    centre = np.tensordot(shares, covariances, 1)
    for _ in range(_MOST_ROUNDS):
        maps = maps_to(centre, covariances)
        pull = np.tensordot(shares, np.linalg.inv(maps), 1)
        if np.abs(pull - np.eye(len(pull))).max(initial=0) < _CLOSE_ENOUGH:
            break
        centre = pull @ centre @ pull
    return maps
