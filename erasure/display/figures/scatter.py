"""The before and after scatterplots. A class has the same colour wherever it is drawn."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from plotly.colors import sample_colorscale

from erasure.dataset.concept import class_codes, column_kind
from erasure.display.figures.style import GREY, PALETTE, figure
from erasure.display.figures.views import Panel, View
from erasure.studies.rows import Guesses
from erasure.utils.arrays import Array

_FAINT = "rgba(138,143,156,0.22)"
_SHADES = 32


@dataclass(frozen=True, eq=False)
class Colouring:
    """The colour of every row. `codes` index `colours`, and code 0 marks a row without a value."""

    codes: Array
    colours: list[str]
    legend: list[dict[str, Any]]

    def marker(self, rows: Array) -> dict[str, Any]:
        """Return the Plotly marker settings that colour these rows."""
        count = len(self.colours)
        bands = [[(i + end) / count, c] for i, c in enumerate(self.colours) for end in (0, 1)]
        codes = self.codes[rows].astype(np.uint8)
        return {"color": codes, "colorscale": bands, "cmin": -0.5, "cmax": count - 0.5}


def _dot(name: str, colour: str) -> dict[str, Any]:
    return {"name": name, "colour": colour, "mark": "dot"}


def _by_number(column: pd.Series) -> Colouring:
    """Colour the rows on a continuous scale, from the column's lowest value to its highest."""
    numbers = column.to_numpy(dtype=float, na_value=np.nan)
    present = np.isfinite(numbers)
    low, high = numbers[present].min(), numbers[present].max()
    codes = np.zeros(len(numbers), int)
    codes[present] = 1 + np.round((numbers[present] - low) / ((high - low) or 1) * (_SHADES - 1))
    # Viridis without its ends, which vanish on a dark or a light page.
    shades = sample_colorscale("Viridis", np.linspace(0.15, 0.95, _SHADES).tolist())
    scale = f"linear-gradient(to right, {', '.join(shades)})"
    legend = [{"name": f"{low:.4g} to {high:.4g}", "colour": scale, "mark": "scale"}]
    return Colouring(codes, [_FAINT, *shades], legend)


def _by_class(column: pd.Series) -> Colouring:
    """Give the most common classes a colour each, and make the other classes grey."""
    codes, names = class_codes(column)
    counts = np.bincount(codes[codes >= 0], minlength=len(names))
    shown = np.sort(np.argsort(-counts, kind="stable")[: len(PALETTE)])
    code_of = np.append(np.full(len(names), len(PALETTE) + 1), 0)
    code_of[shown] = 1 + np.arange(len(shown))
    legend = [_dot(names[i], colour) for i, colour in zip(shown, PALETTE, strict=False)]
    if len(names) > len(shown):
        legend.append(_dot(f"{len(names) - len(shown):,} others", GREY))
    return Colouring(code_of[codes], [_FAINT, *PALETTE, GREY], legend)


def colouring(column: pd.Series | None, rows: int) -> Colouring:
    """Colour the rows by a column, or give all `rows` one colour if there is no column."""
    if column is None:
        return Colouring(np.ones(rows, int), [_FAINT, PALETTE[0]], [])
    numeric = column_kind(column) in ("continuous", "ambiguous")
    result = _by_number(column) if numeric else _by_class(column)
    if not result.codes.all():
        result.legend.append(_dot("unlabelled", _FAINT))
    return result


def guessed(colours: Colouring, guesses: Guesses) -> Colouring:
    """Colour the rows by a probe's predictions.

    `colours` is the colouring by the true concept, so that each class keeps its colour.
    """
    concept = guesses.concept
    if concept.continuous:
        predictions = pd.Series(guesses.said, guesses.rows).reindex(range(len(colours.codes)))
        colours = _by_number(predictions)
        codes = colours.codes
    else:
        of_class = np.zeros(len(concept.classes), int)
        of_class[concept.values[concept.labelled]] = colours.codes[concept.labelled]
        codes = np.zeros_like(colours.codes)
        codes[guesses.rows] = of_class[guesses.said]
    legend = [entry for entry in colours.legend if entry["colour"] != _FAINT]
    return Colouring(codes, colours.colours, [*legend, _dot("not tested", _FAINT)])


def shared_ranges(panels: list[Panel]) -> list[list[float]]:
    """Return the x and y ranges that hold the points of all the panels, with a margin."""
    points = np.vstack([panel.points for panel in panels])
    low, high = points.min(axis=0), points.max(axis=0)
    margin = np.where(high > low, 0.04 * (high - low), 1)
    return np.column_stack([low - margin, high + margin]).tolist()


def _frame(title: str, panel: Panel, ranges: list[list[float]]) -> go.Figure:
    """Return an empty scatterplot with the panel's axis titles."""
    axes: dict[str, Any] = {
        f"{axis}axis": {
            "title": {"text": name, "font_size": 11},
            "range": span,
            "showticklabels": False,
            "nticks": 7,
        }
        for axis, name, span in zip("xy", panel.titles, ranges, strict=True)
    }
    return figure(title, dragmode="lasso", hovermode=False, **axes)


def marker_size(count: int) -> float:
    return float(np.clip(240 / np.sqrt(count), 2, 8))


def unlabelled_first(view: View, colours: Colouring) -> Array:
    """Return an order of the view's rows that draws the unlabelled ones behind the others."""
    return np.argsort(colours.codes[view.rows] > 0, kind="stable")


def before_and_after(view: View, colours: Colouring, waiting: str) -> list[go.Figure]:
    """Return the Before and After plots, which hold the same rows in the same order.

    If the view has no erased points yet, the After plot shows the text `waiting`.
    """
    order = unlabelled_first(view, colours)
    rows = view.rows[order]
    ranges = shared_ranges(view.panels)
    figures = [
        _frame("Before", view.before, ranges),
        _frame("After", view.after or view.before, ranges),
    ]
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
            hoverinfo="none",
            mode="markers",
            marker={**colours.marker(rows), "size": marker_size(len(rows)), "opacity": 0.8},
        )
    return figures
