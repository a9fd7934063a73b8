"""Single rows of a result: which match a search, moved most, lie near, or give the concept away."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from erasure.dataset.concept import Concept
from erasure.eraser.base import Erasure, rows_after
from erasure.experiment.result import Result
from erasure.metrics.measurements import FRESH, NONLINEAR, PROBES
from erasure.metrics.status import still_finds
from erasure.utils.arrays import Array, row_chunks, row_norms


def matching_rows(table: pd.DataFrame, wanted: str) -> Array:
    """Those that hold the text in any of these columns, whatever its case."""
    found = np.zeros(len(table), bool)
    for _, column in table.items():
        holds = column.astype(str).str.contains(wanted, case=False, regex=False)
        found |= (holds & column.notna()).to_numpy(bool)
    return np.flatnonzero(found)


def _pairs(vectors: Array, erasure: Erasure | None) -> Iterator[tuple[Array, Array]]:
    rows = np.arange(len(vectors))
    for chunk in row_chunks(len(rows), vectors.shape[1], least=256):
        yield vectors[chunk], rows_after(erasure, vectors, rows[chunk])


def moved_most(vectors: Array, erasure: Erasure, count: int) -> pd.Series:
    """By row: the edit's length, as a share of the usual distance from the mean."""
    edits = np.concatenate([np.linalg.norm(a - b, axis=1) for a, b in _pairs(vectors, erasure)])
    usual = np.sqrt(vectors[:: 1 + len(vectors) // 2000].var(axis=0).sum())
    return pd.Series(edits / (usual or 1)).nlargest(count)


def nearest(vectors: Array, erasure: Erasure | None, own: Array, count: int) -> pd.Series:
    """By row: the cosines of those nearest to `own`, after the erasure if there is one."""
    products = [after @ own / row_norms(after) for _, after in _pairs(vectors, erasure)]
    return pd.Series(np.concatenate(products) / row_norms(own[None])).nlargest(count)


@dataclass(frozen=True, eq=False)
class Guesses:
    """What the strongest probe on fresh rows says of each held-out row, for the first concept."""

    probe: str
    finds_concept: bool
    concept: Concept
    rows: Array
    scores: Array

    @property
    def said(self) -> Array:
        return self.scores[:, 0] if self.concept.continuous else self.scores.argmax(axis=1)

    def surest(self, count: int) -> pd.Series:
        """By row, of those that it gets right: by how far the true class leads the next."""
        truth = self.concept.values[self.rows]
        if self.concept.continuous:
            lead = (self.said - truth.mean()) * (truth - truth.mean()) / (truth.var() or 1)
        else:
            is_true = truth[:, None] == np.arange(self.scores.shape[1])
            lead = self.scores[is_true] - np.where(is_true, -np.inf, self.scores).max(axis=1)
        return pd.Series(lead, self.rows)[lead > 0].nlargest(count)


def strongest_guesses(result: Result) -> Guesses:
    experiment = result.experiment
    concept, scores = experiment.concepts[0], result.scores.concepts[0]
    best = scores.strongest.name if scores.strongest.name in NONLINEAR else FRESH
    found = experiment.auditor.guesses(concept, best, result.erasure)
    name = "a linear one" if best == FRESH else PROBES[best][1]
    return Guesses(name, still_finds(scores.runs[0].probes[best]), concept, *found)
