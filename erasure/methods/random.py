"""The control."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from erasure.methods.base import Baseline
from erasure.methods.problem import Problem
from erasure.utils.arrays import Array
from erasure.utils.linalg import orthonormal


@dataclass(eq=False, repr=False, kw_only=True)
class RandomProjection(Baseline):
    """Remove random directions. With one seed, a higher rank adds to a lower rank's.

    rank: the number of directions to remove. None takes the concept's span, or 1 without labels.
    random_state: the seed for the directions.
    kind: "auto", "classes" or "continuous", or a list with one for each concept.
    keep_mean: project about the data's mean. False gives the plain x -> Px.
    task_kind: as `kind`, for the task.

    >>> data = erasure.load("demo:reviews")
    >>> RandomProjection(3).fit(data.vectors).eraser_.rank
    3
    """

    _name = "random"

    random_state: Any = 0

    def _removed(self, problem: Problem, rank: int) -> Array:
        rng = np.random.default_rng(problem.seed)
        return orthonormal(rng.standard_normal((rank, problem.sample.dimensions)).T)
