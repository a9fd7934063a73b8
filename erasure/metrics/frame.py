"""Build the DataFrame that holds every score of an audit in every measure."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from erasure.metrics.measurements import (
    FRESH,
    IN_A_CLUSTER,
    PLAIN_TITLE,
    PROBES,
    SAME,
    WITHIN_TASK,
    Change,
    Measurements,
    Score,
    as_measured,
)

TASK_MODEL = "Task model"
# Programs select rows by these names, so they stay as they were first released.
_RELEASED_NAMES = {
    SAME: "Linear, same rows",
    FRESH: "Linear, fresh rows",
    "kernel": "Kernel",
    "neighbours": "Neighbours",
    "trees": "Trees",
}
_KEYS = ["column", "probe", "metric", "scope"]
_WITHIN, _OVERALL = "within the task", "all rows"
_IN_ONE_CLASS = (PROBES[WITHIN_TASK][0], IN_A_CLUSTER[0])


def _row(name: str, probe: str, metric: str, change: Change, task: Score | None) -> dict[str, Any]:
    """Return one row of the table. `task` is the score from the task label alone, if any."""
    before, after = change.before, change.after
    scope = _WITHIN if before.beyond_task or probe in _IN_ONE_CLASS else _OVERALL
    row = {
        **dict(zip(_KEYS, (name, probe, metric, scope), strict=True)),
        "before": before.value,
        "after": after.value,
        "chance": after.chance,
        "from_task": task and task.value,
        "before_low": before.low,
        "before_high": before.high,
        "after_low": after.low,
        "after_high": after.high,
        "balanced_before": before.balanced_accuracy,
        "balanced_after": after.balanced_accuracy,
        "auc_before": before.auc,
        "auc_after": after.auc,
        "log_loss_before": before.log_loss,
        "log_loss_after": after.log_loss,
        "entropy": before.entropy,
    }
    if before.auc is None:
        row["correlation_before"] = as_measured(before, "correlation").value
        row["correlation_after"] = as_measured(after, "correlation").value
    return row


def _rows(audit: Measurements) -> Iterator[dict[str, Any]]:
    for concept in audit.concepts:
        within = concept.probes.get(WITHIN_TASK)
        for name, change in concept.among(*PROBES).items():
            title = _RELEASED_NAMES.get(name, concept.probe_names(name)[0])
            task = None if change is within else concept.from_task
            yield _row(concept.name, title, concept.metric, change, task)
        if concept.plain:
            title = "Linear, ignoring the clusters" if concept.clusters else PLAIN_TITLE
            yield _row(concept.name, title, concept.metric, concept.plain, concept.from_task)
    if audit.task:
        yield _row(audit.task.name, TASK_MODEL, audit.task.metric, audit.task.score, None)


def scores_frame(audits: Sequence[Measurements]) -> pd.DataFrame:
    """Return a table with a row for each probe of each concept, and one for the task model.

    `audits` has the measurements with each seed. With several seeds, each number is their mean, and
    the columns that end in `_sd` give the standard deviation.
    """
    rows = pd.DataFrame([row for audit in audits for row in _rows(audit)])
    by_probe = rows.set_index(_KEYS).astype(float).groupby(_KEYS, sort=False)
    table = by_probe.mean()
    if len(audits) > 1:
        table.insert(1, "before_sd", by_probe["before"].std())
        table.insert(3, "after_sd", by_probe["after"].std())
    table = table.dropna(axis=1, how="all").reset_index()
    scope = table.pop("scope")
    within = audits[0].concepts[0].scope
    return table.assign(scope=scope.replace(_WITHIN, within)) if within else table
