"""The small synthetic data sets that the lesson draws, and the linear probe that it trains."""

from typing import NamedTuple

import numpy as np

from erasure.dataset.concept import Concept
from erasure.eraser import Eraser
from erasure.probes.linear import LinearModel, mean_loss
from erasure.utils.arrays import Array

ROWS = 200
CONCEPT_ANGLE = 30
# For each shape: the standard deviations along and across the cloud's axis, and the axis' angle.
_SHAPES = {"Round": (0.8, 0.8, 0), "Stretched": (1.5, 0.5, 120), "Slanted": (1.5, 0.45, 65)}
_FREEDOM = 10.0


def unit(degrees: Array | float) -> Array:
    """Return the 2D unit vector at each angle."""
    angle = np.radians(degrees)
    return np.stack([np.cos(angle), np.sin(angle)], axis=-1)


def quarter_turn(directions: Array) -> Array:
    """Rotate 2D vectors anticlockwise by 90 degrees."""
    return directions[..., ::-1] * [-1, 1]


def noise(labels: Array, dimensions: int, seed: int = 1) -> Array:
    """Draw random points, adjusted so that each class has exactly mean 0 and covariance I.

    The adjustment keeps sampling error from adding a pattern to a plot.
    """
    points = np.random.default_rng(seed).standard_normal((len(labels), dimensions)).clip(-2.4, 2.4)
    for code in np.unique(labels):
        centred = points[labels == code] - points[labels == code].mean(axis=0)
        points[labels == code] = (
            centred @ np.linalg.inv(np.linalg.cholesky(np.cov(centred.T, ddof=0))).T
        )
    return points


def clouds(
    shape: str = "Slanted", separation: float = 3, share: float = 0.5, rows: int = ROWS
) -> tuple[Array, Array]:
    """Return the points and labels of two classes in the plane, centred on the origin.

    `separation` is the distance between the class means. Class 0 has `share` of the rows.
    """
    labels = (np.arange(rows) >= share * rows).astype(int)
    along, across, angle = _SHAPES[shape]
    points = noise(labels, 2) * [along, across] @ unit(np.array([angle, angle + 90]))
    return points + np.outer(labels - labels.mean(), separation * unit(CONCEPT_ANGLE)), labels


def removing(direction: Array) -> Eraser:
    """Return the orthogonal projection that removes this unit direction."""
    return Eraser(direction[:, None], direction[None], np.zeros(len(direction)))


def two_classes(labels: Array) -> Concept:
    """Wrap labels of 0 and 1 as a concept with the classes A and B."""
    return Concept("class", labels, ("A", "B"))


class Probe(NamedTuple):
    weights: Array
    bias: float
    accuracy: float
    loss: float


def probe(points: Array, labels: Array, test: tuple[Array, Array] | None = None) -> Probe:
    """Train a linear probe, and score it on `test`, or on its training rows if `test` is None."""
    model = LinearModel(two_classes(labels)).fit(points, _FREEDOM)
    X_test, y_test = test or (points, labels)
    predictions = model.predict(X_test)
    accuracy = float(np.mean(predictions.round(6).argmax(axis=1) == y_test))
    loss = mean_loss(two_classes(y_test), predictions)
    return Probe(model.weights[:, 0], float(model.bias[0]), accuracy, loss)
