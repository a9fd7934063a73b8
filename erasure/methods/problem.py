"""What a method is given, and the steps in which it answers."""

from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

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
    "There is nothing linear to erase: the vectors do not covary with the concept on these rows."
)


@dataclass(frozen=True, eq=False)
class Step:
    """One round of a method. `gap_left` is that of this step's eraser, on the labelled rows.

    `best` says that no earlier step's eraser is better. The last step has a `stop_reason` and
    carries the eraser that `fit` keeps. `eigenvalues` are the largest of R-LACE's relaxed Q.
    """

    round: int
    loss: float
    gap_left: float
    eraser: BaseEraser
    eigenvalues: tuple[float, ...] = ()
    best: bool = True
    stop_reason: StopReason | None = None
    notes: tuple[str, ...] = ()

    def ending(self, best: "Step", reason: StopReason, *notes: str) -> "Step":
        """This step as the last one."""
        return replace(
            self,
            eraser=best.eraser,
            gap_left=best.gap_left,
            best=True,
            stop_reason=reason,
            notes=(*self.notes, *notes),
        )


def last_step(steps: Iterable[Step]) -> Step:
    return deque(steps, maxlen=1)[0]


@dataclass(frozen=True, eq=False)
class Problem:
    """Checked input. `vectors` has every row; `concepts` and `sample` only the `labelled` ones.

    The rows are the `chosen` ones of `source`, and are copied only for a method that needs them.
    `tasks` are what to keep, on all of those, and `within` the task to erase within.
    """

    source: Array
    chosen: Array
    labelled: Array
    concepts: tuple[Concept, ...]
    rank: int | None
    seed: int
    keep_mean: bool
    metadata: Mapping[str, Any]
    given: Mapping[str, Any]  # what only some methods take, such as pairs
    tasks: tuple[Concept, ...] = ()
    within: Concept | None = None
    rows_without_task: int = 0  # which have the concepts' labels, and are still not `labelled`

    @cached_property
    def vectors(self) -> Array:
        return self.source if len(self.chosen) == len(self.source) else self.source[self.chosen]

    @cached_property
    def erased(self) -> tuple[Concept, ...]:
        """What a predictor looks for in `sample_within`."""
        if self.within is None:
            return self.concepts
        return gaps_within(self.concepts, self.within, self.source.shape[1])[0]

    def targets(self, concept: Concept) -> Array:
        return residualize(self.within, concept.targets()) if self.within else concept.targets()

    @cached_property
    def sample(self) -> Sample:
        rows, targets = self.chosen[self.labelled], list(map(self.targets, self.erased))
        return Sample(self.source, targets, None if len(rows) == len(self.source) else rows)

    @cached_property
    def sample_within(self) -> Sample:
        """With the task's classes moved onto one mean, so that the task is no clue."""
        if self.within is None:
            return self.sample
        rows = residualize(self.within, self.source[self.chosen[self.labelled]])
        rows += self.sample.mean.astype(rows.dtype)
        return Sample(rows, list(map(self.targets, self.erased)))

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
        """Without `right`, the orthogonal projection that removes the orthonormal `left`."""
        mean = self.sample.mean if mean is None else mean
        centre = mean if self.keep_mean else np.zeros_like(mean)
        eraser = Eraser(left, left.T if right is None else right, centre, self.metadata)
        return Step(round, loss, self.sample.gap_left(eraser), eraser, **rest)


def rank_or_span(rank: int | None, span: int, dimensions: int) -> int:
    """The rank asked for, or else the least that can erase the concept."""
    if rank is None and span >= dimensions:
        raise RankError(
            f"The concept spans every dimension ({span} feature(s)), so erasing it would "
            "leave nothing. Merge some classes, use wider vectors, or choose a lower rank."
        )
    return span if rank is None else int(rank)


def span_notes(rank: int, span: int) -> tuple[str, ...]:
    """Says when a rank is too low to erase the concept, or there is none to erase."""
    if span == 0:
        return (NOTHING_TO_ERASE,)
    if rank < span:
        return (f"The concept spans {span} directions, so removing {rank} cannot erase all of it.",)
    return ()


def task_targets(task: Concept) -> Array:
    """Centred targets, with zeros in unlabelled rows so that those add nothing."""
    if not task.varies():
        raise InputError(
            "The task has only one class or value on the rows that carry the concept's label. "
            "Label more rows with both."
        )
    known = task.take(task.labelled).targets()
    targets = np.zeros((len(task.values), known.shape[1]))
    targets[task.labelled] = known - known.mean(axis=0)
    return targets
