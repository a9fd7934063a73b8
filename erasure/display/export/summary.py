"""A complete result as JSON: its scores, its scan, its fairness gaps and its study of words."""

from collections.abc import Sequence
from math import isfinite
from typing import Any

from erasure.display.export.findings import findings
from erasure.experiment.result import Result
from erasure.metrics.measurements import Estimate
from erasure.studies.fairness import Fairness, study_fairness
from erasure.studies.scan import scan_result
from erasure.studies.words import word_study
from erasure.utils.cache import remembered

_MOST_GROUPS = 10


def _number(value: float) -> float | None:
    """Return the value as a float, or None if it is NaN or infinite, which JSON cannot hold."""
    return float(value) if isfinite(value) else None


def _estimate(estimate: Sequence[float]) -> dict[str, float | None]:
    return dict(zip(Estimate._fields, map(_number, estimate), strict=True))


def _gaps(fairness: Fairness, group: str) -> dict[str, Any]:
    """Return each task classifier's accuracy, and its gaps between one group and the other rows."""
    return {
        name.lower(): {
            "accuracy": _estimate(fairness.predictions.accuracies[name]),
            "rms_gap": _estimate(gaps.rms),
            "change": _estimate(gaps.change),
            "noise": _number(gaps.noise),
            "correlation": _estimate(gaps.correlation),
            "gaps": dict(zip(fairness.task.classes, map(_estimate, gaps.per_class), strict=True)),
        }
        for name, gaps in fairness.gaps(group).classifiers.items()
    }


def _fairness(report: Result) -> dict[str, Any]:
    fairness = study_fairness(report)
    groups, notes = fairness.concept.classes, list(fairness.notes)
    if len(groups) > _MOST_GROUPS:
        notes.append(f"Only the first {_MOST_GROUPS} groups are given.")
    return {
        "concept": fairness.concept.name,
        "task": fairness.task.name,
        "rows": len(fairness.predictions.rows),
        "groups": {group: _gaps(fairness, group) for group in groups[:_MOST_GROUPS]},
        "notes": notes,
    }


def summary(report: Result) -> dict[str, Any]:
    """Return the contents of audit.json, which `erasure run --json` also prints."""
    document = findings(report)
    document["columns"] = scan_result(report).records()
    document["fairness"] = None
    if report.audit.task:
        document["fairness"] = remembered(report, "gaps", lambda: _fairness(report))
    if study := word_study(report):
        document["words"] = remembered(report, "words", study.summary)
    return document
