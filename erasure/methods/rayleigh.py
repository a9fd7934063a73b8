"""The game whose payoff is a Rayleigh quotient."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from erasure.errors import InputError, RankError
from erasure.utils.arrays import Array, as_vectors
from erasure.utils.linalg import fix_signs


@dataclass(frozen=True, eq=False)
class RayleighSolution:
    """`removed` holds the removed directions as columns; `predictor` is the best reply to that."""

    removed: Array
    predictor: Array
    value: float

    @property
    def projection(self) -> Array:
        return np.eye(len(self.removed)) - self.removed @ self.removed.T


def _solution(values: Array, vectors: Array, rank: int) -> RayleighSolution:
    """From eigenpairs in the predictor's order of preference."""
    vectors = fix_signs(vectors[:, : rank + 1])
    return RayleighSolution(vectors[:, :rank], vectors[:, rank], float(values[rank]))


def solve_rayleigh(matrix: Any, rank: int = 1, *, maximize: bool = True) -> RayleighSolution:
    """Solve the game on theta' P A P theta / |P theta|^2.

    The eraser removes the predictor's favourite eigenvectors, and the game's value is the next
    eigenvalue. The result has `removed`, `predictor`, `value` and `projection`.

    matrix: A, which is symmetric.
    rank: the number of directions that the eraser removes.
    maximize: whether the predictor wants the quotient high. The eraser wants the opposite.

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
    """The same for A = F F', which is not formed if F is thin."""
    dimensions, width = factor.shape
    if width >= dimensions:
        return solve_rayleigh(factor @ factor.T, rank)
    padded = np.pad(factor, [(0, 0), (0, max(0, rank + 1 - width))])
    vectors, strengths, _ = np.linalg.svd(padded, full_matrices=False)
    return _solution(strengths**2, vectors, rank)
