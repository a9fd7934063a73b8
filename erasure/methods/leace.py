"""LEACE: least-squares concept erasure (Belrose et al., 2023)."""

from dataclasses import dataclass

import numpy as np

from erasure.methods.closed_form import ClosedForm
from erasure.methods.covariance import solve_covariance
from erasure.moments.statistics import Statistics
from erasure.utils.arrays import Array


@dataclass(eq=False, repr=False, kw_only=True)
class LEACE(ClosedForm):
    """The oblique projection that erases the concept with the least squared edit.

    rank: the number of directions to remove. None takes the least that can erase the concept.
    shrinkage: how far to even out the covariance, from 0 to 1. "auto" does so when rows are few.
    use_unlabelled: sharpen the estimate with a probe's guesses on rows that have no label.
    random_state: the seed for those guesses.
    drop_quiet: also remove the directions of least variance, so that it holds on new rows.
    kind: "auto", "classes" or "continuous", or a list with one for each concept.
    keep_mean: project about the data's mean. False gives the plain x -> Px.
    task_kind: as `kind`, for the task.

    >>> data = erasure.load("demo:reviews")
    >>> LEACE().fit(data.vectors, data.columns["site"]).eraser_.rank
    2
    """

    _name = "leace"
    _needs_covariance = True

    shrinkage: float | str = "auto"

    def _directions(
        self, sample: Statistics, rank: int, task: Statistics | None
    ) -> tuple[Array, Array]:
        left, solved = most_predictable(*solve_covariance([sample], self.shrinkage), rank)
        return left, np.linalg.solve(solved.T @ left, solved.T)


def most_predictable(cross: Array, solved: Array, rank: int) -> tuple[Array, Array]:
    """M and S^+ M for the `rank` parts of the concept that regression predicts best."""
    parts = np.linalg.eigh(solved.T @ cross)[1][:, ::-1][:, :rank]
    lengths = np.linalg.norm(cross @ parts, axis=0)
    return cross @ parts / lengths, solved @ parts / lengths
