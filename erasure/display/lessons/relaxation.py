"""Chapter 5: one gradient step on the matrix Q, and its projection back onto the Fantope."""

from typing import NamedTuple

import numpy as np
import torch

from erasure.display.figures.film import Film, Scene
from erasure.display.figures.style import ACCENT, GREY, PALETTE, SECOND, add_legend, add_level
from erasure.display.lessons.game import objective_of
from erasure.display.lessons.toys import clouds, unit
from erasure.methods.game.fantope import clip_to_trace
from erasure.methods.game.objective import Predictor
from erasure.utils.arrays import Array

SIZES = np.linspace(0, 8, 41)
_START = np.array([[0.4, 0.15], [0.15, 0.6]])


class Ascent(NamedTuple):
    """The stages of one gradient step, with an entry for each step size.

    stepped, projected: Q after the step, and after its projection onto the Fantope.
    values: the eigenvalues of `stepped`, in descending order.
    shifted, clipped: the eigenvalues after shifting them to add up to 1, and then after clipping
        them to lie between 0 and 1.
    """

    stepped: Array
    projected: Array
    values: Array
    shifted: Array
    clipped: Array


def ascend() -> Ascent:
    """Take one gradient step of each size in `SIZES`, and project each result onto the Fantope."""
    objective, _ = objective_of(*clouds())
    keep = torch.tensor(np.eye(2) - _START).matmul
    predictor = Predictor(objective, objective.loss.curvature * objective.top_variance(0), ridge=0)
    predictor.descend(keep)
    outer = (predictor.theta @ predictor.payoff(keep).pull.T).numpy()
    stepped = _START - SIZES[:, None, None] * (outer + outer.T) / 2
    values, vectors = (part[..., ::-1] for part in np.linalg.eigh(stepped))
    multiplicities = torch.ones(2, dtype=torch.float64)
    clipped = np.array(
        [clip_to_trace(torch.tensor(v.copy()), multiplicities, 1).numpy() for v in values]
    )
    shifted = values - (values.sum(axis=1, keepdims=True) - 1) / 2
    return Ascent(stepped, (vectors * clipped[:, None]) @ vectors.mT, values, shifted, clipped)


def on_disc(matrices: Array) -> Array:
    """Map symmetric 2 x 2 matrices to points in the plane, where the Fantope is the unit disc.

    The projection that removes the direction at angle a lies on the unit circle, at angle 2a.
    """
    return np.stack([matrices[..., 0, 0] - matrices[..., 1, 1], 2 * matrices[..., 0, 1]], axis=-1)


def _disc(ascent: Ascent) -> Scene:
    """Draw the Fantope, the gradient step, and the projection back onto the Fantope."""
    stepped, projected = on_disc(ascent.stepped)[:, None], on_disc(ascent.projected)[:, None]
    scene = Scene.plane("Each point is an eraser", 1.6)
    scene.add(
        unit(np.arange(0, 361, 3)),
        mode="lines",
        line={"color": ACCENT, "width": 3},
        fill="toself",
        fillcolor="rgba(124,102,240,0.12)",
    )
    add_legend(scene.figure, "projections", ACCENT)
    angles = np.array([0, 45, 90, 135])
    scene.add(unit(2 * angles) * [1.3, 1.17], mode="text", text=[f"{a}°" for a in angles])
    scene.arrows(on_disc(_START)[None], stepped, SECOND, "gradient step")
    scene.arrows(stepped, projected, PALETTE[2], "correction", width=3)
    scene.dots(on_disc(_START)[None], GREY, 10)
    scene.dots(projected, ACCENT, 14)
    return scene


def _bars(ascent: Ascent) -> Scene:
    """Draw Q's two eigenvalues after the step, after the shift and after clipping."""
    stages = np.stack([ascent.values, ascent.shifted, ascent.clipped], axis=1)
    names = {
        "tickvals": [0, 1, 2],
        "ticktext": ["after<br>the step", "then<br>shifted", "then<br>clipped"],
    }
    span = [stages.min() - 0.15, stages.max() + 0.2]
    scene = Scene.chart(
        "The eraser's two eigenvalues", names | {"range": [-0.6, 2.6]}, {"range": span}
    )
    for index, colour in enumerate((ACCENT, GREY)):
        bars = np.stack(np.broadcast_arrays(np.arange(3), stages[..., index]), axis=-1)
        scene.add(bars, "bar", marker_color=colour, texttemplate="%{y:.2f}", textposition="outside")
    add_level(scene.figure, 1, "completely removed")
    return scene


def film() -> Film:
    ascent = ascend()
    captions = [
        f"The step left the disc. R-LACE shifts both eigenvalues by {shifted[0] - values[0]:+.2f} "
        "so that they add up to 1. It then clips the larger down to 1 and the smaller up to 0."
        if shifted[0] > 1
        else "The eraser is still inside the disc, so nothing needs clipping. It removes "
        f"{clipped[0]:.0%} of one direction and {clipped[1]:.0%} of the other."
        for values, shifted, clipped in zip(*ascent[2:], strict=True)
    ]
    return Film([_disc(ascent), _bars(ascent)], "Step size", SIZES, captions, start=32, stride=2)
