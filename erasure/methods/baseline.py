"""What the methods that do not look at the labels have in common."""

from collections.abc import Iterator

from erasure.methods.base import Method
from erasure.methods.problem import Problem, Step
from erasure.utils.arrays import Array


class Baseline(Method):
    """Labels are optional. Without them the default rank is 1, and `gap_left` is NaN."""

    _needs_labels = False

    def _removed(self, problem: Problem, rank: int) -> Array:
        """Orthonormal columns."""
        raise NotImplementedError

    def _solve(self, problem: Problem) -> Iterator[Step]:
        rank = problem.rank_or_span(max(1, problem.sample.span))
        yield problem.step(self._removed(problem, rank), stop_reason="closed_form")
