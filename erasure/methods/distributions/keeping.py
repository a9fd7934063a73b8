"""Projections that remove more than the class means, and can keep a task's directions."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from erasure.methods.base import Method
from erasure.methods.distributions.frame import PCABasis, mean_directions
from erasure.methods.problem import Problem, Step, span_notes
from erasure.utils.arrays import Array
from erasure.utils.linalg import complement


def class_covariances(rows: Array, classes: Array) -> Iterator[Array]:
    for code in range(classes.max() + 1):
        members = rows[classes == code]
        members -= members.mean(axis=0)
        yield members.T @ members / len(members)


def disagreement(frame: PCABasis, power: float = 0) -> Array:
    """Return a matrix whose top eigenvectors are where the classes' covariances differ most.

    It is the sum over the classes of share * (S_c - S)^2, where S is the pooled covariance of the
    class's stratum. Each axis is first divided by its variance raised to `power`.
    """
    scale = (frame.variances + 0.01 * frame.variances.mean()) ** -power
    total = np.zeros((frame.width, frame.width))
    for rows, classes in frame.strata:
        shares, mean = np.bincount(classes) / len(frame.rows), np.zeros_like(total)
        covariances = class_covariances(frame.rows[rows] * scale, classes)
        for share, covariance in zip(shares, covariances, strict=True):
            mean += share * covariance
            total += share * covariance @ covariance
        total -= mean @ mean / shares.sum()
    return total


def most_alike(frame: PCABasis, count: int, pinned: Array, power: float = 0) -> Array:
    """Return `count` orthonormal directions to keep.

    The `pinned` columns come first, followed by the directions in which the classes' covariances
    differ least.
    """
    free = complement(pinned)
    axes = np.linalg.eigh(free.T @ disagreement(frame, power) @ free)[1]
    return np.hstack([pinned, free @ axes[:, : count - pinned.shape[1]]])


@dataclass(eq=False, repr=False, kw_only=True)
class SecondOrderMethod(Method):
    """The base class of the projections that remove the class means and further directions."""

    _usual_share: ClassVar[float]  # of the directions, to remove when no rank is given

    keep_task: bool = True

    @property
    def _keeps_task(self) -> bool:
        return self.keep_task

    def _choose(
        self, problem: Problem, frame: PCABasis, count: int, pinned: Array, notes: tuple[str, ...]
    ) -> Iterator[Step]:
        """Yield erasers that keep `count` directions of `frame`, including the `pinned` ones."""
        raise NotImplementedError

    def _solve(self, problem: Problem) -> Iterator[Step]:
        span = problem.sample.span
        frame = PCABasis.of(problem, mean_directions(problem, problem.rank_or_span(span)))
        pinned = frame.task_directions(problem.task_targets if self.keep_task else [])
        further = frame.further(problem.rank, self._usual_share, pinned.shape[1])
        if further:
            yield from self._choose(problem, frame, frame.width - further, pinned, frame.notes)
            return
        notes = span_notes(frame.means.shape[1], span) or (
            "At this rank, only the difference between the class means is removed, as in mean "
            "projection. To hide the concept from non-linear probes too, raise the rank or leave "
            "it out.",
        )
        reason = "closed_form" if span else "nothing_to_erase"
        yield problem.step(frame.means, stop_reason=reason, notes=notes)
