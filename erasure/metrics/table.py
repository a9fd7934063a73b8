"""Every score of an audit, as numbers."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from erasure.metrics.measurements import WITHIN_TASK, Change, Measurements, Score

TASK_MODEL = "Task model"
_KEYS = ["column", "probe", "metric"]


def _row(name: str, probe: str, metric: str, change: Change, task: Score | None) -> dict[str, Any]:
    before, after = change.before, change.after
    return {
        **dict(zip(_KEYS, (name, probe, metric), strict=True)),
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


def _rows(audit: Measurements) -> Iterator[dict[str, Any]]:
    for concept in audit.concepts:
        within = concept.probes.get(WITHIN_TASK)
        for title, change in concept.titled().items():
            task = None if change is within else concept.from_task
            yield _row(concept.name, title, concept.metric, change, task)
    if audit.task:
        yield _row(audit.task.name, TASK_MODEL, audit.task.metric, audit.task.score, None)


def scores_frame(audits: Sequence[Measurements]) -> pd.DataFrame:
    """With several seeds, each number is their mean, and `_sd` gives the spread."""
    rows = pd.DataFrame([row for audit in audits for row in _rows(audit)])
    by_probe = rows.set_index(_KEYS).astype(float).groupby(_KEYS, sort=False)
    table = by_probe.mean()
    if len(audits) > 1:
        table.insert(1, "before_sd", by_probe["before"].std())
        table.insert(3, "after_sd", by_probe["after"].std())
    return table.dropna(axis=1, how="all").reset_index()
