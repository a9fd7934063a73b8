"""The game's payoff: the predictor's loss on projected data, and its gradient."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from erasure.concept import Concept
from erasure.methods.game.losses import Loss
from erasure.sample import Sample

_BLOCKS = 8


@dataclass(frozen=True)
class Payoff:
    """`pull` is dL/d(P theta), so dL/dtheta = P pull and dL/dQ = -sym(theta pull')."""

    loss: float
    pull: Tensor
    bias_pull: Tensor


class Board:
    """The data on a device. Passes over it are in its own type; all else is float64."""

    def __init__(
        self, sample: Sample, concepts: Sequence[Concept], loss: str, device: torch.device
    ) -> None:
        self.device = device
        self.vectors = torch.from_numpy(sample.centred).to(device)
        # torch spreads a batch of thin products over its threads, but not always a single one.
        rows = sample.rows // _BLOCKS
        main, self._tail = self.vectors.tensor_split([_BLOCKS * rows])
        self._blocks = main.unflatten(0, (_BLOCKS, rows))
        self.loss = Loss(concepts, loss, device)
        blind_scores = self.loss.constant_scores.expand(-1, sample.rows)
        blind_loss, self._blind_slopes = self.loss(blind_scores)
        self.blind_loss = float(blind_loss)
        # A blind predictor's slopes are linear in the targets, so its part of every gradient is
        # known in float64. Float32 passes then err only on a part that shrinks as the game ends.
        targets, cross = (
            torch.tensor(part, device=device) for part in (sample.targets, sample.cross)
        )
        inverse = torch.linalg.pinv(targets.T @ targets / sample.rows, rtol=1e-12, hermitian=True)
        self.blind_pull = cross @ inverse @ (self._blind_slopes @ targets).T

    def scores(self, weights: Tensor) -> Tensor:
        narrow = weights.T.to(self.vectors.dtype).contiguous()
        blocks = narrow.expand(len(self._blocks), -1, -1).bmm(self._blocks.mT)
        return torch.cat([*blocks, narrow @ self._tail.T], dim=1).double()

    def back(self, slopes: Tensor) -> Tensor:
        count, rows, _ = self._blocks.shape
        main, tail = slopes.to(self.vectors.dtype).tensor_split([count * rows], dim=1)
        blocks = main.unflatten(1, (count, rows)).transpose(0, 1).contiguous().bmm(self._blocks)
        return (blocks.sum(dim=0) + tail @ self._tail).T.double()

    def payoff(self, weights: Tensor, bias: Tensor) -> Payoff:
        loss, slopes = self.loss(self.scores(weights) + bias)
        pull = self.blind_pull + self.back(slopes - self._blind_slopes)
        return Payoff(float(loss), pull, slopes.sum(dim=1, keepdim=True))

    def blind_payoff(self) -> Payoff:
        """The payoff at theta = 0 with the best constant, which needs no pass over the data."""
        return Payoff(self.blind_loss, self.blind_pull, self._blind_slopes.sum(dim=1, keepdim=True))

    def top_variance(self, seed: int, rounds: int = 6) -> float:
        """The top eigenvalue of the covariance, roughly, by power iteration."""
        rows, dimensions = self.vectors.shape
        start = np.random.default_rng(seed).standard_normal((dimensions, 1))
        direction = torch.tensor(start, device=self.device)
        for _ in range(rounds):
            direction = self.back(self.scores(direction / direction.norm())) / rows
        return float(direction.norm())
