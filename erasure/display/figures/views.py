"""Where each row is drawn, before and after. Colour plays no part in it."""

from dataclasses import dataclass, replace

import numpy as np

from erasure.dataset import Dataset
from erasure.dataset.concept import Concept
from erasure.eraser import Eraser
from erasure.eraser.base import Erasure, rows_after
from erasure.moments.sample import concept_direction
from erasure.utils.arrays import Array
from erasure.utils.linalg import orthonormal, principal_axes, without

AXES = {
    "shared": "Shared",
    "refitted": "Refitted",
    "concept": "Concept direction",
    "remains": "Concept, then PCA",
}
CONCEPT_AXES = ("concept", "remains")
MOST_POINTS = 20_000
_MOST_PICTURED = 3000  # each needs a thumbnail in the browser
_MOST_MAGNIFIED = 1000  # beyond which a cloud is rounding noise
_MOST_VALUES = 20_000_000


@dataclass(frozen=True, eq=False)
class Panel:
    points: Array
    titles: tuple[str, str]


@dataclass(frozen=True, eq=False)
class View:
    rows: Array
    before: Panel
    after: Panel | None
    is_refitted: bool = False

    def magnified(self) -> "View":
        """A cloud on axes of its own need not keep the other's scale. Its title says so."""
        if not (self.after and self.is_refitted):
            return self
        reach = [np.abs(panel.points).max(axis=0) for panel in (self.before, self.after)]
        if not 2 <= (factor := (reach[0] / np.maximum(reach[1], 1e-30)).min()) <= _MOST_MAGNIFIED:
            return self
        across, up = self.after.titles
        panel = Panel(
            self.after.points * int(factor), (f"{across}, magnified {int(factor)} times", up)
        )
        return replace(self, after=panel)


def most_points(data: Dataset) -> int:
    return _MOST_PICTURED if data.pictures else MOST_POINTS


def drawn_count(vectors: Array, most: int) -> int:
    return min(len(vectors), most, max(500, _MOST_VALUES // vectors.shape[1]))


def drawn_rows(vectors: Array, most: int, concept: Concept | None) -> Array:
    """Stratified by the concept. In a fixed shuffle, so that no class is painted over another."""
    count, rng = drawn_count(vectors, most), np.random.default_rng(0)
    if concept is None or count == len(vectors):
        return rng.permutation(len(vectors))[:count]
    from erasure.dataset.split import stratified_sample  # loads SciPy

    return rng.permutation(stratified_sample([concept], count))


def _share(value: float) -> str:
    return f"{value:.2%}" if value < 0.01 else f"{value:.1%}"


def _panel(centred: Array, axes: Array, names: tuple[str, str]) -> Panel:
    points = np.zeros((len(centred), 2), np.float32)
    points[:, : axes.shape[1]] = centred @ axes.astype(centred.dtype)
    total = np.einsum("ij,ij->", centred, centred, dtype=np.float64) / len(centred)
    first, second = points.var(axis=0, dtype=np.float64) / (total or 1)
    return Panel(
        points, (f"{names[0]} ({_share(first)} of variance)", f"{names[1]} ({_share(second)})")
    )


def _apart(rows: Array, before: Array, after: Array) -> View:
    """Vectors of two widths share no axes and no unit, so the second is drawn as large."""
    first, second = (_panel(v, principal_axes(v, 2), ("PC 1", "PC 2")) for v in (before, after))
    agreement = np.where((first.points * second.points).sum(axis=0) < 0, -1, 1)
    scale = agreement * first.points.std() / (second.points.std() or 1)
    titles = (f"Its own {second.titles[0]}", f"Its own {second.titles[1]}")
    return View(rows, first, Panel((second.points * scale).astype(np.float32), titles))


def view(
    vectors: Array,
    eraser: Erasure | None,
    axes: str = "shared",
    concept: Concept | None = None,
    most: int = MOST_POINTS,
    *,
    own_direction: bool = True,
) -> View:
    """Concept axes need `concept`. Unless `own_direction`, they are the same for any eraser."""
    rows = drawn_rows(vectors, most, concept)
    before = vectors[rows]
    after = None if eraser is None else rows_after(eraser, vectors, rows)
    before -= before.mean(axis=0)
    if after is not None:
        after -= after.mean(axis=0)

    if after is not None and after.shape != before.shape:
        return _apart(rows, before, after)

    direction = concept_direction(vectors, concept) if concept and axes in CONCEPT_AXES else None
    if direction is not None and own_direction and isinstance(eraser, Eraser) and eraser.rank:
        # Of the coordinates that the eraser sets to zero, the one nearest the concept.
        zeroed = orthonormal(eraser.right.T)
        nearest = zeroed @ (zeroed.T @ direction)
        direction = nearest / (np.linalg.norm(nearest) or 1)

    if direction is None:
        names, first = ("PC 1", "PC 2"), principal_axes(before, 2)
    else:
        if own_direction and after is not None and isinstance(eraser, Eraser):
            remainder = after
        else:
            remainder = without(before.T, orthonormal(direction).astype(before.dtype)).T
        names = ("Concept direction", "Top remaining PC")
        first = np.hstack([direction, principal_axes(remainder, 1)])
    second, own_names = first, names
    if axes in ("refitted", "remains") and after is not None:
        second, own_names = principal_axes(after, 2), ("PC 1", "PC 2")
        if direction is not None:  # the top one stays upright, so that the points move sideways
            second, own_names = second[:, ::-1], ("PC 2", "PC 1")
        second *= np.where((first * second).sum(axis=0) < 0, -1, 1)
    return View(
        rows,
        _panel(before, first, names),
        None if after is None else _panel(after, second, own_names),
        is_refitted=second is not first,
    )
