"""Chapter 2: the best probe's loss, for every direction that could be removed."""

import numpy as np

from erasure.display.figures.film import Film, Scene, lines_along
from erasure.display.figures.style import ACCENT, SECOND, add_level
from erasure.display.lessons.toys import clouds, probe, quarter_turn, removing, two_classes, unit
from erasure.display.playground import link_fragment
from erasure.probes.linear import chance_loss
from erasure.utils.arrays import Array

ANGLES = np.arange(181)


def turning(points: Array, labels: Array, names: str = "AB") -> tuple[Scene, Array]:
    """Return a scene that removes the direction at each angle, and the erased points per angle."""
    directions = unit(ANGLES)
    erased = np.array([removing(direction)(points) for direction in directions])
    scene = Scene.plane("Before (faint) and after erasure", 4.5)
    scene.classes(points, labels, names, opacity=0.2)
    scene.line(lines_along(quarter_turn(directions)), width=1)
    scene.classes(erased, labels, names, opacity=0.7)
    scene.arrow(3 * directions, ACCENT, "removed direction")
    return scene, erased


def against_angle(title: str, heights: Array, top: float) -> Scene:
    """Plot one value for each angle, with a dot at the slider's angle. The y axis ends at `top`."""
    xaxis = {"title_text": "angle of the removed direction", "dtick": 45, "ticksuffix": "°"}
    scene = Scene.chart(title, xaxis | {"range": [-4, 184]}, {"range": [0, top]})
    curve = np.column_stack([ANGLES, heights])
    scene.line(curve, SECOND)
    scene.dots(curve[:, None], ACCENT, 15, "current angle")
    return scene


def film(shape: str) -> Film:
    points, labels = clouds(shape)
    plane, erased = turning(points, labels)
    probes = [probe(frame, labels) for frame in erased]
    losses = np.array([trained.loss for trained in probes])
    curve = against_angle("The best probe's loss", losses, 0.8)
    add_level(curve.figure, chance_loss(two_classes(labels)), "loss from guessing")
    captions = []
    for trained in probes:
        caption = (
            f"After this direction is removed, the best linear probe has a loss of "
            f"{trained.loss:.2f} and an accuracy of {trained.accuracy:.0%}."
        )
        if trained.loss == losses.max():
            caption += " That is the peak: the probe can only guess, so the concept is erased."
        captions.append(caption)
    scenes, drawings = [plane, curve], [link_fragment(points, labels)]
    return Film(
        scenes, "Angle", ANGLES, captions, "°", start=100, stride=5, seconds=9, drawings=drawings
    )
