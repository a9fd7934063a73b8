"""Chapter 1: a linear probe's boundary, as two classes move apart."""

import numpy as np

from erasure.display.figures.film import Film, Scene, lines_along
from erasure.display.figures.style import GREY, SECOND
from erasure.display.lessons.toys import clouds, probe, quarter_turn
from erasure.display.playground import link_fragment
from erasure.utils.arrays import unit_rows

SEPARATIONS = np.linspace(0, 5, 51)
_SHARES = {"Even": 0.5, "4 to 1": 0.8}


def film(shape: str, balance: str) -> Film:
    share = _SHARES[balance]
    labels = clouds(shape, 0, share)[1]
    points = np.array([clouds(shape, separation, share)[0] for separation in SEPARATIONS])
    probes = [probe(frame, labels) for frame in points]
    weights = np.array([trained.weights for trained in probes])
    lengths = np.linalg.norm(weights, axis=1)
    has_direction = lengths > 1e-6
    arrows = unit_rows(weights) * has_direction[:, None]
    thresholds = -np.array([trained.bias for trained in probes]) / np.where(
        has_direction, lengths, np.nan
    )

    plane = Scene.plane("Two classes of vectors", 5)
    plane.classes(points, labels)
    plane.line(
        lines_along(quarter_turn(arrows), arrows * thresholds[:, None]),
        GREY,
        "boundary",
        dash="dash",
    )
    plane.arrow(2.5 * arrows, SECOND, "probe's weights")

    heights = labels + np.random.default_rng(0).uniform(-0.25, 0.25, len(labels))
    products = np.einsum("fij,fj->fi", points, arrows)
    strip = Scene.chart(
        "The probe sees one number per point",
        {"range": [-6, 6], "title_text": "dot product with the arrow"},
        {"range": [-0.7, 1.7], "visible": False},
    )
    strip.classes(np.stack(np.broadcast_arrays(products, heights), axis=-1), labels)
    vertical = lines_along(np.array([0.0, 1.0]), np.outer(thresholds, [1, 0]))
    strip.line(vertical, GREY, "threshold", dash="dash")
    captions = [
        f"The probe classifies {trained.accuracy:.0%} of the points correctly. Always guessing A "
        f"gets {share:.0%}."
        for trained in probes
    ]
    drawings = [link_fragment(frame, labels) for frame in points]
    return Film(
        [plane, strip], "Separation", SEPARATIONS, captions, start=30, stride=5, drawings=drawings
    )
