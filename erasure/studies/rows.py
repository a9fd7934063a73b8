"""Find rows of a result: by search, by size of edit, by similarity, or by a probe's confidence."""

import re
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


def matching_rows(table: pd.DataFrame, query: str) -> Array:
    """Return the positions of the rows that contain `query` in any column, ignoring case.

    A query in quotation marks matches only complete words, so that "not" does not find "note".
    """
    pattern = re.escape(query)
    if len(query) > 2 and query[0] in '"“' and query[-1] in '"”':
        pattern = rf"(?<!\w){re.escape(query[1:-1])}(?!\w)"
    search = re.compile(pattern, re.IGNORECASE).search
    is_match = np.zeros(len(table), bool)
    for _, column in table.items():
        contains = column.astype(str).map(search, na_action="ignore").notna()
        is_match |= (contains & column.notna()).to_numpy(bool)
    return np.flatnonzero(is_match)


def _chunks_before_and_after(
    vectors: Array, erasure: Erasure | None
) -> Iterator[tuple[Array, Array]]:
    """Yield the vectors in chunks, each as (before erasure, after erasure)."""
    rows = np.arange(len(vectors))
    for chunk in row_chunks(len(rows), vectors.shape[1], least=256):
        yield vectors[chunk], rows_after(erasure, vectors, rows[chunk])


def moved_most(vectors: Array, erasure: Erasure, count: int) -> pd.Series:
    """Return the `count` largest edits, indexed by row.

    An edit's length is given as a share of the rows' typical distance from their mean.
    """
    edits = np.concatenate(
        [np.linalg.norm(a - b, axis=1) for a, b in _chunks_before_and_after(vectors, erasure)]
    )
    typical_distance = np.sqrt(vectors[:: 1 + len(vectors) // 2000].var(axis=0).sum())
    return pd.Series(edits / (typical_distance or 1)).nlargest(count)


def nearest(vectors: Array, erasure: Erasure | None, query: Array, count: int) -> pd.Series:
    """Return the `count` highest cosine similarities to `query`, indexed by row.

    If there is an erasure, it is applied to the rows but not to the query.
    """
    products = [
        after @ query / row_norms(after) for _, after in _chunks_before_and_after(vectors, erasure)
    ]
    return pd.Series(np.concatenate(products) / row_norms(query[None])).nlargest(count)


@dataclass(frozen=True, eq=False)
class Guesses:
    """The strongest probe's predictions of the first concept, for each held-out row.

    probe: the probe's name, as it appears in a sentence.
    finds_concept: whether the probe still does better than chance.
    scores: the probe's output for each of the `rows`, with one column for each class.
    """

    probe: str
    finds_concept: bool
    concept: Concept
    rows: Array
    scores: Array

    @property
    def said(self) -> Array:
        """The predicted class of each row, or the predicted value for a continuous concept."""
        return self.scores[:, 0] if self.concept.continuous else self.scores.argmax(axis=1)

    def surest(self, count: int) -> pd.Series:
        """Return the `count` correct predictions with the largest margins, indexed by row.

        The margin is how far the true class's score is above the next best class's.
        """
        truth = self.concept.values[self.rows]
        if self.concept.continuous:
            margin = (self.said - truth.mean()) * (truth - truth.mean()) / (truth.var() or 1)
        else:
            is_true = truth[:, None] == np.arange(self.scores.shape[1])
            margin = self.scores[is_true] - np.where(is_true, -np.inf, self.scores).max(axis=1)
        return pd.Series(margin, self.rows)[margin > 0].nlargest(count)


def strongest_guesses(result: Result) -> Guesses:
    """Return the predictions of the probe that reads the first concept best after erasure."""
    experiment = result.experiment
    concept, scores = experiment.concepts[0], result.scores.concepts[0]
    best = scores.strongest.name if scores.strongest.name in NONLINEAR else FRESH
    rows_and_scores = experiment.auditor.guesses(concept, best, result.erasure)
    name = "a linear probe" if best == FRESH else PROBES[best][1]
    return Guesses(name, still_finds(scores.runs[0].probes[best]), concept, *rows_and_scores)
