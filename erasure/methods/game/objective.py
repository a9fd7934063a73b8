"""The loss that the game is played over, and the ridge-regularised predictor that lowers it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from erasure.dataset.concept import Concept
from erasure.methods.game.losses import Loss
from erasure.moments.sample import Sample


@dataclass(frozen=True)
class Payoff:
    """The loss L and its gradients.

    `pull` is dL/d(P theta), so dL/dtheta = P pull and dL/dQ = -sym(theta pull'). `bias_pull` is the
    gradient with respect to the bias.
    """

    loss: float
    pull: Tensor
    bias_pull: Tensor


class Objective:
    """The vectors and the loss, on a torch device.

    Passes over the vectors use their own floating-point type. Everything else is float64. The
    "blind" predictor is the best constant one, which ignores the vectors and scores at chance.
    """

    def __init__(
        self, sample: Sample, concepts: Sequence[Concept], loss: str, device: torch.device
    ) -> None:
        self.device = device
        self.vectors = torch.from_numpy(sample.centred).to(device)
        self.loss = Loss(concepts, loss, device)
        blind_scores = self.loss.constant_scores.expand(-1, sample.rows)
        chance_loss, self._blind_slopes = self.loss(blind_scores)
        self.chance_loss = float(chance_loss)
        # The gradient of a constant predictor is linear in the targets, so that part of every
        # gradient can be computed in float64. The rounding of float32 passes then affects only the
        # remainder, which shrinks as the game converges.
        targets, cross = (
            torch.tensor(part, device=device) for part in (sample.targets, sample.cross)
        )
        inverse = torch.linalg.pinv(targets.T @ targets / sample.rows, rtol=1e-12, hermitian=True)
        self.blind_pull = cross @ inverse @ (self._blind_slopes @ targets).T

    def _times(self, thin: Tensor, wide: Tensor) -> Tensor:
        """Return thin @ wide in float64, after computing it in the type of `wide`."""
        thin = thin.to(wide.dtype).contiguous()
        if self.device.type == "cpu":  # NumPy's thin products take half the time of torch's
            return torch.from_numpy(thin.numpy() @ wide.numpy()).double()
        return (thin @ wide).double()

    def scores(self, weights: Tensor) -> Tensor:
        """Return the linear scores of all the rows, with the shape (outputs, rows)."""
        return self._times(weights.T, self.vectors.T)

    def back(self, slopes: Tensor) -> Tensor:
        """Convert a gradient with respect to the scores to one with respect to the weights."""
        return self._times(slopes, self.vectors).T

    def payoff(self, weights: Tensor, bias: Tensor) -> Payoff:
        """Return the loss and its gradients for a predictor with these weights and this bias."""
        loss, slopes = self.loss(self.scores(weights) + bias)
        pull = self.blind_pull + self.back(slopes - self._blind_slopes)
        return Payoff(float(loss), pull, slopes.sum(dim=1, keepdim=True))

    def blind_payoff(self) -> Payoff:
        """Return the payoff of the best constant predictor, which needs no pass over the data."""
        return Payoff(
            self.chance_loss, self.blind_pull, self._blind_slopes.sum(dim=1, keepdim=True)
        )

    def top_variance(self, seed: int, rounds: int = 6) -> float:
        """Estimate the largest eigenvalue of the covariance by power iteration."""
        rows, dimensions = self.vectors.shape
        start = np.random.default_rng(seed).standard_normal((dimensions, 1))
        direction = torch.tensor(start, device=self.device)
        for _ in range(rounds):
            direction = self.back(self.scores(direction / direction.norm())) / rows
        return float(direction.norm())


Projection = Callable[[Tensor], Tensor]

_REFIT_BURST = 5
_REFIT_BURSTS = 30


class Predictor:
    """A linear predictor with a ridge penalty, trained by gradient descent.

    `curvature` bounds the loss's second derivative in theta, and so sets the step size.
    """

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
        """Return a predictor whose ridge is so weak that it can serve as a probe."""
        return cls(objective, curvature, ridge=curvature / 500)

    def payoff(self, keep: Projection) -> Payoff:
        return self.objective.payoff(keep(self.theta), self.bias)

    def descend(self, keep: Projection, *, momentum: bool = False) -> Payoff:
        """Take one gradient step on the vectors as erased by `keep`, with Nesterov momentum if
        asked.

        Return the payoff at the point where the step started.
        """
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
            if abs(earlier - loss) < 2e-4 * self.objective.chance_loss:
                break
        return loss
