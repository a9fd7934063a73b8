"""Synthetic data on which a simple audit would reach the wrong verdict.

Each function returns a data set, and a function that draws an erased version of its vectors. If
`leaks` is set, the erased version still reveals the concept by as much as the audit's margin.
"""

from collections.abc import Callable
from functools import partial
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator

from erasure import Dataset
from erasure.metrics.ranking import MARGIN
from erasure.utils.arrays import Array

Drawn = tuple[Dataset, Callable[[], Array | Dataset]]

_ROWS, _DIMENSIONS, _AUC = 10_000, 8, (1 + MARGIN) / 2


class Trap(NamedTuple):
    """One kind of misleading data.

    If `must_clear` is set, the audit must usually confirm the erasure when there is no leak.
    """

    name: str
    draw: Callable[[Generator, bool], Drawn]
    must_clear: bool = True
    kind: str = "auto"

    def __str__(self) -> str:
        return self.name


def _shift(auc: float = _AUC) -> float:
    """Return the distance between two unit Gaussians at which the best probe has this AUC."""
    return float(2**0.5 * NormalDist().inv_cdf(auc))


def _vectors(rng: Generator, *signals: Array, shrink: float = 1) -> Array:
    """Draw noise with each signal added along its own direction, and rotate it at random."""
    vectors = rng.standard_normal((len(signals[0]), _DIMENSIONS))
    vectors[:, : len(signals)] += np.column_stack(signals)
    vectors[:, 0] *= shrink
    rotation = np.linalg.qr(rng.standard_normal((_DIMENSIONS, _DIMENSIONS)))[0]
    return np.asarray(vectors @ rotation, np.float32)


def _data(vectors: Array, *labels: Array) -> Dataset:
    return Dataset(vectors, pd.DataFrame(dict(zip("ab", labels, strict=False))))


def _identical(rng: Generator, leaks: bool) -> Drawn:
    """Draw data in which some rows are all zeros. In a leak, those rows belong to one class."""
    labels = rng.integers(2, size=_ROWS)
    is_nonzero = rng.random(_ROWS)[:, None] >= (MARGIN * labels[:, None] if leaks else 0.05)
    return _data(
        _vectors(rng, 3 * labels) * is_nonzero, labels
    ), lambda: _vectors(rng, 0 * labels) * is_nonzero


def _quantity(shape: str, rng: Generator, leaks: bool) -> Drawn:
    """Draw a continuous concept that leaks in a U-shaped, periodic or skewed way."""
    z = rng.standard_normal(_ROWS)
    quantile = z.argsort().argsort() / _ROWS
    leak = {
        "U": _shift() * (abs(quantile - 0.5) < 1 / 6),
        "periodic": _shift(0.75) * np.cos(10 * np.pi * quantile),
        "skewed": z * np.tan(np.arcsin(2 * np.sin(np.pi * MARGIN / 6))),
    }[shape]
    labels = np.exp(2 * z) if shape == "skewed" else z
    return _data(_vectors(rng, 3 * z), labels), partial(_vectors, rng, leaks * leak)


def _combination(rng: Generator, leaks: bool) -> Drawn:
    """Draw two concepts, of which only the exclusive or leaks."""
    a, b = rng.integers(2, size=(2, _ROWS))
    leak = _shift((3 * _AUC - 0.5) / 2) * (a ^ b)  # a third of the other rows are on its own side
    return _data(_vectors(rng, 3 * a, 3 * b), a, b), partial(_vectors, rng, leaks * leak)


def _shrunk(rng: Generator, leaks: bool) -> Drawn:
    """Draw data whose leak lies along a direction that has been shrunk 100,000 times."""
    labels = rng.integers(2, size=_ROWS)
    after = partial(_vectors, rng, leaks * _shift() * labels, shrink=1e-5)
    return _data(_vectors(rng, 3 * labels), labels), after


def _agreeing(rng: Generator, labels: Array, leaks: bool) -> Array:
    """Return noisy copies of binary labels.

    They agree with the labels by the audit's margin if `leaks` is set, and otherwise by chance.
    """
    return np.where(rng.random(len(labels)) < (_AUC if leaks else 0.5), labels, 1 - labels)


def _passed_through(rng: Generator, leaks: bool) -> Drawn:
    """Draw clean vectors, beside a column of names whose last letter can reveal the concept."""
    labels = rng.integers(2, size=_ROWS)

    def after() -> Dataset:
        stems = pd.Series(rng.integers(10**6, size=_ROWS)).astype(str)
        table = pd.DataFrame({"name": stems + np.array(["a", "o"])[_agreeing(rng, labels, leaks)]})
        return Dataset(_vectors(rng, 0 * labels), table)

    return _data(_vectors(rng, 3 * labels), labels), after


def _classes(rows: int, count: int, rng: Generator, leaks: bool) -> Drawn:
    """Draw `count` classes, of which only the first leaks."""
    labels = rng.permutation(rows) % count
    before = _vectors(rng, *2 * rng.standard_normal((3, count))[:, labels])
    return _data(before, labels), partial(_vectors, rng, leaks * _shift() * (labels == 0))


def _table(rows: int, sizes: tuple[int, ...], rng: Generator, leaks: bool) -> Drawn:
    """Draw a table of small integers, in which the last column leaks."""
    labels = rng.integers(2, size=rows)

    def table(last: Array) -> Array:
        return np.column_stack([*(rng.binomial(n, 0.4, rows) for n in sizes), last]).astype("f")

    before = table(labels ^ (rng.random(rows) < 0.2))
    return _data(before, labels), lambda: table(_agreeing(rng, labels, leaks))


def _linked(shape: str, rng: Generator, leaks: bool) -> Drawn:
    """Draw a concept that is correlated with a task, which stays easy to predict after erasure.

    The leak lies along the task's direction, as it does after an erasure that ignores the task.
    """
    task = rng.standard_normal(_ROWS) if shape == "numeric" else rng.integers(2, size=_ROWS)
    labels = (task - task.mean() + 1.2 * task.std() * rng.standard_normal(_ROWS) > 0).astype(int)
    leak = leaks * _shift() * (labels - 0.5) * (2 * task - 1 if shape == "opposite" else 1)
    data = Dataset(_vectors(rng, 3 * task, 3 * labels), pd.DataFrame({"a": labels, "task": task}))
    return data, partial(_vectors, rng, 3 * task + leak)


def _unchecked(cause: str, rng: Generator, leaks: bool) -> Drawn:
    """Draw data that leaks only in rows that cannot be compared within the task."""
    task = rng.integers(2, size=_ROWS)
    labels = np.where(rng.random(_ROWS) < 0.8, task, 1 - task)
    apart = rng.random(_ROWS) < 0.3
    known: Array = np.where(apart, np.nan, task)
    if cause == "class":
        labels, known = np.where(apart, 2, labels), np.where(apart, 2, task)
    columns = pd.DataFrame({"a": labels, "task": known})
    data = Dataset(_vectors(rng, 3 * task, 3 * labels), columns)
    return data, partial(_vectors, rng, 3 * task, leaks * 3 * apart * labels)


def _sorted_with_tied_task(rng: Generator, leaks: bool) -> Drawn:
    """Draw rows that are sorted by a continuous concept, with a task that has many tied values."""
    z = np.sort(rng.standard_normal(_ROWS))
    task = np.clip(np.round(2 * (3 + 0.6 * z + rng.standard_normal(_ROWS))) / 2, 1, 5)
    spread = np.std(z - np.polyval(np.polyfit(task, z, 1), task))
    leak = leaks * z / spread * MARGIN / (1 - MARGIN**2) ** 0.5
    data = Dataset(_vectors(rng, 2 * task, 30 * z), pd.DataFrame({"a": z, "task": task}))
    return data, partial(_vectors, rng, 2 * task, leak)


TRAPS = (
    Trap("10,000 x 8, rows with no task label", partial(_unchecked, "label"), must_clear=False),
    Trap(
        "10,000 x 8, a class that the task reveals", partial(_unchecked, "class"), must_clear=False
    ),
    Trap("10,000 x 8, sorted rows and a tied task", _sorted_with_tied_task),
    Trap("10,000 x 8, beyond a linked task", partial(_linked, "plain")),
    Trap("10,000 x 8, beyond a numeric task", partial(_linked, "numeric")),
    Trap("10,000 x 8, opposite leaks in a task's classes", partial(_linked, "opposite")),
    Trap("10,000 x 8, with rows of zeros", _identical),
    Trap("10,000 x 8, a U-shaped quantity", partial(_quantity, "U")),
    Trap("10,000 x 8, a periodic quantity", partial(_quantity, "periodic")),
    Trap("10,000 x 8, a skewed quantity", partial(_quantity, "skewed")),
    Trap("10,000 x 8, two concepts combined", _combination),
    Trap("10,000 x 8, a direction shrunk 100,000 times", _shrunk),
    Trap("10,000 x 8, beside a column of names", _passed_through),
    Trap("400 x 8, 40 classes", partial(_classes, 400, 40), must_clear=False, kind="classes"),
    Trap("48,000 x 8, 32 classes", partial(_classes, 48_000, 32), kind="classes"),
    Trap("10,000 x 4, few distinct rows", partial(_table, 10_000, (2, 2, 3))),
    Trap("32,000 x 5, whole numbers as in a census", partial(_table, 32_000, (70, 16, 60, 5))),
)
