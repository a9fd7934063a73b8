"""The Fantope {0 <= Q <= I, trace Q = k}, and the rounding of its points to erasers."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from erasure.methods.problem import Problem, Relaxation, Step
from erasure.utils.arrays import Array
from erasure.utils.linalg import fix_signs, orthonormal

_SAME_EIGENVALUE = 1e-13
_LEAST_REPORTED_EIGENVALUE = 1e-5


def clip_to_trace(values: Tensor, copies: Tensor, trace: int) -> Tensor:
    """Return clip(values - shift, 0, 1), with the shift that makes the result sum to `trace`.

    `copies` says how many times each value counts. The sum is piecewise linear in the shift, so the
    shift is computed exactly from the breakpoints.
    """
    breaks, order = torch.cat([values, values - 1]).sort(descending=True)
    slopes = torch.cat([copies, -copies])[order].cumsum(0)[:-1]
    sums = (slopes * -breaks.diff()).cumsum(0)
    piece = int((sums < trace).sum().clamp(max=len(sums) - 1))
    shift = breaks[piece + 1] + (sums[piece] - trace) / slopes[piece].clamp(min=1)
    return (values - shift).clamp(0, 1)


@dataclass(frozen=True)
class FantopePoint:
    """A relaxed eraser Q, stored in low-rank form so that no d x d matrix is needed.

    Q = basis diag(values) basis' + rest (I - basis basis'), with `values` in descending order.
    """

    basis: Tensor
    values: Tensor
    rest: float
    rank: int

    @classmethod
    def centre(cls, dimensions: int, rank: int, device: torch.device) -> "FantopePoint":
        """Return Q = (k / d) I, which prefers no direction."""
        basis = torch.zeros((dimensions, 0), dtype=torch.float64, device=device)
        return cls(basis, basis.new_zeros(0), rank / dimensions, rank)

    def keep(self, columns: Tensor) -> Tensor:
        """Apply the relaxed eraser, and return (I - Q) @ columns."""
        inside = (self.values - self.rest)[:, None] * (self.basis.T @ columns)
        return (1 - self.rest) * columns - self.basis @ inside

    def step(self, first: Tensor, second: Tensor) -> "FantopePoint":
        """Return the point of the Fantope that is closest to Q + sym(first @ second')."""
        basis, coordinates = torch.linalg.qr(torch.cat([self.basis, first, second], dim=1))
        old, a, b = coordinates.split([len(self.values), first.shape[1], second.shape[1]], dim=1)
        small = (old * (self.values - self.rest)) @ old.T + (a @ b.T + b @ a.T) / 2
        offsets, vectors = torch.linalg.eigh(small)

        # Outside the span, every eigenvalue is still `rest`.
        outside = basis.shape[0] - basis.shape[1]
        values = torch.cat([offsets.flip(0), offsets.new_zeros(1)]) + self.rest
        copies = torch.ones_like(values)
        copies[-1] = outside
        values = clip_to_trace(values, copies, self.rank)
        values, rest = values[:-1], float(values[-1])

        is_stored = (values - rest).abs() > _SAME_EIGENVALUE
        is_stored[: self.rank] = True
        return FantopePoint(
            basis @ vectors.flip(1)[:, is_stored], values[is_stored], rest, self.rank
        )

    def rounded(self) -> Tensor:
        """Return the top k eigenvectors of Q, which define the closest true projection."""
        return self.basis[:, : self.rank]

    def relaxation(self) -> Relaxation:
        """Return I - Q as arrays, without the many directions that it hardly changes."""
        offsets = self.values - self.rest
        is_reported = offsets.abs() > _LEAST_REPORTED_EIGENVALUE
        basis = self.basis[:, is_reported].cpu().numpy()
        return Relaxation(1 - self.rest, basis * offsets[is_reported].cpu().numpy(), basis.T)

    def spectrum(self, count: int) -> Tensor:
        """Return the `count` largest eigenvalues of Q."""
        others = min(count, self.basis.shape[0] - len(self.values))
        values = torch.cat([self.values, self.values.new_full((others,), self.rest)])
        return values.sort(descending=True).values[:count]


_EIGENVALUES_PAST_THE_RANK = 6


class RoundTracker:
    """Turn the game's rounds into steps, remember the best one, and decide when to stop.

    `spare` holds directions to remove in addition to those that the game chooses.
    """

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

    def record(
        self, relaxed: FantopePoint, loss: float, relaxation: Relaxation | None = None
    ) -> Step:
        """Count a round, and return its step, with `relaxed` rounded to a true projection."""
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
            relaxation=relaxation,
        )

    def judge(
        self,
        step: Step,
        merit: float | None,
        *,
        levelled_off: bool = False,
        may_converge: bool = True,
    ) -> Step:
        """Return the step, marked as the best so far or as the last one where that applies.

        A higher `merit` is better. Until some step has a merit, the latest step counts as the best.
        """
        merit = -np.inf if merit is None else merit
        if self._best is None or merit >= self._best_merit:
            self._best, self._best_merit = step, merit
        if may_converge and step.gap_left <= self._tol:
            return step.ending(step, "converged")
        if levelled_off:
            return step.ending(self._best, "levelled_off")
        if step.round >= self._max_rounds:
            return step.ending(
                self._best,
                "max_rounds",
                f"R-LACE reached its limit of {step.round:,} rounds before it converged. "
                f"{100 * self._best.gap_left:.3g}% of the difference between the class means "
                "remains. Raise the maximum number of rounds (max_rounds) to let it go on.",
            )
        return replace(step, best=step is self._best)
