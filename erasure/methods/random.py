"""The control."""

from typing import Any

import numpy as np

from erasure.methods.baseline import Baseline
from erasure.methods.problem import Problem
from erasure.utils.arrays import Array
from erasure.utils.linalg import orthonormal


class RandomProjection(Baseline):
    """Remove random directions. With one seed, a higher rank adds to a lower rank's."""

    _name = "random"

    def __init__(
        self,
        rank: int | None = None,
        *,
        kind: Any = "auto",
        keep_mean: bool = True,
        random_state: Any = 0,
    ) -> None:
        super().__init__(rank, kind=kind, keep_mean=keep_mean)
        self.random_state = random_state

    def _removed(self, problem: Problem, rank: int) -> Array:
        rng = np.random.default_rng(problem.seed)
        return orthonormal(rng.standard_normal((rank, problem.sample.dimensions)).T)
