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
    names = ("unpack", "pair", "overlay", "film", "plots", *more)
    return "\n".join((_WEB / f"{name}.js").read_text("utf-8") for name in names)


def _plotly_statement(compression: int) -> str:
    """Return JavaScript that holds Plotly and loads it. It needs unpack.js."""
    packed = b64encode(gzip.compress(get_plotlyjs().encode(), compression, mtime=0)).decode()
    notice = "// Holds plotly.js, by Plotly, Inc., under the MIT licence."
    return f'{notice}\nunpackPlotly("{packed}")\n'


@cache
def plotly_component() -> str:
    """Return the script of a Streamlit component that only loads Plotly.

    It is packed lightly, because the first visitor waits for that.
    """
    unpack = (_WEB / "unpack.js").read_text("utf-8")
    return f"{unpack}\nexport default function () {{\n{_plotly_statement(compression=1)}}}\n"


@cache
def script_for_files() -> str:
    return f"{script('result', 'lesson')}\n{_plotly_statement(compression=6)}"


def describe(
    figures: Sequence[go.Figure], *, height: int | str, min_width: int, **extra: Any
) -> str:
    """The figures as JSON, each to be drawn at least `min_width` pixels wide. A `height` is in
    pixels, or CSS."""
    grid = {"figures": [f.to_dict() for f in figures], "height": height, "minWidth": min_width}
    return to_json_plotly({**grid, **extra})
