"""Removal of the top principal components, as a control for the other methods."""

import numpy as np

from erasure.methods.base import Baseline
from erasure.methods.problem import Problem
from erasure.methods.rayleigh import solve_rayleigh_of_factor
from erasure.utils.arrays import Array


class TopVariance(Baseline):
    """Remove the top principal components of all the rows, as a control.

    This solves the Rayleigh-quotient game on A = Cov(X).

    rank: the number of directions to remove. None takes as many as erasing the concept would need,
        or 1 without labels.
    kind: how to read the labels, as "auto", "classes" or "continuous". A list gives one kind for
        each concept.
    keep_mean: project about the data's mean, so that the mean is unchanged. False gives the plain
        projection x -> Px.
    task_kind: how to read the task's labels, with the same choices as `kind`.

    >>> data = erasure.load("demo:reviews")
    >>> TopVariance(3).fit(data.vectors).eraser_.rank
    3
    """

    _name = "top-variance"

    def _removed(self, problem: Problem, rank: int) -> Array:
        centred = problem.vectors - problem.vectors.mean(axis=0, dtype=np.float64)
        return solve_rayleigh_of_factor(centred.T, rank).removed
