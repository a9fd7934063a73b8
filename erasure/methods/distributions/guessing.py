"""The probe with which Transport guesses a row's class: a calibrated linear discriminant."""

from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax

from erasure.utils.arrays import Array, sampled_rows

_RIDGES = (1.0, 0.1, 0.01, 1e-4)  # of the mean variance
_SHARPNESSES = 2.0 ** np.arange(-4, 2)
_MOST_JUDGED = 2000


class Guesser(NamedTuple):
    """`recall` is the mean over the classes of the share of held-out rows that it gets right."""

    weights: Array
    bias: Array
    recall: float


def _discriminants(rows: Array, classes: Array, count: int) -> list[tuple[Array, Array]]:
    """For each ridge, weights and a bias that leave the classes' shares out."""
    members = np.eye(count)[classes]
    means = members.T @ rows / np.maximum(1, members.sum(axis=0))[:, None]
    within = rows - means[classes]
    variances, axes = np.linalg.eigh(within.T @ within / len(rows))
    unit = max(variances.mean(), 1e-6)
    turned = axes.T @ means.T
    weights = (axes @ (turned / (variances + ridge * unit)[:, None]) for ridge in _RIDGES)
    return [(own, -np.einsum("cd,dc->c", means, own) / 2) for own in weights]


def fit_guesser(rows: Array, classes: Array) -> Guesser:
    """The ridge and the sharpness are chosen on held-out halves, so that its doubt is honest."""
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
    return Guesser(sharpness * weights, sharpness * bias + prior, float(recall))
