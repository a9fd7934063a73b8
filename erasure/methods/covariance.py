"""Solve with the covariance S, by Cholesky where it can and in the smaller of its two forms."""

from collections.abc import Sequence

import numpy as np
from scipy import linalg

from erasure.errors import InputError
from erasure.moments.sample import Sample
from erasure.moments.statistics import Statistics
from erasure.utils.arrays import Array
from erasure.utils.linalg import orthonormal, without

# With fewer rows than this for each dimension, "auto" shrinks.
_ENOUGH_ROWS = 10
# A factorisation is trusted if its condition number leaves about three digits.
_LEAST_RCOND = {np.dtype(np.float32): 1e-4, np.dtype(np.float64): 1e-13}
# Computed vectors are off by a few units of their last place. Past the cap, a column that barely
# varies about its mean would be taken for rounding, though it may hold the concept exactly.
_ROUNDING_UNITS, _MOST_ROUNDING = 4, 1e-6


def oas_shrinkage(upper: Array, rows: int, dimensions: int) -> float:
    """Oracle-approximating shrinkage (Chen et al., 2010), from either form's upper triangle."""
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
    """The variance that rounding adds to each scaled column. It grows with the column's mean."""
    offset = (sample.mean * sample.varies / sample.spread) ** 2
    if _is_wide(sample):
        offset = offset.sum() / sample.rows
    unit = _ROUNDING_UNITS * float(np.finfo(sample.dtype).eps)
    return np.minimum(unit**2 * (1 + offset * scale[:, 0] ** 2), _MOST_ROUNDING)


def _by_cholesky(upper: Array, sides: Array, rounding: Array) -> Array | None:
    """For a matrix with a unit diagonal. None if it is singular, or too nearly so for its type."""
    factorise, condition = linalg.get_lapack_funcs(("potrf", "pocon"), (upper,))
    sizes = np.abs(upper)
    norm = (sizes.sum(axis=0) + sizes.sum(axis=1)).max() - 1
    factor, failed = factorise(upper, clean=False)
    least = max(_LEAST_RCOND[upper.dtype] / len(upper) ** 0.5, rounding.max() / norm)
    if failed or condition(factor, norm)[0] < least:
        return None
    return linalg.cho_solve((factor, False), sides.astype(upper.dtype), check_finite=False)


def _by_eigenvalues(
    upper: Array, scale: Array, sides: Array, precision: float, rounding: Array
) -> Array:
    """The pseudo-inverse's solution. The rank is read after scaling, so small columns count."""
    values, vectors = linalg.eigh(upper, lower=False)
    kept = values > values[-1] * len(values) * max(precision**2, np.finfo(float).eps)
    kept &= values > rounding @ vectors**2
    null, inside = orthonormal(scale * vectors[:, ~kept]), scale * vectors[:, kept]
    return without(inside / values[kept] @ (inside.T @ without(sides, null)), null)


def _solve(upper: Array, sample: Statistics, sides: Array, shrinkage: float | str) -> Array | None:
    """`upper` is the triangle of S, or of its n x n form, and is overwritten."""
    rows, dimensions = sample.rows, sample.dimensions
    shrinkage = chosen_shrinkage(shrinkage, upper, sample)
    # The mean variance is 1. A constant column gets a 1 on the diagonal, which touches nothing.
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
    return isinstance(sample, Sample) and sample.rows <= sample.dimensions


def solve_covariance(parts: Sequence[Statistics], shrinkage: float | str) -> tuple[Array, Array]:
    """The parts' independent cross-covariances M side by side, and S^+ M, with S the first part's.

    S is shrunk towards a multiple of the identity. With fewer rows than dimensions, S^+ M is
    X' (X X')^+ targets. The vectors' own type is tried first: an inexact answer here makes an
    edit a little larger than it need be, and never leaves more of the concept.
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
