"""The published algorithm: minibatch SGD on a dense Q, with an eigendecomposition at every step."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from erasure.errors import InputError
from erasure.methods.game.fantope import FantopePoint, RoundTracker, clip_to_trace
from erasure.methods.game.objective import Objective, Predictor
from erasure.methods.problem import Step

STEPS_A_ROUND = 50
_ROUNDS_A_CHECKPOINT = 20


@dataclass(frozen=True)
class Rates:
    predictor: float
    eraser: float
    batch_size: int


class Move(NamedTuple):
    """The state after both players have taken one step.

    Q is `basis` diag(`values`) `basis`', with the values in ascending order.
    """

    theta: Tensor
    basis: Tensor
    values: Tensor
    loss: float


@torch.inference_mode()
def published_moves(
    objective: Objective,
    rank: int,
    spread: float,
    rates: Rates,
    seed: int,
    opening: Tensor | None = None,
) -> Iterator[Move]:
    """Run the published algorithm without end, and yield the state after each step.

    `spread` restores the vectors' original scale, to which the learning rates refer. If `opening`
    is given, Q starts there and the predictor starts at zero.
    """
    vectors = objective.vectors * spread
    rows, dimensions = vectors.shape
    rng = np.random.default_rng(seed)
    start = rng.uniform(-1, 1, objective.blind_pull.T.shape) / dimensions**0.5
    theta = vectors.new_tensor(start)
    bias = objective.loss.constant_scores.to(vectors.dtype, copy=True)
    relaxed = vectors.new_full((dimensions,), rank / dimensions).diag()
    if opening is not None:
        theta, relaxed = 0 * theta, opening.to(relaxed, copy=True)
    copies = objective.blind_pull.new_ones(dimensions)

    def payoff(batch: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        features = vectors.index_select(0, batch)
        scores = torch.addmm(bias, torch.addmm(theta, theta, relaxed, alpha=-1), features.T)
        loss, slopes = objective.loss(scores, batch)
        slopes = slopes.to(vectors.dtype)
        return loss, slopes @ features, slopes.sum(dim=1, keepdim=True)

    while True:
        draws = rng.integers(rows, size=(STEPS_A_ROUND, 2, min(rates.batch_size, rows)))
        for descent_batch, ascent_batch in torch.tensor(draws, device=objective.device):
            _, pull, bias_pull = payoff(descent_batch)
            theta = theta.sub(torch.addmm(pull, pull, relaxed, alpha=-1), alpha=rates.predictor)
            bias.sub_(bias_pull, alpha=rates.predictor)

            loss, pull, _ = payoff(ascent_batch)
            if not loss < 1e12:
                raise InputError(
                    f"The paper's solver diverged at learning rates {rates.predictor:g} and "
                    f"{rates.eraser:g}. Lower them, scale the vectors down, or use solver='fast'."
                )
            relaxed.addmm_(
                torch.cat([theta, pull]).T, torch.cat([pull, theta]), alpha=-rates.eraser / 2
            )
            values, basis = torch.linalg.eigh(relaxed)
            values = clip_to_trace(values.double(), copies, rank)
            relaxed = (basis * values.to(basis.dtype)) @ basis.T
            yield Move(theta, basis, values, float(loss))


@torch.inference_mode()
def play_as_published(
    objective: Objective, tracker: RoundTracker, rank: int, spread: float, rates: Rates, seed: int
) -> Iterator[Step]:
    """Run the published algorithm, and yield a step for each round of `STEPS_A_ROUND` updates."""
    probe = Predictor.weak(objective, objective.top_variance(seed) * objective.loss.curvature)
    total = 0.0
    for count, move in enumerate(published_moves(objective, rank, spread, rates, seed), start=1):
        total += move.loss
        if count % STEPS_A_ROUND == 0:
            point = FantopePoint(move.basis.flip(1).double(), move.values.flip(0), 0.0, rank)
            step, total = tracker.record(point, total / STEPS_A_ROUND), 0.0
            merit = None if step.round % _ROUNDS_A_CHECKPOINT else probe.refit(point.rounded())
            yield tracker.judge(step, merit)
