"""Chapter 10: a concept correlated with a task, erased regardless of the task or within it."""

import numpy as np

from erasure.display.figures.film import Film, Scene
from erasure.display.figures.style import ACCENT, GREY, SECOND, add_level
from erasure.display.lessons.toys import noise, probe
from erasure.display.playground import link_fragment
from erasure.methods.mean_projection import MeanProjection
from erasure.utils.arrays import Array

AGREEMENTS = np.linspace(0.5, 0.95, 19)
WAYS = ("Plainly", "Within the task")
_DESCRIPTIONS = {"Plainly": "regardless of the task", "Within the task": "within the task"}
_ROWS = 400
_TASK = np.arange(_ROWS) % 2


def tangled(agreement: float, seed: int = 1) -> tuple[Array, Array]:
    """Return points with the concept along x and the task along y, and the concept's labels.

    `agreement` is the share of the rows in which the concept's label equals the task's.
    """
    concept = np.where(np.arange(_ROWS) // 2 < round(agreement * _ROWS / 2), _TASK, 1 - _TASK)
    return 0.6 * noise(_TASK, 2, seed) + 3 * (np.column_stack([concept, _TASK]) - 0.5), concept


def film(erase: str) -> Film:
    X_test, before, drawings = tangled(0.5, seed=2)[0], [], []
    after: dict[str, list[Array]] = {way: [] for way in WAYS}
    scores: dict[str, list[float]] = {way: [] for way in WAYS}
    for agreement in AGREEMENTS:
        points, concept = tangled(agreement)
        before.append(points)
        drawings.append(link_fragment(points, concept, has_task=True))
        for way, within in zip(WAYS, (None, _TASK), strict=True):
            eraser = MeanProjection().fit(points, concept, within=within).eraser_
            after[way].append(eraser(points))
            scores[way].append(probe(after[way][-1], _TASK, (eraser(X_test), _TASK)).accuracy)

    plane = Scene.plane("Before (faint) and after erasure", 3.6)
    for frames, opacity in ((before, 0.15), (after[erase], 0.7)):
        plane.classes(np.array(frames), _TASK, ("task: no", "task: yes"), opacity=opacity, size=7)
    xaxis = {"title_text": "how often concept and task agree", "tickformat": ".0%"}
    yaxis = {"range": [0.4, 1.04], "tickformat": ".0%"}
    chart = Scene.chart("The task's accuracy on test rows", xaxis, yaxis)
    for way, colour in zip(WAYS, (SECOND, ACCENT), strict=True):
        curve = np.column_stack([AGREEMENTS, scores[way]])
        chart.line(curve, colour if way == erase else GREY, _DESCRIPTIONS[way])
        if way == erase:
            chart.dots(curve[:, None], colour, 14)
    add_level(chart.figure, 0.5, "chance")
    captions = [
        "The concept is horizontal, and the task is vertical. After erasure, a classifier for the "
        f"task gets {score:.0%} accuracy on test points where the two labels are unrelated."
        for score in scores[erase]
    ]
    scenes = [plane, chart]
    return Film(
        scenes, "Concept and task agree", 100 * AGREEMENTS, captions, "%", drawings=drawings
    )
