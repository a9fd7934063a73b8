"""A t-SNE map of the held-out rows, which shows small clusters that PCA cannot."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from erasure.dataset.concept import Concept
from erasure.dataset.split import stratified_sample
from erasure.display.figures.views import Panel, View
from erasure.eraser.base import rows_after
from erasure.experiment.result import Result
from erasure.utils.arrays import Array, unit_rows
from erasure.utils.cache import remembered

_MOST_ROWS = 1500
_NEIGHBOURS = 10


@dataclass(frozen=True, eq=False)
class Map:
    """The t-SNE positions of the rows, before and after erasure.

    `alike` holds the share of a row's nearest neighbours that are in the row's class: before
    erasure, after erasure, and if the classes were mixed evenly.
    """

    view: View
    alike: tuple[float, float, float]

    @property
    def caption(self) -> str:
        before, after, mixed = self.alike
        return (
            f"These plots show {len(self.view.rows):,} held-out rows. They use t-SNE, which "
            "keeps similar rows close together, so the distances between clusters mean little. "
            f"Before erasure, {before:.0%} of a row's nearest neighbours are in the same class as "
            f"the row. After erasure, {after:.0%} are. If the classes were mixed evenly, "
            f"{mixed:.0%} would be."
        )


def _mapped(vectors: Array, concept: Concept) -> tuple[Array, float]:
    """Return the rows' t-SNE positions, and the share of nearest neighbours in the same class.

    Distances are cosine distances between centred vectors, as in the nearest-neighbours probe.
    """
    from sklearn.manifold import TSNE

    unit = unit_rows(vectors - vectors.mean(axis=0))
    distances = np.maximum(1 - unit @ unit.T, 0)
    others = distances + np.diag(np.full(len(unit), np.inf))
    nearest = np.argsort(others, axis=1, kind="stable")[:, : min(_NEIGHBOURS, len(unit) - 1)]
    points = TSNE(
        perplexity=min(30, (len(unit) - 1) / 3),
        metric="precomputed",
        init="random",
        max_iter=500,
        angle=0.8,
        random_state=0,
    ).fit_transform(np.sqrt(distances))
    points -= points.mean(axis=0)
    alike = float(np.mean(concept.values[nearest] == concept.values[:, None]))
    return points / (points.std() or 1), alike


def neighbourhood_map(result: Result, report: Callable[[str, float], None]) -> Map:
    """Map a sample of the held-out rows with t-SNE, before and after erasure.

    `report` is called with a progress message and the share of the work that is done.
    """
    vectors, concept = result.data.vectors, result.question.read(result.data)[0][0].as_classes()
    rows = np.flatnonzero(np.isin(result.roles, ("probe", "test")))
    rows = rows[stratified_sample([concept.take(rows)], _MOST_ROWS)]
    rows = np.random.default_rng(0).permutation(rows)
    concept = concept.take(rows)
    report("Mapping the rows before erasure", 0.05)
    key = "map", rows.tobytes(), concept.values.tobytes()
    # Cache this on the split, because t-SNE would lock the data's cache for seconds.
    before, alike_before = remembered(result.split, key, lambda: _mapped(vectors[rows], concept))
    report("Mapping the rows after erasure", 0.5)
    after, alike_after = _mapped(rows_after(result.erasure, vectors, rows), concept)
    # Rotate the second map to match the first, so that the points move as little as possible.
    left, _, right = np.linalg.svd(after.T @ before)
    titles = ("t-SNE 1", "t-SNE 2")
    mixed = float(np.square(np.bincount(concept.values) / len(rows)).sum())
    view = View(rows, Panel(before, titles), Panel(after @ left @ right, titles))
    return Map(view, (alike_before, alike_after, mixed))
