"""Chapter 4: R-LACE's game between an eraser and a classifier, played by the paper's solver."""

from itertools import islice

import numpy as np
import torch

from erasure.display.figures.film import Film, Scene, lines_along
from erasure.display.figures.style import ACCENT, GREY, SECOND
from erasure.display.lessons.toys import CONCEPT_ANGLE, clouds, quarter_turn, two_classes, unit
from erasure.display.playground import link_fragment
from erasure.methods.game.objective import Objective
from erasure.methods.game.paper import Rates, published_moves
from erasure.moments.sample import Sample
from erasure.utils.arrays import Array

ROUNDS = 88
# With full-batch steps, any learning rates would settle in the end. The noise of small batches
# keeps the players circling.
_BATCH = 32
RATES = {"Settle": Rates(1, 0.05, _BATCH), "Circle": Rates(0.04, 20, _BATCH)}
_ROWS, _DRAWN_EVERY = 2000, 10
_OPENING_ANGLE = 10


def objective_of(points: Array, labels: Array) -> tuple[Objective, float]:
    """Return the game's objective for these points, and the spread that it divides them by."""
    concept = two_classes(labels)
    sample = Sample(points, [concept.targets()])
    return Objective(sample, [concept], "logistic", torch.device("cpu")), sample.spread


def play(points: Array, labels: Array, rates: Rates) -> tuple[Array, Array]:
    """Play the game, and return the eraser's angle and the classifier's weights after each move."""
    objective, spread = objective_of(points, labels)
    opening = torch.tensor(np.outer(*[unit(_OPENING_ANGLE)] * 2))
    moves = list(islice(published_moves(objective, 1, spread, rates, 0, opening), ROUNDS + 1))
    x, y = np.array([move.basis[:, -1].numpy() for move in moves]).T
    # A direction and its opposite give the same eraser, so wrap the angles into a range of 180°.
    angles = (np.degrees(np.arctan2(y, x)) - CONCEPT_ANGLE + 90) % 180 + CONCEPT_ANGLE - 90
    weights = np.array([move.theta[0].numpy() for move in moves])
    return angles.repeat(2)[:-1], weights.repeat(2, axis=0)[1:]


def _losses(points: Array, labels: Array, angles: Array, slopes: Array) -> Array:
    """Return the logistic loss after removing the direction at each angle.

    `slopes` are the classifier's weights along the one direction that remains.
    """
    margins = quarter_turn(unit(angles)) @ (points.T * (2 * labels - 1))
    return np.logaddexp(0, -slopes[..., None] * margins).mean(axis=-1)


def _surface(points: Array, labels: Array, angles: Array, slopes: Array) -> Scene:
    """Draw the loss as a contour map over angle and weight, with the players' path on top."""
    reach = 1.25 * np.abs(slopes).max()
    angle_grid, slope_grid = (
        np.linspace(-24, 24, 25) + CONCEPT_ANGLE,
        np.linspace(-reach, reach, 25),
    )
    scene = Scene.chart(
        "The loss (more grey means higher)",
        {
            "title_text": "the eraser's angle",
            "ticksuffix": "°",
            "dtick": 10,
            "range": angle_grid[[0, -1]],
        },
        {"title_text": "the classifier's weight", "range": slope_grid[[0, -1]]},
    )
    scene.figure.add_contour(
        x=angle_grid,
        y=slope_grid,
        z=_losses(points, labels, angle_grid, slope_grid[:, None]).round(6).tolist(),
        colorscale=[[0, "rgba(138,143,156,0)"], [1, "rgba(138,143,156,0.2)"]],
        ncontours=14,
        line={"color": "rgba(138,143,156,0.4)"},
        showscale=False,
    )
    scene.dots(np.array([[CONCEPT_ANGLE, 0]]), GREY, 22, symbol="x")
    path = np.column_stack([angles, slopes])
    scene.line(path, SECOND, "the players' path", trail=True)
    scene.dots(path[:, None], ACCENT, 14, "now")
    return scene


def film(rates: str) -> Film:
    points, labels = clouds("Round", rows=_ROWS)
    angles, weights = play(points, labels, RATES[rates])
    removed = unit(angles)
    remaining = quarter_turn(removed)
    slopes = (weights * remaining).sum(axis=1)

    shown, classes = points[::_DRAWN_EVERY], labels[::_DRAWN_EVERY]
    plane = Scene.plane("The two players", 4.5)
    plane.classes(shown, classes, opacity=0.2)
    plane.line(lines_along(remaining), width=1)
    plane.classes((remaining @ shown.T)[:, :, None] * remaining[:, None], classes, opacity=0.6)
    plane.arrow(3 * removed, ACCENT, "eraser")
    plane.arrow(remaining * (4 * slopes / np.abs(slopes).max())[:, None], SECOND, "classifier")

    losses, learning_rates = _losses(points, labels, angles, slopes), RATES[rates]
    captions = []
    for move, loss in enumerate(losses):
        if move == 0:
            event = "The game starts."
        elif move % 2:
            event = "The classifier moved."
        else:
            event = "The eraser moved."
        captions.append(
            f"{event} The loss is {loss:.3f}, where guessing gives {np.log(2):.3f}. The "
            f"classifier's learning rate is {learning_rates.predictor:g}, and the eraser's "
            f"{learning_rates.eraser:g}. Each move learns from {_BATCH} random points."
        )
    scenes = [plane, _surface(points, labels, angles, slopes)]
    drawings = [link_fragment(shown, classes)]
    return Film(scenes, "Move", np.arange(len(angles)), captions, seconds=18, drawings=drawings)
