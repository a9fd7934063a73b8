"""The Rayleigh game for variance."""

import numpy as np

from erasure.methods.base import Baseline
from erasure.methods.problem import Problem
from erasure.methods.rayleigh import solve_rayleigh_of_factor
from erasure.utils.arrays import Array


class TopVariance(Baseline):
    """Remove the top principal components of all the rows: the game on A = Cov(X).

    rank: the number of directions to remove. None takes the concept's span, or 1 without labels.
    kind: "auto", "classes" or "continuous", or a list with one for each concept.
    keep_mean: project about the data's mean. False gives the plain x -> Px.
    task_kind: as `kind`, for the task.

    >>> data = erasure.load("demo:reviews")
    >>> TopVariance(3).fit(data.vectors).eraser_.rank
    3
    """

    _name = "top-variance"

    def _removed(self, problem: Problem, rank: int) -> Array:
        centred = problem.vectors - problem.vectors.mean(axis=0, dtype=np.float64)
        return solve_rayleigh_of_factor(centred.T, rank).removed
