"""Chapter 9: erase what a non-linear probe still finds, and measure the cost."""

import numpy as np

from erasure.display.figures.film import Film, Scene, morph
from erasure.display.figures.style import ACCENT, SECOND, add_legend, add_level
from erasure.display.lessons.toys import noise, probe, two_classes
from erasure.methods.mean_projection import MeanProjection
from erasure.methods.registry import METHODS
from erasure.metrics.geometry import overlap_within_classes
from erasure.probes.panel import kernel_predictions
from erasure.utils.arrays import Array

_ROWS, _FRAMES = 500, 10


def banded(seed: int) -> tuple[Array, Array]:
    """Return 3D points and labels whose classes differ in height and in width.

    Class A is narrow and class B is wide. The depth says nothing about the class.
    """
    labels = np.arange(_ROWS) % 2
    spreads = np.array([[0.12, 1.4, 0.25], [1.5, 1.4, 0.25]])
    return noise(labels, 3, seed) * spreads[labels] + np.outer(labels - 0.5, [0, 0, 3]), labels


def film(method: str) -> Film:
    (X_eraser, labels), (X_train, _), (X_test, _) = (banded(seed) for seed in range(3))
    estimator = next(info for info in METHODS.values() if info.title == method).load()()
    erasers = [m.fit(X_eraser, labels).eraser_ for m in (MeanProjection(), estimator)]
    stages = [(X_train, X_test), *((eraser(X_train), eraser(X_test)) for eraser in erasers)]
    scores = []
    for stage_train, stage_test in stages:
        votes = kernel_predictions(stage_train, two_classes(labels), np.arange(_ROWS), stage_test)
        neighbours_kept = overlap_within_classes(X_test, stage_test, two_classes(labels))
        linear = probe(stage_train, labels, (stage_test, labels)).accuracy
        scores.append([linear, np.mean(votes.argmax(axis=1) == labels), neighbours_kept])

    shares = np.arange(1, _FRAMES + 1) / _FRAMES
    flat, last = stages[1][1], stages[2][1]
    space = Scene.space("Erasing the height, then the width", 3.6, (0.3, -1.2, 0.85))
    frames = np.vstack([X_test[None], morph(X_test, flat, shares), morph(flat, last, shares)])
    space.classes(frames, labels)

    # A partial edit hides nothing from a probe, so the bars change only when an edit is complete.
    reached = np.arange(2 * _FRAMES + 1) // _FRAMES
    names = {
        "tickvals": [0, 1, 2],
        "ticktext": ["linear<br>probe", "non-linear<br>probe", "neighbours<br>kept"],
    }
    yaxis = {"range": [0, 1.12], "tickformat": ".0%", "dtick": 0.25}
    bars = Scene.chart(
        "Test scores (updated after each edit)", names | {"range": [-0.6, 2.6]}, yaxis
    )
    heights = np.stack(np.broadcast_arrays(np.arange(3), np.array(scores)[reached]), axis=-1)
    colours = [ACCENT, ACCENT, SECOND]
    bars.add(heights, "bar", marker_color=colours, texttemplate="%{y:.0%}", textposition="outside")
    add_legend(bars.figure, "accuracy", ACCENT, "dot")
    add_legend(bars.figure, "share of neighbours", SECOND, "dot")
    add_level(bars.figure, 0.5, "chance")
    captions = [
        "The concept is not erased yet. Edit 1 removes the height, as any linear eraser would.",
        f"The concept is linearly erased, but a non-linear probe still gets {scores[1][1]:.0%} "
        f"accuracy. Edit 2 applies the method “{method}”.",
        f"A non-linear probe now gets {scores[2][1]:.0%} accuracy. The cost is that a point keeps "
        f"{scores[2][2]:.0%} of its nearest neighbours in its class, down from {scores[1][2]:.0%} "
        "after edit 1.",
    ]
    steps = np.arange(2 * _FRAMES + 1) / _FRAMES
    return Film(
        [space, bars], "Edits made", steps, [captions[at] for at in reached], stride=_FRAMES
    )
