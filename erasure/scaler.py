"""The scaling under which probes see the vectors."""

from dataclasses import dataclass

import numpy as np

from erasure.arrays import Array
from erasure.eraser import Eraser
from erasure.linalg import orthonormal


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
    def of(cls, vectors: Array) -> "Scaler":
        varies = (vectors != vectors[0]).any(axis=0)
        deviation = np.where(varies, vectors.std(axis=0, dtype=np.float64), np.inf)
        mean = vectors.mean(axis=0, dtype=np.float64)
        return cls(mean, 1 / deviation, np.empty((len(mean), 0)), np.empty(0))

    def after(self, eraser: Eraser, vectors: Array) -> "Scaler":
        """Also quietens the directions that this eraser makes loud.

        An edit can spill large columns into tiny ones, where scaling blows it up until it drowns
        a probe. Shrinking those directions is invertible, so it hides nothing.
        """
        edited = orthonormal(self.factor[:, None] * eraser.left)
        before = ((vectors - self.mean) * self.factor) @ edited
        after = (
            before
            - ((vectors - eraser.mean) @ eraser.right.T) @ (eraser.left.T * self.factor) @ edited
        )
        axes = np.linalg.svd(after - after.mean(axis=0), full_matrices=False)[2].T
        growth = (after @ axes).std(axis=0) / np.maximum((before @ axes).std(axis=0), 1)
        loud = growth > 1
        return Scaler(eraser(self.mean), self.factor, edited @ axes[:, loud], 1 - 1 / growth[loud])

    def __call__(self, vectors: Array) -> Array:
        scaled = (vectors - self.mean) * self.factor
        if self.excess.size:
            scaled -= np.dot((scaled @ self.loud) * self.excess, self.loud.T)
        return np.asarray(scaled, dtype=vectors.dtype)
