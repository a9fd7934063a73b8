"""Remove the low-variance directions too, so that an erasure also holds on held-out rows.

The difference between the class means is estimated with some error. That error reveals the concept
as much through a low-variance direction as through a high-variance one, but the low-variance
directions hold little other information.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from erasure.eraser.base import removed_directions
from erasure.errors import InputError, counted
from erasure.methods.base import Method
from erasure.methods.distributions.frame import PCABasis
from erasure.methods.problem import Problem, Step
from erasure.utils.limits import MOST_QUIET_DIMENSIONS
from erasure.utils.linalg import complement, orthonormal

# With this many effective rows for each direction that is kept, the best probe's AUC is about 0.58.
_ROWS_A_DIRECTION, _LEAST_KEPT = 12, 2


@dataclass(eq=False, repr=False, kw_only=True)
class LinearMethod(Method):
    """A method that makes the class means equal, and offers the setting `drop_quiet`."""

    _erases_only_means = True

    drop_quiet: bool = False

    @property
    def _keeps_task(self) -> bool:
        return self.drop_quiet

    @property
    def _could_drop_quiet(self) -> bool:
        return not self.drop_quiet

    def _steps(self, problem: Problem) -> Iterator[Step]:
        if not self.drop_quiet:
            return self._solve(problem)
        dimensions = problem.source.shape[1]
        if dimensions > MOST_QUIET_DIMENSIONS:
            raise InputError(
                "Removing the low-variance directions (drop_quiet) works for up to "
                f"{MOST_QUIET_DIMENSIONS:,} dimensions, but these vectors have {dimensions:,}. "
                "The eraser would be too large, because it stores every direction that it "
                "removes. Turn the setting off, or use vectors with fewer dimensions."
            )
        return (
            _without_low_variance(problem, s) if s.stop_reason else s for s in self._solve(problem)
        )


def _effective_rows(problem: Problem) -> float:
    """Return the effective sample size n1 n0 / n of the class whose mean is least certain.

    A continuous concept counts as two classes of equal size.
    """
    variances = [
        problem.targets(concept).var(axis=0) / (4 if concept.continuous else 1)
        for concept in problem.concepts
    ]
    return float(problem.sample.rows * min(v[v > 1e-12].min() for v in variances))


def _without_low_variance(problem: Problem, step: Step) -> Step:
    """Return the last step with an eraser that also removes the low-variance directions.

    The new eraser is an orthogonal projection. It keeps the task's directions, and the directions
    of highest variance among those that the step's eraser left.
    """
    frame = PCABasis.of(problem, orthonormal(removed_directions(step.eraser)))
    task_directions = frame.task_directions(problem.task_targets)
    count = max(_LEAST_KEPT, int(_effective_rows(problem) / _ROWS_A_DIRECTION))
    available = min(frame.width, problem.sample.dimensions - step.eraser.rank)
    if count + task_directions.shape[1] >= available:
        note = (
            "No low-variance direction was removed, because there are enough training rows to "
            "erase the concept from all the directions."
        )
        return replace(step, notes=(*step.notes, note))
    kept_directions = frame.axes @ orthonormal(
        np.hstack([task_directions, np.eye(frame.width, count)])
    )
    note = (
        f"The low-variance directions were removed too. The eraser keeps the {count:,} directions "
        f"with the most variance. With {counted(problem.sample.rows, 'training row')}, the "
        "concept can be erased reliably from only that many."
    )
    if task_directions.size:
        note += " It also keeps the directions that predict the task."
    narrowed = problem.step(complement(kept_directions))
    return replace(step, eraser=narrowed.eraser, gap_left=narrowed.gap_left, notes=(note,))
