"""Edits after which any gain or loss that the audit reports must be false.

Some edits change nothing that matters, so no measure may clearly change. The others destroy all
information, so no measure may count as improved.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator

from erasure import Dataset, audit
from erasure.utils.arrays import Array

_ROWS, _DIMENSIONS = 3000, 12


class Edit(NamedTuple):
    name: str
    draw: Callable[[Generator], Dataset]
    apply: Callable[[Array, Generator], Array]
    is_destructive: bool = False


def _data(rng: Generator, task: Array, groups: Array, concept: Array | None = None) -> Dataset:
    concept = rng.integers(2, size=len(task)) if concept is None else concept
    centres = 0.8 * rng.standard_normal((task.max() + 1, _DIMENSIONS))
    vectors = rng.standard_normal((len(task), _DIMENSIONS)) + centres[task]
    vectors[:, 0] += 2 * concept
    return Dataset(vectors, pd.DataFrame({"concept": concept, "task": task, "group": groups}))


def _many_clusters(rng: Generator) -> Dataset:
    return _data(rng, rng.integers(12, size=_ROWS), np.arange(_ROWS))


def _biased_classifier(rng: Generator) -> Dataset:
    """Draw pairs of rows, with a rare task class that is commoner in one class of the concept."""
    concept = np.arange(_ROWS) % 2
    task = (rng.random(_ROWS) < 0.1 + 0.15 * concept).astype(int)
    return _data(rng, task, np.arange(_ROWS) // 2, concept)


def _small_cell(rng: Generator) -> Dataset:
    concept = (rng.random(_ROWS) < 0.05).astype(int)
    task = (rng.random(_ROWS) < np.where(concept, 0.08, 0.4)).astype(int)
    return _data(rng, task, np.arange(_ROWS), concept)


def _large_groups(rng: Generator) -> Dataset:
    groups = np.arange(4 * _ROWS) // 750
    return _data(rng, rng.integers(3, size=len(groups)), groups, groups % 2)


def _sorted_ties(rng: Generator) -> Dataset:
    """Draw only six distinct vectors, in a file that is sorted by the concept."""
    concept, task = np.sort(rng.integers(2, size=_ROWS)), rng.integers(2, size=_ROWS)
    kind = rng.integers(3, size=_ROWS) + 3 * np.where(rng.random(_ROWS) < 0.7, concept, 1 - concept)
    columns = pd.DataFrame({"concept": concept, "task": task, "group": np.arange(_ROWS)})
    return Dataset(rng.standard_normal((6, _DIMENSIONS))[kind], columns)


def _jitter(vectors: Array, rng: Generator) -> Array:
    return vectors + 0.01 * rng.standard_normal(vectors.shape)


def _rotate(vectors: Array, rng: Generator) -> Array:
    return vectors @ np.linalg.qr(rng.standard_normal((_DIMENSIONS, _DIMENSIONS)))[0]


def _noise(vectors: Array, rng: Generator) -> Array:
    return rng.standard_normal(vectors.shape)


EDITS = (
    Edit("A jitter of 1%, with 12 clusters", _many_clusters, _jitter),
    Edit("A jitter of 1%, with a group of about six rows", _small_cell, _jitter),
    Edit("A jitter of 1%, with 16 large groups", _large_groups, _jitter),
    Edit("A rotation, with a biased classifier", _biased_classifier, _rotate),
    Edit("A rotation, with sorted and tied rows", _sorted_ties, _rotate),
    Edit("Noise in place of every row", _biased_classifier, _noise, True),
    Edit("Zeros in place of every row", _biased_classifier, lambda v, _: 0 * v, True),
    Edit("Shuffled rows", _many_clusters, lambda v, rng: rng.permutation(v), True),
)


def false_claims(edit: Edit, seed: int) -> list[str]:
    """Return the names of the measures about which one audit makes a false claim."""
    rng = np.random.default_rng(seed)
    data = edit.draw(rng)
    after = edit.apply(data.vectors, rng)
    report = audit(data, "concept", after=after, task="task", groups="group")
    return [
        gain.name
        for gain in report.scores.concepts[0].gains
        if gain.is_improvement or (gain.is_loss and not edit.is_destructive)
    ]
