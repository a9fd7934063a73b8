"""Chapter 8: linear erasure on the real embeddings of a demo."""

import numpy as np

from erasure.demos import held_demo
from erasure.demos.demo import PREFIX
from erasure.display.figures.film import Film, Scene, morph
from erasure.display.figures.scatter import shared_ranges
from erasure.display.figures.views import view
from erasure.experiment.question import first_question
from erasure.methods.mean_projection import MeanProjection

_DRAWN = 500
_MOST_VALUES = 5_000_000


def film(data: str) -> Film:
    demo = held_demo(PREFIX + data.lower())
    (concept,), _ = first_question(demo.name, demo.columns).read(demo)
    rows = np.random.default_rng(0).permutation(np.flatnonzero(concept.labelled))
    rows = rows[: _MOST_VALUES // demo.vectors.shape[1]]
    vectors, concept = demo.vectors[rows], concept.take(rows)
    eraser = MeanProjection().fit(vectors, concept.values).eraser_
    shares, scenes = np.linspace(0, 1, 21), []
    for axes, title in (
        ("concept", "Along the concept's direction"),
        ("refitted", "The most variance (PCA)"),
    ):
        placed = view(vectors, eraser, axes, concept, _DRAWN)
        assert placed.after is not None
        ranges = shared_ranges([placed.before, placed.after])
        scene = Scene.chart(title, *({"range": span, "showticklabels": False} for span in ranges))
        frames = morph(placed.before.points, placed.after.points, shares)
        scene.classes(frames, concept.values[placed.rows], concept.classes, size=6)
        scenes.append(scene)
    caption = (
        f"Each vector has {vectors.shape[1]:,} dimensions. Erasing “{concept.name}” removes "
        f"{eraser.rank} of them, and keeps the rest."
    )
    captions = [caption] * len(shares)
    return Film(scenes, "Apply the edit", 100 * shares, captions, "%", stride=5, seconds=2)
