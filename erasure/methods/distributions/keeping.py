"""Projections that remove more than the means, and can keep a task."""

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
        own = rows[classes == code]
        own -= own.mean(axis=0)
        yield own.T @ own / len(own)


def disagreement(frame: PCABasis, power: float = 0) -> Array:
    """The sum of share x (S_c - S)^2, with each axis first divided by its variance to `power`.
    S is that of the class's stratum."""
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
    """`count` orthonormal columns: the `pinned` ones, and then where the spreads differ least."""
    free = complement(pinned)
    axes = np.linalg.eigh(free.T @ disagreement(frame, power) @ free)[1]
    return np.hstack([pinned, free @ axes[:, : count - pinned.shape[1]]])


@dataclass(eq=False, repr=False, kw_only=True)
class SecondOrderMethod(Method):
    _usual_share: ClassVar[float]  # of the directions, to remove when no rank is given

    keep_task: bool = True

    @property
    def _keeps_task(self) -> bool:
        return self.keep_task

    def _choose(
        self, problem: Problem, frame: PCABasis, count: int, pinned: Array, notes: tuple[str, ...]
    ) -> Iterator[Step]:
        """Keep `count` directions of the frame, with the `pinned` ones among them."""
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
            "At this rank only the class means go, as in mean projection. Raise the rank, or leave "
            "it out, to reach what non-linear probes find.",
        )
        reason = "closed_form" if span else "nothing_to_erase"
        yield problem.step(frame.means, stop_reason=reason, notes=notes)
