"""The rows that a method is fitted on, and the certificate that it erased them."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np

from erasure.arrays import Array, row_chunks
from erasure.concept import Concept
from erasure.eraser import Eraser
from erasure.linalg import leading_directions, one_blas_thread

# A correlation below this is the rounding of float32 data.
_NO_CORRELATION = 1e-7


class Sample:
    """Vectors, centred and divided by their overall spread, against one block of targets a concept.

    Statistics are float64 whatever the vectors' type. `cross` is the cross-covariance M.
    """

    def __init__(self, vectors: Array, blocks: Sequence[Array]) -> None:
        self.rows, self.dimensions = vectors.shape
        self.targets = np.hstack([np.empty((self.rows, 0)), *blocks])
        self.targets -= np.einsum("ij->j", self.targets) / self.rows
        ends = np.cumsum([0, *(block.shape[1] for block in blocks)])
        self._blocks = [slice(*pair) for pair in pairwise(ends)]

        self.mean = vectors.mean(axis=0, dtype=np.float64)
        self.centred = np.empty(vectors.shape, vectors.dtype)
        weights = np.vstack([np.ones(self.rows), self.targets.T]) / self.rows
        moments = np.zeros((len(weights), self.dimensions))
        squares = np.zeros(self.dimensions)
        with one_blas_thread():
            for chunk in row_chunks(*vectors.shape):
                block = vectors[chunk].astype(np.float64)
                block -= self.mean
                moments += weights[:, chunk] @ block
                squares += np.einsum("ij,ij->j", block, block) / self.rows
                self.centred[chunk] = block

        # What is left of a constant column is the rounding of its mean.
        variance = squares - moments[0] ** 2
        varies = variance > 1e-8 * squares
        self.spread = float(np.sqrt(variance[varies].sum() / self.dimensions)) or 1.0
        self.centred *= (varies / self.spread).astype(vectors.dtype)
        self.cross = (moments[1:] * varies).T / self.spread
        self._per_deviation = np.zeros((self.dimensions, 1))
        self._per_deviation[varies, 0] = self.spread / np.sqrt(variance[varies])

    @cached_property
    def mixing(self) -> Array:
        """Combinations of the targets, as columns, for which `cross @ mixing` spans the concept.

        Found from correlations, so that a rare class or a small column counts like any other.
        """
        variances, axes = np.linalg.eigh(self.targets.T @ self.targets / self.rows)
        kept = variances > 1e-12 * variances.max(initial=0)
        whiten = axes[:, kept] / np.sqrt(variances[kept])
        correlations = self.standardised(self.cross) @ whiten
        _, strengths, combinations = np.linalg.svd(correlations, full_matrices=False)
        return whiten @ combinations[strengths > _NO_CORRELATION].T

    @property
    def span(self) -> int:
        """The least number of directions that can erase the concept."""
        return int(self.mixing.shape[1])

    def independent_parts(self) -> tuple[Array, Array]:
        """The targets and `cross`, rotated and cut to `span` columns. No covariance is lost."""
        rotation = np.linalg.svd(self.cross, full_matrices=False)[2][: self.span].T
        return self.targets @ rotation, self.cross @ rotation

    def standardised(self, cross: Array) -> Array:
        """A cross-covariance as it would be if every column had variance 1."""
        return self._per_deviation * cross

    def gap_left(self, eraser: Eraser) -> float:
        """|P M| / |M|, raw or with standardised columns, for whichever concept keeps most."""
        remaining = self.cross - eraser.left @ (eraser.right @ self.cross)
        gaps = [0.0]
        for block in self._blocks:
            before, after = self.cross[:, block], remaining[:, block]
            if np.linalg.norm(self.standardised(before)) > _NO_CORRELATION:
                gaps += [
                    float(np.linalg.norm(scale * after) / np.linalg.norm(scale * before))
                    for scale in (1.0, self._per_deviation)
                ]
        return max(gaps) if self._blocks else np.nan


def concept_direction(vectors: Array, concept: Concept) -> Array | None:
    """The unit column that covaries most with the concept, if any does."""
    labelled = concept.labelled
    sample = Sample(vectors[labelled], [concept.take(labelled).targets()])
    return leading_directions(sample.cross, 1) if sample.span else None
