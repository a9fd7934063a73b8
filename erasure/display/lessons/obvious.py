"""Chapter 3: INLP beside the game, in three dimensions."""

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
    labels = np.arange(ROWS) % 2
    return noise(labels, 3) * _DEVIATIONS[shape] + np.outer(labels - 0.5, _APART), labels


def _scene(title: str, stages: list[Array], removed: Array, labels: Array, colour: str) -> Scene:
    shares = np.linspace(0, 1, _FRAMES_A_STEP + 1)
    frames = [morph(stages[0], stages[1], shares), morph(stages[1], stages[2], shares[1:])]
    scene = Scene.space(title, 4, _EYE)
    scene.classes(np.concatenate(frames), labels)
    # Each direction is drawn from the moment that it is next to go.
    for turn, direction in enumerate(removed.T):
        is_due = np.arange(2 * _FRAMES_A_STEP + 1) >= turn * _FRAMES_A_STEP
        ends = np.outer([-3.5, 3.5], direction) * is_due[:, None, None]
        scene.line(ends, colour, "" if turn else "direction removed", width=7)
    return scene


def film(shape: str) -> Film:
    points, labels = clouds_in_space(shape)
    first, second = (step.eraser for step in INLP(2, model="least-squares").steps(points, labels))
    if probe(first(points), labels).accuracy == 0.5:
        second = first  # INLP stops at chance
    game = RLACE(device="cpu").fit(points, labels).eraser_
    stepwise = [points, first(points), second(points)]
    at_once = [points, game(points), game(points)]
    scenes = [
        _scene(
            "INLP: the probe's own direction", stepwise, removed_directions(second), labels, SECOND
        ),
        _scene("The game: the peak", at_once, removed_directions(game), labels, ACCENT),
    ]
    before, one, two, played = (probe(s, labels).accuracy for s in (*stepwise, at_once[1]))
    stops = [
        f"Nothing is removed yet, and a probe gets {before:.0%}.",
        f"With one direction gone, a new probe gets {one:.0%} on the left and {played:.0%} on "
        "the right. Chance is 50%.",
        f"INLP has spent {second.rank} of the 3 directions, and a probe gets {two:.0%}. The game "
        f"reached {played:.0%} with 1.",
    ]
    values = np.linspace(0, 2, 2 * _FRAMES_A_STEP + 1)
    captions = [stops[int(v)] if v % 1 == 0 else "Flattening…" for v in values.round(9)]
    return Film(scenes, "Directions removed", values.round(2), captions, stride=_FRAMES_A_STEP)
