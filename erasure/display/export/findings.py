"""A result's table of scores as JSON.

Other programs rely on every key, so never rename one. docs/command-line.md lists them.
"""

from collections.abc import Sequence
from dataclasses import asdict
from statistics import fmean, stdev
from typing import Any

from erasure.display.text.account import all_notes
from erasure.display.text.verdict import verdict_text
from erasure.errors import with_flags
from erasure.experiment.result import Result
from erasure.metrics.gains import GAINS, Gain
from erasure.metrics.measurements import (
    FRESH,
    NONLINEAR,
    RESCALED,
    SAME,
    SAVED,
    WITHIN_TASK,
    Change,
    ConceptAudit,
    rows_to_settle,
)
from erasure.metrics.status import INCONCLUSIVE, status_of
from erasure.metrics.table import ConceptScores, ScoreRow

_DETAILS = ("value", "low", "high", "chance", "balanced_accuracy", "auc", "log_loss", "entropy")


def _details(change: Change) -> dict[str, Any]:
    """Return a score's interval and related measures, both before and after erasure."""
    return {
        when: {name: getattr(score, name) for name in _DETAILS}
        for when, score in vars(change).items()
    }


def _scores(change: Change | None) -> dict[str, Any] | None:
    if change is None:
        return None
    return {
        "before": change.before.value,
        "after": change.after.value,
        "details": _details(change),
    }


def _spread(values: Sequence[float]) -> dict[str, Any]:
    return {"mean": fmean(values), "sd": stdev(values), "values": list(values)}


def _over_seeds(changes: Sequence[Change]) -> dict[str, Any]:
    """Return the mean, standard deviation and values of a score over the seeds."""
    return {
        when: _spread([getattr(c, when).value for c in changes]) for when in ("before", "after")
    }


def _headline_row(row: ScoreRow) -> dict[str, Any]:
    scores = {"before": row.before.value, "after": row.after.value, "chance": row.chance}
    return {"name": row.name, "measure": row.measure, **scores}


def _headline(scores: ConceptScores) -> dict[str, Any]:
    """Return the probes' scores that the three answers and the verdict quote."""
    rows = {"linear": scores.linear, "nonlinear": scores.nonlinear, "plain": scores.plain}
    return {key: row and _headline_row(row) for key, row in rows.items()}


def _strongest(run: ConceptAudit) -> ScoreRow:
    """Return one seed's best probe by the concept's `metric`, even if the answers use another."""
    return ConceptScores.of([run], run.metric).strongest


def _gain(gain: Gain) -> dict[str, Any]:
    entry = {name: getattr(gain, name) for name in ("before", "after", "low", "high", "outcome")}
    if gain.mixed is not None:
        entry["mixed"] = gain.mixed
    if gain.groups:
        for key, groups in zip(("groups_before", "groups_after"), gain.groups, strict=True):
            entry[key] = groups._asdict() | {"concept_classes": list(groups.concept_classes)}
    return entry | {"note": " ".join(gain.remarks) or None}


def _concept(scores: ConceptScores) -> dict[str, Any]:
    """Return one concept's entry. `headline` and `over_seeds` cover all the seeds' scores."""
    runs, status = scores.runs, scores.status
    linear = ConceptScores.of(runs[:1]).linear.name
    concept = runs[0]
    v_before, v_after = concept.v_measure or (None, None)
    within = _scores(concept.probes.get(WITHIN_TASK))
    rows_needed = rows_to_settle(runs) if status == INCONCLUSIVE else None
    entry = {
        "name": concept.name,
        "status": status,
        "metric": concept.metric,
        "chance": concept.chance,
        "from_task": concept.from_task and concept.from_task.value,
        "before": concept.same_rows.before.value,
        "after_same_rows": concept.same_rows.after.value,
        "before_fresh_rows": concept.fresh_rows.before.value,
        "after_fresh_rows": concept.fresh_rows.after.value,
        "nonlinear_before": concept.nonlinear.before.value,
        "nonlinear_after": concept.nonlinear.after.value,
        "probes": {name: _scores(change) for name, change in concept.among(*NONLINEAR).items()},
        "linear_probe": linear,
        "linear_before": concept.probes[linear].before.value,
        "linear_after": concept.probes[linear].after.value,
        "strongest_probe": _strongest(concept).name,
        "strongest_after": _strongest(concept).after.value,
        "headline": _headline(scores),
        "rows_not_audited": concept.rows_not_audited,
        "rescaled": _scores(concept.probes.get(RESCALED)),
        "as_saved": _scores(concept.probes.get(SAVED)),
        "move": concept.move and asdict(concept.move),
        "at_unit_length": concept.at_unit_length and {"after": concept.at_unit_length.value},
        "within_task": within and {"class": concept.task_class, **within},
        "linear_leak_at_most": concept.linear_upper_bound,
        "rows_to_settle": rows_needed or None,
        "v_measure_before": v_before,
        "v_measure_after": v_after,
        "neighbour_overlap_within_class": concept.neighbours_within_class,
        "gains": dict.fromkeys(GAINS) | {gain.name: _gain(gain) for gain in concept.gains},
        "details": {
            "same_rows": _details(concept.same_rows),
            "fresh_rows": _details(concept.fresh_rows),
            "nonlinear": _details(concept.nonlinear),
        },
    }
    if len(runs) > 1:
        entry["over_seeds"] = {
            "statuses": [status_of(run) for run in runs],
            "strongest_after": _spread([_strongest(run).after.value for run in runs]),
            **{
                name.replace("-", "_"): _over_seeds([run.probes[name] for run in runs])
                for name in concept.among(SAME, FRESH, *NONLINEAR)
            },
        }
    return entry


def _task(report: Result) -> dict[str, Any] | None:
    task, scores = report.audit.task, report.scores.task
    if not (task and scores):
        return None
    entry = {"name": task.name, "metric": task.metric, "chance": task.score.before.chance}
    entry |= _scores(task.score) or {}
    entry["outcome"], entry["headline"] = scores.outcome, _headline_row(scores.row)
    entry["hurt_class"] = scores.hurt_class and _headline_row(scores.hurt_class)
    entry["explained_by_concept"] = report.link and report.link.share
    if report.repeats:
        audits = (report.audit, *report.repeats)
        entry["over_seeds"] = _over_seeds([audit.task.score for audit in audits if audit.task])
    return entry


def findings(report: Result) -> dict[str, Any]:
    """Return a result's scores, status, warnings and notes as JSON data."""
    fit = report.fitted
    concepts = [_concept(scores) for scores in report.scores.concepts]
    return {
        "rows": report.all_rows or report.data.vectors.shape[0],
        "dimensions": report.data.vectors.shape[1],
        "method": report.source.method,
        "rank": fit and fit.eraser.rank,
        "gap_left": fit and fit.gap_left,
        "edit_size": report.audit.edit_size,
        "neighbour_overlap": report.audit.neighbour_overlap,
        "variance_removed": report.audit.variance_removed,
        "structure_kept": report.audit.structure_kept,
        "rows_not_audited": max(concept["rows_not_audited"] for concept in concepts),
        "rounds": fit and fit.rounds,
        "stop_reason": fit and fit.stop_reason,
        "fit_seconds": fit and fit.seconds,
        "seed": report.question.seed,
        "seeds": report.question.seeds,
        "status": report.status,
        "verdict": verdict_text(report),
        "concept": concepts[0],
        "concepts": concepts,
        "task": _task(report),
        "erased_within_task": report.is_within_task,
        "erased_within_clusters": report.question.within_clusters,
        "gains": concepts[0]["gains"],
        "warnings": [warning.as_json() for warning in report.warnings],
        "notes": list(map(with_flags, all_notes(report))),
    }
