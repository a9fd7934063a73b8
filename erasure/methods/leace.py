"""LEACE: least-squares concept erasure (Belrose et al., 2023)."""

from typing import Any

import numpy as np

from erasure.methods.closed_form import ClosedForm
from erasure.methods.covariance import solve_covariance
from erasure.moments.statistics import Statistics
from erasure.utils.arrays import Array


class LEACE(ClosedForm):
    """The oblique projection that erases the concept with the least squared edit.

    `shrinkage`, from 0 (or False) to 1, pulls the covariance towards a multiple of the identity;
    "auto" does so when rows are few.
    """

    _name = "leace"
    _needs_covariance = True

    def __init__(
        self,
        rank: int | None = None,
        *,
        shrinkage: float | str = "auto",
        use_unlabelled: bool = False,
        kind: Any = "auto",
        keep_mean: bool = True,
        random_state: Any = 0,
    ) -> None:
        super().__init__(
            rank,
            use_unlabelled=use_unlabelled,
            kind=kind,
            keep_mean=keep_mean,
            random_state=random_state,
        )
        self.shrinkage = shrinkage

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
