"""Chapter 7: what linear erasure leaves in the vectors, and what it damages."""

from typing import Any

import numpy as np

from erasure.display.figures.film import Film, Scene, morph
from erasure.display.figures.style import ACCENT, GREY, SECOND, add_legend, add_level
from erasure.display.lessons.toys import CONCEPT_ANGLE, clouds, noise, probe, two_classes, unit
from erasure.display.playground import link_fragment
from erasure.eraser.base import BaseEraser, removed_directions
from erasure.methods.mean_projection import MeanProjection
from erasure.probes.panel import kernel_predictions
from erasure.utils.arrays import Array

_ROWS = 400
_ACCURACY = {"range": [0.4, 1.08], "tickformat": ".0%", "dtick": 0.1}
OVERLAPS = np.linspace(0, 0.95, 20)
FIT_ROWS = np.array([2, 4, 6, 10, 16, 30, 60, 120])
_DRAWS = 16


def _erase(points: Array, labels: Array) -> BaseEraser:
    return MeanProjection().fit(points, labels).eraser_


def patterned(case: str, seed: int) -> tuple[Array, Array]:
    """Return 3D points and labels whose classes differ in height and in a non-linear pattern."""
    labels, rng = np.arange(_ROWS) % 2, np.random.default_rng(seed)
    angles = rng.uniform(0, 360, _ROWS // 2)
    if case == "Rings":
        flat = unit(angles) * (1 + 1.8 * labels[: _ROWS // 2, None])
    else:
        flat = 2.5 * unit(45 + 90 * labels[: _ROWS // 2])
    flat += rng.normal(0, 0.2 if case == "Rings" else 0.5, flat.shape)
    heights = 3 * (labels - 0.5) + rng.normal(0, 0.2, _ROWS // 2).tolist() * 2
    return np.column_stack([np.vstack([flat, -flat]), heights]), labels


def _pattern(case: str) -> Film:
    """Build the animation that tests a linear and a non-linear probe on rings or XOR."""
    (points, labels), (test_points, test_labels) = patterned(case, 0), patterned(case, 1)
    eraser, shares = _erase(points, labels), np.linspace(0, 1, 21)
    space = Scene.space("The eraser removes the height", 3.8, (0.45, -1.1, 0.8))
    space.classes(morph(points, eraser(points), shares), labels)

    linear, nonlinear = [], []
    for X_train, X_test in ((points, test_points), (eraser(points), eraser(test_points))):
        linear.append(probe(X_train, labels, (X_test, test_labels)).accuracy)
        votes = kernel_predictions(X_train, two_classes(labels), np.arange(_ROWS), X_test)
        nonlinear.append(float(np.mean(votes.argmax(axis=1) == test_labels)))
    names = {"tickvals": [0, 1], "ticktext": ["linear probe", "non-linear probe"]}
    bars = Scene.chart(
        "Accuracy on test points", names, _ACCURACY | {"range": [0, 1.12], "dtick": 0.25}
    )
    scores_before, scores_after = np.array([linear, nonlinear]).T
    # The scores after erasure answer the quiz, so only the last frame shows them.
    scores_now = np.where(shares[:, None] < 1, scores_before, scores_after)
    for name, colour, scores in (("before", GREY, scores_before), ("now", ACCENT, scores_now)):
        heights = np.stack(np.broadcast_arrays(np.arange(2), scores), axis=-1)
        bars.add(
            heights, "bar", marker_color=colour, texttemplate="%{y:.0%}", textposition="outside"
        )
        add_legend(bars.figure, name, colour, "dot")
    add_level(bars.figure, 0.5, "chance")
    under_way = "The height is being removed. The probes are trained again when it is gone."
    captions = [under_way] * len(shares)
    captions[0] = (
        f"Nothing has been erased yet. A linear probe gets {linear[0]:.0%} accuracy, because the "
        "classes differ in height."
    )
    captions[-1] = (
        f"After erasure, a linear probe gets {linear[1]:.0%} accuracy, which is chance. A "
        f"non-linear probe still gets {nonlinear[1]:.0%}, because the pattern remains."
    )
    return Film([space, bars], "Apply the edit", 100 * shares, captions, "%", stride=5, seconds=2)


def _curves(title: str, xaxis: dict[str, Any], values: Array, scores: dict[str, Array]) -> Scene:
    """Plot two named series of accuracies, with a dot on each at the slider's value."""
    scene = Scene.chart(title, xaxis, _ACCURACY)
    for (name, heights), colour in zip(scores.items(), (GREY, SECOND), strict=True):
        curve = np.column_stack([values, heights])
        scene.line(curve, colour, name)
        scene.dots(curve[:, None], colour, 14)
    add_level(scene.figure, 0.5, "chance")
    return scene


def _task() -> Film:
    """Build the animation of a task's accuracy, as its correlation with the concept grows."""
    task = np.arange(_ROWS) % 2
    place, jitter = np.arange(_ROWS) // 2 / (_ROWS / 2), 0.6 * noise(task, 2)
    before, after, drawings = [], [], []
    for overlap in OVERLAPS:
        concept = np.where(place < (1 + overlap) / 2, task, 1 - task)
        before.append(jitter + 3 * (np.column_stack([concept, task]) - 0.5))
        after.append(_erase(before[-1], concept)(before[-1]))
        drawings.append(link_fragment(before[-1], concept, has_task=True))
    plane = Scene.plane("Before (faint) and after erasure", 3.6)
    for frames, opacity in ((before, 0.2), (after, 0.7)):
        plane.classes(np.array(frames), task, ("task: no", "task: yes"), opacity=opacity, size=7)
    scores_before, scores_after = (
        np.array([probe(f, task).accuracy for f in frames]) for frames in (before, after)
    )
    xaxis = {"title_text": "correlation of task and concept"}
    curves = _curves(
        "The task's accuracy",
        xaxis,
        OVERLAPS,
        {"before erasure": scores_before, "after erasure": scores_after},
    )
    captions = [
        "The concept is horizontal, and the task is vertical. A classifier for the task gets "
        f"{old:.0%} accuracy before erasure, and {new:.0%} after. Chapter 10 shows how to keep the "
        "task."
        for old, new in zip(scores_before, scores_after, strict=True)
    ]
    return Film([plane, curves], "Correlation", OVERLAPS, captions, start=16, drawings=drawings)


def _few_rows() -> Film:
    """Build the animation of what an eraser misses when it has few training rows."""
    points, labels = clouds("Round", rows=3 * _ROWS)
    rng = np.random.default_rng(3)
    training_scores, held_out_scores, training_points, removed = [], [], [], []
    for _ in range(_DRAWS):
        sides = [rng.permutation(np.flatnonzero(labels == code)) for code in (0, 1)]
        fit, other, test = np.split(np.column_stack(sides).ravel(), 3)
        for count in FIT_ROWS:
            eraser = _erase(points[fit[:count]], labels[fit[:count]])
            test_set = eraser(points[test]), labels[test]
            training_scores.append(
                probe(eraser(points[fit[:count]]), labels[fit[:count]], test_set).accuracy
            )
            held_out_scores.append(probe(eraser(points[other]), labels[other], test_set).accuracy)
            training_points.append(np.where(np.arange(FIT_ROWS[-1])[:, None] < count, 1, np.nan))
            training_points[-1] = training_points[-1] * points[fit[: FIT_ROWS[-1]]]
            direction = removed_directions(eraser)[:, 0]
            removed.append(direction * np.sign(direction @ unit(CONCEPT_ANGLE)))
    sizes = len(FIT_ROWS)
    # Plot the sample whose direction has the median error at the smallest size. An arbitrary
    # sample could find the true direction by luck.
    median_draw = np.argsort(np.array(removed[::sizes]) @ unit(CONCEPT_ANGLE))[_DRAWS // 2 - 1]
    drawn = slice(median_draw * sizes, (median_draw + 1) * sizes)
    plane = Scene.plane("A typical sample of training rows", 4)
    plane.classes(points[::4], labels[::4], opacity=0.12)
    plane.classes(np.array(training_points[drawn]), np.arange(FIT_ROWS[-1]) % 2, size=10)
    plane.arrow(3 * unit(CONCEPT_ANGLE), GREY, "true direction")
    plane.arrow(3 * np.array(removed[drawn]), ACCENT, "removed")
    mean_training, mean_held_out = (
        np.reshape(s, (_DRAWS, sizes)).mean(axis=0) for s in (training_scores, held_out_scores)
    )
    xaxis = {
        "title_text": "the eraser's training rows",
        "type": "log",
        "tickvals": FIT_ROWS.tolist(),
    }
    curves = _curves(
        "A probe's accuracy after erasure",
        xaxis,
        FIT_ROWS,
        {"trained on the eraser's rows": mean_training, "trained on held-out rows": mean_held_out},
    )
    captions = [
        f"A probe trained on the eraser's training rows gets {training_score:.0%} accuracy. One "
        f"trained on held-out rows gets {other:.0%}. Both are means over {_DRAWS} random samples."
        for training_score, other in zip(mean_training, mean_held_out, strict=True)
    ]
    drawings = [link_fragment(points[::4], labels[::4])]
    return Film([plane, curves], "Training rows", FIT_ROWS, captions, drawings=drawings)


def film(case: str) -> Film:
    if case == "Task":
        return _task()
    if case == "Few rows":
        return _few_rows()
    return _pattern(case)
