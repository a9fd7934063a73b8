"""A comparison as tables."""

from typing import Any

import pandas as pd

from erasure.display.figures.style import one_line
from erasure.display.text.comparison import COLUMNS, headline_scores
from erasure.errors import InputError, quoted
from erasure.experiment.result import Result
from erasure.metrics.gains import GAINS
from erasure.metrics.measurements import MEASURES
from erasure.metrics.status import status_in_words
from erasure.metrics.table import ConceptScores, ScoreTable
from erasure.studies.comparison import Comparison

NOTHING_ERASED = "Nothing erased"
ORIGINAL = -1  # the index of the row for nothing erased, which belongs to no run
_TERMINAL_WIDTH = 100
# The tables that `compare --verbose` prints, by their titles. Each is narrow enough for a terminal.
_VERBOSE_TABLES = {
    "Summary": ("measure", "linear", "kernel", "plain", "strongest", "task_score", "status"),
    "Linear probes, by the rows that they were trained on": (
        "metric",
        "chance",
        "same_rows",
        "fresh_rows",
        "fresh_low",
        "fresh_high",
    ),
    "Non-linear probes": ("metric", "nonlinear", "mlp_probe", "neighbours_probe", "trees_probe"),
    "What changed": ("task", "edit_size", "neighbours", "neighbours_kept"),
    "Fitting the eraser": ("gap_left", "fit_seconds"),
    "Gains": tuple(GAINS),
}
_VERBOSE_HEADINGS = {name: heading for name, (heading, _) in COLUMNS.items()} | {
    "method": "Method",
    "rank": "Rank",
    "concept": "Concept",
    "measure": "Measure",
    "metric": "Measure",
    "status": "Status",
    "task": "Task accuracy or R²",
    "neighbours": "Neighbours kept, of any class",
    "gap_left": "Difference left between the class means",
}


def _scores(table: ScoreTable, concept: ConceptScores) -> dict[str, Any]:
    """Return the scores of one concept, under the column names of `compare --csv`.

    The scores of single probes are in the concept's `metric`. The headline scores, such as
    `linear`, `strongest` and `task_score`, are in the measure that the three answers use.
    """
    run = concept.runs[0]
    held_out = run.fresh_rows.after
    row = {
        "concept": concept.name,
        "metric": run.metric,
        "chance": run.chance,
        "before": run.same_rows.before.value,
        "same_rows": run.same_rows.after.value,
        "fresh_rows": held_out.value,
        "fresh_low": held_out.low,
        "fresh_high": held_out.high,
        "nonlinear": run.nonlinear.after.value,
        "measure": concept.measure,
        "linear": concept.linear.after.value,
        "kernel": concept.probes["kernel"].after.value,
    }
    if concept.plain:
        row["plain"] = concept.plain.after.value
    if concept.has_every_probe:
        for name in ("mlp", "neighbours", "trees"):
            row[f"{name}_probe"] = run.probes[name].after.value
        row |= {"strongest": concept.strongest.after.value, "status": concept.status}
    if table.task and table.audit.task:
        row["task"] = table.audit.task.score.after.value
        row["task_score"] = table.task.row.after.value
    row["edit_size"] = table.audit.edit_size
    row["neighbours"] = table.audit.neighbour_overlap
    row["neighbours_kept"] = table.neighbours_kept
    return row | {gain.name: gain.after for gain in concept.gains}


def _row(result: Result, concept: ConceptScores) -> dict[str, Any]:
    fit = result.fitted
    return {
        "method": result.source.method if fit else result.title,
        "rank": fit and fit.eraser.rank,
        **_scores(result.scores, concept),
        "gap_left": fit and fit.gap_left,
        "fit_seconds": fit and fit.seconds,
    }


def comparison_table(comparison: Comparison, by: str | None = None) -> pd.DataFrame:
    """Return a row for each run and concept. If `by` names a gain, the best runs come first.

    The index is the position in `comparison.runs`. The original vectors come first, at `ORIGINAL`.
    """
    rows = [(i, _row(r, c)) for i, r in enumerate(comparison.runs) for c in r.scores.concepts]
    table = pd.DataFrame([row for _, row in rows], index=[index for index, _ in rows])
    if by is not None:
        if by not in comparison.gains():
            names = ", ".join(comparison.gains())
            choices = f"Choose from {names}" if names else "No other gain applies either"
            raise InputError(f"The gain {quoted(by)} does not apply to this data. {choices}.")
        table = table.sort_values(by, ascending=GAINS[by].wanted < 0, kind="stable")
    original = comparison.nothing_erased
    first = pd.DataFrame(
        [{"method": "none", "rank": 0, **_scores(original, c)} for c in original.concepts],
        index=[ORIGINAL] * len(original.concepts),
    )
    first = first.drop(columns="status", errors="ignore")
    return pd.concat([first, table])[table.columns].astype({"rank": "Int64"})


def brief_comparison(comparison: Comparison, by: str | None = None) -> pd.DataFrame:
    """Return the rows of `comparison_table` as text, with only the three answers' scores.

    The gain shown is the one that `by` names, or else the first gain of the third answer. The
    headings are shortened if the table would be too wide for the terminal.
    """
    table, rows = comparison_table(comparison, by), []
    short_headings = {
        "Linear probe": "Linear",
        "Non-linear probe": "Non-linear",
        "Non-linear (kernel)": "Kernel",
        "Linear, all rows": "All rows",
        "Neighbours kept": "Neighbours",
    }
    for index, name in table["concept"].items():
        if index == ORIGINAL:
            scores, row = comparison.nothing_erased, {"Method": NOTHING_ERASED, "Rank": "0"}
        else:
            run = comparison.runs[index]
            scores, row = run.scores, {"Method": one_line(run.title, 20)}
            row["Rank"] = str(run.fit.eraser.rank) if run.fitted else ""
        concept = [concept.name for concept in scores.concepts].index(name)
        if len(scores.concepts) > 1:
            row["Concept"] = one_line(name, 12)
        row |= headline_scores(scores, concept, by)
        if scores.task:
            short_headings[f"Task {scores.task.row.unit}"] = "Task"
        if "status" in table and index != ORIGINAL:
            shown = scores.concepts[concept]
            row["Status"] = status_in_words(shown.status, shown.scope)
        rows.append(row)
    brief = pd.DataFrame(rows, table.index).fillna("")
    width = max(map(len, brief.to_string(index=False).splitlines()))
    return brief if width <= _TERMINAL_WIDTH else brief.rename(columns=short_headings)


def _cell_text(column: str, value: Any) -> str:
    """Write a cell of `comparison_table` for a reader."""
    if pd.isna(value):
        return ""
    if column in ("measure", "metric"):
        return MEASURES[value]
    if column == "gap_left":
        return f"{value:.2%}"
    return f"{value:.3f}" if isinstance(value, float) else str(value)


def verbose_comparison(comparison: Comparison, by: str | None = None) -> dict[str, pd.DataFrame]:
    """Return every run's scores as tables of text with plain headings, by the tables' titles."""
    table = comparison_table(comparison, by)
    cells = pd.DataFrame({name: [_cell_text(name, v) for v in table[name]] for name in table})
    if "status" in table:
        scopes = [
            comparison.runs[i].scores.worst_concept.scope if i != ORIGINAL else ""
            for i in table.index
        ]
        cells["status"] = list(map(status_in_words, cells["status"], scopes))
    cells["method"] = [
        NOTHING_ERASED if index == ORIGINAL else comparison.runs[index].title
        for index in table.index
    ]
    keys = ["method", "rank"]
    if len(comparison.question.concepts) > 1:
        keys.append("concept")
    tables = {}
    for title, names in _VERBOSE_TABLES.items():
        measured = [name for name in names if name in cells]
        if measured:
            tables[title] = cells[[*keys, *measured]].rename(columns=_VERBOSE_HEADINGS)
    return tables
