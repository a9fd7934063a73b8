"""The minimising player: a linear model with a ridge."""

from collections.abc import Callable

import torch
from torch import Tensor

from erasure.methods.game.objective import Objective, Payoff

Projection = Callable[[Tensor], Tensor]

_REFIT_BURST = 5
_REFIT_BURSTS = 30


class Predictor:
    """`curvature` bounds the loss's second derivative in theta, and so sets the step."""

    def __init__(self, objective: Objective, curvature: float, ridge: float) -> None:
        self.objective = objective
        self.curvature = curvature
        self.ridge = ridge
        self.theta = torch.zeros_like(objective.blind_pull)
        self.bias = objective.loss.constant_scores
        self._velocity = torch.zeros_like(self.theta)
        self._moved = False

    @classmethod
    def weak(cls, objective: Objective, curvature: float) -> "Predictor":
        """With so little ridge that it can serve as a probe."""
        return cls(objective, curvature, ridge=curvature / 500)

    def payoff(self, keep: Projection) -> Payoff:
        return self.objective.payoff(keep(self.theta), self.bias)

    def descend(self, keep: Projection, *, momentum: bool = False) -> Payoff:
        """One gradient step, Nesterov's if asked. Returns the payoff where it started."""
        root = (self.ridge / (self.curvature + self.ridge)) ** 0.5
        start = self.theta + (1 - root) / (1 + root) * self._velocity if momentum else self.theta
        payoff = (
            self.objective.payoff(keep(start), self.bias)
            if self._moved
            else self.objective.blind_payoff()
        )
        self._moved = True
        theta = start - (keep(payoff.pull) + self.ridge * start) / (self.curvature + self.ridge)
        self.theta, self._velocity = theta, theta - self.theta
        self.bias = self.bias - payoff.bias_pull / self.objective.loss.curvature
        return payoff

    def refit(self, removed: Tensor) -> float:
        """Train against a true projection until the loss settles, and return that loss."""

        def keep(columns: Tensor) -> Tensor:
            return columns - removed @ (removed.T @ columns)

        loss = torch.inf
        for _ in range(_REFIT_BURSTS):
            losses = [self.descend(keep, momentum=True).loss for _ in range(_REFIT_BURST)]
            earlier, loss = loss, losses[-1]
            if abs(earlier - loss) < 2e-4 * self.objective.blind_loss:
                break
        return loss
