"""The gist of an audit, which travels in its eraser's metadata and into a model card."""

from collections.abc import Iterator, Mapping
from typing import Any

from erasure.metrics.measurements import FRESH, PROBES, RESCALED, show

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
