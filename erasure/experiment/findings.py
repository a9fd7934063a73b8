"""A result's own scores as JSON, and their gist, which travels in its eraser's metadata.

Programs rely on every key; docs/command-line.md lists them.
"""

from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean, stdev
from typing import Any

from erasure.errors import with_flags
from erasure.experiment.result import Result
from erasure.metrics.gains import GAINS, Gain
from erasure.metrics.measurements import (
    FRESH,
    NONLINEAR,
    PROBES,
    RESCALED,
    SAME,
    WITHIN_TASK,
    Change,
    ConceptAudit,
    rows_to_settle,
    show,
)
from erasure.metrics.status import INCONCLUSIVE, status_of

_DETAILS = ("value", "low", "high", "chance", "balanced_accuracy", "auc", "log_loss", "entropy")


def _details(change: Change) -> dict[str, Any]:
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
    return {
        when: _spread([getattr(c, when).value for c in changes]) for when in ("before", "after")
    }


def _strongest(concept: ConceptAudit) -> tuple[str, float]:
    after = {name: change.after.value for name, change in concept.comparable.items()}
    return max(after.items(), key=lambda item: item[1])


def _gain(gain: Gain) -> dict[str, Any]:
    found = {name: getattr(gain, name) for name in ("before", "after", "low", "high", "outcome")}
    return found if gain.mixed is None else found | {"mixed": gain.mixed}


def _concept(runs: Sequence[ConceptAudit], status: str) -> dict[str, Any]:
    concept = runs[0]
    v_before, v_after = concept.v_measure or (None, None)
    within = _scores(concept.probes.get(WITHIN_TASK))
    found = {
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
        "strongest_probe": _strongest(concept)[0],
        "strongest_after": _strongest(concept)[1],
        "rescaled": _scores(concept.probes.get(RESCALED)),
        "at_unit_length": concept.at_unit_length and {"after": concept.at_unit_length.value},
        "within_task": within and {"class": concept.task_class, **within},
        "linear_leak_at_most": concept.linear_ceiling,
        "rows_to_settle": (status == INCONCLUSIVE and rows_to_settle(runs)) or None,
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
        found["over_seeds"] = {
            "statuses": [status_of(run) for run in runs],
            "strongest_after": _spread([_strongest(run)[1] for run in runs]),
            **{
                name.replace("-", "_"): _over_seeds([run.probes[name] for run in runs])
                for name in concept.among(SAME, FRESH, *NONLINEAR)
            },
        }
    return found


def _task(report: Result) -> dict[str, Any] | None:
    if not (task := report.audit.task):
        return None
    found = {"name": task.name, "metric": task.metric, "chance": task.score.before.chance}
    found |= _scores(task.score) or {}
    found["explained_by_concept"] = report.link and report.link.share
    if report.repeats:
        audits = (report.audit, *report.repeats)
        found["over_seeds"] = _over_seeds([audit.task.score for audit in audits if audit.task])
    return found


def findings(report: Result) -> dict[str, Any]:
    fit = report.fitted
    concepts = [_concept(r, v.status) for r, v in zip(report.runs, report.verdicts, strict=True)]
    return {
        "rows": report.all_rows or report.data.vectors.shape[0],
        "dimensions": report.data.vectors.shape[1],
        "method": report.source.method,
        "rank": fit and fit.eraser.rank,
        "gap_left": fit and fit.gap_left,
        "edit_size": report.audit.edit_size,
        "neighbour_overlap": report.audit.neighbour_overlap,
        "rounds": fit and fit.rounds,
        "stop_reason": fit and fit.stop_reason,
        "fit_seconds": fit and fit.seconds,
        "seed": report.question.seed,
        "seeds": report.question.seeds,
        "status": report.status,
        "verdict": report.verdict,
        "concept": concepts[0],
        "concepts": concepts,
        "task": _task(report),
        "erased_within_task": report.is_within_task,
        "gains": concepts[0]["gains"],
        "warnings": [warning.as_json() for warning in report.warnings],
        "notes": list(map(with_flags, report.all_notes)),
    }


AUDIT_KEY = "audit"


def _rows(summary: Mapping[str, Any]) -> Iterator[dict[str, str]]:
    def row(column: Mapping[str, Any], probe: str, before: float, after: float) -> dict[str, str]:
        scores = {"Before": before, "After": after, "Chance": column["chance"]}
        shown = {name: show(value, column["metric"], 1) for name, value in scores.items()}
        return {"Column": str(column["name"]), "Probe": probe, **shown}

    for concept in summary["concepts"]:
        fresh = concept["before_fresh_rows"], concept["after_fresh_rows"]
        yield row(concept, PROBES[FRESH][0], *fresh)
        for probe, scores in {RESCALED: concept["rescaled"], **concept["probes"]}.items():
            if scores:
                yield row(concept, PROBES[probe][0], scores["before"], scores["after"])
    if task := summary["task"]:
        yield row(task, "Task model", task["before"], task["after"])


def _cosine_leaks(summary: Mapping[str, Any]) -> Iterator[str]:
    for concept in summary["concepts"]:
        if scores := concept.get("at_unit_length") or concept["rescaled"]:
            name = concept["name"]
            values = scores["after"], concept["after_fresh_rows"], concept["chance"]
            leak, audited, chance = (show(value, concept["metric"]) for value in values)
            yield (
                f"On the vectors that cosine search compares, a linear probe for “{name}” "
                f"gets {leak}, against {audited} as audited (chance is {chance})."
            )


def audit_record(summary: Mapping[str, Any]) -> dict[str, Any]:
    """From a report's JSON."""
    return {
        "status": str(summary["status"]),
        "verdict": str(summary["verdict"]),
        "rows": int(summary["rows"]),
        "scores": list(_rows(summary)),
        "cosine": " ".join(_cosine_leaks(summary)),
        "warnings": [str(warning["text"]) for warning in summary["warnings"]],
    }
