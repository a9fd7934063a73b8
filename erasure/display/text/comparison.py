"""A comparison of methods, in words."""

from erasure.display.text.account import within_note
from erasure.errors import Advice, counted, remedy_of
from erasure.experiment.result import Result
from erasure.methods.registry import method_info
from erasure.metrics.warning import AuditWarning
from erasure.studies.comparison import Comparison


def _at_chance(result: Result) -> bool:
    return not any(concept.same_rows.after.finds_concept for concept in result.audit.concepts)


def _joined(items: list[str], last: str = " and ") -> str:
    return last.join(filter(None, [", ".join(items[:-1]), items[-1]]))


def comparison_notes(comparison: Comparison) -> list[str]:
    within = within_note(max(comparison.results, key=lambda run: run.was_erased_within_task))
    unknown = (
        Advice(f"{run.title}: {warning}", **warning.remedy)
        for run in comparison.outside
        for warning in run.warnings
        if warning.code == "unknown-fit-rows"
    )
    return [*filter(None, [within]), *unknown]


def comparison_verdict(comparison: Comparison) -> str:
    """One plain sentence: how many directions each method needed, and the leak that is left."""
    if any(doubt.voids for doubt in comparison_warnings(comparison)):
        return "The comparison is inconclusive: a fault in the data makes its scores unreliable."
    by_need: dict[int | None, list[str]] = {}
    for results in comparison.by_method().values():
        enough = (r.fit.eraser.rank for r in results if _at_chance(r))
        by_need.setdefault(min(enough, default=None), []).append(results[0].title)
    parts = [
        f"after {counted(rank, 'direction')} with {_joined(by_need[rank])}"
        for rank in sorted(rank for rank in by_need if rank is not None)
    ]
    if None in by_need:
        parts.append(f"at none of these ranks with {_joined(by_need[None])}")
    concept = min(
        (result.scores.concepts[0] for result in comparison.results),
        key=lambda scores: scores.linear.after.value,
    )
    if not concept.runs[0].was_linearly_readable and not concept.linear.before.is_above_chance:
        return f"“{concept.name}” was not linearly detectable to begin with."
    row, scope = concept.linear, " within the task" if concept.is_within_task else ""
    return (
        f"A linear probe on the same rows is at chance{scope} {_joined(parts, ', and ')}. The "
        f"best linear probe's {row.unit} for “{concept.name}” falls as low as "
        f"{row.shown_after} (chance is {row.shown_chance}).{_beyond_lines(comparison)}"
    )


def _beyond_lines(comparison: Comparison) -> str:
    if not any(method_info(name).nonlinear for name in comparison.by_method()):
        return ""
    best = min(
        comparison.results, key=lambda result: result.scores.concepts[0].strongest.after.value
    )
    return (
        f" The strongest probe gets least, {best.scores.concepts[0].strongest.shown_after}, "
        f"after {best.title} at rank {best.fit.eraser.rank}, which keeps "
        f"{best.scores.neighbours_kept:.0%} of the nearest neighbours."
    )


def comparison_warnings(comparison: Comparison) -> list[AuditWarning]:
    """What the data gives cause to warn of. One that holds for some methods names them."""
    titles: dict[AuditWarning, dict[str, None]] = {}
    for result in comparison.runs:
        for doubt in (d for concept in result.audit.concepts for d in concept.doubts):
            titles.setdefault(doubt, {})[result.title] = None
    return [
        doubt
        if len(own) == len({run.title for run in comparison.runs})
        else AuditWarning(
            doubt.code, f"{', '.join(own)}: {doubt}", voids=doubt.voids, **doubt.remedy
        )
        for doubt, own in titles.items()
    ]


def failure_reasons(comparison: Comparison) -> list[str]:
    """Return each method's first failure, apart from ranks that it does not reach."""
    reasons: dict[str, str] = {}
    for failure in comparison.failures:
        if not failure.beyond_reach:
            reasons.setdefault(failure.choice.title, failure.reason)
    return [Advice(f"{title}: {reason}", **remedy_of(reason)) for title, reason in reasons.items()]


def skipped_ranks(comparison: Comparison) -> list[str]:
    """Name the methods that cannot remove as many directions as were asked for."""
    lowest_skipped: dict[str, int | None] = {}
    for failure in comparison.failures:
        if failure.beyond_reach:
            lowest_skipped.setdefault(failure.choice.title, failure.choice.rank)
    return [
        f"{title} was not run at rank {rank} or higher, because it cannot remove that many "
        "directions from this data."
        for title, rank in lowest_skipped.items()
    ]
