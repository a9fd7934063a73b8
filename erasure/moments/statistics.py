"""What a closed form needs to know of the rows, and the certificate that it erased them."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np

from erasure.eraser import Eraser
from erasure.eraser.base import BaseEraser
from erasure.utils.arrays import Array

# A correlation below this is the rounding of float32 data.
_DEAD = 1e4  # times less spread than the median column has
_NO_CORRELATION = 1e-7


class Statistics:
    """Of vectors, centred and divided by their overall spread, against each concept's targets.

    All float64. `cross` is the cross-covariance M. `dtype` is the vectors' own, and a constant
    column is given a `variance` of exactly 0.
    """

    covariance: Array | None = None  # for those that do not hold their rows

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
        """Combinations of the targets, as columns, for which `cross @ mixing` spans the concept.

        Found from correlations, so that a rare class or a small column counts like any other.
        """
        variances, axes = np.linalg.eigh(self._target_covariance)
        kept = variances > 1e-12 * variances.max(initial=0)
        whiten = axes[:, kept] / np.sqrt(variances[kept])
        correlations = self.standardised(self.cross) @ whiten
        _, strengths, combinations = np.linalg.svd(correlations, full_matrices=False)
        return whiten @ combinations[strengths > _NO_CORRELATION].T

    @property
    def span(self) -> int:
        """The least number of directions that can erase the concept."""
        return int(self.mixing.shape[1])

    @cached_property
    def rotation(self) -> Array:
        """Cuts the targets and `cross` to `span` columns, losing no covariance."""
        return np.linalg.svd(self.cross, full_matrices=False)[2][: self.span].T

    def standardised(self, cross: Array) -> Array:
        """A cross-covariance as it would be if every column had variance 1."""
        return self._per_deviation * cross

    def _cross_after(self, eraser: BaseEraser) -> Array:
        assert isinstance(eraser, Eraser), "any other map needs the rows"
        return self.cross - eraser.left @ (eraser.right @ self.cross)

    def gap_left(self, eraser: BaseEraser) -> float:
        """|P M| / |M|, raw or with standardised columns, for whichever concept keeps most."""
        remaining = self._cross_after(eraser)
        # Standardised, whatever an eraser writes into a dead column would dwarf all the others.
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
