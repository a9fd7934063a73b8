"""Results as tables."""

from typing import Any

import pandas as pd

from erasure.dataset import Dataset, describe
from erasure.experiment.result import Result
from erasure.metrics.measurements import FRESH, NONLINEAR, PROBES, Measurements, show
from erasure.utils.arrays import Array
from erasure.utils.names import free_name


def rows_table(result: Result) -> pd.DataFrame:
    """Each row's role in the audit, beside its labels."""
    return with_roles(result.data.columns, result.roles)


def with_roles(columns: pd.DataFrame, roles: Array) -> pd.DataFrame:
    table = columns.copy()
    table.insert(0, free_name("role", table.columns), roles)
    return table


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
    audit, concept, found = result.audit, result.audit.concepts[0], []
    if fit := result.fitted:
        removed = f"{fit.eraser.rank} of {fit.eraser.dimensions}"
        found.append(("Directions removed", removed, "The eraser's rank."))
    if audit.edit_size is not None:
        help = "The squared change to the vectors, over their total variance."
        found.append(("Edit size", f"{audit.edit_size:.1%}", help))
    help = "Of each test row's ten nearest, the share that stay so."
    found.append(("Neighbours kept", f"{audit.neighbour_overlap:.0%}", help))
    if concept.neighbours_within_class is not None:
        help = "The same among the rows of one class. Mixing the classes need not cost these."
        found.append(("Kept within a class", f"{concept.neighbours_within_class:.0%}", help))
    if concept.v_measure:
        help = "How well k-means clusters match the concept's classes, from 0 to 1."
        found.append(("V-measure", "{:.2f} → {:.2f}".format(*concept.v_measure), help))
    return found


def side_by_side(*results: Result) -> pd.DataFrame:
    """Of one question: a row for the data as it was, and one for each result."""

    def scores(audit: Measurements, when: str) -> dict[str, str]:
        found = {}
        for concept in audit.concepts:
            prefix = f"{concept.name}: " * (len(audit.concepts) > 1)
            for name, change in concept.among(FRESH, *NONLINEAR).items():
                title = "Linear" if name == FRESH else PROBES[name][0]
                found[prefix + title] = show(getattr(change, when).value, concept.metric)
            found[f"{prefix}Chance"] = show(concept.chance, concept.metric)
        if task := audit.task:
            found["Task"] = show(getattr(task.score, when).value, task.metric)
        return found

    rows = [{"Erasure": "None", **scores(results[0].audit, "before")}]
    for result in results:
        costs = {
            name: value for name, value, _ in measures(result)[:3] if name != "Kept within a class"
        }
        rows.append({"Erasure": result.title, **scores(result.audit, "after"), **costs})
    return pd.DataFrame(rows).fillna("")
