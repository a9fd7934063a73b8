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


@torch.inference_mode()
def play_as_published(
    board: Board, referee: Referee, rank: int, spread: float, rates: Rates, seed: int
) -> Iterator[Step]:
    """`spread` restores the vectors' own scale, which the learning rates are relative to."""
    vectors = board.vectors * spread
    rows, dimensions = vectors.shape
    rng = np.random.default_rng(seed)
    start = rng.uniform(-1, 1, board.blind_pull.T.shape) / dimensions**0.5
    theta = vectors.new_tensor(start)
    bias = board.loss.constant_scores.to(vectors.dtype, copy=True)
    relaxed = vectors.new_full((dimensions,), rank / dimensions).diag()
    once = board.blind_pull.new_ones(dimensions)
    curvature = board.top_variance(seed) * board.loss.curvature
    probe = Predictor.weak(board, curvature)

    def payoff(batch: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        features = vectors.index_select(0, batch)
        scores = torch.addmm(bias, torch.addmm(theta, theta, relaxed, alpha=-1), features.T)
        loss, slopes = board.loss(scores, batch)
        slopes = slopes.to(vectors.dtype)
        return loss, slopes @ features, slopes.sum(dim=1, keepdim=True)

    while True:
        draws = rng.integers(rows, size=(STEPS_A_ROUND, 2, min(rates.batch_size, rows)))
        total = 0.0
        for descent_batch, ascent_batch in torch.tensor(draws, device=board.device):
            _, pull, bias_pull = payoff(descent_batch)
            theta.sub_(torch.addmm(pull, pull, relaxed, alpha=-1), alpha=rates.predictor)
            bias.sub_(bias_pull, alpha=rates.predictor)

            loss, pull, _ = payoff(ascent_batch)
            total += float(loss)
            if not total < 1e12:
                raise InputError(
                    f"The paper's solver diverged at learning rates {rates.predictor:g} and "
                    f"{rates.eraser:g}. Lower them, scale the vectors down, or use solver='fast'."
                )
            relaxed.addmm_(
                torch.cat([theta, pull]).T, torch.cat([pull, theta]), alpha=-rates.eraser / 2
            )
            values, basis = torch.linalg.eigh(relaxed)
            values = clip_to_trace(values.double(), once, rank)
            relaxed = (basis * values.to(basis.dtype)) @ basis.T

        point = FantopePoint(basis.flip(1).double(), values.flip(0), 0.0, rank)
        step = referee.record(point, total / STEPS_A_ROUND)
        merit = None if step.round % _ROUNDS_A_CHECKPOINT else probe.refit(point.rounded())
        yield referee.judge(step, merit)
