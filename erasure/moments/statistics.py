"""The statistics that a closed-form method needs, and the check that an eraser is exact."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np

from erasure.eraser import Eraser
from erasure.eraser.base import BaseEraser
from erasure.utils.arrays import Array

# A column is dead if its standard deviation is this many times smaller than the median column's.
_DEAD = 1e4
# A correlation below this is only the rounding error of float32 data.
_NO_CORRELATION = 1e-7


class Statistics:
    """The means and covariances of the vectors and of each concept's targets, in float64.

    The vectors are centred, and divided by their overall standard deviation, `spread`. `cross` is
    their cross-covariance M with the targets. `dtype` is the dtype of the original vectors. A
    constant column must be given a `variance` of exactly 0.
    """

    covariance: Array | None = None  # set only when the rows themselves are not kept

    def __init__(
        self,
        rows: int,
        dtype: np.dtype,
        mean: Array,
        variance: Array,
        cross: Array,
        target_covariance: Array,
        widths: Sequence[int],
    ) -> None:
        self.rows, self.dimensions, self.dtype, self.mean = rows, len(mean), dtype, mean
        self.varies = variance > 0
        self.spread = float(np.sqrt(variance.mean())) or 1.0
        self.cross = cross * self.varies[:, None] / self.spread
        self._target_covariance = target_covariance
        self._blocks = [slice(*pair) for pair in pairwise(np.cumsum([0, *widths]))]
        self._per_deviation = np.zeros((self.dimensions, 1))
        self._per_deviation[self.varies, 0] = self.spread / np.sqrt(variance[self.varies])

    @cached_property
    def mixing(self) -> Array:
        """The combinations of targets, as columns, for which `cross @ mixing` spans the concept.

        They are computed from correlations, so that a rare class or a small column counts as much
        as any other.
        """
        variances, axes = np.linalg.eigh(self._target_covariance)
        is_nonzero = variances > 1e-12 * variances.max(initial=0)
        whiten = axes[:, is_nonzero] / np.sqrt(variances[is_nonzero])
        correlations = self.standardised(self.cross) @ whiten
        _, strengths, combinations = np.linalg.svd(correlations, full_matrices=False)
        return whiten @ combinations[strengths > _NO_CORRELATION].T

    @property
    def span(self) -> int:
        """The least number of directions that can erase the concept."""
        return int(self.mixing.shape[1])

    @cached_property
    def rotation(self) -> Array:
        """The matrix that reduces the targets and `cross` to `span` columns without loss."""
        return np.linalg.svd(self.cross, full_matrices=False)[2][: self.span].T

    def standardised(self, cross: Array) -> Array:
        """Rescale a cross-covariance as if every column of the vectors had variance 1."""
        return self._per_deviation * cross

    def _cross_after(self, eraser: BaseEraser) -> Array:
        """Return the cross-covariance of the erased vectors with the targets."""
        assert isinstance(eraser, Eraser), "any other map needs the rows"
        return self.cross - eraser.left @ (eraser.right @ self.cross)

    def gap_left(self, eraser: BaseEraser) -> float:
        """Return the share of the difference between the class means that the eraser leaves.

        This is |P M| / |M|, for the eraser P and the cross-covariance M. It is computed for each
        concept, with raw and with standardised columns, and the largest value is returned.
        """
        remaining = self._cross_after(eraser)
        # After standardising, anything that an eraser writes into a dead column would dwarf all the
        # other columns, so it is clipped.
        scales = self._per_deviation[self.varies]
        dead = self._per_deviation[:, 0] > _DEAD * np.median(scales if scales.size else 0)
        remaining[dead] = remaining[dead].clip(-abs(self.cross[dead]), abs(self.cross[dead]))
        gaps = [0.0]
        for block in self._blocks:
            before, after = self.cross[:, block], remaining[:, block]
            if np.linalg.norm(self.standardised(before)) > _NO_CORRELATION:
                gaps += [
                    float(np.linalg.norm(scale * after) / np.linalg.norm(scale * before))
                    for scale in (1.0, self._per_deviation)
                ]
        return max(gaps) if self._blocks else np.nan
