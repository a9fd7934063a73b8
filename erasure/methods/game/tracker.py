"""Round Q to an eraser, keep the best one, and say when the game is over."""

from dataclasses import replace

import numpy as np

from erasure.methods.game.fantope import FantopePoint
from erasure.methods.problem import Problem, Step
from erasure.utils.arrays import Array
from erasure.utils.linalg import fix_signs, orthonormal

_EIGENVALUES_PAST_THE_RANK = 6


class RoundTracker:
    """`spare` holds directions to remove besides those that the game picks."""

    def __init__(
        self, problem: Problem, spare: Array, tol: float, max_rounds: int, notes: tuple[str, ...]
    ) -> None:
        self._problem = problem
        self._spare = spare
        self._tol = tol
        self._max_rounds = max_rounds
        self._notes = notes
        self._round = 0
        self._best: Step | None = None
        self._best_merit = -np.inf

    def record(self, relaxed: FantopePoint, loss: float) -> Step:
        self._round += 1
        removed = relaxed.rounded().cpu().numpy()
        spectrum = relaxed.spectrum(relaxed.rank + _EIGENVALUES_PAST_THE_RANK)
        if self._spare.size:
            removed = orthonormal(np.hstack([removed, self._spare]))
        return self._problem.step(
            fix_signs(removed),
            round=self._round,
            loss=loss,
            eigenvalues=tuple(spectrum.tolist()),
            notes=self._notes,
        )

    def judge(self, step: Step, merit: float | None, *, levelled_off: bool = False) -> Step:
        """Until a step has a `merit`, the latest counts as the best."""
        merit = -np.inf if merit is None else merit
        if self._best is None or merit >= self._best_merit:
            self._best, self._best_merit = step, merit
        if step.gap_left <= self._tol:
            return step.ending(step, "converged")
        if levelled_off:
            return step.ending(self._best, "levelled_off")
        if step.round >= self._max_rounds:
            return step.ending(
                self._best,
                "max_rounds",
                f"The game reached its limit of {step.round:,} rounds with gap_left at "
                f"{self._best.gap_left:.1e}. Raise max_rounds to let it go on.",
            )
        return replace(step, best=step is self._best)
