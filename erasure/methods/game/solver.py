"""The default solver, which uses full batches, a low-rank Q, and step sizes set from the data."""

from collections.abc import Iterator
from itertools import count

import numpy as np
import torch
from torch import Tensor

from erasure.methods.game.fantope import FantopePoint, RoundTracker
from erasure.methods.game.objective import Objective, Predictor
from erasure.methods.problem import Step

_WARM_UP_ROUNDS = 5
_PATIENCE = 3
_STRIDE = 1.6  # at 1 a round halves the gap; at 2 the eraser overshoots
# Short steps start to grow once Q leaves only this share of each of the concept's directions.
_NEARLY_REMOVED, _STEP_GROWTH = 0.02, 1.5
_LONGEST_SHORT_PHASE = 4  # in full steps, after which they grow in any case
_CHECK_EVERY = 10
_STARTS = 4
_SMALL_PROBLEM = 5_000_000


def _concept_axes(objective: Objective, span: int) -> tuple[Tensor, Tensor]:
    """Return a basis of the concept's subspace, and a matrix that balances the outputs.

    The matrix mixes the outputs so that the initial gradient along each axis has length 1.
    """
    axes, strengths, outputs = torch.linalg.svd(objective.blind_pull, full_matrices=False)
    return axes[:, :span], outputs[:span].T / strengths[:span]


@torch.inference_mode()
def play_in_full(
    objective: Objective, tracker: RoundTracker, span: int, seed: int, step_scale: float
) -> Iterator[Step]:
    """Play the game at a rank that can erase the concept completely, and yield each round.

    At this rank, the solution depends neither on the ridge nor on the classes' weights. Both are
    therefore chosen to make the game converge quickly.

    With a `step_scale` below 1, the eraser takes short steps while it shrinks the concept's
    directions. Its steps then grow to their full length, since nothing is left to watch.
    """
    # A rough curvature will do: the ridge is larger, and grows if it has to.
    curvature = objective.top_variance(seed, rounds=2) * objective.loss.curvature
    predictor = Predictor(objective, curvature, ridge=6 * curvature)
    relaxed = FantopePoint.centre(objective.vectors.shape[1], span, objective.device)
    _, balance = _concept_axes(objective, span)
    milestone, stalled = torch.inf, 0
    predictor.descend(relaxed.keep)  # the opening move, or the eraser would have nothing to answer
    for round_ in count(1):
        # With such a strong ridge, a step barely changes the gradient, so both players can use the
        # same pass over the data.
        payoff = predictor.descend(relaxed.keep)
        # The first steps are short. A full step would reach a true projection at once, and the app
        # would have no relaxed eraser to show.
        rate = _STRIDE * (curvature + predictor.ridge) * min(1, round_ / _WARM_UP_ROUNDS)
        relaxed = relaxed.step(
            -step_scale * rate * predictor.theta @ balance, payoff.pull @ balance
        )

        step = tracker.record(relaxed, payoff.loss, relaxed.relaxation())
        # The rounded eraser can be exact long before Q is, which would cut a slow game short.
        yield tracker.judge(step, merit=-step.gap_left, may_converge=step_scale == 1)
        if step_scale < 1:
            is_overdue = round_ * step_scale > _LONGEST_SHORT_PHASE
            if is_overdue or 1 - step.eigenvalues[span - 1] < _NEARLY_REMOVED:
                step_scale = min(1, step_scale * _STEP_GROWTH)
            continue

        # If progress stalls, raise the ridge. The predictor then converges faster, which stops the
        # two players from oscillating.
        on_course = round_ < _WARM_UP_ROUNDS or step.gap_left < milestone / 6
        stalled = 0 if on_course else stalled + 1
        if stalled == _PATIENCE and predictor.ridge < 1e12 * curvature:
            predictor.ridge *= 4
            predictor.theta = predictor.theta / 4
            stalled = 0
        if stalled == 0:
            milestone = step.gap_left


@torch.inference_mode()
def play_in_part(
    objective: Objective, tracker: RoundTracker, rank: int, span: int, seed: int, step_scale: float
) -> Iterator[Step]:
    """Play the game at a rank that is too low to erase the concept, and yield each round.

    The best eraser is the one under which a refitted probe does worst. With many classes the game
    has local optima, which differ in the classes that they merge. Small problems are therefore
    played again from random starts.
    """
    curvature = objective.top_variance(seed) * objective.loss.curvature
    axes, _ = _concept_axes(objective, span)
    worth_repeating = span > 3 and objective.vectors.numel() * span <= _SMALL_PROBLEM
    starts = _STARTS if worth_repeating else 1
    rng = np.random.default_rng(seed)
    for attempt in range(starts):
        relaxed = FantopePoint.centre(objective.vectors.shape[1], rank, objective.device)
        predictor = Predictor(objective, curvature, ridge=curvature / 10 if attempt else curvature)
        if attempt:
            mix = torch.tensor(rng.standard_normal((span, rank)), device=objective.device)
            start = axes @ torch.linalg.qr(mix)[0]
            relaxed = relaxed.step(start, start)
        is_last = attempt == starts - 1
        yield from _play_from_start(tracker, predictor, relaxed, axes, step_scale, last=is_last)


def _play_from_start(
    tracker: RoundTracker,
    predictor: Predictor,
    relaxed: FantopePoint,
    axes: Tensor,
    step_scale: float,
    *,
    last: bool,
) -> Iterator[Step]:
    """Play from one start, lowering the ridge, until a refitted probe's loss levels off."""
    objective, curvature = predictor.objective, predictor.curvature
    probe = Predictor.weak(objective, curvature)
    milestone, stalled = -torch.inf, 0
    while stalled < _PATIENCE:
        for _ in range(3):
            predictor.descend(relaxed.keep, momentum=True)
        payoff = predictor.payoff(relaxed.keep)
        # Q moves only inside the concept's subspace. Tilting out of it would cost nothing against
        # a regularised predictor, but an unregularised one could recover the removed coordinate.
        theta, pull = (axes @ (axes.T @ part) for part in (predictor.theta, payoff.pull))
        size, force = (torch.linalg.matrix_norm(p, 2) for p in (predictor.theta, payoff.pull))
        move = -2 * step_scale * theta / (size * (force + curvature * size / 2))
        relaxed = relaxed.step(move, pull)
        predictor.ridge = max(0.9 * predictor.ridge, probe.ridge)

        step = tracker.record(relaxed, payoff.loss, relaxed.relaxation())
        merit = None if step.round % _CHECK_EVERY else probe.refit(relaxed.rounded())
        if merit is not None and merit > milestone + 1e-3 * objective.chance_loss:
            milestone, stalled = merit, 0
        elif merit is not None and predictor.ridge == probe.ridge:
            stalled += 1
        yield tracker.judge(step, merit, levelled_off=last and stalled == _PATIENCE)
