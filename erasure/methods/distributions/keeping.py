"""Projections that remove more than the means, and can keep a task."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from erasure.dataset.concept import read_concepts
from erasure.methods.base import Method
from erasure.methods.distributions.frame import Frame
from erasure.methods.problem import Problem, Step, last_step, span_notes, task_targets
from erasure.utils.arrays import Array
from erasure.utils.linalg import complement, leading_directions


def class_covariances(rows: Array, classes: Array) -> Iterator[Array]:
    for code in range(classes.max() + 1):
        own = rows[classes == code]
        own -= own.mean(axis=0)
        yield own.T @ own / len(own)


def disagreement(frame: Frame, power: float = 0) -> Array:
    """The sum of share x (S_c - S)^2, with each axis first divided by its variance to `power`."""
    scale = (frame.variances + 0.01 * frame.variances.mean()) ** -power
    mean, squares = np.zeros((2, frame.width, frame.width))
    covariances = class_covariances(frame.rows * scale, frame.classes)
    for share, covariance in zip(frame.shares, covariances, strict=True):
        mean += share * covariance
        squares += share * covariance @ covariance
    return squares - mean @ mean


def most_alike(frame: Frame, count: int, pinned: Array, power: float = 0) -> Array:
    """`count` orthonormal columns: the `pinned` ones, and then where the spreads differ least."""
    free = complement(pinned)
    axes = np.linalg.eigh(free.T @ disagreement(frame, power) @ free)[1]
    return np.hstack([pinned, free @ axes[:, : count - pinned.shape[1]]])


_TASK_RIDGE = 0.9  # of the mean variance


@dataclass(eq=False, repr=False, kw_only=True)
class BeyondTheMeans(Method):
    _usual_share: ClassVar[float]  # of the directions, to remove when no rank is given

    keep_task: bool = True
    task_kind: Any = "auto"

    def fit(self, X: Any, y: Any = None, task: Any = None, *, concept: Any = None) -> Self:
        """`X` is (n, d). `y` and the optional `task` are each one column or several, with gaps.
        `concept` overrules `y`."""
        return self._keep(X, last_step(self.steps(X, y, concept=concept, task=task)))

    def _choose(
        self, problem: Problem, frame: Frame, count: int, pinned: Array, notes: tuple[str, ...]
    ) -> Iterator[Step]:
        """Keep `count` directions of the frame, with the `pinned` ones among them."""
        raise NotImplementedError

    def _pinned(self, problem: Problem, frame: Frame) -> Array:
        """The weights of the task's ridge regression, which serve it better than its covariance."""
        task = problem.given.get("task")
        if task is None or not self.keep_task or not frame.width:
            return np.empty((frame.width, 0))
        tasks = read_concepts(task, len(problem.chosen), self.task_kind, "task")
        targets = np.hstack([task_targets(each.take(problem.labelled)) for each in tasks])
        ridged = frame.variances + _TASK_RIDGE * frame.variances.mean()
        weights = frame.rows.T @ targets / ridged[:, None]
        return leading_directions(weights, int(np.linalg.matrix_rank(weights, rtol=1e-6)))

    def _solve(self, problem: Problem) -> Iterator[Step]:
        span = problem.sample.span
        frame = Frame.of(problem, min(problem.rank_or_span(span), span))
        pinned = self._pinned(problem, frame)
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
