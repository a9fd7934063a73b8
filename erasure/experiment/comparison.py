"""A comparison of methods, as plain values."""

from dataclasses import dataclass

from erasure.audit.report import Score
from erasure.concept import Concept
from erasure.experiment.question import Choice, Question
from erasure.experiment.result import Result
from erasure.methods.registry import method_info

DEFAULT_METHODS = ("rlace", "inlp", "leace", "random")
_DEFAULT_RANKS = (1, 2, 4, 8)


def concept_span(concepts: tuple[Concept, ...]) -> int:
    """The most directions that these concepts can span."""
    return sum(max(1, len(concept.classes) - 1) for concept in concepts)


def default_ranks(span: int, dimensions: int) -> list[int]:
    return sorted(rank for rank in {*_DEFAULT_RANKS, span} if rank < dimensions)


@dataclass(frozen=True)
class Failure:
    """`beyond_reach` marks a rank that the method does not go to, which is no fault."""

    choice: Choice
    reason: str
    beyond_reach: bool


@dataclass(frozen=True)
class Leak:
    """A point of the learning curve: a fresh probe's score for each concept."""

    choice: Choice
    fit_rows: int
    scores: tuple[Score, ...]


@dataclass(frozen=True, eq=False)
class Comparison:
    question: Question
    span: int
    results: tuple[Result, ...] = ()
    failures: tuple[Failure, ...] = ()
    leaks: tuple[Leak, ...] = ()
    progress: float = 0.0

    def by_method(self) -> dict[str, list[Result]]:
        methods = dict.fromkeys(result.choice.method for result in self.results)
        return {name: [r for r in self.results if r.choice.method == name] for name in methods}

    def nearest(self, rank: int) -> list[Result]:
        """Each method's result at the rank closest to this one."""
        return [
            min(results, key=lambda result: abs(result.fit.eraser.rank - rank))
            for results in self.by_method().values()
        ]

    def reasons(self, *, beyond_reach: bool) -> list[str]:
        """Each method's first failure of that kind."""
        first: dict[str, str] = {}
        for failure in self.failures:
            if failure.beyond_reach == beyond_reach:
                first.setdefault(method_info(failure.choice.method).title, failure.reason)
        return [f"{title}: {reason}" for title, reason in first.items()]
