"""A comparison as a table: the one that the page shows, downloads and the command prints."""

from typing import Any

import pandas as pd

from erasure.experiment.comparison import Comparison
from erasure.experiment.result import Result
from erasure.metrics.measurements import ConceptAudit
from erasure.metrics.status import status_of


def _panel(concept: ConceptAudit) -> dict[str, Any]:
    """Only if the whole panel was run."""
    if not (others := concept.among("mlp", "neighbours", "trees")):
        return {}
    scores = {f"{name}_probe": change.after.value for name, change in others.items()}
    return scores | {"strongest": concept.strongest.value, "status": status_of(concept)}


def _row(result: Result, concept: ConceptAudit) -> dict[str, Any]:
    fresh, task = concept.fresh_rows.after, result.audit.task
    return {
        "method": result.source.method,
        "rank": result.fit.eraser.rank,
        "concept": concept.name,
        "metric": concept.metric,
        "chance": concept.chance,
        "before": concept.same_rows.before.value,
        "same_rows": concept.same_rows.after.value,
        "fresh_rows": fresh.value,
        "fresh_low": fresh.low,
        "fresh_high": fresh.high,
        "nonlinear": concept.nonlinear.after.value,
        **_panel(concept),
        **({"task": task.score.after.value} if task else {}),
        "edit_size": result.audit.edit_size,
        "neighbours": result.audit.neighbour_overlap,
        "gap_left": result.fit.gap_left,
        "fit_seconds": result.fit.seconds,
    }


def comparison_table(comparison: Comparison) -> pd.DataFrame:
    """A row for each result and concept. The index is the position in `comparison.results`."""
    rows = [(i, _row(r, c)) for i, r in enumerate(comparison.results) for c in r.audit.concepts]
    return pd.DataFrame([row for _, row in rows], index=[i for i, _ in rows])
