"""Score how well a linear probe reads each of many columns, and test that against chance."""

from collections.abc import Callable, Iterator, Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
import pandas as pd

from erasure.dataset.concept import Concept
from erasure.eraser.base import Erasure, rows_after
from erasure.probes.ridge import RidgeProbes
from erasure.probes.scaler import Scaler
from erasure.utils.arrays import Array, sampled_rows

# The share of scans that may flag any column by luck. It is under the promised 5%, because the
# normal approximation is not exact, and because the audit tests its own columns.
FALSE_FLAGS = 0.03
_LEAST_LABELS = 10
_LEAST_ROWS, _MOST_ROWS, _MOST_VALUES = 1000, 6000, 8_000_000
_SCALING_VALUES = 1_500_000


class ColumnScore(NamedTuple):
    """A probe's AUC or correlation, and whether it is above chance by more than luck explains."""

    value: float
    is_readable: bool


def most_rows(dimensions: int) -> int:
    """Return the number of rows that a scan samples, which bounds its time and its memory."""
    return int(np.clip(_MOST_VALUES // dimensions, _LEAST_ROWS, _MOST_ROWS))


def _ranks(values: Array) -> Array:
    """Return each column's ranks, scaled to lie between -1/2 and 1/2. Ties share a rank."""
    ranks = pd.DataFrame(values).rank().to_numpy()
    return np.asarray((ranks - (len(ranks) + 1) / 2) / len(ranks))


def _targets(concept: Concept, classes: Array) -> Array:
    """Return centred targets: one-hot codes, or ranks, which no huge value can dominate."""
    if concept.continuous:
        return _ranks(concept.values)
    one_hot = concept.values[:, None] == classes
    return np.asarray(one_hot - one_hot.mean(axis=0))


def _evidence(truth: Array, ranks: Array, groups: Array) -> float:
    """Return how many standard errors the agreement of two centred tables lies above chance.

    The variance is the larger of the one under shuffled labels, and the sum of the groups' squared
    contributions. The second keeps the result below the square root of the number of groups that
    contribute, so a few lucky rows of a rare class or a few large groups prove nothing.
    """
    contributions = np.bincount(groups, np.einsum("ij,ij->i", truth, ranks))
    shuffled = np.sum((truth.T @ truth) * (ranks.T @ ranks)) / (len(truth) - 1)
    variance = max(shuffled, np.square(contributions).sum())
    return float(contributions.sum() / np.sqrt(variance)) if variance > 0 else 0.0


class Scanner:
    """Trains a ridge probe for each column on the same rows, and scores it on the test rows."""

    def __init__(self, vectors: Array, train: Array, test: Array, groups: Array) -> None:
        """Sample the rows. Test rows that share a group with a training row are left out."""
        most = most_rows(vectors.shape[1]) // 2
        test = test[~np.isin(groups[test], groups[train])]
        self.train, self.test = (rows[sampled_rows(len(rows), most)] for rows in (train, test))
        self._vectors, self._groups = vectors, pd.factorize(groups[self.test])[0]

    def can_score(self, concept: Concept) -> bool:
        """Return True if the training and test rows both have enough labels, and share classes."""
        parts = [concept.take(rows[concept.labelled[rows]]) for rows in (self.train, self.test)]
        if not all(len(part.values) >= _LEAST_LABELS and part.varies() for part in parts):
            return False
        return concept.continuous or len(np.intersect1d(parts[0].values, parts[1].values)) > 1

    def _features(self, erasure: Erasure | None) -> Callable[[Array], Array]:
        """Return the function from row numbers to their features, scaled as in the audit."""
        vectors, scaler = self._vectors, Scaler.of(self._vectors, self.train)
        if erasure is not None:
            count = max(100, _SCALING_VALUES // vectors.shape[1])
            sample = self.train[sampled_rows(len(self.train), count)]
            scaler = scaler.after(vectors[sample], rows_after(erasure, vectors, sample))
        return lambda rows: scaler(rows_after(erasure, vectors, rows))

    def scores(self, concepts: Sequence[Concept], erasure: Erasure | None) -> Iterator[ColumnScore]:
        """Yield each column's score after the erasure, or on the original vectors for None.

        The threshold for being readable has Bonferroni's correction for the number of columns.
        """
        if not concepts:
            return
        probes = RidgeProbes(self._features(erasure), self.train, self.test)
        threshold = NormalDist().inv_cdf(1 - FALSE_FLAGS / len(concepts))
        for concept in concepts:
            value, evidence = self._score(concept, probes)
            yield ColumnScore(value, evidence > threshold)

    def _score(self, concept: Concept, probes: RidgeProbes) -> tuple[float, float]:
        """Return a column's mean AUC over its classes or its rank correlation, and its z-score."""
        in_train, in_test = concept.labelled[self.train], concept.labelled[self.test]
        train, test = concept.take(self.train[in_train]), concept.take(self.test[in_test])
        classes = np.intersect1d(train.values, test.values)
        known, truth = _targets(train, classes), _targets(test, classes)
        targets = np.zeros((len(in_train), known.shape[1]))  # a gap gets the mean, which is 0
        targets[in_train] = known
        ranks = _ranks(probes.predict(targets)[in_test])
        agreement = np.einsum("ij,ij->j", truth, ranks)
        if concept.continuous:
            value = agreement[0] / (np.linalg.norm(truth) * np.linalg.norm(ranks) or 1)
        else:  # Mann and Whitney's formula, for each class against the rest
            value = 0.5 + np.mean(agreement / np.square(truth).sum(axis=0))
        return float(value), _evidence(truth, ranks, self._groups[in_test])
