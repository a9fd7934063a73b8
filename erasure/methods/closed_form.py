"""What the methods that solve for the concept's cross-covariance in one go have in common."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from erasure.arrays import Array
from erasure.errors import RankError, counted
from erasure.methods.base import Method
from erasure.methods.few_labels import sample_with_unlabelled
from erasure.methods.problem import Problem, Step, span_notes
from erasure.sample import Sample


class ClosedForm(Method):
    def __init__(
        self,
        rank: int | None = None,
        *,
        use_unlabelled: bool = False,
        kind: Any = "auto",
        keep_mean: bool = True,
        random_state: Any = 0,
    ) -> None:
        self.rank = rank
        self.use_unlabelled = use_unlabelled
        self.kind = kind
        self.keep_mean = keep_mean
        self.random_state = random_state

    def _directions(self, sample: Sample, rank: int, problem: Problem) -> tuple[Array, Array]:
        """The eraser's left and right."""
        raise NotImplementedError

    def _solve(self, problem: Problem) -> Iterator[Step]:
        unlabelled = int((~problem.labelled).sum()) if self.use_unlabelled else 0
        sample = sample_with_unlabelled(problem) if unlabelled else problem.sample
        rank = problem.rank_or_span(sample.span)
        if rank > sample.span:
            raise RankError(
                f"The rank is {rank}, but the concept spans only "
                f"{counted(sample.span, 'direction')}, the most that a closed form removes. "
                "Lower the rank, or leave it out."
            )
        notes = span_notes(rank, sample.span)
        if rank == 0:
            nothing = np.empty((sample.dimensions, 0))
            yield problem.step(nothing, stop_reason="nothing_to_erase", notes=notes)
            return
        if unlabelled:
            notes += (
                f"The estimate also used {counted(unlabelled, 'unlabelled row')}. gap_left is "
                "not 0, because it is measured against the labelled rows' noisier estimate.",
            )
        left, right = self._directions(sample, rank, problem)
        yield problem.step(left, right, mean=sample.mean, stop_reason="closed_form", notes=notes)
