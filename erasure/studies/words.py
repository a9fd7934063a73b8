"""Measure what an erasure did to word vectors."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from erasure.experiment.result import Result
from erasure.metrics.words.space import Space, Vocabulary, word_column
from erasure.metrics.words.word_tests import SimLex, Weat, simlex, standard_sets, weat
from erasure.moments.sample import concept_direction
from erasure.utils.arrays import Array, sampled_rows

CLUSTER_COUNTS = (2, 3, 4, 6, 8, 12, 16, 24, 32)
_MOST_CLUSTERED = 2000
_MOST_PARTNERS = 1000
_MOST_PARTNER_VALUES = 4e9  # each word costs a pass over the vectors


@dataclass(frozen=True)
class Clustering:
    """How well this many clusters match the concept (V-measure), before and after erasure."""

    clusters: int
    before: float
    after: float


@dataclass(frozen=True)
class Partners:
    """How often a held-out word's nearest neighbour is its partner, as "walked" is for "walk".

    The words are of the class `name`, and their partners are of the class `other`.
    """

    name: str
    other: str
    words: int
    before: float
    after: float


@dataclass(frozen=True, eq=False)
class Positions:
    """The positions of words on the concept's axis, in order from one end to the other.

    Position 0 is the mean of the eraser's training words. `ends` names the class at each end.
    """

    words: list[str]
    before: Array
    after: Array
    ends: tuple[str, str]


class WordStudy:
    """The measurements of one result on word vectors. Each is computed when it is first used."""

    def __init__(self, result: Result, vocabulary: Vocabulary | None = None) -> None:
        self.result, self.eraser = result, result.fit.eraser
        self.vocabulary = vocabulary or Vocabulary(result.data)
        self.concept = result.question.read(result.data)[0][0]

    @cached_property
    def space(self) -> Space:
        return Space(self.vocabulary.vectors, self.eraser)

    @cached_property
    def weats(self) -> list[Weat]:
        return [weat(test, self.vocabulary, self.eraser) for test in standard_sets()]

    @cached_property
    def simlex(self) -> SimLex | None:
        return simlex(self.vocabulary, self.eraser)

    def _rows(self, *roles: str, most: int) -> Array:
        """Return a sample of at most `most` rows from these parts of the split."""
        rows = np.flatnonzero(np.isin(self.result.roles, roles))
        return rows[sampled_rows(len(rows), most)]

    @cached_property
    def clusterings(self) -> list[Clustering]:
        from erasure.metrics.geometry import compact, v_measure

        if self.concept.continuous:
            return []
        rows = self._rows("test", most=_MOST_CLUSTERED)
        before, concept = self.vocabulary.vectors[rows], self.concept.take(rows)
        return [
            Clustering(
                count,
                *(v_measure(compact(v), concept, count) for v in (before, self.eraser(before))),
            )
            for count in CLUSTER_COUNTS
            if count == 2 or 4 * count <= len(rows)
        ]

    @cached_property
    def partners(self) -> list[Partners]:
        """The scores in both directions, if each group has one word from each of two classes."""
        group, classes = self.result.question.group, self.concept.classes
        if group is None or len(classes) != 2:
            return []
        rows = self._rows("probe", "test", most=len(self.result.roles))
        table = pd.DataFrame({"side": self.concept.values[rows], "row": rows})
        table["group"] = self.result.data.column(group).to_numpy()[rows]
        unique = table.dropna().drop_duplicates(["group", "side"], keep=False)
        pairs = unique.pivot(index="group", columns="side", values="row").dropna().to_numpy(int)
        most = min(
            _MOST_PARTNERS, max(20, int(_MOST_PARTNER_VALUES / self.vocabulary.vectors.size))
        )
        pairs = pairs[:most]
        if pairs.shape[1] != 2 or not len(pairs):
            return []
        partners = []
        for side in (0, 1):
            shares = (
                float(np.mean(n == pairs[:, 1 - side])) for n in self.space.nearest(pairs[:, side])
            )
            partners.append(Partners(classes[side], classes[1 - side], len(pairs), *shares))
        return partners

    @cached_property
    def _axis(self) -> tuple[Array, Array, tuple[str, str]]:
        """The concept's direction, the mean training vector, and the names of the two ends."""
        rows = np.flatnonzero(self.result.roles == "fit")
        vectors, concept = self.vocabulary.vectors[rows], self.concept.take(rows)
        basis = concept_direction(vectors, concept)
        direction = np.zeros(vectors.shape[1]) if basis is None else basis[:, 0]
        along = pd.Series(vectors @ direction)
        if concept.continuous:
            low, high = "low", "high"
            direction = direction * (1 if np.cov(along, concept.values)[0, 1] >= 0 else -1)
        else:
            means = along.groupby(concept.values).mean()
            low, high = concept.classes[means.idxmin()], concept.classes[means.idxmax()]
        return direction, vectors.mean(axis=0), (low, high)

    def positions(self, rows: list[int]) -> Positions:
        direction, centre, ends = self._axis
        vectors = self.vocabulary.vectors[rows]
        before, after = ((v - centre) @ direction for v in (vectors, self.eraser(vectors)))
        order = np.argsort(before)
        words = [self.vocabulary.words[rows[i]] for i in order]
        return Positions(words, before[order], after[order], ends)

    def summary(self) -> dict[str, Any]:
        return {
            "weat": [asdict(test) for test in self.weats],
            "simlex": self.simlex and asdict(self.simlex),
            "v_measure": [asdict(clustering) for clustering in self.clusterings],
            "partners": [asdict(partners) for partners in self.partners],
        }


def word_study(result: Result) -> WordStudy | None:
    """Return a study of the result, or None if a study of words does not apply.

    The rows must be words, and the result must have an eraser. A streamed result does not qualify,
    because its sample lacks most of the words that the tests need.
    """
    applies = result.fitted and result.all_rows is None and word_column(result.data)
    return WordStudy(result) if applies else None
