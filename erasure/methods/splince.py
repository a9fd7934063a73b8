"""SPLINCE: erase the concept and keep a task's covariance (Holstege et al., 2025)."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.linalg import subspace_angles

from erasure.errors import InputError
from erasure.methods.covariance import solve_covariance
from erasure.methods.leace import LEACE, most_predictable
from erasure.methods.problem import Problem, task_targets
from erasure.moments.sample import Sample
from erasure.moments.statistics import Statistics
from erasure.utils.arrays import Array

_LEAST_ANGLE = 1e-3
_NO_TASK = "SPLINCE needs a task to keep, but got none. Give the task, or use LEACE."


@dataclass(eq=False, repr=False, kw_only=True)
class SPLINCE(LEACE):
    """Erase the concept with the least squared change that leaves Cov(X, task) unchanged.

    rank: the number of directions to remove. None takes the fewest that can erase the concept.
    shrinkage: how far to shrink the covariance towards a multiple of the identity, from 0 to 1.
        "auto" shrinks it only when there are fewer than 10 rows per dimension.
    use_unlabelled: improve the estimate of the class means with a probe's predictions for the rows
        that have no label.
    random_state: the seed for that probe's cross-validation folds.
    drop_quiet: also remove the low-variance directions, so that the erasure holds better on
        held-out rows.
    kind: how to read the labels, as "auto", "classes" or "continuous". A list gives one kind for
        each concept.
    keep_mean: project about the data's mean, so that the mean is unchanged. False gives the plain
        projection x -> Px.
    task_kind: how to read the task's labels, with the same choices as `kind`.

    >>> data = erasure.load("demo:reviews")
    >>> site, sentiment = data.columns["site"], data.columns["sentiment"]
    >>> SPLINCE().fit(data.vectors, site, task=sentiment).eraser_.rank
    2
    """

    _name = "splince"

    def _add(self, X: Any, y: Any, task: Any) -> Self:
        if task is None:
            raise InputError(_NO_TASK)
        return super()._add(X, y, task)

    def _sample(self, problem: Problem) -> Sample:
        return problem.sample

    def _task_sample(self, sample: Sample, problem: Problem) -> Sample | None:
        on_all_rows = sample.rows == len(problem.chosen)
        targets = list(map(task_targets, problem.tasks)) if on_all_rows else problem.task_targets
        return Sample(sample.centred, targets) if targets else None

    def _directions(
        self, sample: Statistics, rank: int, task: Statistics | None
    ) -> tuple[Array, Array]:
        if task is None:
            raise InputError(_NO_TASK)
        both, solved = solve_covariance([sample, task], self.shrinkage)
        cross, task_cross = np.split(both, [sample.span], axis=1)
        left, solved_left = most_predictable(cross, solved[:, : sample.span], rank)
        if (
            task.span
            and subspace_angles(sample.standardised(left), sample.standardised(task_cross)).min()
            < _LEAST_ANGLE
        ):
            raise InputError(
                "SPLINCE cannot erase the concept and keep the task, because they share a "
                "direction. This happens when the task equals the concept or determines it. "
                "Choose another task, or use LEACE."
            )
        solved = np.hstack([solved_left, solved[:, sample.span :]])
        return left, np.linalg.solve(solved.T @ np.hstack([left, task_cross]), solved.T)[:rank]
