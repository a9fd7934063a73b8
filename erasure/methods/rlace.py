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

    The projection is learned in a game. In each round, a predictor tries to lower its loss on the
    concept, and the eraser tries to raise it.

    rank: the number of directions to remove. None takes the fewest that can erase the concept.
    loss: the predictor's loss for classes, which is "logistic", "hinge", "squared-hinge" or
        "squared". A continuous concept always uses the squared loss.
    solver: "fast" needs no tuning, and "paper" is the published minibatch algorithm.
    tol: stop when only this share of the difference between the class means remains (`gap_left_`).
        "auto" is 1e-6, or 0.01 for the paper's solver.
    max_rounds: stop after this many rounds, even if `tol` has not been reached.
    step_scale: the length of the eraser's steps in the fast solver, from 0.01 to 1. Shorter steps
        spread the game over more rounds. They lead to the same eraser, to within `tol`, if the rank
        is high enough to erase the concept completely.
    predictor_lr, eraser_lr, batch_size: the two learning rates and the rows per minibatch. Only the
        paper's solver uses them.
    device: a torch device. "auto" uses CUDA if it is available.
    random_state: the seed for the starting point and the minibatches.
    drop_quiet: also remove the low-variance directions, so that the erasure holds better on
        held-out rows.
    kind: how to read the labels, as "auto", "classes" or "continuous". A list gives one kind for
        each concept.
    keep_mean: project about the data's mean, so that the mean is unchanged. False gives the plain
        projection x -> Px.
    task_kind: how to read the task's labels, with the same choices as `kind`.

    >>> data = erasure.load("demo:reviews")
    >>> RLACE().fit(data.vectors, data.columns["site"]).stop_reason_
    'converged'
    """

    _name = "rlace"

    loss: str = "logistic"
    solver: str = "fast"
    tol: float | str = "auto"
    max_rounds: int = 1000
    step_scale: float = 1.0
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
        """Set up the game, and yield the steps of the solver that suits the settings."""
        sample, concepts = problem.sample_within, problem.erased
        rank = problem.rank_or_span(sample.span)
        paper = self.solver == "paper" and sample.span > 0
        game_rank = rank if paper else min(rank, sample.span)
        game_data = sample, concepts
        if not paper and 0 < game_rank < sample.span and len(concepts) == 1:
            game_data = _subsampled(sample, concepts[0])
        objective = Objective(*game_data, self.loss, _device(self.device))
        extra_directions = np.empty((sample.dimensions, 0))
        if rank > game_rank:
            concept_directions = leading_directions(sample.cross, sample.span)
            extra_directions = quietest_directions(
                sample.centred, concept_directions, rank - game_rank, problem.seed
            )
        notes = span_notes(rank, sample.span) or (self._note_at_full_rank(rank, sample.span),)
        if game_rank == 0:
            loss = objective.chance_loss
            yield problem.step(
                extra_directions, loss=loss, stop_reason="nothing_to_erase", notes=notes
            )
            return

        tol = _TOLERANCES[self.solver] if self.tol == "auto" else float(self.tol)
        tracker = RoundTracker(problem, extra_directions, tol, self.max_rounds, notes)
        if paper:
            rates = Rates(self.predictor_lr, self.eraser_lr, self.batch_size)
            game = play_as_published(objective, tracker, rank, sample.spread, rates, problem.seed)
        elif game_rank == sample.span:
            game = play_in_full(objective, tracker, sample.span, problem.seed, self.step_scale)
        else:
            game = play_in_part(
                objective, tracker, rank, sample.span, problem.seed, self.step_scale
            )
        yield from game

    def _equivalent(self) -> str:
        """Describe the closed-form method that gives the same eraser as the converged game."""
        return (
            "mean projection, which removes the directions in which the vectors are correlated "
            "with the concept"
        )

    def _note_at_full_rank(self, rank: int, span: int) -> str:
        """Return the note for a rank that is high enough to erase the concept completely."""
        if rank == span:
            return f"At this rank, the eraser that R-LACE converges to equals {self._equivalent()}."
        note = (
            f"The concept spans {counted(span, 'direction')}, so the rank is {rank - span} higher "
            "than needed."
        )
        if self.solver == "paper":
            return note
        return (
            f"{note} The extra rank was used to remove the directions in which the data varies "
            "least."
        )


def _subsampled(sample: Sample, concept: Concept) -> tuple[Sample, tuple[Concept, ...]]:
    """Return a smaller sample if the concept has many classes, and otherwise the full sample.

    Each pass scores every class for every row, which is slow with many classes. The sampled rows
    are shifted so that each class keeps its exact mean.
    """
    count = max(_MOST_SCORES // sample.targets.shape[1], 20 * sample.dimensions)
    if len(concept.classes) <= MANY_CLASSES or count >= sample.rows:
        return sample, (concept,)
    rows = stratified_sample([concept], count, least=2)
    sampled, vectors = concept.take(rows), sample.centred[rows]
    for code in np.unique(sampled.values):
        mean = sample.centred[concept.values == code].mean(axis=0, dtype=np.float64)
        vectors[sampled.values == code] += mean - vectors[sampled.values == code].mean(axis=0)
    return Sample(vectors, [sampled.targets()]), (sampled,)


def _device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return torch.zeros(1, dtype=torch.float64, device=name).device
    except (RuntimeError, AssertionError, TypeError, ImportError) as error:
        raise InputError(
            f"The device {name!r} cannot be used ({error}). Use 'auto' or 'cpu'."
        ) from error
