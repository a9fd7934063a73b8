"""Chapter 4: the paper's solver, move by move."""

from itertools import islice

import numpy as np
import torch

from erasure.display.figures.film import Film, Scene, lines_along
from erasure.display.figures.style import ACCENT, GREY, SECOND
from erasure.display.lessons.toys import CONCEPT_ANGLE, clouds, quarter_turn, two_classes, unit
from erasure.methods.game.objective import Objective
from erasure.methods.game.paper import Rates, published_moves
from erasure.moments.sample import Sample
from erasure.utils.arrays import Array

ROUNDS = 88
# On all the rows at once, any rates would settle in the end. Batches keep the circling going.
_BATCH = 32
RATES = {"Settle": Rates(1, 0.05, _BATCH), "Circle": Rates(0.04, 20, _BATCH)}
_ROWS, _DRAWN_EVERY = 2000, 10
_OPENING_ANGLE = 10


def objective_of(points: Array, labels: Array) -> tuple[Objective, float]:
    """With the spread that it divided the points by."""
    concept = two_classes(labels)
    sample = Sample(points, [concept.targets()])
    return Objective(sample, [concept], "logistic", torch.device("cpu")), sample.spread


def play(points: Array, labels: Array, rates: Rates) -> tuple[Array, Array]:
    """After each player's move: the removed direction's angle, and the predictor's weights."""
    objective, spread = objective_of(points, labels)
    opening = torch.tensor(np.outer(*[unit(_OPENING_ANGLE)] * 2))
    moves = list(islice(published_moves(objective, 1, spread, rates, 0, opening), ROUNDS + 1))
    across, up = np.array([move.basis[:, -1].numpy() for move in moves]).T
    # A direction and its opposite are the same, so angles are kept within a half turn.
    angles = (np.degrees(np.arctan2(up, across)) - CONCEPT_ANGLE + 90) % 180 + CONCEPT_ANGLE - 90
    weights = np.array([move.theta[0].numpy() for move in moves])
    return angles.repeat(2)[:-1], weights.repeat(2, axis=0)[1:]


def _losses(points: Array, labels: Array, angles: Array, slopes: Array) -> Array:
    """For a predictor with each slope, along the line that each angle leaves."""
    margins = quarter_turn(unit(angles)) @ (points.T * (2 * labels - 1))
    return np.logaddexp(0, -slopes[..., None] * margins).mean(axis=-1)


def _surface(points: Array, labels: Array, angles: Array, slopes: Array) -> Scene:
    reach = 1.25 * np.abs(slopes).max()
    across, up = np.linspace(-24, 24, 25) + CONCEPT_ANGLE, np.linspace(-reach, reach, 25)
    scene = Scene.chart(
        "The loss: more grey is higher",
        {"title_text": "eraser: angle", "ticksuffix": "°", "dtick": 10, "range": across[[0, -1]]},
        {"title_text": "predictor: weight", "range": up[[0, -1]]},
    )
    scene.figure.add_contour(
        x=across,
        y=up,
        z=_losses(points, labels, across, up[:, None]).round(6).tolist(),
        colorscale=[[0, "rgba(138,143,156,0)"], [1, "rgba(138,143,156,0.2)"]],
        ncontours=14,
        line={"color": "rgba(138,143,156,0.4)"},
        showscale=False,
    )
    scene.dots(np.array([[CONCEPT_ANGLE, 0]]), GREY, 22, symbol="x")
    path = np.column_stack([angles, slopes])
    scene.line(path, SECOND, "their path", trail=True)
    scene.dots(path[:, None], ACCENT, 14, "now")
    return scene


def film(rates: str) -> Film:
    points, labels = clouds("Round", rows=_ROWS)
    angles, weights = play(points, labels, RATES[rates])
    removed = unit(angles)
    left = quarter_turn(removed)
    slopes = (weights * left).sum(axis=1)

    shown, classes = points[::_DRAWN_EVERY], labels[::_DRAWN_EVERY]
    plane = Scene.plane("The two players", 4.5)
    plane.classes(shown, classes, opacity=0.2)
    plane.line(lines_along(left), width=1)
    plane.classes((left @ shown.T)[:, :, None] * left[:, None], classes, opacity=0.6)
    plane.arrow(3 * removed, ACCENT, "eraser")
    plane.arrow(left * (4 * slopes / np.abs(slopes).max())[:, None], SECOND, "predictor")

    losses, chosen = _losses(points, labels, angles, slopes), RATES[rates]
    captions = [
        f"{('The eraser turned', 'The predictor learnt')[move % 2] if move else 'The start'}: the "
        f"loss is {loss:.3f}, and pure guessing has {np.log(2):.3f}. The predictor's learning "
        f"rate is {chosen.predictor:g}, and the eraser's {chosen.eraser:g}. "
        f"Each step sees {_BATCH} rows."
        for move, loss in enumerate(losses)
    ]
    scenes = [plane, _surface(points, labels, angles, slopes)]
    return Film(scenes, "Move", np.arange(len(angles)), captions, seconds=18)
