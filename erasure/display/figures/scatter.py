"""The before and after scatterplots."""

from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from erasure.display.figures.colouring import Colouring
from erasure.display.figures.style import figure, wrapped
from erasure.display.figures.views import Panel, View
from erasure.utils.arrays import Array


def shared_ranges(panels: list[Panel]) -> list[list[float]]:
    points = np.vstack([panel.points for panel in panels])
    low, high = points.min(axis=0), points.max(axis=0)
    margin = np.where(high > low, 0.04 * (high - low), 1)
    return np.column_stack([low - margin, high + margin]).tolist()


def _frame(title: str, panel: Panel, ranges: list[list[float]]) -> go.Figure:
    axes: dict[str, Any] = {
        f"{axis}axis": {"title_text": name, "range": span, "showticklabels": False, "nticks": 7}
        for axis, name, span in zip("xy", panel.titles, ranges, strict=True)
    }
    return figure(title, dragmode="lasso", hovermode="closest", **axes)


def marker_size(count: int) -> float:
    return float(np.clip(240 / np.sqrt(count), 3.5, 8))


def _hover(captions: pd.Series | None, rows: Array) -> list[str]:
    if captions is None:
        return [f"row {row}" for row in rows]
    return [wrapped(text) for text in captions.iloc[rows].fillna("")]


def unlabelled_first(view: View, colours: Colouring) -> Array:
    """So that they are drawn behind the others."""
    return np.argsort(colours.codes[view.rows] > 0, kind="stable")


def before_and_after(
    view: View, colours: Colouring, captions: pd.Series | None, waiting: str
) -> list[go.Figure]:
    """Two figures with the same rows in the same order; `waiting` stands in for a missing after."""
    view, order = view.magnified(), unlabelled_first(view, colours)
    rows = view.rows[order]
    ranges = shared_ranges([view.before, *filter(None, [view.after])])
    figures = [
        _frame("Before", view.before, ranges),
        _frame("After", view.after or view.before, ranges),
    ]
    hover = np.array(_hover(captions, rows), dtype=object)
    for target, panel in zip(figures, (view.before, view.after), strict=True):
        if panel is None:
            target.add_annotation(
                text=waiting, showarrow=False, xref="paper", yref="paper", font_size=15
            )
            target.update_xaxes(title_text=" ").update_yaxes(title_text=" ")
            continue
        target.add_scattergl(
            x=panel.points[order, 0],
            y=panel.points[order, 1],
            customdata=rows.astype(np.int32),
            hovertext=hover,
            hoverinfo="text",
            mode="markers",
            marker={**colours.marker(rows), "size": marker_size(len(rows)), "opacity": 0.8},
        )
    return figures


def small_multiples(views: dict[str, View], colours: Colouring) -> list[go.Figure]:
    """One small plot before, and one for each titled view after. SVG: WebGL contexts are few."""
    first = next(iter(views.values()))
    panels = {"Before": first.before, **{t: v.after for t, v in views.items() if v.after}}
    ranges = shared_ranges(list(panels.values()))
    order = unlabelled_first(first, colours)
    marker = {**colours.marker(first.rows[order]), "size": 3.5, "opacity": 0.8}
    return [
        _frame(title, panel, ranges)
        .update_layout(dragmode=False, hovermode=False)
        .update_xaxes(title={"text": panel.titles[0].replace(" of variance", ""), "font_size": 11})
        .add_scatter(
            x=panel.points[order, 0], y=panel.points[order, 1], mode="markers", marker=marker
        )
        for title, panel in panels.items()
    ]
