"""SPLINCE: erase the concept and keep a task's covariance (Holstege et al., 2025)."""

from typing import Any, Self

import numpy as np
from scipy.linalg import subspace_angles

from erasure.dataset.concept import Concept, read_concepts
from erasure.errors import InputError
from erasure.methods.covariance import solve_covariance
from erasure.methods.leace import LEACE, most_predictable
from erasure.methods.problem import Problem, last_step
from erasure.moments.sample import Sample
from erasure.moments.statistics import Statistics
from erasure.utils.arrays import Array

_LEAST_ANGLE = 1e-3


class SPLINCE(LEACE):
    """The least squared edit that erases the concept and leaves Cov(X, task) as it was."""

    _name = "splince"

    def __init__(
        self,
        rank: int | None = None,
        *,
        shrinkage: float | str = "auto",
        use_unlabelled: bool = False,
        kind: Any = "auto",
        task_kind: Any = "auto",
        keep_mean: bool = True,
        random_state: Any = 0,
    ) -> None:
        super().__init__(
            rank,
            shrinkage=shrinkage,
            use_unlabelled=use_unlabelled,
            kind=kind,
            keep_mean=keep_mean,
            random_state=random_state,
        )
        self.task_kind = task_kind

    def fit(self, X: Any, y: Any = None, task: Any = None) -> Self:
        """`task` is given like `y`: one column or several, with missing values allowed."""
        return self._keep(X, last_step(self.steps(X, y, task=task)))

    def partial_fit(self, X: Any, y: Any = None, task: Any = None) -> Self:
        return self._add(X, y, task)

    def _task_sample(self, sample: Sample, problem: Problem) -> Sample | None:
        if problem.given.get("task") is None:
            return None
        tasks = read_concepts(problem.given["task"], len(problem.chosen), self.task_kind, "task")
        if sample.rows < len(problem.chosen):
            tasks = tuple(task.take(problem.labelled) for task in tasks)
        return Sample(sample.centred, [_targets_with_gaps(task) for task in tasks])

    def _directions(
        self, sample: Statistics, rank: int, task: Statistics | None
    ) -> tuple[Array, Array]:
        if task is None:
            raise InputError(
                "SPLINCE needs a task to keep, but got none. Give the task, or use LEACE."
            )
        both, solved = solve_covariance([sample, task], self.shrinkage)
        cross, kept = np.split(both, [sample.span], axis=1)
        left, solved_left = most_predictable(cross, solved[:, : sample.span], rank)
        if (
            task.span
            and subspace_angles(sample.standardised(left), sample.standardised(kept)).min()
            < _LEAST_ANGLE
        ):
            raise InputError(
                "SPLINCE cannot erase the concept and keep the task: they share a direction, as "
                "when the task equals the concept or determines it. Choose another task, or "
                "use LEACE."
            )
        solved = np.hstack([solved_left, solved[:, sample.span :]])
        return left, np.linalg.solve(solved.T @ np.hstack([left, kept]), solved.T)[:rank]


def _targets_with_gaps(task: Concept) -> Array:
    """Centred targets, with zeros in unlabelled rows so that those add nothing."""
    if not task.varies():
        raise InputError(
            "The task has only one class or value on the rows that carry the concept's label. "
            "Label more rows with both."
        )
    known = task.take(task.labelled).targets()
    targets = np.zeros((len(task.values), known.shape[1]))
    targets[task.labelled] = known - known.mean(axis=0)
    return targets
