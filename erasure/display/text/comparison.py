"""The sentences and the headings that describe a comparison of methods."""

from erasure.display.text.account import within_note
from erasure.errors import Advice, counted, remedy_of
from erasure.experiment.result import Result
from erasure.methods.registry import method_info
from erasure.metrics.gains import GAINS
from erasure.metrics.table import ScoreTable
from erasure.metrics.warning import AuditWarning
from erasure.studies.comparison import PLAIN_ERASURE, Comparison

# The heading and the tooltip of each column of the table of runs.
COLUMNS = {
    "linear": ("Linear probe", "The score of the best linear probe, as on the Erase page."),
    "kernel": (
        "Kernel probe",
        "The score of a kernel machine, which is a non-linear probe. It uses the same measure as "
        "the linear probe.",
    ),
    "plain": (
        "Plain probe",
        "The score of a linear probe on all the rows together. Unlike the probes within the task "
        "or within clusters, it can use the task or the clusters to guess the concept.",
    ),
    "same_rows": (
        "Eraser's rows",
        "The test score of a linear probe that is trained on the eraser's training rows.",
    ),
    "fresh_rows": (
        "Held-out rows",
        "The test score of a linear probe that is trained on rows that the eraser never saw.",
    ),
    "fresh_low": ("95% low", "The low end of the 95% interval of the score on held-out rows."),
    "fresh_high": ("95% high", "The high end of the 95% interval of the score on held-out rows."),
    "nonlinear": (
        "Kernel machine",
        "The score of a kernel machine that is trained on held-out rows.",
    ),
    "mlp_probe": ("MLP", "The score of a neural network with one hidden layer."),
    "neighbours_probe": (
        "Neighbour probe",
        "The score of a probe that guesses from the labels of the 15 nearest neighbours.",
    ),
    "trees_probe": ("Decision trees", "The score of an ensemble of decision trees."),
    "strongest": ("Strongest", "The best score of any probe."),
    "chance": ("Chance", "The score that you get by always making the same guess."),
    "task_score": ("Task", "The score of a linear model for the task, trained after erasure."),
    "edit_size": (
        "Edit size",
        "The mean squared change of the vectors, as a share of their total variance.",
    ),
    "neighbours_kept": (
        "Neighbours kept",
        "The share of each row's nearest neighbours within its class that stay after erasure.",
    ),
    **{name: (kind.title, kind.explained()) for name, kind in GAINS.items()},
    "fit_seconds": ("Seconds", "The time that it took to fit the eraser."),
}


def headline_scores(scores: ScoreTable, concept: int, by: str | None = None) -> dict[str, str]:
    """Return the three answers' scores as text, by their headings. `concept` is an index.

    The gain is the one that `by` names, or else the first gain of the third answer.
    """
    shown = scores.concepts[concept]
    row = {"Linear probe": shown.linear.shown_after}
    if shown.nonlinear:
        title = "Non-linear probe" if shown.has_every_probe else "Non-linear (kernel)"
        row[title] = shown.nonlinear.shown_after
    if shown.plain:
        row["Linear, all rows"] = shown.plain.shown_after
    if scores.task:
        row[f"Task {scores.task.row.unit}"] = scores.task.row.shown_after
    else:
        row["Neighbours kept"] = f"{scores.neighbours_kept:.0%}"
    ranking_gains = [gain for gain in shown.gains if gain.name == by]
    for gain in ranking_gains or shown.main_gains[:1]:
        row[gain.kind.title] = gain.show(gain.after)
    return row


def _at_chance(result: Result) -> bool:
    """Return True if a linear probe trained on the eraser's training rows finds no concept."""
    return not any(concept.same_rows.after.finds_concept for concept in result.audit.concepts)


def _joined(items: list[str]) -> str:
    """Join names as in "A, B and C"."""
    if len(items) == 1:
        return items[0]
    return f"{', '.join(items[:-1])} and {items[-1]}"


def comparison_notes(comparison: Comparison) -> list[str]:
    """Return the notes on erasing within the task, and on erasures with unknown training rows."""
    notes: list[str] = []
    within = within_note(max(comparison.results, key=lambda run: run.was_erased_within_task))
    if within:
        notes.append(within)
    if comparison.question.within_clusters:
        notes.append(
            f"{PLAIN_ERASURE} erases without clusters, for comparison. It is audited within the "
            "same clusters as the other methods."
        )
    notes += [
        Advice(f"{run.title}: {warning}", **warning.remedy)
        for run in comparison.outside
        for warning in run.warnings
        if warning.code == "unknown-fit-rows"
    ]
    return notes


def _directions_needed(comparison: Comparison, name: str, scope: str) -> str:
    """Say how many directions each method must remove to bring a linear probe down to chance."""
    titles_by_rank: dict[int | None, list[str]] = {}
    for results in comparison.by_method().values():
        sufficient_ranks = (r.fit.eraser.rank for r in results if _at_chance(r))
        titles_by_rank.setdefault(min(sufficient_ranks, default=None), []).append(results[0].title)
    clauses = [
        f"{counted(rank, 'direction')} with {_joined(titles_by_rank[rank])}"
        for rank in sorted(rank for rank in titles_by_rank if rank is not None)
    ]
    goal = f"Hiding “{name}” from a linear probe on the eraser's own training rows{scope}"
    if not clauses:
        return f"{goal} takes more directions than were tried, with every method."
    text = f"{goal} takes {', or '.join(clauses)}."
    if None in titles_by_rank:
        text += f" {_joined(titles_by_rank[None])} would need more directions than were tried."
    return text


def comparison_verdict(comparison: Comparison) -> str:
    """Say how many directions each method needed, and how much of the concept is still readable."""
    if any(warning.voids for warning in comparison_warnings(comparison)):
        return "The comparison is inconclusive: a fault in the data makes its scores unreliable."
    concept = min(
        (result.scores.concepts[0] for result in comparison.results),
        key=lambda scores: scores.linear.after.value,
    )
    if not concept.runs[0].was_linearly_readable and not concept.linear.before.is_above_chance:
        return f"“{concept.name}” was not linearly detectable to begin with."
    row, scope = concept.linear, f", {concept.scope}," if concept.is_within_task else ""
    return (
        f"{_directions_needed(comparison, concept.name, scope)} New rows are a harder test. On "
        f"those, the best erasure leaves a linear probe's {row.unit} at {row.shown_after}, where "
        f"guessing gets {row.shown_chance}.{_nonlinear_verdict(comparison)}"
    )


def _nonlinear_verdict(comparison: Comparison) -> str:
    """Name the run that hides the concept best from all probes, if a non-linear method was run."""
    if not any(method_info(name).nonlinear for name in comparison.by_method()):
        return ""
    best = min(
        comparison.results, key=lambda result: result.scores.concepts[0].strongest.after.value
    )
    return (
        f" {best.title} at rank {best.fit.eraser.rank} does best against the strongest probe, "
        f"which then gets {best.scores.concepts[0].strongest.shown_after}. That erasure keeps "
        f"{best.scores.neighbours_kept:.0%} of the nearest neighbours."
    )


def comparison_warnings(comparison: Comparison) -> list[AuditWarning]:
    """Return each warning about the data once. If it holds for only some methods, name them."""
    titles: dict[AuditWarning, dict[str, None]] = {}
    for result in comparison.runs:
        for warning in (d for concept in result.audit.concepts for d in concept.doubts):
            titles.setdefault(warning, {})[result.title] = None
    return [
        warning
        if len(methods) == len({run.title for run in comparison.runs})
        else AuditWarning(
            warning.code, f"{', '.join(methods)}: {warning}", voids=warning.voids, **warning.remedy
        )
        for warning, methods in titles.items()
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
