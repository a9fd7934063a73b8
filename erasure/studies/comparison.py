"""The values that make up a comparison of methods. `compare.py` computes them."""

from collections.abc import Sequence
from dataclasses import dataclass

from erasure.experiment.question import Question
from erasure.experiment.result import Result
from erasure.experiment.source import MethodChoice
from erasure.metrics.gains import GAINS
from erasure.metrics.measurements import Score
from erasure.metrics.table import ScoreTable
from erasure.utils.limits import COMPONENTS, WIDE

DEFAULT_METHODS = ("rlace", "inlp", "leace", "random")
PLAIN_ERASURE = "Plain LEACE"  # the run that is added to a comparison within clusters
_DEFAULT_RANKS = (1, 2, 4, 8)


def default_ranks(span: int, dimensions: int) -> list[int]:
    return sorted(rank for rank in {*_DEFAULT_RANKS, span} if rank < dimensions)


def own_ranks(method: str, span: int, dimensions: int, fit_rows: int) -> list[int]:
    """Return the ranks at which to run a non-linear method.

    Such a method does little at the low ranks that suit the linear methods, so these ranks go from
    the concept's span up to a large share of the directions.
    """
    spare_directions = max(
        0, min(COMPONENTS if dimensions > WIDE else dimensions, fit_rows - 1) - span
    )
    shares = (0, 0.15, 0.4) if method == "transport" else (0, 0.25, 0.5, 0.8)
    return sorted({span + int(share * spare_directions) for share in shares})


def best_trade_offs(points: Sequence[tuple[float, float]]) -> list[int]:
    """Return the indices of the points on the Pareto front. Lower is better on both axes."""
    return [
        index
        for index, point in enumerate(points)
        if not any(
            other != point and other[0] <= point[0] and other[1] <= point[1] for other in points
        )
    ]


@dataclass(frozen=True)
class Failure:
    """A run that gave no result.

    `beyond_reach` is True if the rank is higher than the method can remove, which is not a fault.
    """

    choice: MethodChoice
    reason: str
    beyond_reach: bool


@dataclass(frozen=True)
class LearningPoint:
    """A point of the learning curve: a linear probe's held-out score for each concept."""

    choice: MethodChoice
    fit_rows: int
    scores: tuple[Score, ...]


@dataclass(frozen=True, eq=False)
class Comparison:
    """The results of several methods and ranks on one split.

    span: the number of directions that the concept's class means span.
    leaks: the points of every method's learning curve.
    progress: how much of the comparison is complete, from 0 to 1.
    outside: the audits of vectors that were erased elsewhere.
    """

    question: Question
    span: int
    results: tuple[Result, ...] = ()
    failures: tuple[Failure, ...] = ()
    leaks: tuple[LearningPoint, ...] = ()
    progress: float = 0.0
    outside: tuple[Result, ...] = ()

    @property
    def runs(self) -> tuple[Result, ...]:
        return self.results + self.outside

    @property
    def nothing_erased(self) -> ScoreTable:
        """The scores of the original vectors, on the same rows."""
        return self.results[0].scores.nothing_erased()

    def gains(self, concept: int = 0) -> list[str]:
        """Return the names of the gains that were measured for the concept with this index."""
        measured = {g.name for run in self.runs for g in run.audit.concepts[concept].gains}
        return [name for name in GAINS if name in measured]

    def by_method(self) -> dict[str, list[Result]]:
        methods = dict.fromkeys(result.source.method for result in self.results)
        return {name: [r for r in self.results if r.source.method == name] for name in methods}

    def nearest(self, rank: int) -> list[Result]:
        """Return each method's result at the rank that is closest to `rank`."""
        return [
            min(results, key=lambda result: abs(result.fit.eraser.rank - rank))
            for results in self.by_method().values()
        ]
