"""Pair PCA (Bolukbasi et al., 2016)."""

from typing import Any, Self

import numpy as np

from erasure.errors import InputError, RankError, counted
from erasure.methods.base import Baseline
from erasure.methods.problem import Problem, last_step
from erasure.utils.arrays import Array, is_tensor, tensor_to_numpy
from erasure.utils.linalg import fix_signs

_REMEDY = "Give pairs, an (m, 2) array of row numbers."


class PairPCA(Baseline):
    """Remove the top principal components of the differences within pairs, such as he - she.

    rank: the number of directions to remove. None takes as many as erasing the concept would need,
        or 1 without labels.
    kind: how to read the labels, as "auto", "classes" or "continuous". A list gives one kind for
        each concept.
    keep_mean: project about the data's mean, so that the mean is unchanged. False gives the plain
        projection x -> Px.
    task_kind: how to read the task's labels, with the same choices as `kind`.

    >>> PairPCA().fit([[1, 5], [-1, 5]], pairs=[[0, 1]]).transform([[3, 7]]).tolist()
    [[0.0, 7.0]]
    """

    _name = "pair-pca"

    def fit(self, X: Any, y: Any = None, pairs: Any = None, *, concept: Any = None) -> Self:  # type: ignore[override]
        """Learn an eraser from pairs of rows of `X`, and return the method.

        `pairs` is an array of row numbers with shape (m, 2). The order within a pair does not
        matter. The labels `y` are optional, and set only the default rank and `gap_left_`. If
        `concept` is given, it is used in place of `y`.
        """
        return self._keep(X, last_step(self.steps(X, y, concept=concept, pairs=pairs)))

    def _removed(self, problem: Problem, rank: int) -> Array:
        vectors = problem.vectors
        first, second = _checked(problem.given.get("pairs"), len(vectors)).T
        differences = vectors[first].astype(np.float64) - vectors[second]
        directions, strengths, _ = np.linalg.svd(differences.T, full_matrices=False)
        span = int((strengths > 1e-7 * strengths[0]).sum())
        if rank > span:
            raise RankError(
                f"The rank is {rank}, but the differences of {counted(len(first), 'pair')} span "
                f"only {counted(span, 'direction')}. Lower the rank, or add pairs."
            )
        return fix_signs(directions[:, :rank])


def _checked(pairs: Any, rows: int) -> Array:
    """Return `pairs` as an (m, 2) array of valid row numbers, or raise an InputError."""
    if pairs is None:
        raise InputError(
            f"PairPCA needs pairs of rows, such as he and she, but got none. {_REMEDY}"
        )
    try:
        array = tensor_to_numpy(pairs) if is_tensor(pairs) else np.asarray(pairs)
    except ValueError as error:
        raise InputError(f"Not every pair has two rows. {_REMEDY}") from error
    if array.shape[1:] != (2,) or len(array) == 0 or array.dtype.kind not in "iu":
        raise InputError(f"The pairs have shape {array.shape} and type {array.dtype}. {_REMEDY}")
    outside = array[(array < 0) | (array >= rows)]
    if len(outside):
        raise InputError(
            f"A pair names row {outside[0]}, but the rows are numbered 0 to {rows - 1}. "
            "Correct that pair or drop it."
        )
    return array
