"""The lesson's small data sets, and its probe."""

from typing import NamedTuple

import numpy as np

from erasure.dataset.concept import Concept
from erasure.eraser import Eraser
from erasure.probes.linear import LinearModel, mean_loss
from erasure.utils.arrays import Array

ROWS = 200
CONCEPT_ANGLE = 30
# A cloud's deviation along and across its own axis, and that axis' angle.
_SHAPES = {"Round": (0.8, 0.8, 0), "Stretched": (1.5, 0.5, 120), "Slanted": (1.5, 0.45, 65)}
_FREEDOM = 10.0


def unit(degrees: Array | float) -> Array:
    angle = np.radians(degrees)
    return np.stack([np.cos(angle), np.sin(angle)], axis=-1)


def quarter_turn(directions: Array) -> Array:
    return directions[..., ::-1] * [-1, 1]


def noise(labels: Array, dimensions: int, seed: int = 1) -> Array:
    """Each class has exactly mean 0 and covariance I, so that chance adds nothing to a picture."""
    points = np.random.default_rng(seed).standard_normal((len(labels), dimensions)).clip(-2.4, 2.4)
    for code in np.unique(labels):
        own = points[labels == code] - points[labels == code].mean(axis=0)
        points[labels == code] = own @ np.linalg.inv(np.linalg.cholesky(np.cov(own.T, ddof=0))).T
    return points


def clouds(
    shape: str = "Slanted", separation: float = 3, share: float = 0.5, rows: int = ROWS
) -> tuple[Array, Array]:
    """Two classes in the plane, centred. Class 0 has `share` of the rows."""
    labels = (np.arange(rows) >= share * rows).astype(int)
    along, across, angle = _SHAPES[shape]
    points = noise(labels, 2) * [along, across] @ unit(np.array([angle, angle + 90]))
    return points + np.outer(labels - labels.mean(), separation * unit(CONCEPT_ANGLE)), labels


def removing(direction: Array) -> Eraser:
    return Eraser(direction[:, None], direction[None], np.zeros(len(direction)))


def two_classes(labels: Array) -> Concept:
    return Concept("class", labels, ("A", "B"))


class Probe(NamedTuple):
    weights: Array
    bias: float
    accuracy: float
    loss: float


def probe(points: Array, labels: Array, test: tuple[Array, Array] | None = None) -> Probe:
    """The best straight cut, scored on `test` or else on its own rows."""
    model = LinearModel(two_classes(labels)).fit(points, _FREEDOM)
    exam, truth = test or (points, labels)
    predictions = model.predict(exam)
    accuracy = float(np.mean(predictions.round(6).argmax(axis=1) == truth))
    loss = mean_loss(two_classes(truth), predictions)
    return Probe(model.weights[:, 0], float(model.bias[0]), accuracy, loss)
