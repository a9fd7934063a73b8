"""Removal of random directions, as a control for the other methods."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from erasure.methods.base import Baseline
from erasure.methods.problem import Problem
from erasure.utils.arrays import Array
from erasure.utils.linalg import orthonormal


@dataclass(eq=False, repr=False, kw_only=True)
class RandomProjection(Baseline):
    """Remove random directions, as a control.

    With the same seed, a higher rank removes the directions of a lower rank, and further ones.

    rank: the number of directions to remove. None takes as many as erasing the concept would need,
        or 1 without labels.
    random_state: the seed for the directions.
    kind: how to read the labels, as "auto", "classes" or "continuous". A list gives one kind for
        each concept.
    keep_mean: project about the data's mean, so that the mean is unchanged. False gives the plain
        projection x -> Px.
    task_kind: how to read the task's labels, with the same choices as `kind`.

    >>> data = erasure.load("demo:reviews")
    >>> RandomProjection(3).fit(data.vectors).eraser_.rank
    3
    """

    _name = "random"

    random_state: Any = 0

    def _removed(self, problem: Problem, rank: int) -> Array:
        rng = np.random.default_rng(problem.seed)
        return orthonormal(rng.standard_normal((rank, problem.sample.dimensions)).T)
