"""The checked input that a method receives, and the steps that it yields."""

from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from erasure.dataset.clusters import Clusters
from erasure.dataset.concept import Concept
from erasure.dataset.task import gaps_within, residualize
from erasure.eraser import Eraser
from erasure.eraser.base import BaseEraser
from erasure.errors import InputError, RankError
from erasure.moments.sample import Sample
from erasure.utils.arrays import Array

StopReason = Literal[
    "converged",
    "levelled_off",
    "max_rounds",
    "rank_reached",
    "closed_form",
    "nothing_to_erase",
    "stopped",
]

NOTHING_TO_ERASE = (
    "There is nothing linear to erase, because no direction of the vectors is correlated with "
    "the concept on these rows."
)


@dataclass(frozen=True, eq=False)
class Relaxation:
    """R-LACE's relaxed eraser I - Q, which may shrink a direction instead of removing it.

    It maps a centred vector x to `scale * x - left @ right @ x`.
    """

    scale: float
    left: Array
    right: Array


@dataclass(frozen=True, eq=False)
class Step:
    """The state of a method after one round.

    gap_left: the share of the difference between the class means that this step's eraser leaves, on
        the labelled rows.
    eigenvalues: the largest eigenvalues of R-LACE's relaxed matrix Q.
    best: True if no earlier step had a better eraser.
    stop_reason: set only on the last step, whose eraser is the one that `fit` keeps.
    relaxation: the relaxed eraser through which R-LACE's predictor sees the vectors in this round.
        Only the fast solver reports it.
    """

    round: int
    loss: float
    gap_left: float
    eraser: BaseEraser
    eigenvalues: tuple[float, ...] = ()
    best: bool = True
    stop_reason: StopReason | None = None
    notes: tuple[str, ...] = ()
    relaxation: Relaxation | None = None

    def ending(self, best: "Step", reason: StopReason, *notes: str) -> "Step":
        """Return this step as the last one, with the eraser of `best` and the stop reason."""
        return replace(
            self,
            eraser=best.eraser,
            gap_left=best.gap_left,
            best=True,
            stop_reason=reason,
            notes=(*self.notes, *notes),
        )


def last_step(steps: Iterable[Step]) -> Step:
    """Run the steps to their end, and return the last one."""
    return deque(steps, maxlen=1)[0]


@dataclass(frozen=True, eq=False)
class Problem:
    """The checked input of a fit.

    source, chosen: the fit uses the rows `source[chosen]`. They are copied, as `vectors`, only if a
        method needs them.
    labelled: a mask of the chosen rows that have every label. `concepts` and `sample` cover only
        those rows.
    tasks: the tasks to keep, with labels for all the chosen rows.
    within: the task within whose classes the concepts are erased, if any.
    """

    source: Array
    chosen: Array
    labelled: Array
    concepts: tuple[Concept, ...]
    rank: int | None
    seed: int
    keep_mean: bool
    metadata: Mapping[str, Any]
    given: Mapping[str, Any]  # arguments that only some methods take, such as pairs
    tasks: tuple[Concept, ...] = ()
    within: Concept | None = None
    rows_without_task: int = 0  # rows that have the concepts' labels, but lack the task's

    @cached_property
    def vectors(self) -> Array:
        return self.source if len(self.chosen) == len(self.source) else self.source[self.chosen]

    @cached_property
    def erased(self) -> tuple[Concept, ...]:
        """The concepts that a predictor tries to predict from `sample_within`."""
        if self.within is None:
            return self.concepts
        return gaps_within(self.concepts, self.within, self.source.shape[1])[0]

    def targets(self, concept: Concept) -> Array:
        """Return the concept's targets, less the part that the `within` task predicts."""
        return residualize(self.within, concept.targets()) if self.within else concept.targets()

    @cached_property
    def sample(self) -> Sample:
        rows, targets = self.chosen[self.labelled], list(map(self.targets, self.erased))
        return Sample(self.source, targets, None if len(rows) == len(self.source) else rows)

    @cached_property
    def sample_within(self) -> Sample:
        """The sample with the `within` task regressed out, so that no predictor can use it."""
        if self.within is None:
            return self.sample
        rows = residualize(self.within, self.source[self.chosen[self.labelled]])
        rows += self.sample.mean.astype(rows.dtype)
        return Sample(rows, list(map(self.targets, self.erased)))

    def refusal_within(self, subject: str, remedy: str) -> InputError:
        """Build the error for a setting that cannot erase within the task, or within clusters."""
        if isinstance(self.within, Clusters):
            return InputError(
                f"{subject} cannot erase within clusters. {remedy}, or erase without clusters.",
                within_clusters=False,
            )
        return InputError(
            f"{subject} cannot erase within a task. {remedy}, or erase regardless of the task.",
            within_task=False,
        )

    @property
    def task_targets(self) -> list[Array]:
        return [task_targets(task.take(self.labelled)) for task in self.tasks]

    def rank_or_span(self, span: int) -> int:
        return rank_or_span(self.rank, span, self.source.shape[1])

    def step(
        self,
        left: Array,
        right: Array | None = None,
        *,
        mean: Array | None = None,
        round: int = 1,
        loss: float = np.nan,
        **rest: Any,
    ) -> Step:
        """Build a step whose eraser is I - left @ right, and measure its `gap_left`.

        Without `right`, the eraser is the orthogonal projection that removes the orthonormal
        columns of `left`.
        """
        mean = self.sample.mean if mean is None else mean
        centre = mean if self.keep_mean else np.zeros_like(mean)
        eraser = Eraser(left, left.T if right is None else right, centre, self.metadata)
        return Step(round, loss, self.sample.gap_left(eraser), eraser, **rest)


def rank_or_span(rank: int | None, span: int, dimensions: int) -> int:
    """Return the requested rank, or else the lowest rank that can erase the concept."""
    if rank is None and span >= dimensions:
        raise RankError(
            f"The concept spans every dimension ({span} feature(s)), so erasing it would "
            "leave nothing. Merge some classes, use wider vectors, or choose a lower rank."
        )
    return span if rank is None else int(rank)


def span_notes(rank: int, span: int) -> tuple[str, ...]:
    """Return a note if the rank is too low to erase the concept, or there is nothing to erase."""
    if span == 0:
        return (NOTHING_TO_ERASE,)
    if rank < span:
        return (f"The concept spans {span} directions, so removing {rank} cannot erase all of it.",)
    return ()


def task_targets(task: Concept) -> Array:
    """Return the task's centred targets, with zeros in unlabelled rows so that they add nothing."""
    if not task.varies():
        raise InputError(
            "The task has only one class or value on the rows that have a label for the concept, "
            "so it cannot be kept. Label more rows with both the task and the concept."
        )
    known = task.take(task.labelled).targets()
    targets = np.zeros((len(task.values), known.shape[1]))
    targets[task.labelled] = known - known.mean(axis=0)
    return targets
