"""What a browser needs to draw a grid of figures, on a page or in the report."""

import gzip
from base64 import b64encode
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import plotly.graph_objects as go
from plotly.io.json import to_json_plotly
from plotly.offline import get_plotlyjs

_WEB = Path(__file__).with_name("web")


@cache
def styles(*names: str) -> str:
    return "".join(
        (_WEB / f"{name}.css").read_text("utf-8") for name in names or ("plots", "result")
    )


@cache
def script(*more: str) -> str:
    """Defines `mount`."""
    names = ("pair", "overlay", "film", "plots", *more)
    return "\n".join((_WEB / f"{name}.js").read_text("utf-8") for name in names)


@cache
def script_for_files() -> str:
    """With Plotly, packed to a third of its size, since no server is there to compress it."""
    packed = b64encode(gzip.compress(get_plotlyjs().encode(), 6, mtime=0)).decode()
    notice = "// Holds plotly.js, by Plotly, Inc., under the MIT licence."
    return f'{notice}\n{script("result", "lesson")}\nunpackPlotly("{packed}")\n'


def describe(
    figures: Sequence[go.Figure], *, height: int | str, min_width: int, **extra: Any
) -> str:
    """The figures as JSON, each to be drawn at least `min_width` pixels wide. A `height` is in
    pixels, or CSS."""
    grid = {"figures": [f.to_dict() for f in figures], "height": height, "minWidth": min_width}
    return to_json_plotly({**grid, **extra})
