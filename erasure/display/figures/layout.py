"""What a browser needs to draw a grid of figures, on a page or in the report."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import plotly.graph_objects as go
from plotly.io.json import to_json_plotly

STYLES = Path(__file__).with_name("web") / "plots.css"


@cache
def script() -> str:
    """Defines `mount`."""
    names = ("pair.js", "film.js", "plots.js")
    return "\n".join(STYLES.with_name(name).read_text("utf-8") for name in names)


def describe(figures: Sequence[go.Figure], *, height: int, min_width: int, **extra: Any) -> str:
    """The figures as JSON, each to be drawn at least `min_width` pixels wide."""
    grid = {"figures": [f.to_dict() for f in figures], "height": height, "minWidth": min_width}
    return to_json_plotly({**grid, **extra})
