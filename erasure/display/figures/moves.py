"""Where R-LACE's relaxed eraser puts the plotted rows in each round, in a compact form."""

from base64 import b64encode
from collections.abc import Sequence
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from erasure.dataset import Dataset
from erasure.display.figures.explorer import rows_id
from erasure.display.figures.views import View
from erasure.experiment.curves import Point
from erasure.methods.problem import Relaxation
from erasure.utils.arrays import Array, row_chunks
from erasure.utils.cache import cache_of

_MOST_MOVING_POINTS = 20_000
_LARGEST_ERROR = 0.001  # as a share of the cloud's width, which is under half a pixel


def _packed(values: Array) -> dict[str, str]:
    """Encode an array in the form that Plotly uses, which the browser's `unpack` reads."""
    return {"dtype": "f4", "bdata": b64encode(values.astype("<f4").tobytes()).decode()}


def _factorised(shifts: Array, tolerance: float) -> tuple[Array, Array]:
    """Return two thin matrices whose product is within `tolerance` of `shifts` in every entry."""
    axes = np.linalg.eigh(shifts.T @ shifts)[1][:, ::-1]
    loadings, rest, count = shifts @ axes, shifts.copy(), 0
    while count < axes.shape[1] and np.abs(rest).max() > tolerance:
        rest -= np.outer(loadings[:, count], axes[:, count])
        count += 1
    return loadings[:, :count], axes[:, :count].T


def _shifts(data: Dataset, view: View, relaxations: list[Relaxation]) -> Array:
    """Return how far each relaxed eraser moves each plotted row, as two columns for each eraser.

    A running game is drawn many times, so the shifts of its earlier rounds come from a cache.
    """
    before = view.magnified().before
    known = cache_of(view).get("shifts", None, WeakKeyDictionary[Relaxation, Array])
    if new := [relaxation for relaxation in relaxations if relaxation not in known]:
        maps = np.hstack([r.right.T @ (r.left.T @ before.axes) for r in new])
        maps = maps.astype(data.vectors.dtype)
        chunks = row_chunks(len(view.rows), len(maps))
        shifts = np.vstack([(data.vectors[view.rows[c]] - before.mean) @ maps for c in chunks])
        known.update(zip(new, np.hsplit(shifts, len(new)), strict=True))
    return np.hstack([known[relaxation] for relaxation in relaxations])


def describe_moves(data: Dataset, view: View, points: Sequence[Point]) -> dict[str, Any] | None:
    """Describe the rows' positions on the Before plot's axes, in these rounds.

    In `rounds[t]`, row i lies at `scales[t] * before[i] - loadings[i] @ mixes[:, 2t : 2t + 2]`.
    Return None if no round has a relaxed eraser, the plot is not a projection, or it has too many
    points to move.
    """
    before = view.magnified().before
    relaxations = {point.round: point.relaxation for point in points if point.relaxation}
    if not relaxations or before.axes is None or len(view.rows) > _MOST_MOVING_POINTS:
        return None
    shifts = _shifts(data, view, list(relaxations.values()))
    tolerance = _LARGEST_ERROR * float(np.ptp(before.points, axis=0).min())
    loadings, mixes = _factorised(shifts.astype(np.float64), tolerance)
    return {
        "rows": rows_id(data, view.rows),
        "rounds": list(relaxations),
        "scales": [relaxation.scale for relaxation in relaxations.values()],
        "count": len(mixes),
        "loadings": _packed(loadings),
        "mixes": _packed(mixes),
    }
