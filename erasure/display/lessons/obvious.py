"""Chapter 3: INLP beside R-LACE, in three dimensions."""

import numpy as np

from erasure.display.figures.film import Film, Scene, morph
from erasure.display.figures.style import ACCENT, SECOND
from erasure.display.lessons.toys import ROWS, noise, probe
from erasure.eraser.base import removed_directions
from erasure.methods.inlp import INLP
from erasure.methods.rlace import RLACE
from erasure.utils.arrays import Array

_FRAMES_A_STEP = 12
_DEVIATIONS = {"Slanted": (1.5, 0.75, 0.22), "Round": (0.8, 0.8, 0.8)}
_APART = (2.6, 1.7, 0.9)
_EYE = (0.95, -0.95, 0.7)


def clouds_in_space(shape: str) -> tuple[Array, Array]:
    """Return the points and labels of two classes in three dimensions."""
    labels = np.arange(ROWS) % 2
    return noise(labels, 3) * _DEVIATIONS[shape] + np.outer(labels - 0.5, _APART), labels


def _scene(title: str, stages: list[Array], removed: Array, labels: Array, colour: str) -> Scene:
    """Animate the points through three stages, and draw the columns of `removed` as lines."""
    shares = np.linspace(0, 1, _FRAMES_A_STEP + 1)
    frames = [morph(stages[0], stages[1], shares), morph(stages[1], stages[2], shares[1:])]
    scene = Scene.space(title, 4, _EYE)
    scene.classes(np.concatenate(frames), labels)
    # Draw each direction from the frame in which it becomes the next to be removed.
    for step, direction in enumerate(removed.T):
        is_due = np.arange(2 * _FRAMES_A_STEP + 1) >= step * _FRAMES_A_STEP
        ends = np.outer([-3.5, 3.5], direction) * is_due[:, None, None]
        scene.line(ends, colour, "" if step else "removed direction", width=7)
    return scene


def film(shape: str) -> Film:
    points, labels = clouds_in_space(shape)
    first, second = (step.eraser for step in INLP(2, model="least-squares").steps(points, labels))
    if probe(first(points), labels).accuracy == 0.5:
        second = first  # INLP stops at chance
    rlace = RLACE(device="cpu").fit(points, labels).eraser_
    stepwise = [points, first(points), second(points)]
    at_once = [points, rlace(points), rlace(points)]
    scenes = [
        _scene(
            "INLP removes the probe's direction",
            stepwise,
            removed_directions(second),
            labels,
            SECOND,
        ),
        _scene(
            "R-LACE removes the best direction", at_once, removed_directions(rlace), labels, ACCENT
        ),
    ]
    before, inlp_once, inlp_twice, after_rlace = (
        probe(s, labels).accuracy for s in (*stepwise, at_once[1])
    )
    step_captions = [
        f"Nothing has been removed yet. A linear probe gets {before:.0%} accuracy, where guessing "
        "gets 50%.",
        f"With one direction removed, a new probe gets {inlp_once:.0%} accuracy after INLP and "
        f"{after_rlace:.0%} after R-LACE. Guessing gets 50%.",
        f"INLP has removed {second.rank} of the 3 directions, and a new probe gets "
        f"{inlp_twice:.0%} accuracy. R-LACE brought it down to {after_rlace:.0%} by removing 1.",
    ]
    values = np.linspace(0, 2, 2 * _FRAMES_A_STEP + 1)
    captions = [
        step_captions[int(v)] if v % 1 == 0 else "A direction is being removed…"
        for v in values.round(9)
    ]
    return Film(scenes, "Directions removed", values.round(2), captions, stride=_FRAMES_A_STEP)
