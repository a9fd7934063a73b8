"""The scaling under which probes see the vectors."""

from dataclasses import dataclass, replace

import numpy as np

from erasure.utils.arrays import Array, row_chunks
from erasure.utils.linalg import principal_axes

# A spread after erasure, over the spread before.
_NOISE, _QUIET, _LOUD = 3e-5, 0.1, 1.5
_MOST_DIMENSIONS = 1024  # for a full eigendecomposition
_TOP_AXES = 32
_FARTHEST = 1e4  # in standard deviations, for a column that is all but constant on the fitted rows


@dataclass(frozen=True, eq=False)
class Scaler:
    """Standardises the columns, drops constant ones, and stretches `axes` by `gains`."""

    mean: Array
    factor: Array
    axes: Array
    gains: Array

    @classmethod
    def of(cls, vectors: Array, rows: Array | None = None) -> "Scaler":
        """Of the given rows, or of all."""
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
        return 1 / np.where(self.factor > 0, self.factor, np.inf)

    def after(self, before: Array, after: Array) -> "Scaler":
        """For erased vectors, given some rows in both states.

        Columns keep the scale that they had, so that rounding noise in a removed direction stays
        small. What was only turned down is turned up again, and what became loud enough to drown
        a probe is turned down. All this is invertible, so it hides nothing.
        """
        own = Scaler.of(after)
        if before.shape[1] != after.shape[1]:
            return own._evened(after, None)
        known = self.factor > 0
        change = own.spread * self.factor
        if not known.any() or change.max() < _NOISE**3:
            return replace(self, mean=own.mean)
        overall = np.clip(1, change[known].min(), change.max())
        change /= overall
        is_new = ~known & (own.spread > _NOISE * np.median(own.spread[known]))
        # Some encoders leave columns at 1e-33. On that scale, what an eraser writes there is huge.
        is_new |= change > 1 / _NOISE
        restored = is_new | ((change > _NOISE) & (change < _QUIET))
        scaler = replace(own, factor=np.where(restored, own.factor, self.factor / overall))
        if after.shape[1] > _MOST_DIMENSIONS and change.max() < _LOUD:
            return scaler
        return scaler._evened(after, self(before))

    def _evened(self, after: Array, before: Array | None) -> "Scaler":
        """The same for directions. `before` is scaled already, and None if its width differs."""
        scaled = (after - self.mean) * self.factor
        rows, dimensions = scaled.shape
        if dimensions <= min(_MOST_DIMENSIONS, rows // 2):
            variances, axes = np.linalg.eigh(scaled.T @ scaled / rows)
            now = np.sqrt(variances.clip(0))
        else:
            axes = principal_axes(scaled, min(_TOP_AXES, rows - 1))
            now = (scaled @ axes).std(axis=0)
        was = np.full(len(now), 3 * _QUIET)
        loud = np.zeros(len(now), bool)
        if before is not None:
            was = (before @ axes.astype(before.dtype)).std(axis=0)
            loud = now > _LOUD * np.maximum(was, 1)
            was[loud] = np.maximum(was[loud], 1)
        changed = loud | ((now > _NOISE * np.maximum(was, 1)) & (now < _QUIET * was))
        return replace(self, axes=axes[:, changed], gains=was[changed] / now[changed])

    def __call__(self, vectors: Array) -> Array:
        scaled = (vectors - self.mean) * self.factor
        if self.gains.size:
            scaled += np.dot((scaled @ self.axes) * (self.gains - 1), self.axes.T)
        return np.asarray(scaled.clip(-_FARTHEST, _FARTHEST, out=scaled), dtype=vectors.dtype)
