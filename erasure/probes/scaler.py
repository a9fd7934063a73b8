"""Scale the vectors before a probe is trained on them."""

from dataclasses import dataclass, replace

import numpy as np

from erasure.utils.arrays import Array, row_chunks
from erasure.utils.linalg import principal_axes

# Thresholds on the ratio of a standard deviation after erasure to the one before. Below _NOISE only
# rounding error is left. Below _SHRUNK or above _GROWN, the scale is restored.
_NOISE, _SHRUNK, _GROWN = 3e-5, 0.1, 1.5
_MOST_DIMENSIONS = 1024  # for a full eigendecomposition
_TOP_AXES = 32
# Scaled values are clipped at this many standard deviations, because a column may be almost
# constant on the training rows.
_FARTHEST = 1e4


@dataclass(frozen=True, eq=False)
class Scaler:
    """A map that standardises the columns, zeroes constant ones, and scales `axes` by `gains`."""

    mean: Array
    factor: Array
    axes: Array
    gains: Array

    @classmethod
    def of(cls, vectors: Array, rows: Array | None = None) -> "Scaler":
        """Fit a scaler on the given rows, or on all the rows if `rows` is None."""
        rows = np.arange(len(vectors)) if rows is None else rows
        origin = vectors[rows[0]].astype(np.float64)  # from a row, a constant column is exactly 0
        sums, squares = np.zeros((2, len(origin)))
        for chunk in row_chunks(len(rows), len(origin)):
            block = vectors[rows[chunk]] - origin
            sums += block.sum(axis=0)
            squares += np.einsum("ij,ij->j", block, block)
        offset = sums / len(rows)
        variance = squares / len(rows) - offset**2
        factor = 1 / np.sqrt(np.where(variance > 0, variance, np.inf))
        return cls(origin + offset, factor, np.empty((len(origin), 0)), np.empty(0))

    @property
    def spread(self) -> Array:
        """The standard deviation of each column, which is 0 for a constant column."""
        return 1 / np.where(self.factor > 0, self.factor, np.inf)

    def after(self, before: Array, after: Array) -> "Scaler":
        """Return the scaler for erased vectors, given the same rows before and after erasure.

        Columns keep their earlier scale, so that rounding noise in a removed direction stays small.
        A direction that was only shrunk is scaled up again. A direction that grew enough to
        dominate a probe is scaled down. All of this is invertible, so it hides no information.
        """
        refitted = Scaler.of(after)
        if before.shape[1] != after.shape[1]:
            return refitted._rescale_directions(after, None)
        varied_before = self.factor > 0
        change = refitted.spread * self.factor
        if not varied_before.any() or change.max() < _NOISE**3:
            return replace(self, mean=refitted.mean)
        overall = np.clip(1, change[varied_before].min(), change.max())
        change /= overall
        is_new = ~varied_before & (
            refitted.spread > _NOISE * np.median(refitted.spread[varied_before])
        )
        # Some encoders leave columns at 1e-33. On that scale, what an eraser writes there is huge.
        is_new |= change > 1 / _NOISE
        restored = is_new | ((change > _NOISE) & (change < _SHRUNK))
        scaler = replace(
            refitted, factor=np.where(restored, refitted.factor, self.factor / overall)
        )
        if after.shape[1] > _MOST_DIMENSIONS and change.max() < _GROWN:
            return scaler
        return scaler._rescale_directions(after, self(before))

    def _rescale_directions(self, after: Array, before: Array | None) -> "Scaler":
        """Return a scaler that also restores the principal directions that shrank or grew.

        `before` is already scaled. It is None if the erasure changed the number of columns.
        """
        scaled = (after - self.mean) * self.factor
        rows, dimensions = scaled.shape
        if dimensions <= min(_MOST_DIMENSIONS, rows // 2):
            variances, axes = np.linalg.eigh(scaled.T @ scaled / rows)
            std_after = np.sqrt(variances.clip(0))
        else:
            axes = principal_axes(scaled, min(_TOP_AXES, rows - 1))
            std_after = (scaled @ axes).std(axis=0)
        std_before = np.full(len(std_after), 3 * _SHRUNK)
        has_grown = np.zeros(len(std_after), bool)
        if before is not None:
            std_before = (before @ axes.astype(before.dtype)).std(axis=0)
            has_grown = std_after > _GROWN * np.maximum(std_before, 1)
            std_before[has_grown] = np.maximum(std_before[has_grown], 1)
        changed = has_grown | (
            (std_after > _NOISE * np.maximum(std_before, 1)) & (std_after < _SHRUNK * std_before)
        )
        return replace(self, axes=axes[:, changed], gains=std_before[changed] / std_after[changed])

    def __call__(self, vectors: Array) -> Array:
        scaled = (vectors - self.mean) * self.factor
        if self.gains.size:
            scaled += np.dot((scaled @ self.axes) * (self.gains - 1), self.axes.T)
        return np.asarray(scaled.clip(-_FARTHEST, _FARTHEST, out=scaled), dtype=vectors.dtype)
