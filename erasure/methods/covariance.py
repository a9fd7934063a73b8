"""Solve linear systems with the vectors' covariance matrix S.

Cholesky factorisation is used where it is accurate enough. With no more rows than dimensions, the
smaller n x n Gram matrix is used in place of S.
"""

from collections.abc import Sequence

import numpy as np
from scipy import linalg

from erasure.errors import InputError
from erasure.moments.sample import Sample
from erasure.moments.statistics import Statistics
from erasure.utils.arrays import Array
from erasure.utils.linalg import orthonormal, without

# shrinkage="auto" shrinks the covariance if there are fewer rows than this per dimension.
_ENOUGH_ROWS = 10
# A factorisation is trusted if its condition number leaves about three digits.
_LEAST_RCOND = {np.dtype(np.float32): 1e-4, np.dtype(np.float64): 1e-13}
# Computed vectors have a rounding error of a few units in the last place. The estimate of that
# error is capped. Otherwise, a column that barely varies about its mean would be mistaken for
# rounding noise, although it may encode the concept exactly.
_ROUNDING_UNITS, _MOST_ROUNDING = 4, 1e-6


def oas_shrinkage(upper: Array, rows: int, dimensions: int) -> float:
    """Return the oracle-approximating shrinkage (Chen et al., 2010).

    `upper` is the upper triangle of either the covariance or the Gram matrix.
    """
    diagonal = upper.diagonal().astype(np.float64)
    trace = diagonal.sum()
    squares = 2 * np.einsum("ij,ij->", upper, upper, dtype=np.float64) - diagonal @ diagonal
    excess = (rows + 1) * (squares - trace**2 / dimensions)
    return float(min(1, (squares + trace**2) / excess)) if excess > 0 else 1.0


def chosen_shrinkage(setting: float | str, upper: Array, sample: Statistics) -> float:
    """Return the setting as a number. "auto" shrinks only when rows are few."""
    if not isinstance(setting, str):
        return setting
    has_few_rows = sample.rows < _ENOUGH_ROWS * sample.dimensions
    return oas_shrinkage(upper, sample.rows, sample.dimensions) if has_few_rows else 0.0


def _rounding(sample: Statistics, scale: Array) -> Array:
    """Estimate the variance that rounding adds to each scaled column.

    The estimate grows with the column's mean.
    """
    offset = (sample.mean * sample.varies / sample.spread) ** 2
    if _is_wide(sample):
        offset = offset.sum() / sample.rows
    unit = _ROUNDING_UNITS * float(np.finfo(sample.dtype).eps)
    return np.minimum(unit**2 * (1 + offset * scale[:, 0] ** 2), _MOST_ROUNDING)


def _by_cholesky(upper: Array, sides: Array, rounding: Array) -> Array | None:
    """Solve a system whose matrix has a unit diagonal, by Cholesky factorisation.

    Return None if the matrix is singular, or too ill-conditioned for its floating-point type.
    """
    factorise, condition = linalg.get_lapack_funcs(("potrf", "pocon"), (upper,))
    sizes = np.abs(upper)
    norm = (sizes.sum(axis=0) + sizes.sum(axis=1)).max() - 1
    factor, failed = factorise(upper, clean=False)
    min_rcond = max(_LEAST_RCOND[upper.dtype] / len(upper) ** 0.5, rounding.max() / norm)
    if failed or condition(factor, norm)[0] < min_rcond:
        return None
    return linalg.cho_solve((factor, False), sides.astype(upper.dtype), check_finite=False)


def _by_eigenvalues(
    upper: Array, scale: Array, sides: Array, precision: float, rounding: Array
) -> Array:
    """Solve a singular system with the pseudo-inverse.

    The rank is determined after scaling, so that columns with small values are not ignored.
    """
    values, vectors = linalg.eigh(upper, lower=False)
    is_nonzero = values > values[-1] * len(values) * max(precision**2, np.finfo(float).eps)
    is_nonzero &= values > rounding @ vectors**2
    null_space, column_space = (
        orthonormal(scale * vectors[:, ~is_nonzero]),
        scale * vectors[:, is_nonzero],
    )
    return without(
        column_space / values[is_nonzero] @ (column_space.T @ without(sides, null_space)),
        null_space,
    )


def _solve(upper: Array, sample: Statistics, sides: Array, shrinkage: float | str) -> Array | None:
    """Solve the shrunk system for the right-hand `sides`, or return None if that needs float64.

    `upper` is the upper triangle of S, or of the Gram matrix. It is overwritten.
    """
    rows, dimensions = sample.rows, sample.dimensions
    shrinkage = chosen_shrinkage(shrinkage, upper, sample)
    # The mean variance is 1, so the shrinkage target is the identity. A constant column gets a 1
    # on the diagonal, which does not affect the other columns.
    upper *= 1 - shrinkage
    if _is_wide(sample) and not shrinkage:  # centring leaves a null vector
        upper += np.tri(rows, dtype=upper.dtype).T * (dimensions / rows**2)
    diagonal = upper.diagonal() + shrinkage
    diagonal[diagonal == 0] = 1
    scale = 1 / np.sqrt(diagonal)[:, None]
    upper *= scale
    upper *= scale.T
    np.fill_diagonal(upper, 1)

    rounding = _rounding(sample, scale)
    solution = _by_cholesky(upper, scale * sides, rounding)
    if solution is not None:
        return scale * solution
    if upper.dtype == np.float64:
        return _by_eigenvalues(upper, scale, sides, float(np.finfo(sample.dtype).eps), rounding)
    return None


def _is_wide(sample: Statistics) -> bool:
    """Return True if the rows are available, and there are no more of them than dimensions."""
    return isinstance(sample, Sample) and sample.rows <= sample.dimensions


def solve_covariance(parts: Sequence[Statistics], shrinkage: float | str) -> tuple[Array, Array]:
    """Return the cross-covariance M and the solution S^+ M.

    M holds the independent cross-covariances of all the `parts`, side by side. S is the covariance
    of the first part, shrunk towards a multiple of the identity. With fewer rows than dimensions,
    S^+ M is computed as X' (X X')^+ targets.

    The vectors' own floating-point type is tried before float64. That is safe, because an inexact
    solution only makes the edit slightly larger than necessary. It never leaves more of the
    concept.
    """
    sample, cross = parts[0], np.hstack([part.cross @ part.rotation for part in parts])
    if not isinstance(sample, Sample):
        if sample.covariance is None:
            raise InputError("These moments hold no covariance. Gather them with covariance=True.")
        return cross, np.asarray(_solve(np.triu(sample.covariance), sample, cross, shrinkage))
    wide, sides = _is_wide(sample), cross
    if wide:
        sides = np.hstack([p.targets @ p.rotation for p in parts if isinstance(p, Sample)])
        sides /= sample.rows
    for dtype in (sample.dtype, np.float64):
        centred = sample.centred.astype(dtype, copy=False)
        syrk = linalg.get_blas_funcs("syrk", (centred,))
        solution = _solve(syrk(1 / sample.rows, centred.T, trans=wide), sample, sides, shrinkage)
        if solution is not None:
            break
    assert solution is not None
    return cross, ((solution.T.astype(dtype) @ centred).T if wide else solution).astype(np.float64)
