"""R-LACE: relaxed linear adversarial concept erasure (Ravfogel et al., 2022)."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from erasure.errors import InputError, counted
from erasure.linalg import leading_directions, quietest_directions
from erasure.methods.base import Method
from erasure.methods.game.board import Board
from erasure.methods.game.referee import Referee
from erasure.methods.game.solver import play_in_full, play_in_part
from erasure.methods.problem import NOTHING_TO_ERASE, Problem, Step


class RLACE(Method):
    """Find the orthogonal projection that most raises the best linear predictor's loss.

    `rank` is the number of directions to remove; None takes the least that can erase the
    concept. `device="auto"` uses CUDA when there is one. docs/methods.md has the other settings.
    """

    _name = "rlace"

    def __init__(
        self,
        rank: int | None = None,
        *,
        loss: str = "logistic",
        tol: float | str = "auto",
        max_rounds: int = 1000,
        kind: Any = "auto",
        keep_mean: bool = True,
        device: str = "auto",
        random_state: Any = 0,
    ) -> None:
        self.rank = rank
        self.loss = loss
        self.tol = tol
        self.max_rounds = max_rounds
        self.kind = kind
        self.keep_mean = keep_mean
        self.device = device
        self.random_state = random_state

    def _solve(self, problem: Problem) -> Iterator[Step]:
        sample = problem.sample
        rank = problem.rank_or_span(sample.span)
        board = Board(sample, problem.concepts, self.loss, _device(self.device))
        spare = np.empty((sample.dimensions, 0))
        if rank > sample.span:
            taken = leading_directions(sample.cross @ sample.mixing, sample.span)
            spare = quietest_directions(sample.centred, taken, rank - sample.span, problem.seed)
        notes = _notes(rank, sample.span)
        if sample.span == 0:
            yield problem.step(
                spare, loss=board.blind_loss, stop_reason="nothing_to_erase", notes=notes
            )
            return

        tol = 1e-6 if self.tol == "auto" else float(self.tol)
        referee = Referee(problem, spare, tol, self.max_rounds, notes)
        if rank >= sample.span:
            game = play_in_full(board, referee, sample.span, problem.seed)
        else:
            game = play_in_part(board, referee, rank, sample.span, problem.seed)
        for step in game:
            yield step
            if step.stop_reason:
                return


def _device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return torch.zeros(1, dtype=torch.float64, device=name).device
    except (RuntimeError, AssertionError, TypeError, ImportError) as error:
        raise InputError(
            f"The device {name!r} cannot be used ({error}). Use 'auto' or 'cpu'."
        ) from error


def _notes(rank: int, span: int) -> tuple[str, ...]:
    spans = f"The concept spans {counted(span, 'direction')}"
    if span == 0:
        return (NOTHING_TO_ERASE,)
    if rank < span:
        return (f"{spans}, so removing {rank} cannot erase all of it.",)
    if rank > span:
        return (
            f"{spans}, so the other {rank - span} were not needed. They were spent where the "
            "data varies least.",
        )
    return (
        "At this rank the game's answer equals mean projection: it removes the directions in "
        "which the class means differ.",
    )
