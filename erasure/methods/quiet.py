"""Drop the quiet directions as well, so that an erasure holds on new rows.

The error in an estimated gap leaks as much through a quiet direction as through a loud one, and the
quiet ones hold little else.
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

# With this much evidence for each direction that stays, the best probe's AUC is about 0.58.
_ROWS_A_DIRECTION, _LEAST_KEPT = 12, 2


@dataclass(eq=False, repr=False, kw_only=True)
class LinearMethod(Method):
    """One that erases the concept's means."""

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
        if (dimensions := problem.source.shape[1]) > MOST_QUIET_DIMENSIONS:
            raise InputError(
                f"drop_quiet takes up to {MOST_QUIET_DIMENSIONS:,} dimensions, not {dimensions:,}, "
                "because its eraser holds every direction that goes. Turn it off, or use fewer."
            )
        return (_narrowed(problem, s) if s.stop_reason else s for s in self._solve(problem))


def _evidence(problem: Problem) -> float:
    """n1 n0 / n for the class that is known least well. A quantity counts as two halves."""
    variances = [
        problem.targets(concept).var(axis=0) / (4 if concept.continuous else 1)
        for concept in problem.concepts
    ]
    return float(problem.sample.rows * min(v[v > 1e-12].min() for v in variances))


def _narrowed(problem: Problem, step: Step) -> Step:
    """An orthogonal projection onto the loudest directions that are left, and the task's."""
    frame = PCABasis.of(problem, orthonormal(removed_directions(step.eraser)))
    pinned = frame.task_directions(problem.task_targets)
    count = max(_LEAST_KEPT, int(_evidence(problem) / _ROWS_A_DIRECTION))
    if count + pinned.shape[1] >= min(frame.width, problem.sample.dimensions - step.eraser.rank):
        return replace(step, notes=(*step.notes, "Rows are many, so no direction was too quiet."))
    kept = frame.axes @ orthonormal(np.hstack([pinned, np.eye(frame.width, count)]))
    note = (
        f"The quiet directions went too. Those that stay are the {count:,} loudest, as many as "
        f"{counted(problem.sample.rows, 'fit row')} can clear"
        f"{', and those that predict the task' * bool(pinned.size)}."
    )
    narrowed = problem.step(complement(kept))
    return replace(step, eraser=narrowed.eraser, gap_left=narrowed.gap_left, notes=(note,))
