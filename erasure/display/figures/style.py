"""Colours and layout that every figure shares."""

import html
from typing import Any

import plotly.graph_objects as go

# Okabe and Ito's colour-blind-safe set without its black, then three of Paul Tol's.
PALETTE = (
    "#2B83D0",
    "#E69F00",
    "#009E73",
    "#CC79A7",
    "#D55E00",
    "#56B4E9",
    "#999933",
    "#AA4499",
    "#44AA99",
    "#CCBB44",
)
GREY = "#8A8F9C"
ACCENT = "#7C66F0"
SECOND = "#E0568C"
STATUS_COLOURS = {
    "erased": "#009E73",
    "linearly-erased": "#2B83D0",
    "erased-within-task": "#2B83D0",
    "linearly-erased-within-task": "#2B83D0",
    "reduced": "#E69F00",
    "not-erased": "#D9432F",
    "undetectable": GREY,
    "inconclusive": GREY,
}


def one_line(text: object, most: int = 40) -> str:
    """Put the text on one line, and shorten it to at most `most` characters."""
    line = " ".join(str(text).split())
    return line if len(line) <= most else line[: most - 1] + "…"


def plain(text: object, most: int = 40) -> str:
    """Shorten a user's text and escape it, because Plotly would otherwise render HTML tags."""
    return html.escape(one_line(text, most), quote=False)


def figure(title: str, help: str = "", **layout: Any) -> go.Figure:
    """Create an empty figure with the shared layout.

    The title, its tooltip (`help`) and the legend are stored in `layout.meta`. The page draws them
    as ordinary text above the plot.
    """
    result = go.Figure(
        layout={
            "template": {},
            "meta": {"title": title, "help": help, "legend": []},
            "margin": {"l": 8, "r": 8, "t": 4, "b": 8},
            "showlegend": False,
            "dragmode": False,
            "xaxis": {"automargin": True, "zeroline": False, "title": {"standoff": 4}},
            "yaxis": {"automargin": True, "zeroline": False, "title": {"standoff": 4}},
        }
    )
    return result.update_layout(**layout)


def add_legend(target: go.Figure, name: str, colour: str, mark: str = "line") -> None:
    target.layout.meta["legend"].append({"name": name, "colour": colour, "mark": mark})


def add_level(
    target: go.Figure, value: float, name: str, axis: str = "y", colour: str = GREY
) -> None:
    """Add a dashed reference line at `value` on the given axis, and name it in the legend."""
    other = "x" if axis == "y" else "y"
    ends = {f"{axis}0": value, f"{axis}1": value, f"{other}0": 0, f"{other}1": 1}
    line = {"color": colour, "dash": "dash", "width": 1.5}
    target.add_shape(type="line", line=line, layer="below", **ends, **{f"{other}ref": "paper"})
    add_legend(target, name, colour, "dash")


def score_format(metric: str) -> str:
    """Return Plotly's number format for a metric."""
    return ".0%" if metric == "accuracy" else ".2f"


def score_name(metric: str) -> str:
    """Return a metric's name as users see it."""
    return {"r2": "R²", "auc": "AUC", "correlation": "rank correlation"}.get(metric, metric)
