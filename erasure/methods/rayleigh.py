"""The closed-form solution of a game between an eraser and a predictor on a Rayleigh quotient."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from erasure.errors import InputError, RankError
from erasure.utils.arrays import Array, as_vectors
from erasure.utils.linalg import fix_signs


@dataclass(frozen=True, eq=False)
class RayleighSolution:
    """The solution of a Rayleigh-quotient game.

    removed: the directions that the eraser removes, as columns.
    predictor: the best predictor once those directions are gone.
    value: the quotient that this predictor reaches.
    """

    removed: Array
    predictor: Array
    value: float

    @property
    def projection(self) -> Array:
        return np.eye(len(self.removed)) - self.removed @ self.removed.T


def _solution(values: Array, vectors: Array, rank: int) -> RayleighSolution:
    """Build the solution from eigenpairs that are sorted with the predictor's best one first."""
    vectors = fix_signs(vectors[:, : rank + 1])
    return RayleighSolution(vectors[:, :rank], vectors[:, rank], float(values[rank]))


def solve_rayleigh(matrix: Any, rank: int = 1, *, maximize: bool = True) -> RayleighSolution:
    """Solve the game in which a predictor theta and an eraser P compete over a Rayleigh quotient.

    The quotient is theta' P A P theta / |P theta|^2. The eraser removes the eigenvectors of A that
    are best for the predictor, so the value of the game is the next eigenvalue. The result has the
    attributes `removed`, `predictor`, `value` and `projection`.

    matrix: the symmetric matrix A.
    rank: the number of directions that the eraser removes.
    maximize: whether the predictor maximises the quotient. The eraser does the opposite.

    >>> solve_rayleigh(np.diag([5.0, 3.0, 1.0]), rank=1).value
    3.0
    """
    square = as_vectors(matrix).astype(np.float64)
    if square.shape != square.T.shape or abs(square - square.T).max() > 1e-6 * abs(square).max():
        raise InputError(
            f"The matrix, of shape {square.shape}, is not square and symmetric. For a square A, "
            "(A + A.T) / 2 has the same quotient."
        )
    if not (isinstance(rank, Integral) and 1 <= rank < len(square)):
        raise RankError(f"The rank is {rank!r}; choose a whole number from 1 to {len(square) - 1}.")
    values, vectors = np.linalg.eigh(square)
    order = slice(None, None, -1 if maximize else 1)
    return _solution(values[order], vectors[:, order], rank)


def solve_rayleigh_of_factor(factor: Array, rank: int) -> RayleighSolution:
    """Solve the game for A = F F'. If F has fewer columns than rows, A is never formed."""
    dimensions, width = factor.shape
    if width >= dimensions:
        return solve_rayleigh(factor @ factor.T, rank)
    padded = np.pad(factor, [(0, 0), (0, max(0, rank + 1 - width))])
    vectors, strengths, _ = np.linalg.svd(padded, full_matrices=False)
    return _solution(strengths**2, vectors, rank)
