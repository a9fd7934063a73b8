"""A comparison of methods, as plain values."""

from collections.abc import Sequence
from dataclasses import dataclass

from erasure.errors import Advice, counted, remedy_of
from erasure.experiment.question import Question
from erasure.experiment.result import Result
from erasure.experiment.source import MethodChoice
from erasure.methods.registry import method_info
from erasure.metrics.gains import GAINS
from erasure.metrics.measurements import Score
from erasure.metrics.table import ScoreTable
from erasure.metrics.warning import AuditWarning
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


def _at_chance(result: Result) -> bool:
    return not any(concept.same_rows.after.finds_concept for concept in result.audit.concepts)


def _joined(items: list[str], last: str = " and ") -> str:
    return last.join(filter(None, [", ".join(items[:-1]), items[-1]]))


@dataclass(frozen=True)
class Failure:
    """`beyond_reach` marks a rank that the method does not go to, which is no fault."""

    choice: MethodChoice
    reason: str
    beyond_reach: bool


@dataclass(frozen=True)
class Leak:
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
    leaks: tuple[Leak, ...] = ()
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

    @property
    def notes(self) -> list[str]:
        within = max((run.within_note for run in self.results), key=lambda text: "erased" in text)
        unknown = (
            Advice(f"{run.title}: {warning}", **warning.remedy)
            for run in self.outside
            for warning in run.warnings
            if warning.code == "unknown-fit-rows"
        )
        return [*filter(None, [within]), *unknown]

    def by_method(self) -> dict[str, list[Result]]:
        methods = dict.fromkeys(result.source.method for result in self.results)
        return {name: [r for r in self.results if r.source.method == name] for name in methods}

    def nearest(self, rank: int) -> list[Result]:
        """Each method's result at the rank closest to this one."""
        return [
            min(results, key=lambda result: abs(result.fit.eraser.rank - rank))
            for results in self.by_method().values()
        ]

    @property
    def verdict(self) -> str:
        """One plain sentence: how many directions each method needed, and the leak that is left."""
        if any(doubt.voids for doubt in self.doubts):
            return (
                "The comparison is inconclusive: a fault in the data makes its scores unreliable."
            )
        by_need: dict[int | None, list[str]] = {}
        for results in self.by_method().values():
            enough = (r.fit.eraser.rank for r in results if _at_chance(r))
            by_need.setdefault(min(enough, default=None), []).append(results[0].title)
        parts = [
            f"after {counted(rank, 'direction')} with {_joined(by_need[rank])}"
            for rank in sorted(rank for rank in by_need if rank is not None)
        ]
        if None in by_need:
            parts.append(f"at none of these ranks with {_joined(by_need[None])}")
        concept = min(
            (result.scores.concepts[0] for result in self.results),
            key=lambda scores: scores.linear.after.value,
        )
        if not concept.runs[0].was_linearly_readable and not concept.linear.before.is_above_chance:
            return f"“{concept.name}” was not linearly detectable to begin with."
        row, scope = concept.linear, " within the task" if concept.is_within_task else ""
        return (
            f"A linear probe on the same rows is at chance{scope} {_joined(parts, ', and ')}. The "
            f"best linear probe's {row.unit} for “{concept.name}” falls as low as "
            f"{row.shown_after} (chance is {row.shown_chance}).{self._beyond_lines()}"
        )

    def _beyond_lines(self) -> str:
        if not any(method_info(name).nonlinear for name in self.by_method()):
            return ""
        best = min(self.results, key=lambda result: result.scores.concepts[0].strongest.after.value)
        return (
            f" The strongest probe gets least, {best.scores.concepts[0].strongest.shown_after}, "
            f"after {best.title} at rank {best.fit.eraser.rank}, which keeps "
            f"{best.scores.neighbours_kept:.0%} of the nearest neighbours."
        )

    @property
    def doubts(self) -> list[AuditWarning]:
        """What the data gives cause to warn of. One that holds for some methods names them."""
        titles: dict[AuditWarning, dict[str, None]] = {}
        for result in self.runs:
            for doubt in (d for concept in result.audit.concepts for d in concept.doubts):
                titles.setdefault(doubt, {})[result.title] = None
        return [
            doubt
            if len(own) == len({run.title for run in self.runs})
            else AuditWarning(
                doubt.code, f"{', '.join(own)}: {doubt}", voids=doubt.voids, **doubt.remedy
            )
            for doubt, own in titles.items()
        ]

    def reasons(self, *, beyond_reach: bool) -> list[str]:
        """Each method's first failure of that kind."""
        first: dict[str, str] = {}
        for failure in self.failures:
            if failure.beyond_reach == beyond_reach:
                first.setdefault(failure.choice.title, failure.reason)
        if beyond_reach:  # the error's remedy, which follows its cause, does not apply here
            return [
                f"{t} has no higher ranks here. {r.split('. ')[0].rstrip('.')}."
                for t, r in first.items()
            ]
        return [
            Advice(f"{title}: {reason}", **remedy_of(reason)) for title, reason in first.items()
        ]
