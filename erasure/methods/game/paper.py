"""The published algorithm: minibatch SGD on a dense Q, with an eigendecomposition at every step."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from erasure.errors import InputError
from erasure.methods.game.board import Board
from erasure.methods.game.fantope import FantopePoint, clip_to_trace
from erasure.methods.game.predictor import Predictor
from erasure.methods.game.referee import Referee
from erasure.methods.problem import Step

STEPS_A_ROUND = 50
_ROUNDS_A_CHECKPOINT = 20


@dataclass(frozen=True)
class Rates:
    predictor: float
    eraser: float
    batch_size: int


def play_as_published(
    board: Board, referee: Referee, rank: int, spread: float, rates: Rates, seed: int
) -> Iterator[Step]:
    """`spread` restores the vectors' own scale, which the learning rates are relative to."""
    vectors = board.vectors * spread
    rows, dimensions = vectors.shape
    rng = np.random.default_rng(seed)
    start = rng.uniform(-1, 1, board.blind_pull.T.shape) / dimensions**0.5
    theta = vectors.new_tensor(start)
    bias = board.loss.constant_scores.clone()
    relaxed = vectors.new_full((dimensions,), rank / dimensions).diag()
    once = bias.new_ones(dimensions)
    curvature = board.top_variance(seed) * board.loss.curvature
    probe = Predictor.weak(board, curvature)

    def payoff(batch: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        features = vectors[batch]
        loss, slopes = board.loss((theta - theta @ relaxed) @ features.T + bias, batch)
        return loss, slopes.to(vectors.dtype) @ features, slopes.sum(dim=1, keepdim=True)

    while True:
        draws = rng.integers(rows, size=(STEPS_A_ROUND, 2, min(rates.batch_size, rows)))
        total = 0.0
        for descent_batch, ascent_batch in torch.tensor(draws, device=board.device):
            _, pull, bias_pull = payoff(descent_batch)
            theta -= rates.predictor * (pull - pull @ relaxed)
            bias -= rates.predictor * bias_pull

            loss, pull, _ = payoff(ascent_batch)
            ascent = theta.T @ pull * (-rates.eraser / 2)
            if not float(ascent.abs().sum()) < 1e12:
                raise InputError(
                    f"The paper's solver diverged at learning rates {rates.predictor:g} and "
                    f"{rates.eraser:g}. Lower them, scale the vectors down, or use solver='fast'."
                )
            values, basis = torch.linalg.eigh(relaxed + ascent + ascent.T)
            values = clip_to_trace(values.double(), once, rank)
            relaxed = (basis * values.to(basis.dtype)) @ basis.T
            total += float(loss)

        point = FantopePoint(basis.flip(1).double(), values.flip(0), 0.0, rank)
        step = referee.record(point, total / STEPS_A_ROUND)
        merit = None if step.round % _ROUNDS_A_CHECKPOINT else probe.refit(point.rounded())
        yield referee.judge(step, merit)
