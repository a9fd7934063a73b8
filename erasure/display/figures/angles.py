"""The angles between the subspaces that the methods remove."""

from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go

from erasure.display.figures.style import ACCENT, figure
from erasure.eraser.base import BaseEraser, removed_directions
from erasure.experiment.result import Result
from erasure.utils.linalg import orthonormal


def largest_angle(first: BaseEraser, second: BaseEraser) -> float:
    """In degrees: 0 when one eraser's removed subspace lies inside the other's."""
    one, other = (orthonormal(removed_directions(eraser)) for eraser in (first, second))
    cosines = np.linalg.svd(one.T @ other, compute_uv=False)
    return float(np.degrees(np.arccos(cosines.min(initial=1))))


def angles_figure(results: Sequence[Result]) -> go.Figure:
    names = [f"{result.title} ({result.fit.eraser.rank})" for result in results]
    angles = [[largest_angle(a.fit.eraser, b.fit.eraser) for a in results] for b in results]
    return figure(
        "Angles between the removed subspaces",
        "The largest principal angle, with ranks in brackets. At 0°, two methods remove the same "
        "directions, though they may move the points differently; at 90°, one removes a direction "
        "that the other leaves whole.",
        xaxis_showgrid=False,
        yaxis={"autorange": "reversed", "showgrid": False, "ticksuffix": " "},
    ).add_heatmap(
        x=names,
        y=names,
        z=angles,
        zmin=0,
        zmax=90,
        colorscale=[[0, ACCENT], [1, "#E4E0FA"]],
        showscale=False,
        xgap=2,
        ygap=2,
        texttemplate="%{z:.0f}°",
        hovertemplate="%{x} and %{y}: %{z:.1f}°<extra></extra>",
    )
