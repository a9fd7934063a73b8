"""The classes to make alike, and the coordinates in which that is done."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import eigh

from erasure.dataset.concept import Concept
from erasure.errors import RankError, counted
from erasure.methods.problem import Problem
from erasure.utils.arrays import Array, sampled_rows
from erasure.utils.limits import COMPONENTS, WIDE
from erasure.utils.linalg import complement, fix_signs, leading_directions, orthonormal, without

_MOST_GRAM_ROWS = 2000
_BINS = 4
_TASK_RIDGE = 0.9  # of the mean variance


def joint_classes(concepts: tuple[Concept, ...]) -> Array:
    """A code for each combination of classes. A quantity counts by its quartile."""
    codes = np.zeros(len(concepts[0].values), int)
    for concept in concepts:
        own = concept.values
        if concept.continuous:
            distinct = np.unique(own)
            edges = np.quantile(own, np.arange(1, _BINS) / _BINS)
            if len(distinct) <= _BINS or edges[0] == distinct[-1]:  # ties would merge the bins
                edges = distinct[-_BINS - 1 : -1]
            own = np.searchsorted(edges, own)
        codes = np.unique(codes * (own.max() + 1) + own, return_inverse=True)[1]
    return codes


def mean_directions(problem: Problem, most: int) -> Array:
    return leading_directions(problem.sample.cross, min(most, problem.sample.span))


def leading_components(centred: Array, count: int) -> tuple[Array, Array]:
    """Variances and axes of wide rows, from the Gram matrix of a sample of them."""
    rows = centred[sampled_rows(len(centred), _MOST_GRAM_ROWS)]
    last = len(rows) - 1
    squares, mixes = eigh(
        (rows @ rows.T).astype(float), subset_by_index=(max(0, last + 1 - count), last)
    )
    real = np.flatnonzero(squares > 30 * np.finfo(rows.dtype).eps * squares[-1])[::-1]
    axes = rows.T @ (mixes[:, real] / np.sqrt(squares[real])).astype(rows.dtype)
    return squares[real] / len(rows), axes.astype(float)


@dataclass(frozen=True, eq=False)
class PCABasis:
    """The labelled rows on their principal `axes`, once the `means` directions are taken out.

    Directions in which no row varies are left out, and so are all but the first few hundred of wide
    rows. Those stay as they are. `classes` are made alike within each `stratum`, which is a class
    of the task, or else all the rows.
    """

    means: Array
    axes: Array
    rows: Array
    variances: Array
    classes: Array
    stratum: Array
    notes: tuple[str, ...]

    @classmethod
    def of(cls, problem: Problem, means: Array) -> "PCABasis":
        sample, centred = problem.sample, problem.sample.centred
        span = np.hstack([means, mean_directions(problem, sample.span)[:, means.shape[1] :]])
        if is_wide := sample.dimensions > WIDE:
            components = leading_components(centred, COMPONENTS)[1]
            free = orthonormal(np.hstack([span, components]))[:, means.shape[1] :]
        else:
            free = complement(means)
        inside = (centred @ free.astype(centred.dtype)).astype(float)
        variances, turn = np.linalg.eigh(inside.T @ inside / len(inside))
        # The rows have variance 1 a column, so anything below this is their rounding.
        real = np.flatnonzero(variances > (100 * np.finfo(sample.dtype).eps) ** 2 + 1e-12)[::-1]
        axes = fix_signs(without(free @ turn[:, real], means))
        notes = []
        if is_wide:
            held = variances.sum() + np.square(centred @ means.astype(centred.dtype)).mean(0).sum()
            notes.append(
                f"The vectors are wide, so it worked in {len(real):,} principal components, which "
                f"hold {min(1, held / sample.dimensions):.0%} of the variance. The rest is left as "
                "it was."
            )
        within = (problem.within,) if problem.within else ()
        classes = joint_classes(within + problem.concepts)
        stratum = joint_classes(within) if within else np.zeros_like(classes)
        rows = inside @ (free.T @ axes)
        return cls(means, axes, rows, variances[real], classes, stratum, tuple(notes))

    @property
    def width(self) -> int:
        return len(self.variances)

    @cached_property
    def shares(self) -> Array:
        return np.bincount(self.classes) / len(self.classes)

    @cached_property
    def strata(self) -> list[tuple[Array, Array]]:
        """Each one's rows, and their classes counted from 0. The classes come in this order."""
        parts = (np.flatnonzero(self.stratum == code) for code in range(self.stratum.max() + 1))
        return [(rows, self.classes[rows] - self.classes[rows].min()) for rows in parts]

    def task_directions(self, targets: list[Array]) -> Array:
        """The weights of the task's ridge regression, which serve it better than its covariance."""
        if not (targets and self.width):
            return np.empty((self.width, 0))
        ridged = self.variances + _TASK_RIDGE * self.variances.mean()
        weights = self.rows.T @ np.hstack(targets) / ridged[:, None]
        return leading_directions(weights, int(np.linalg.matrix_rank(weights, rtol=1e-6)))

    def further(self, rank: int | None, usual_share: float, pinned: int = 0) -> int:
        """How many directions to remove besides the means'."""
        most = max(0, self.width - max(1, pinned))
        if rank is None:
            return min(most, int(usual_share * self.width))
        if rank > self.means.shape[1] + most:
            keeping = f", of which the task needs {pinned}" if pinned else ""
            raise RankError(
                f"The rank is {rank:,}, but this method works in only "
                f"{counted(self.means.shape[1] + self.width, 'direction')} of these rows{keeping}. "
                f"Choose a rank up to {self.means.shape[1] + most:,}, or leave it out."
            )
        return rank - self.means.shape[1]

    def removed(self, kept: Array) -> Array:
        """All that goes, in the vectors' own coordinates, if these columns of the frame stay."""
        return np.hstack([self.means, fix_signs(self.axes @ complement(kept))])
