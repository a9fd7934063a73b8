"""A short record of an audit, which is stored in its eraser's metadata and in a model card."""

from collections.abc import Iterator, Mapping
from typing import Any

from erasure.display.export.findings import findings
from erasure.eraser.base import BaseEraser, described
from erasure.experiment.result import Result
from erasure.metrics.measurements import FRESH, MEASURES, PLAIN_TITLE, PROBES, show

AUDIT_KEY = "audit"


def _with_headlines(summary: Mapping[str, Any]) -> Mapping[str, Any]:
    """Add the `headline` keys that an audit.json from before 0.4.0 lacks, from its other scores."""
    if all("headline" in concept for concept in summary["concepts"]):
        return summary

    def row(column: Mapping[str, Any], name: str, before: float, after: float) -> dict[str, Any]:
        scores = {"before": before, "after": after, "chance": column["chance"]}
        return {"name": name, "measure": column["metric"], **scores}

    concepts = []
    for concept in summary["concepts"]:
        linear = [row(concept, FRESH, concept["before_fresh_rows"], concept["after_fresh_rows"])]
        if rescaled := concept["rescaled"]:
            linear.append(row(concept, "rescaled", rescaled["before"], rescaled["after"]))
        others = [row(concept, n, s["before"], s["after"]) for n, s in concept["probes"].items()]
        headline = {
            "linear": max(linear, key=lambda scores: scores["after"]),
            "nonlinear": max(others, key=lambda scores: scores["after"]),
            "plain": None,
        }
        concepts.append({**concept, "headline": headline})
    task = summary["task"]
    if task:
        task = {**task, "headline": row(task, task["name"], task["before"], task["after"])}
    return {**summary, "concepts": concepts, "task": task}


def _rows(summary: Mapping[str, Any]) -> Iterator[dict[str, str]]:
    """Yield the rows of the record's table: each concept's best probes, and then the task."""

    def row(column: object, title: str, scores: Mapping[str, Any]) -> dict[str, str]:
        measure = scores["measure"]
        shown = {
            key.title(): show(scores[key], measure, 1) for key in ("before", "after", "chance")
        }
        return {"Column": str(column), "Probe": title, "Measure": MEASURES[measure], **shown}

    scope = ", within the task" if summary.get("erased_within_task") else ""
    if summary.get("erased_within_clusters"):
        scope = ", within clusters"
    for concept in summary["concepts"]:
        headline = concept["headline"]
        for key, title in (("linear", "Best linear probe"), ("nonlinear", "Best non-linear probe")):
            probe = PROBES[headline[key]["name"]][0]
            yield row(concept["name"], f"{title}{scope} ({probe})", headline[key])
        if headline["plain"]:
            title = "Linear, all rows" if summary.get("erased_within_clusters") else PLAIN_TITLE
            yield row(concept["name"], title, headline["plain"])
    if task := summary["task"]:
        yield row(task["name"], "Task model", task["headline"])


def _cosine_leaks(summary: Mapping[str, Any]) -> Iterator[str]:
    """Yield, for each concept, a description of what a probe reads from unit-length vectors."""
    for concept in summary["concepts"]:
        scores = concept.get("at_unit_length") or concept["rescaled"]
        if scores:
            name = concept["name"]
            values = scores["after"], concept["after_fresh_rows"], concept["chance"]
            leak, audited, chance = (show(value, concept["metric"]) for value in values)
            yield (
                f"On the vectors that cosine search compares, a linear probe for “{name}” "
                f"gets {leak}. On the erased vectors as they are, it gets {audited}. Guessing "
                f"gets {chance}."
            )


def audit_record(summary: Mapping[str, Any]) -> dict[str, Any]:
    """Return the short record of an audit, given the contents of its audit.json."""
    return {
        "status": str(summary["status"]),
        "verdict": str(summary["verdict"]),
        "rows": int(summary["rows"]),
        "scores": list(_rows(_with_headlines(summary))),
        "cosine": " ".join(_cosine_leaks(summary)),
        "warnings": [str(warning["text"]) for warning in summary["warnings"]],
    }


def audited_eraser(result: Result) -> BaseEraser:
    """Return the eraser for saving. If it was fitted here, its metadata includes the audit."""
    if not result.source.is_fitted_here:
        return result.fit.eraser
    return described(result.fit.eraser, {AUDIT_KEY: audit_record(findings(result))})
