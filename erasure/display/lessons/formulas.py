"""Chapter 6: the erasers that have a closed form."""

import numpy as np

from erasure.display.figures.film import Film, Scene, lines_along, morph
from erasure.display.figures.style import ACCENT, GREY, add_level
from erasure.display.lessons.by_hand import ANGLES, against_angle, turning
from erasure.display.lessons.toys import ROWS, clouds, noise, unit
from erasure.display.playground import link_fragment
from erasure.methods.leace import LEACE
from erasure.methods.mean_projection import MeanProjection
from erasure.methods.rayleigh import solve_rayleigh
from erasure.metrics.geometry import edit_size
from erasure.utils.arrays import Array
from erasure.utils.linalg import principal_axes

_SHARES = np.linspace(0, 1, 26)
_ARROW_EVERY = 12


def quantity() -> tuple[Array, Array]:
    """Return a slanted cloud of points, and a continuous concept that grows across it."""
    hidden = noise(np.zeros(ROWS, int), 3)
    points = hidden[:, :2] * [1.9, 0.8] @ unit(np.array([55, 145]))
    return points, hidden @ [0.5, -0.85, 0.15]


def _edit(title: str, before: Array, after: Array, concept: Array) -> Scene:
    """Animate one eraser moving the points from `before` to `after`."""
    frames = morph(before, after, _SHARES)
    scene = Scene.plane(f"{title}: edit size {edit_size(before, after):.0%}", 4.5)
    # The landing line and the arrows answer the quiz, so the first frame shows neither.
    landing_line = lines_along(principal_axes(after, 1)[:, 0])
    scene.line(np.where(_SHARES[:, None, None] > 0, landing_line, np.nan), ACCENT, width=1.5)
    scene.arrows(before[::_ARROW_EVERY], frames[:, ::_ARROW_EVERY], GREY, "movement", width=1.5)
    if concept.dtype == int:
        scene.classes(frames, concept, opacity=0.45, size=7)
        means = np.stack([frames[:, concept == code].mean(axis=1) for code in (0, 1)], axis=1)
        scene.classes(means, np.arange(2), size=20, opacity=1, line_width=2, line_color="white")
    else:
        low_to_high = 4 + 9 * concept.argsort().argsort() / len(concept)
        high = (concept > np.median(concept)).astype(int)
        scene.classes(frames, high, ("low number", "high number"), size=low_to_high, opacity=0.6)
    return scene


def _edits(points: Array, concept: Array) -> Film:
    """Build the animation that compares the orthogonal projection with LEACE."""
    orthogonal, oblique = (
        method.fit(points, concept).transform(points)
        for method in (MeanProjection(), LEACE(shrinkage=0))
    )
    scenes = [
        _edit("Orthogonal", points, orthogonal, concept),
        _edit("LEACE", points, oblique, concept),
    ]
    centred = concept - concept.mean()
    if concept.dtype == int:
        template = (
            "The class means (large markers) are {:.2f} apart on the left, and {:.2f} on the right."
        )
        scale = 4
    else:
        template = (
            "The covariance between the points and the number is {:.2f} on the left, {:.2f} on "
            "the right."
        )
        scale = 1
    left, right = (
        scale * np.linalg.norm(centred @ morph(points, after, _SHARES), axis=1) / len(points)
        for after in (orthogonal, oblique)
    )
    captions = [template.format(*pair) for pair in zip(left, right, strict=True)]
    captions[-1] += " Both erasers remove the concept, but LEACE moves the points less."
    # The playground has classes, and no continuous concept.
    drawings = [f"method=leace&{link_fragment(points, concept)}"] if concept.dtype == int else []
    return Film(
        scenes,
        "Apply the edit",
        100 * _SHARES,
        captions,
        "%",
        stride=5,
        seconds=2,
        drawings=drawings,
    )


def _rayleigh() -> Film:
    """Build the animation of the variance that remains after removing each direction."""
    points, _ = quantity()
    solution = solve_rayleigh(np.cov(points.T, ddof=0))
    plane, erased = turning(points, np.zeros(len(points), int), "A")
    variances = erased.var(axis=1).sum(axis=1)
    curve = against_angle("The variance that remains", variances, 1.15 * variances.max())
    add_level(curve.figure, solution.value, "second eigenvalue")
    best_angle = np.degrees(np.arctan2(*solution.removed[::-1, 0])) % 180
    captions = [
        f"Removing this direction leaves a variance of {value:.2f}. The formula removes the "
        f"cloud's longest axis, at {best_angle:.0f}°, which leaves the least: {solution.value:.2f}."
        for value in variances
    ]
    return Film([plane, curve], "Angle", ANGLES, captions, "°", start=100, stride=5, seconds=9)


def film(case: str) -> Film:
    if case == "Rayleigh":
        return _rayleigh()
    return _edits(*(clouds() if case == "Means" else quantity()))
