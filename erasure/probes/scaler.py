"""The scaling under which probes see the vectors."""

from dataclasses import dataclass

import numpy as np

from erasure.eraser import Eraser
from erasure.utils.arrays import Array, row_chunks
from erasure.utils.linalg import orthonormal


@dataclass(frozen=True, eq=False)
class Scaler:
    """Standardises by the data as it was before erasure.

    Rounding noise in a removed direction then stays small. A constant column is dropped.
    """

    mean: Array
    factor: Array
    loud: Array
    excess: Array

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

    def after(self, eraser: Eraser, vectors: Array) -> "Scaler":
        """Also quietens the directions that this eraser makes loud.

        An edit can spill large columns into tiny ones, where scaling blows it up until it drowns
        a probe. Shrinking those directions is invertible, so it hides nothing.
        """
        edited = orthonormal(self.factor[:, None] * eraser.left)
        readers = np.hstack([self.factor[:, None] * edited, eraser.right.T])
        chunks = row_chunks(*vectors.shape)
        read = np.vstack([(vectors[chunk] - self.mean) @ readers for chunk in chunks])
        before, removed = np.split(read, [edited.shape[1]], axis=1)
        after = before - removed @ ((eraser.left.T * self.factor) @ edited)
        axes = np.linalg.svd(after - after.mean(axis=0), full_matrices=False)[2].T
        growth = (after @ axes).std(axis=0) / np.maximum((before @ axes).std(axis=0), 1)
        loud = growth > 1
        return Scaler(eraser(self.mean), self.factor, edited @ axes[:, loud], 1 - 1 / growth[loud])

    def __call__(self, vectors: Array) -> Array:
        scaled = (vectors - self.mean) * self.factor
        if self.excess.size:
            scaled -= np.dot((scaled @ self.loud) * self.excess, self.loud.T)
        return np.asarray(scaled, dtype=vectors.dtype)
