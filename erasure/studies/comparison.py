"""A comparison of methods, as plain values."""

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
_DEFAULT_RANKS = (1, 2, 4, 8)


def default_ranks(span: int, dimensions: int) -> list[int]:
    return sorted(rank for rank in {*_DEFAULT_RANKS, span} if rank < dimensions)


def own_ranks(method: str, span: int, dimensions: int, fit_rows: int) -> list[int]:
    """For a non-linear method, which does little at the few directions that suit the others."""
    free = max(0, min(COMPONENTS if dimensions > WIDE else dimensions, fit_rows - 1) - span)
    shares = (0, 0.15, 0.4) if method == "transport" else (0, 0.25, 0.5, 0.8)
    return sorted({span + int(share * free) for share in shares})


def best_trade_offs(points: Sequence[tuple[float, float]]) -> list[int]:
    """The places of those that no other point beats in one measure and equals or beats in both."""
    return [
        place
        for place, own in enumerate(points)
        if not any(other != own and other[0] <= own[0] and other[1] <= own[1] for other in points)
    ]


@dataclass(frozen=True)
class Failure:
    """`beyond_reach` marks a rank that the method does not go to, which is no fault."""

    choice: MethodChoice
    reason: str
    beyond_reach: bool


@dataclass(frozen=True)
class LearningPoint:
    """A point of the learning curve: a fresh probe's score for each concept."""

    choice: MethodChoice
    fit_rows: int
    scores: tuple[Score, ...]


@dataclass(frozen=True, eq=False)
class Comparison:
    question: Question
    span: int
    results: tuple[Result, ...] = ()
    failures: tuple[Failure, ...] = ()
    leaks: tuple[LearningPoint, ...] = ()
    progress: float = 0.0
    outside: tuple[Result, ...] = ()  # of vectors that were erased elsewhere

    @property
    def runs(self) -> tuple[Result, ...]:
        return self.results + self.outside

    @property
    def nothing_erased(self) -> ScoreTable:
        """The scores of the original vectors, on the same rows."""
        return self.results[0].scores.nothing_erased()

    def gains(self, concept: int = 0) -> list[str]:
        """The names of those that apply."""
        found = {g.name for run in self.runs for g in run.audit.concepts[concept].gains}
        return [name for name in GAINS if name in found]

    def by_method(self) -> dict[str, list[Result]]:
        methods = dict.fromkeys(result.source.method for result in self.results)
        return {name: [r for r in self.results if r.source.method == name] for name in methods}

    def nearest(self, rank: int) -> list[Result]:
        """Each method's result at the rank closest to this one."""
        return [
            min(results, key=lambda result: abs(result.fit.eraser.rank - rank))
            for results in self.by_method().values()
        ]
