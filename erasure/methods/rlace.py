"""R-LACE: relaxed linear adversarial concept erasure (Ravfogel et al., 2022)."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from erasure.dataset.concept import Concept
from erasure.dataset.split import stratified_sample
from erasure.errors import InputError, counted
from erasure.methods.game.fantope import RoundTracker
from erasure.methods.game.objective import Objective
from erasure.methods.game.paper import Rates, play_as_published
from erasure.methods.game.solver import play_in_full, play_in_part
from erasure.methods.game.threads import one_torch_thread
from erasure.methods.problem import Problem, Step, span_notes
from erasure.methods.quiet import LinearMethod
from erasure.moments.sample import Sample
from erasure.utils.limits import MANY_CLASSES
from erasure.utils.linalg import leading_directions, quietest_directions

# Minibatch noise keeps the paper's solver from going much lower.
_TOLERANCES = {"fast": 1e-6, "paper": 1e-2}
_MOST_SCORES = 250_000


@dataclass(eq=False, repr=False, kw_only=True)
class RLACE(LinearMethod):
    """Find the orthogonal projection that most raises the best linear predictor's loss.

    rank: the number of directions to remove. None takes the least that can erase the concept.
    loss: the predictor's, for classes: "logistic", "hinge", "squared-hinge" or "squared".
    solver: "fast" needs no tuning, and "paper" is the published minibatch algorithm.
    tol: the game ends at this `gap_left`. "auto" is 1e-6, or 0.01 for the paper's solver.
    max_rounds: the game ends here regardless.
    predictor_lr, eraser_lr, batch_size: the step sizes and rows a step of the paper's solver.
    device: a torch device. "auto" uses CUDA when there is one.
    random_state: the seed for the start and the minibatches.
    drop_quiet: also remove the directions of least variance, so that it holds on new rows.
    kind: "auto", "classes" or "continuous", or a list with one for each concept.
    keep_mean: project about the data's mean. False gives the plain x -> Px.
    task_kind: as `kind`, for the task.

    >>> data = erasure.load("demo:reviews")
    >>> RLACE().fit(data.vectors, data.columns["site"]).stop_reason_
    'converged'
    """

    _name = "rlace"

    loss: str = "logistic"
    solver: str = "fast"
    tol: float | str = "auto"
    max_rounds: int = 1000
    predictor_lr: float = 0.005
    eraser_lr: float = 0.005
    batch_size: int = 128
    device: str = "auto"
    random_state: Any = 0

    def _solve(self, problem: Problem) -> Iterator[Step]:
        game = self._play(problem)
        while True:
            with one_torch_thread():
                step = next(game)
            yield step
            if step.stop_reason:
                return

    def _play(self, problem: Problem) -> Iterator[Step]:
        sample, concepts = problem.sample_within, problem.erased
        rank = problem.rank_or_span(sample.span)
        paper = self.solver == "paper" and sample.span > 0
        played = rank if paper else min(rank, sample.span)
        board = sample, concepts
        if not paper and 0 < played < sample.span and len(concepts) == 1:
            board = _thinned(sample, concepts[0])
        objective = Objective(*board, self.loss, _device(self.device))
        spare = np.empty((sample.dimensions, 0))
        if rank > played:
            taken = leading_directions(sample.cross, sample.span)
            spare = quietest_directions(sample.centred, taken, rank - played, problem.seed)
        notes = span_notes(rank, sample.span) or (self._note_at_full_rank(rank, sample.span),)
        if played == 0:
            loss = objective.chance_loss
            yield problem.step(spare, loss=loss, stop_reason="nothing_to_erase", notes=notes)
            return

        tol = _TOLERANCES[self.solver] if self.tol == "auto" else float(self.tol)
        tracker = RoundTracker(problem, spare, tol, self.max_rounds, notes)
        if paper:
            rates = Rates(self.predictor_lr, self.eraser_lr, self.batch_size)
            game = play_as_published(objective, tracker, rank, sample.spread, rates, problem.seed)
        elif played == sample.span:
            game = play_in_full(objective, tracker, sample.span, problem.seed)
        else:
            game = play_in_part(objective, tracker, rank, sample.span, problem.seed)
        yield from game

    def _equivalent(self) -> str:
        """Name the closed form that the game ends at."""
        return (
            "mean projection: it removes the directions in which the vectors covary with the "
            "concept"
        )

    def _note_at_full_rank(self, rank: int, span: int) -> str:
        if rank == span:
            return f"At this rank the game's answer equals {self._equivalent()}."
        note = (
            f"The concept spans {counted(span, 'direction')}; {rank - span} more were not needed."
        )
        if self.solver == "paper":
            return note
        return f"{note} They were spent where the data varies least."


def _thinned(sample: Sample, concept: Concept) -> tuple[Sample, tuple[Concept, ...]]:
    """A pass scores every class for every row. With many classes, fewer rows play: a sample,
    shifted so that each class keeps its exact mean."""
    count = max(_MOST_SCORES // sample.targets.shape[1], 20 * sample.dimensions)
    if len(concept.classes) <= MANY_CLASSES or count >= sample.rows:
        return sample, (concept,)
    rows = stratified_sample([concept], count, least=2)
    few, vectors = concept.take(rows), sample.centred[rows]
    for code in np.unique(few.values):
        mean = sample.centred[concept.values == code].mean(axis=0, dtype=np.float64)
        vectors[few.values == code] += mean - vectors[few.values == code].mean(axis=0)
    return Sample(vectors, [few.targets()]), (few,)


def _device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return torch.zeros(1, dtype=torch.float64, device=name).device
    except (RuntimeError, AssertionError, TypeError, ImportError) as error:
        raise InputError(
            f"The device {name!r} cannot be used ({error}). Use 'auto' or 'cpu'."
        ) from error
