"""Try another erasure beside a result's own, using only the probes' training rows.

Choosing a step by its score on the test rows would make the audit of that step too optimistic.
"""

from dataclasses import dataclass

import numpy as np

from erasure.dataset.clusters import ClusterModel
from erasure.dataset.split import Split
from erasure.dataset.task import as_seen_within
from erasure.eraser.base import BaseEraser
from erasure.experiment.result import Result
from erasure.metrics import geometry
from erasure.metrics.gains import Gain, main_gains
from erasure.metrics.measurements import FRESH, RESCALED, Change
from erasure.metrics.neighbour_gains import Pool
from erasure.metrics.table import ScoreRow, TaskScores
from erasure.metrics.task_model import audit_task


@dataclass(frozen=True)
class Effect:
    """What changes when a step replaces the result. "Before" is the result, and "after" the step.

    neighbours: the share of the result's nearest neighbours that the step keeps.
    same_cluster: the share of the nearest neighbours that are in a row's own cluster, before and
        after. It is measured only for erasing within clusters.
    """

    rank: int
    probe: ScoreRow
    task: TaskScores | None
    gains: list[Gain]
    neighbours: float
    same_cluster: tuple[float, float] | None = None


class Trials:
    """Compares other erasers with a result's eraser, without touching the test rows.

    The probes' training rows are split in half. One half trains a linear probe, and the other half
    scores that probe and the task model. The gains are measured on both halves.
    """

    def __init__(self, result: Result) -> None:
        experiment = result.experiment
        roles = np.select(
            [result.roles == "fit", result.roles == "probe"], ["fit", "test"], "unused"
        )
        split = Split.by_roles(
            roles, experiment.concepts, result.split.groups, result.question.seed
        )
        self._auditor, self._task = experiment.plain_auditor(split), experiment.task
        self._result, self._current = result, [result.erasure]
        worst = result.scores.worst_concept
        self._concept = next(c for c in experiment.concepts if c.name == worst.name)
        self._probe = RESCALED if worst.linear.name == RESCALED else FRESH
        self._pools = self._auditor.pools(self._current, clusters=False)

    def matching_or_mixing(self, eraser: BaseEraser) -> float:
        """Return only the gain in the nearest neighbours. It is a quick way to choose a rank."""
        pools = self._auditor.pools([eraser], clusters=False)
        gains = main_gains(self._auditor.gains(self._concept, self._pools, pools, None))
        return gains[0].gained if gains else 0.0

    def _same_cluster(self, clusters: ClusterModel, pool: Pool) -> float:
        codes = np.full(len(self._auditor.vectors), -1)
        codes[pool.rows] = clusters.assign(self._auditor.vectors, pool.rows)
        return float(np.mean(codes[pool.nearest] == codes[pool.rows, None]))

    def effect(
        self, eraser: BaseEraser, is_within_task: bool, clusters: ClusterModel | None = None
    ) -> Effect:
        """Measure what changes if `eraser` replaces the result's eraser."""
        auditor, concept = self._auditor, self._concept
        shown = self._result.scores.worst_concept
        measure = (shown.plain or shown.linear).measure
        within = self._result.experiment.within
        if within and (is_within_task or self._result.question.within_clusters):
            concept, measure = as_seen_within(concept, within), shown.measure
        scores = [auditor.probe(concept, self._probe, e) for e in (self._current, [eraser])]
        probe = ScoreRow.of(self._probe, measure, [Change(*scores)])
        task, task_scores, shown_task = None, None, self._result.scores.task
        if self._task and shown_task:
            before, after = auditor.task_model(self._current), auditor.task_model([eraser])
            task = audit_task(auditor, self._task, before, after, [eraser])
            task_scores = TaskScores.of([task], shown_task.row.measure)
        pools = auditor.pools([eraser], clusters=False)
        same_cluster = None
        if clusters:
            was, now = (self._same_cluster(clusters, side[0]) for side in (self._pools, pools))
            same_cluster = was, now
        return Effect(
            eraser.rank,
            probe,
            task_scores,
            main_gains(auditor.gains(self._concept, self._pools, pools, task)),
            geometry.shared_share(self._pools[0].nearest, pools[0].nearest),
            same_cluster,
        )
