"""Where each row is drawn, before and after. Colour plays no part in it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from erasure.dataset import Dataset
from erasure.dataset.concept import Concept
from erasure.dataset.task import adjusted_r2, span
from erasure.eraser import Eraser
from erasure.eraser.base import Erasure, rows_after
from erasure.moments.sample import concept_direction
from erasure.utils.arrays import Array, row_chunks
from erasure.utils.cache import remembered
from erasure.utils.linalg import orthonormal, principal_axes, without

AXES = {
    "shared": "Shared",
    "refitted": "Refitted",
    "concept": "Concept direction",
    "remains": "Concept, then PCA",
}
CONCEPT_AXES = ("concept", "remains")
MOST_POINTS = 100_000
_MOST_MAGNIFIED = 1000  # beyond which a cloud is rounding noise
_MOST_VALUES = 8_000_000  # that the axes are fitted on
_LEAST_SHOWN = 0.4  # of what two axes can hold of the concept, for PCA to count as showing it


@dataclass(frozen=True, eq=False)
class Panel:
    """If it is a projection, a vector lies at `(vector - mean) @ axes`."""

    points: Array
    titles: tuple[str, str]
    mean: Array | None = None
    axes: Array | None = None

    def place(self, vector: Array) -> list[float] | None:
        return None if self.axes is None else ((vector - self.mean) @ self.axes).tolist()

    def magnified(self, factor: float, *, upright: bool = True) -> "Panel":
        if not 2 <= factor <= _MOST_MAGNIFIED:
            return self
        titles = f"{self.titles[0]}, magnified {int(factor)} times", self.titles[1]
        return self.times(np.diag([int(factor), int(factor) if upright else 1]), titles)

    def times(self, factor: Any, titles: tuple[str, str]) -> "Panel":
        """`factor` is a 2 x 2 matrix."""
        axes = None if self.axes is None else self.axes @ factor
        return Panel((self.points @ factor).astype(np.float32), titles, self.mean, axes)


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
        reach = [np.abs(p.points).max(axis=0).clip(1e-30) for p in (self.before, self.after)]
        before = self.before.magnified(reach[1][0] / reach[0][0], upright=False)
        return replace(self, before=before, after=self.after.magnified((reach[0] / reach[1]).min()))


def drawn_rows(vectors: Array, most: int, concept: Concept | None) -> Array:
    """Stratified by the concept. In a fixed shuffle, so that no class is painted over another."""
    rng = np.random.default_rng(0)
    if concept is None or most >= len(vectors):
        return rng.permutation(len(vectors))[:most]
    from erasure.dataset.split import stratified_sample  # loads SciPy

    return rng.permutation(stratified_sample([concept], most))


def _share(value: float) -> str:
    return f"{value:.2%}" if value < 0.01 else f"{value:.1%}"


class _Cloud:
    """The drawn rows in one state. Axes are fitted on the first few, which are `centred`."""

    def __init__(self, vectors: Array, erasure: Erasure | None, rows: Array) -> None:
        self._all = vectors, erasure, rows
        self.centred = rows_after(
            erasure, vectors, rows[: max(500, _MOST_VALUES // vectors.shape[1])]
        )
        self.mean = self.centred.mean(axis=0)
        self.centred -= self.mean

    def panel(self, axes: Array, names: tuple[str, str]) -> Panel:
        (vectors, erasure, rows), centred = self._all, self.centred
        axes = np.pad(axes, [(0, 0), (0, 2 - axes.shape[1])]).astype(centred.dtype)
        rest = rows[len(centred) :]
        chunks = row_chunks(len(rest), vectors.shape[1], least=1024) if len(rest) else []
        others = ((rows_after(erasure, vectors, rest[c]) - self.mean) @ axes for c in chunks)
        points = np.vstack([centred @ axes, *others]).astype(np.float32)
        total = np.einsum("ij,ij->", centred, centred, dtype=np.float64) / len(centred)
        first, second = points[: len(centred)].var(axis=0, dtype=np.float64) / (total or 1)
        titles = f"{names[0]} ({_share(first)} of variance)", f"{names[1]} ({_share(second)})"
        return Panel(points, titles, self.mean, axes)

    def turned_to(self, other: Panel) -> Panel:
        """On its own two principal components, turned so that the points travel least."""
        axes = principal_axes(self.centred, 2)
        axes = np.pad(axes, [(0, 0), (0, 2 - axes.shape[1])])
        own, wanted = (v / (np.abs(v).max() or 1) for v in (self.centred @ axes, other.points))
        left, _, right = np.linalg.svd(own.T @ wanted[: len(own)])
        return self.panel(axes @ left @ right, ("PC 1 and 2, turned", "At right angles"))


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
    before, after = _Cloud(vectors, None, rows), eraser and _Cloud(vectors, eraser, rows)

    direction = concept_direction(vectors, concept) if concept and axes in CONCEPT_AXES else None
    own = eraser if own_direction and isinstance(eraser, Eraser) and axes == "concept" else None
    if direction is not None and own and own.rank:
        # Of the coordinates that the eraser sets to zero, the one nearest the concept.
        zeroed = orthonormal(own.right.T)
        nearest = zeroed @ (zeroed.T @ direction)
        direction = nearest / (np.linalg.norm(nearest) or 1)

    if direction is None:
        names, shared = ("PC 1", "PC 2"), principal_axes(before.centred, 2)
    else:
        rest = before.centred
        rest = (
            after.centred
            if own and after
            else without(rest.T, orthonormal(direction).astype(rest.dtype)).T
        )
        names = ("Concept direction", "Top remaining PC")
        shared = np.hstack([direction, principal_axes(rest, 1)])
    first = before.panel(shared, names)
    if not after:
        return View(rows, first, None)
    if after.mean.shape != before.mean.shape:  # they share no unit either, so it is drawn as large
        second = after.turned_to(first)
        scale = first.points.std() / (second.points.std() or 1)
        return View(rows, first, second.times(scale * np.eye(2), second.titles))
    is_refitted = axes in ("refitted", "remains")
    return View(
        rows,
        first,
        after.turned_to(first) if is_refitted else after.panel(shared, names),
        is_refitted,
    )


def first_axes(data: Dataset, concept: Concept | None = None) -> str:
    """PCA's, unless they hardly show the concept."""
    if concept is None:
        return "refitted"

    def choose() -> str:
        rows = np.flatnonzero(concept.labelled)
        rows = np.random.default_rng(0).permutation(rows)[:400]
        points = view(
            data.vectors[np.union1d(rows, drawn_rows(data.vectors, 400, None))], None
        ).before
        scores = (data.vectors[rows] - points.mean) @ points.axes
        shown = adjusted_r2([Concept("", column) for column in scores.T], concept.take(rows))
        return "refitted" if shown * max(1, span([concept]) / 2) >= _LEAST_SHOWN else "remains"

    return remembered(data, ("axes", concept.name, concept.kind), choose)
