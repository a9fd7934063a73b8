"""The rows that a method is fitted on."""

from collections.abc import Sequence

import numpy as np

from erasure.dataset.concept import Concept
from erasure.eraser import Eraser
from erasure.eraser.base import BaseEraser
from erasure.moments.statistics import Statistics
from erasure.utils.arrays import Array, row_chunks, sampled_rows
from erasure.utils.linalg import leading_directions, one_blas_thread

_MOST_VALUES = 20_000_000  # enough to estimate a direction for a plot


class Sample(Statistics):
    """Statistics that also keep their rows: the `centred` vectors and the `targets`.

    The centred vectors have the same dtype as the input.
    """

    def __init__(
        self, vectors: Array, blocks: Sequence[Array], chosen: Array | None = None
    ) -> None:
        """Compute the statistics of the rows of `vectors` whose indices are in `chosen`.

        None chooses all the rows. `blocks` holds each concept's targets for the chosen rows.
        """
        rows, dimensions = len(vectors if chosen is None else chosen), vectors.shape[1]
        self.targets = np.hstack([np.empty((rows, 0)), *blocks])
        self.targets -= np.einsum("ij->j", self.targets) / rows
        self.centred = np.empty((rows, dimensions), vectors.dtype)
        weights = np.vstack([np.ones(rows), self.targets.T]) / rows

        chunks = [(c, c if chosen is None else chosen[c]) for c in row_chunks(rows, dimensions)]
        mean = np.zeros(dimensions)
        for _, source in chunks:
            mean += vectors[source].sum(axis=0, dtype=np.float64)
        mean /= rows
        moments, squares = np.zeros((len(weights), dimensions)), np.zeros(dimensions)
        with one_blas_thread():
            for chunk, source in chunks:
                block = vectors[source].astype(np.float64)
                block -= mean
                moments += weights[:, chunk] @ block
                squares += np.einsum("ij,ij->j", block, block) / rows
                self.centred[chunk] = block

        # After centring, a constant column holds only the rounding error of its mean.
        variance = squares - moments[0] ** 2
        variance[variance <= 1e-8 * squares] = 0
        among_targets, widths = self.targets.T @ self.targets / rows, [b.shape[1] for b in blocks]
        super().__init__(rows, vectors.dtype, mean, variance, moments[1:].T, among_targets, widths)
        self.centred *= (self.varies / self.spread).astype(vectors.dtype)

    def _cross_after(self, eraser: BaseEraser) -> Array:
        if isinstance(eraser, Eraser):
            return super()._cross_after(eraser)
        cross = np.zeros_like(self.cross)
        for chunk in row_chunks(self.rows, self.dimensions, least=256):
            after = eraser(self.centred[chunk].astype(float) * self.spread + self.mean)
            cross += (after - self.mean).T @ self.targets[chunk]
        return cross / (self.rows * self.spread)


def concept_direction(vectors: Array, concept: Concept) -> Array | None:
    """Return the unit direction that covaries most with the concept, as a (d, 1) array.

    Return None if no direction covaries with the concept.
    """
    rows = np.flatnonzero(concept.labelled)
    rows = rows[sampled_rows(len(rows), max(500, _MOST_VALUES // vectors.shape[1]))]
    sample = Sample(vectors, [concept.take(rows).targets()], rows)
    return leading_directions(sample.cross, 1) if sample.span else None
