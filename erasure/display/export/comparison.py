"""A comparison as tables."""

from typing import Any

import pandas as pd

from erasure.display.figures.style import one_line
from erasure.errors import InputError, quoted
from erasure.experiment.comparison import Comparison
from erasure.experiment.result import Result
from erasure.metrics.gains import GAINS
from erasure.metrics.measurements import (
    FRESH,
    SAME,
    ConceptAudit,
    show,
)
from erasure.metrics.status import status_of


def _panel(concept: ConceptAudit) -> dict[str, Any]:
    """Only if the whole panel was run."""
    if not (others := concept.among("mlp", "neighbours", "trees")):
        return {}
    scores = {f"{name}_probe": change.after.value for name, change in others.items()}
    return scores | {"strongest": concept.strongest.value, "status": status_of(concept)}


def _row(result: Result, concept: ConceptAudit) -> dict[str, Any]:
    fresh, task, fit = concept.fresh_rows.after, result.audit.task, result.fitted
    return {
        "method": result.source.method if fit else result.title,
        "rank": fit and fit.eraser.rank,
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
        **{gain.name: gain.after for gain in concept.gains},
        "gap_left": fit and fit.gap_left,
        "fit_seconds": fit and fit.seconds,
    }


def comparison_table(comparison: Comparison, by: str | None = None) -> pd.DataFrame:
    """A row for each run and concept, the best first if ranked `by` a gain. The index is the
    position in `comparison.runs`."""
    rows = [(i, _row(r, c)) for i, r in enumerate(comparison.runs) for c in r.audit.concepts]
    table = pd.DataFrame([row for _, row in rows], index=[i for i, _ in rows])
    table = table.astype({"rank": "Int64"})
    if by is None:
        return table
    if by not in comparison.gains():
        choices = (
            f"Choose from {', '.join(comparison.gains())}" if comparison.gains() else "None does"
        )
        raise InputError(f"The gain {quoted(by)} does not apply to this data. {choices}.")
    return table.sort_values(by, ascending=GAINS[by].wanted < 0, kind="stable")


def brief_comparison(comparison: Comparison, by: str | None = None) -> pd.DataFrame:
    """The same rows with the three answers' figures alone, as text."""
    table, rows = comparison_table(comparison, by), []
    by = by or next(iter(comparison.gains()), None)
    for place, name in table["concept"].items():
        run = comparison.runs[place]
        concept, task = next(c for c in run.audit.concepts if c.name == name), run.audit.task
        linear = max(change.after.value for change in concept.among(FRESH, SAME).values())
        rows.append(
            {
                "Method": one_line(run.title, 20),
                "Rank": str(run.fit.eraser.rank) if run.fitted else "",
                **({"Concept": one_line(name, 12)} if len(run.audit.concepts) > 1 else {}),
                "Linear probe": show(linear, concept.metric),
                "Any probe": show(concept.strongest.value, concept.metric),
                **(
                    {"Task": show(task.score.after.value, task.metric)}
                    if task
                    else {"Neighbours": f"{run.audit.neighbour_overlap:.0%}"}
                ),
                **{
                    gain.kind.title: gain.show(gain.after)
                    for gain in concept.gains
                    if gain.name == by
                },
                **({"Status": status_of(concept)} if "status" in table else {}),
            }
        )
    return pd.DataFrame(rows, table.index).fillna("")
