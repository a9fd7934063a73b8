"""The principal-component coordinates in which the classes' distributions are matched."""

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
    """Return a code for each row's combination of classes, with quartiles for a continuous one."""
    codes = np.zeros(len(concepts[0].values), int)
    for concept in concepts:
        values = concept.values
        if concept.continuous:
            distinct = np.unique(values)
            edges = np.quantile(values, np.arange(1, _BINS) / _BINS)
            if len(distinct) <= _BINS or edges[0] == distinct[-1]:  # ties would merge the bins
                edges = distinct[-_BINS - 1 : -1]
            values = np.searchsorted(edges, values)
        codes = np.unique(codes * (values.max() + 1) + values, return_inverse=True)[1]
    return codes


def mean_directions(problem: Problem, most: int) -> Array:
    """Return the main directions in which the class means differ, up to `most` of them."""
    return leading_directions(problem.sample.cross, min(most, problem.sample.span))


def leading_components(centred: Array, count: int) -> tuple[Array, Array]:
    """Return the variances and the axes of the top `count` principal components.

    They are computed from the Gram matrix of a sample of the rows, which suits wide vectors.
    """
    rows = centred[sampled_rows(len(centred), _MOST_GRAM_ROWS)]
    last = len(rows) - 1
    eigenvalues, eigenvectors = eigh(
        (rows @ rows.T).astype(float), subset_by_index=(max(0, last + 1 - count), last)
    )
    nonzero = np.flatnonzero(eigenvalues > 30 * np.finfo(rows.dtype).eps * eigenvalues[-1])[::-1]
    axes = rows.T @ (eigenvectors[:, nonzero] / np.sqrt(eigenvalues[nonzero])).astype(rows.dtype)
    return eigenvalues[nonzero] / len(rows), axes.astype(float)


@dataclass(frozen=True, eq=False)
class PCABasis:
    """The labelled rows in principal-component coordinates, after the `means` are projected out.

    The `axes` leave out the directions in which no row varies. For wide vectors, they also leave
    out all but the first few hundred components. An eraser does not change the directions that are
    left out.

    The `classes` are matched within each `stratum`. When erasing within a task, a stratum is a
    class of that task. Otherwise, all the rows form one stratum.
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
        """Compute the basis for a problem, after the directions in `means` are removed."""
        sample, centred = problem.sample, problem.sample.centred
        span = np.hstack([means, mean_directions(problem, sample.span)[:, means.shape[1] :]])
        is_wide = sample.dimensions > WIDE
        if is_wide:
            components = leading_components(centred, COMPONENTS)[1]
            free = orthonormal(np.hstack([span, components]))[:, means.shape[1] :]
        else:
            free = complement(means)
        coordinates = (centred @ free.astype(centred.dtype)).astype(float)
        variances, rotation = np.linalg.eigh(coordinates.T @ coordinates / len(coordinates))
        # The mean variance per column is 1, so any variance below this is rounding noise.
        nonzero = np.flatnonzero(variances > (100 * np.finfo(sample.dtype).eps) ** 2 + 1e-12)[::-1]
        axes = fix_signs(without(free @ rotation[:, nonzero], means))
        notes = []
        if is_wide:
            variance_covered = (
                variances.sum() + np.square(centred @ means.astype(centred.dtype)).mean(0).sum()
            )
            notes.append(
                "The vectors have many dimensions, so the method worked in their top "
                f"{len(nonzero):,} principal components. Those hold "
                f"{min(1, variance_covered / sample.dimensions):.0%} of the variance. The other "
                "directions were left unchanged."
            )
        within = (problem.within,) if problem.within else ()
        classes = joint_classes(within + problem.concepts)
        stratum = joint_classes(within) if within else np.zeros_like(classes)
        rows = coordinates @ (free.T @ axes)
        return cls(means, axes, rows, variances[nonzero], classes, stratum, tuple(notes))

    @property
    def width(self) -> int:
        return len(self.variances)

    @cached_property
    def shares(self) -> Array:
        """Each class's share of the rows."""
        return np.bincount(self.classes) / len(self.classes)

    @cached_property
    def strata(self) -> list[tuple[Array, Array]]:
        """The row numbers of each stratum, and their classes renumbered from 0.

        The strata come in the same order as the class codes.
        """
        parts = (np.flatnonzero(self.stratum == code) for code in range(self.stratum.max() + 1))
        return [(rows, self.classes[rows] - self.classes[rows].min()) for rows in parts]

    def task_directions(self, targets: list[Array]) -> Array:
        """Return the directions to keep for a task, which span the weights of its ridge regression.

        Keeping these preserves the task better than keeping its cross-covariance would.
        """
        if not (targets and self.width):
            return np.empty((self.width, 0))
        ridged = self.variances + _TASK_RIDGE * self.variances.mean()
        weights = self.rows.T @ np.hstack(targets) / ridged[:, None]
        return leading_directions(weights, int(np.linalg.matrix_rank(weights, rtol=1e-6)))

    def further(self, rank: int | None, usual_share: float, pinned: int = 0) -> int:
        """Return how many directions to remove in addition to the `means`.

        Without a rank, that is `usual_share` of the axes. `pinned` directions must stay for the
        task.
        """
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
        """Return the directions to remove, in the vectors' coordinates, so that only `kept` stays.

        The columns of `kept` are directions in the coordinates of this basis.
        """
        return np.hstack([self.means, fix_signs(self.axes @ complement(kept))])
