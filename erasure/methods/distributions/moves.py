"""Transport's map for each class, and the probe that estimates a row's class."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax

from erasure.methods.distributions.frame import PCABasis
from erasure.methods.distributions.keeping import class_covariances, disagreement
from erasure.utils.arrays import Array, sampled_rows

_MOST_ROUNDS, _CLOSE_ENOUGH = 20, 1e-3


def _power(matrix: Array, power: float) -> Array:
    """Raise a symmetric positive semi-definite matrix to a power."""
    values, axes = np.linalg.eigh(matrix)
    values = np.maximum(values, 1e-15 * values.max(initial=1e-15))
    return (axes * values**power) @ axes.T


def maps_to(target: Array, covariances: Sequence[Array]) -> Array:
    """Return, for each covariance S, the symmetric matrix A for which A S A = target."""
    root = _power(target, 0.5)
    return np.array(
        [root @ _power(root @ covariance @ root, -0.5) @ root for covariance in covariances]
    )


def maps_to_barycentre(covariances: Sequence[Array], shares: Array) -> Array:
    """Return the map from each covariance to the Wasserstein barycentre of them all.

    The barycentre is found by the fixed-point iteration of Álvarez-Esteban et al. (2016).
    """
    centre = np.tensordot(shares, covariances, 1)
    for _ in range(_MOST_ROUNDS):
        maps = maps_to(centre, covariances)
        pull = np.tensordot(shares, np.linalg.inv(maps), 1)
        if np.abs(pull - np.eye(len(pull))).max(initial=0) < _CLOSE_ENOUGH:
            break
        centre = pull @ centre @ pull
    return maps


# With this much whitening, a low-variance axis that reveals the class is shrunk before a
# high-variance axis that hardly does.
_WHITENING = 0.75


class AffineMaps(NamedTuple):
    """One affine map for each class, laid out as in `TransportMap`, for the rows of a `Sample`."""

    read: Array
    maps: Array
    write: Array
    shifts: Array


def fading(frame: PCABasis, further: int) -> tuple[Array, Array]:
    """Return the axes to keep after removing `further` of them, and a scale for each.

    The closer an axis came to being removed, the more it is shrunk.
    """
    if not further:
        return np.eye(frame.width), np.ones(frame.width)
    differences, axes = np.linalg.eigh(disagreement(frame, _WHITENING))
    count = frame.width - further
    shares = np.maximum(differences[:count], 0) / max(differences[count], 1e-12)
    return axes[:, :count], np.maximum(1 - np.sqrt(shares), 0.01)


def class_means(rows: Array, classes: Array) -> Array:
    return np.array([rows[classes == code].mean(axis=0) for code in range(classes.max() + 1)])


def class_maps(rows: Array, classes: Array, target: int | None) -> Array:
    """Return each class's linear map to the `target` class, or to the barycentre if that is None.

    A class with few rows for its dimensions has its covariance shrunk towards the pooled one.
    """
    counts, width = np.bincount(classes), rows.shape[1]
    covariances = list(class_covariances(rows, classes))
    pooled = np.tensordot(counts / len(rows), covariances, 1)
    isotropic = np.eye(width) * (pooled.diagonal().sum() / max(1, width) or 1)
    shrinkage_target = pooled + 1e-3 * isotropic
    shrunk = [
        covariance + width / (width + 3 * count) * (shrinkage_target - covariance)
        for covariance, count in zip(covariances, counts, strict=True)
    ]
    if target is None:
        return maps_to_barycentre(shrunk, counts / len(rows))
    return maps_to(shrunk[target], shrunk)


def mixed(rows: Array, probabilities: Array, maps: Array) -> Array:
    """Apply every class's map to each row, and average the results by the row's probabilities."""
    return np.asarray(
        sum(probabilities[:, [code]] * (rows @ class_map) for code, class_map in enumerate(maps))
    )


def levelling_shifts(moved: Array, probabilities: Array, classes: Array) -> Array:
    """Return a shift for each predicted class, such that every true class ends with mean zero.

    The shifts allow for the probe's mistakes, which is why they are solved for together.
    """
    confusion = class_means(probabilities, classes)
    return -np.linalg.lstsq(confusion, class_means(moved, classes), rcond=1e-9)[0]


_RIDGES = (1.0, 0.1, 0.01, 1e-4)  # of the mean variance
_SHARPNESSES = 2.0 ** np.arange(-4, 2)
_MOST_JUDGED = 2000


class LDAProbe(NamedTuple):
    """A linear discriminant classifier. `recall` is its balanced accuracy on held-out rows."""

    weights: Array
    bias: Array
    recall: float


def _discriminants(rows: Array, classes: Array, count: int) -> list[tuple[Array, Array]]:
    """Return the LDA weights and bias for each ridge in `_RIDGES`, without the class priors."""
    members = np.eye(count)[classes]
    means = members.T @ rows / np.maximum(1, members.sum(axis=0))[:, None]
    within = rows - means[classes]
    variances, axes = np.linalg.eigh(within.T @ within / len(rows))
    unit = max(variances.mean(), 1e-6)
    rotated_means = axes.T @ means.T
    weights = (axes @ (rotated_means / (variances + ridge * unit)[:, None]) for ridge in _RIDGES)
    return [
        (ridge_weights, -np.einsum("cd,dc->c", means, ridge_weights) / 2)
        for ridge_weights in weights
    ]


def fit_guesser(rows: Array, classes: Array) -> LDAProbe:
    """Fit an LDA probe with calibrated probabilities.

    The ridge and the sharpness (an inverse temperature) are chosen by two-fold cross-validation.
    """
    count, prior = classes.max() + 1, np.log(np.bincount(classes) / len(classes))
    order = np.argsort(classes, kind="stable")
    scores, truth = [], []
    for train, held in ((order[::2], order[1::2]), (order[1::2], order[::2])):
        held = held[sampled_rows(len(held), _MOST_JUDGED // 2)]
        fitted = _discriminants(rows[train], classes[train], count)
        scores.append([rows[held] @ weights + bias for weights, bias in fitted])
        truth.append(classes[held])
    held_out, labels = np.concatenate(scores, axis=1), np.concatenate(truth)
    losses = [
        -log_softmax(sharpness * held_out + prior, axis=2)[:, np.arange(len(labels)), labels].mean(
            1
        )
        for sharpness in _SHARPNESSES
    ]
    sharpest, ridge = np.unravel_index(np.argmin(np.round(losses, 6)), np.shape(losses))
    is_right = held_out[ridge].argmax(axis=1) == labels
    recall = np.mean([is_right[labels == code].mean() for code in np.unique(labels)])
    weights, bias = _discriminants(rows, classes, count)[ridge]
    sharpness = _SHARPNESSES[sharpest]
    return LDAProbe(sharpness * weights, sharpness * bias + prior, float(recall))
