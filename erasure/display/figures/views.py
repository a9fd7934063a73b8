"""The position of each row in the Before and After plots. Colours are chosen in scatter.py."""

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
    "shared": "The same PCA for both plots",
    "refitted": "A new PCA for each plot",
    "concept": "The concept's direction",
    "remains": "Concept before, PCA after",
}
CONCEPT_AXES = ("concept", "remains")
_REFITTED = ("refitted", "remains")
MOST_POINTS = 100_000
_MOST_MAGNIFIED = 1000  # a cloud that needs more magnification is only rounding noise
_MOST_VALUES = 8_000_000  # the axes are fitted on at most this many numbers
# PCA counts as showing the concept if it holds this share of the most that two axes could hold.
_LEAST_SHOWN = 0.4


@dataclass(frozen=True, eq=False)
class Panel:
    """The points of one plot, and the titles of its two axes.

    If the plot is a linear projection, a vector lies at `(vector - mean) @ axes`. Otherwise `mean`
    and `axes` are None.
    """

    points: Array
    titles: tuple[str, str]
    mean: Array | None = None
    axes: Array | None = None

    def place(self, vector: Array) -> list[float] | None:
        """Return a new vector's position in the plot, or None if the plot is not a projection."""
        return None if self.axes is None else ((vector - self.mean) @ self.axes).tolist()

    def magnified(self, factor: float, *, upright: bool = True) -> "Panel":
        """Enlarge the panel by `factor`, rounded down, and say so in the x axis' title.

        Without `upright`, only the x axis is stretched. A factor below 2, or one so large that it
        would show rounding noise, leaves the panel unchanged.
        """
        if not 2 <= factor <= _MOST_MAGNIFIED:
            return self
        titles = f"{self.titles[0]}, magnified {int(factor)} times", self.titles[1]
        return self.times(np.diag([int(factor), int(factor) if upright else 1]), titles)

    def times(self, factor: Any, titles: tuple[str, str]) -> "Panel":
        """Return the panel with its points and axes multiplied by the 2 x 2 matrix `factor`."""
        axes = None if self.axes is None else self.axes @ factor
        return Panel((self.points @ factor).astype(np.float32), titles, self.mean, axes)


@dataclass(frozen=True, eq=False)
class View:
    """The drawn rows and their positions. `is_refitted` means that After has its own axes."""

    rows: Array
    before: Panel
    after: Panel | None
    is_refitted: bool = False

    @property
    def panels(self) -> list[Panel]:
        """The Before panel, and the After panel if there is one."""
        return [self.before] if self.after is None else [self.before, self.after]

    def magnified(self) -> "View":
        """Enlarge the smaller of the two clouds, if each is drawn on its own axes."""
        if not (self.after and self.is_refitted):
            return self
        reach = [np.abs(p.points).max(axis=0).clip(1e-30) for p in (self.before, self.after)]
        before = self.before.magnified(reach[1][0] / reach[0][0], upright=False)
        return replace(self, before=before, after=self.after.magnified((reach[0] / reach[1]).min()))


def drawn_rows(vectors: Array, most: int, concept: Concept | None) -> Array:
    """Choose at most `most` rows to draw, stratified by the concept.

    The rows are shuffled with a fixed seed, so that no class is painted over another.
    """
    rng = np.random.default_rng(0)
    if concept is None or most >= len(vectors):
        return rng.permutation(len(vectors))[:most]
    from erasure.dataset.split import stratified_sample  # loads SciPy

    return rng.permutation(stratified_sample([concept], most))


def _share(value: float) -> str:
    return f"{value:.2%}" if value < 0.01 else f"{value:.1%}"


class _Cloud:
    """The drawn rows, either before or after erasure.

    `centred` holds the first of those rows, minus their mean. The axes are fitted on these.
    """

    def __init__(self, vectors: Array, erasure: Erasure | None, rows: Array) -> None:
        self._all = vectors, erasure, rows
        self.centred = rows_after(
            erasure, vectors, rows[: max(500, _MOST_VALUES // vectors.shape[1])]
        )
        self.mean = self.centred.mean(axis=0)
        self.centred -= self.mean

    def panel(self, axes: Array, names: tuple[str, str]) -> Panel:
        """Project the rows onto two axes, and add each axis' share of the variance to its name."""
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

    def rotated_to(self, other: Panel) -> Panel:
        """Project the rows onto their top two principal components, rotated to match `other`."""
        axes = principal_axes(self.centred, 2)
        axes = np.pad(axes, [(0, 0), (0, 2 - axes.shape[1])])
        source, target = (v / (np.abs(v).max() or 1) for v in (self.centred @ axes, other.points))
        left, _, right = np.linalg.svd(source.T @ target[: len(source)])
        return self.panel(axes @ left @ right, ("PCA, rotated to match Before", "Second PCA axis"))


def view(
    vectors: Array,
    eraser: Erasure | None,
    axes: str = "shared",
    concept: Concept | None = None,
    most: int = MOST_POINTS,
    *,
    own_direction: bool = True,
    unerased: View | None = None,
) -> View:
    """Place at most `most` rows in the Before plot, and in the After plot if there is an eraser.

    `axes` is a key of `AXES`. Those in `CONCEPT_AXES` need a `concept`. With `own_direction`, the
    "concept" axes follow the direction that this eraser removes. Without it, they are the same for
    every eraser. `unerased` is the same view without an eraser, if that is at hand.
    """
    if unerased and eraser and axes in _REFITTED:
        return _with_own_axes(unerased, _Cloud(vectors, eraser, unerased.rows))
    rows = drawn_rows(vectors, most, concept)
    before, after = _Cloud(vectors, None, rows), eraser and _Cloud(vectors, eraser, rows)

    direction = concept_direction(vectors, concept) if concept and axes in CONCEPT_AXES else None
    linear_eraser = (
        eraser if own_direction and isinstance(eraser, Eraser) and axes == "concept" else None
    )
    if direction is not None and linear_eraser and linear_eraser.rank:
        # Among the directions that the eraser sets to zero, use the one closest to the concept's.
        zeroed = orthonormal(linear_eraser.right.T)
        nearest = zeroed @ (zeroed.T @ direction)
        direction = nearest / (np.linalg.norm(nearest) or 1)

    if direction is None:
        names, shared = ("PC 1", "PC 2"), principal_axes(before.centred, 2)
    else:
        rest = before.centred
        rest = (
            after.centred
            if linear_eraser and after
            else without(rest.T, orthonormal(direction).astype(rest.dtype)).T
        )
        names = ("Concept direction", "Top remaining PC")
        shared = np.hstack([direction, principal_axes(rest, 1)])
    unerased = View(rows, before.panel(shared, names), None)
    if not after:
        return unerased
    if axes in _REFITTED or after.mean.shape != before.mean.shape:
        return _with_own_axes(unerased, after)
    return replace(unerased, after=after.panel(shared, names))


def _with_own_axes(unerased: View, after: _Cloud) -> View:
    """Add an After plot that has a PCA of its own."""
    first = unerased.before
    second = after.rotated_to(first)
    if first.mean is not None and first.mean.shape == after.mean.shape:
        return replace(unerased, after=second, is_refitted=True)
    # Vectors of different lengths share no unit, so draw both clouds equally large.
    scale = first.points.std() / (second.points.std() or 1)
    return replace(unerased, after=second.times(scale * np.eye(2), second.titles))


def first_axes(data: Dataset, concept: Concept | None = None) -> str:
    """Return the key of the default axes: PCA, unless PCA hardly shows the concept."""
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
