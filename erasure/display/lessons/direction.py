"""Chapter 1: a probe's cut, as two clouds move apart."""

import numpy as np

from erasure.display.figures.film import Film, Scene, lines_along
from erasure.display.figures.style import GREY, SECOND
from erasure.display.lessons.toys import clouds, probe, quarter_turn
from erasure.utils.arrays import unit_rows

SEPARATIONS = np.linspace(0, 5, 51)
_SHARES = {"Even": 0.5, "4 to 1": 0.8}


def film(shape: str, balance: str) -> Film:
    share = _SHARES[balance]
    labels = clouds(shape, 0, share)[1]
    points = np.array([clouds(shape, apart, share)[0] for apart in SEPARATIONS])
    probes = [probe(frame, labels) for frame in points]
    weights = np.array([found.weights for found in probes])
    lengths = np.linalg.norm(weights, axis=1)
    found_any = lengths > 1e-6
    arrows = unit_rows(weights) * found_any[:, None]
    cuts = -np.array([found.bias for found in probes]) / np.where(found_any, lengths, np.nan)

    plane = Scene.plane("Two classes of vectors", 5)
    plane.classes(points, labels)
    plane.line(lines_along(quarter_turn(arrows), arrows * cuts[:, None]), GREY, "cut", dash="dash")
    plane.arrow(2.5 * arrows, SECOND, "probe")

    heights = labels + np.random.default_rng(0).uniform(-0.25, 0.25, len(labels))
    products = np.einsum("fij,fj->fi", points, arrows)
    strip = Scene.chart(
        "What the probe sees: one number each",
        {"range": [-6, 6], "title_text": "dot product with the arrow"},
        {"range": [-0.7, 1.7], "visible": False},
    )
    strip.classes(np.stack(np.broadcast_arrays(products, heights), axis=-1), labels)
    upright = lines_along(np.array([0.0, 1.0]), np.outer(cuts, [1, 0]))
    strip.line(upright, GREY, "cut", dash="dash")
    captions = [
        f"The probe sorts {found.accuracy:.0%} of the points correctly. Always guessing A gets "
        f"{share:.0%}."
        for found in probes
    ]
    return Film([plane, strip], "Separation", SEPARATIONS, captions, start=30, stride=5)
