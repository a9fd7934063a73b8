"""What a quick probe sees of the vectors under R-LACE's relaxed eraser."""

import numpy as np

from erasure.experiment.curves import MOST_PROBED_COLUMNS
from erasure.methods.problem import Relaxation
from erasure.metrics.probing import Features
from erasure.probes.scaler import Scaler
from erasure.utils.arrays import Array, row_chunks

_FOLDED_COLUMNS = 512
_MOST_QUICK_VALUES = 3_000_000  # probes on this many values keep up with a watched game


class RelaxedFeatures:
    """Standardised rows, to which each round's relaxed eraser is applied as a low-rank update.

    The columns keep the scale that they had before erasure. The audit's probes would scale a shrunk
    direction up again, and so show no progress until it is removed completely.

    Very long vectors are folded into fewer columns, each a sum of several columns with random
    signs (a CountSketch). The probe is still linear in the vectors.
    """

    def __init__(self, vectors: Array, rows: Array, scaler: Scaler) -> None:
        """Prepare the given `rows`, which must be ascending, unless they are many."""
        self._vectors, self._rows = vectors, rows
        self._mean, self._factor = (a.astype(vectors.dtype) for a in (scaler.mean, scaler.factor))
        dimensions = vectors.shape[1]
        self._width = dimensions if dimensions <= MOST_PROBED_COLUMNS else _FOLDED_COLUMNS
        if self._width < dimensions:
            signs = np.random.default_rng(0).choice([-1, 1], dimensions)
            self._factor *= signs * np.sqrt(self._width / dimensions)
        self.is_quick = len(rows) * self._width <= _MOST_QUICK_VALUES
        self._prepared = self._prepare(rows) if self.is_quick else None

    def _prepare(self, rows: Array) -> tuple[Array, Array]:
        """Return the centred rows, and their features before erasure."""
        centred = self._vectors[rows]
        centred -= self._mean
        return centred, np.vstack([self._scaled(centred[c]) for c in row_chunks(*centred.shape)])

    def _scaled(self, block: Array) -> Array:
        """Standardise the columns of centred rows, and fold them if there are too many."""
        scaled = block * self._factor
        folded = scaled[:, : self._width].copy()
        for start in range(self._width, scaled.shape[1], self._width):
            part = scaled[:, start : start + self._width]
            folded[:, : part.shape[1]] += part
        return folded

    def after(self, relaxation: Relaxation | None) -> Features:
        """Return the function from row numbers to features, under this relaxed eraser or none."""

        def erased(centred: Array, features: Array) -> Array:
            if not relaxation:
                return features
            amounts = centred @ relaxation.right.T.astype(centred.dtype)
            directions = self._scaled(relaxation.left.T).astype(centred.dtype)
            return np.asarray(relaxation.scale * features - amounts @ directions)

        if self._prepared is None:
            return lambda rows: erased(*self._prepare(rows))
        table = erased(*self._prepared)
        return lambda rows: table[self._rows.searchsorted(rows)]
