"""LEACE: least-squares concept erasure (Belrose et al., 2023)."""

from dataclasses import dataclass

import numpy as np

from erasure.methods.closed_form import ClosedForm
from erasure.methods.covariance import solve_covariance
from erasure.moments.statistics import Statistics
from erasure.utils.arrays import Array


@dataclass(eq=False, repr=False, kw_only=True)
class LEACE(ClosedForm):
    """Erase the concept with the least squared change to the vectors, by an oblique projection.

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
    """Return M and S^+ M for the `rank` components of the concept that regression predicts best."""
    parts = np.linalg.eigh(solved.T @ cross)[1][:, ::-1][:, :rank]
    lengths = np.linalg.norm(cross @ parts, axis=0)
    return cross @ parts / lengths, solved @ parts / lengths
