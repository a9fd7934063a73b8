"""Results as tables."""

from typing import Any

import pandas as pd

from erasure.dataset import Dataset, describe
from erasure.experiment.result import Result
from erasure.metrics.report import Score, show, show_interval
from erasure.utils.arrays import Array
from erasure.utils.names import free_name


def rows_table(result: Result) -> pd.DataFrame:
    """Each row's role in the audit, beside its labels."""
    return with_roles(result.data.columns, result.roles)


def with_roles(columns: pd.DataFrame, roles: Array) -> pd.DataFrame:
    table = columns.copy()
    table.insert(0, free_name("role", table.columns), roles)
    return table


def score_table(result: Result) -> pd.DataFrame:
    """Every score of the audit, as text."""
    audit = result.audit
    entries = [(c.name, c.metric, *probe) for c in audit.concepts for probe in c.probes.items()]
    if audit.task:
        entries.append((audit.task.name, audit.task.metric, "Task model", audit.task.score))

    def both(before: Score, after: Score, field: str, style: str) -> str:
        old, new = getattr(before, field), getattr(after, field)
        return "" if old is None else f"{old:{style}} → {new:{style}}"

    table = pd.DataFrame(
        {
            "Column": name,
            "Probe": probe,
            "Before": show_interval(change.before, metric, 1),
            "After": show_interval(change.after, metric, 1),
            "Chance": show(change.before.chance, metric, 1),
            "Balanced": both(change.before, change.after, "balanced_accuracy", ".0%"),
            "AUC": both(change.before, change.after, "auc", ".2f"),
            "Log-loss": both(change.before, change.after, "log_loss", ".2f"),
            "Entropy": "" if change.before.entropy is None else f"{change.before.entropy:.2f}",
        }
        for name, metric, probe, change in entries
    )
    return table.loc[:, (table != "").any()]


def columns_table(data: Dataset) -> pd.DataFrame:
    """What each column holds."""

    def contents(column: dict[str, Any]) -> str:
        classes = sorted(column.get("classes", {}).items(), key=lambda item: -item[1])
        if not classes:
            return f"{column['distinct']:,} different values"
        more = f", and {len(classes) - 4} more" if len(classes) > 4 else ""
        return ", ".join(f"{name} ({count:,})" for name, count in classes[:4]) + more

    return pd.DataFrame(
        {"Column": name, "Kind": c["kind"], "Missing": c["missing"], "Holds": contents(c)}
        for name, c in describe(data)["columns"].items()
    )


def measures(result: Result) -> list[tuple[str, str, str]]:
    """The cost of the edit: each figure's name, value and meaning."""
    found = [
        (
            "Directions removed",
            f"{result.fit.eraser.rank} of {result.fit.eraser.dimensions}",
            "The eraser's rank.",
        ),
        (
            "Edit size",
            f"{result.audit.edit_size:.1%}",
            "The squared change to the vectors, over their total variance.",
        ),
        (
            "Neighbours kept",
            f"{result.audit.neighbour_overlap:.0%}",
            "Of each test row's ten nearest, the share that stay so.",
        ),
    ]
    if v_measure := result.audit.concepts[0].v_measure:
        help = "How well k-means clusters match the concept's classes, from 0 to 1."
        found.append(("V-measure", "{:.2f} → {:.2f}".format(*v_measure), help))
    return found
