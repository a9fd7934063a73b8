"""What a browser needs to draw a grid of figures, on a page or in the report."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import plotly.graph_objects as go
from plotly.io.json import to_json_plotly

_WEB = Path(__file__).with_name("web")


@cache
def styles(*names: str) -> str:
    return "".join(
        (_WEB / f"{name}.css").read_text("utf-8") for name in names or ("plots", "result")
    )


@cache
def script() -> str:
    """Defines `mount`."""
    names = ("pair.js", "overlay.js", "film.js", "plots.js")
    return "\n".join((_WEB / name).read_text("utf-8") for name in names)


def describe(
    figures: Sequence[go.Figure], *, height: int | str, min_width: int, **extra: Any
) -> str:
    """The figures as JSON, each to be drawn at least `min_width` pixels wide. A `height` is in
    pixels, or CSS."""
    grid = {"figures": [f.to_dict() for f in figures], "height": height, "minWidth": min_width}
    return to_json_plotly({**grid, **extra})
