"""The JSON, CSS and JavaScript that draw a grid of figures in the app or in a report."""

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
    """Return the named style sheets from web/, or by default those for plots and results."""
    return "".join(
        (_WEB / f"{name}.css").read_text("utf-8") for name in names or ("plots", "result")
    )


@cache
def script(*extra_scripts: str) -> str:
    """Return the JavaScript that defines `mount`, followed by the named scripts from web/."""
    names = ("unpack", "pair", "overlay", "rounds", "film", "plots", *extra_scripts)
    return "\n".join((_WEB / f"{name}.js").read_text("utf-8") for name in names)


def _plotly_statement(compression: int) -> str:
    """Return JavaScript that holds a compressed Plotly and loads it. It needs unpack.js."""
    packed = b64encode(gzip.compress(get_plotlyjs().encode(), compression, mtime=0)).decode()
    notice = "// Holds plotly.js, by Plotly, Inc., under the MIT licence."
    return f'{notice}\nunpackPlotly("{packed}")\n'


@cache
def plotly_component() -> str:
    """Return the script of a Streamlit component that only loads Plotly.

    It uses the fastest compression, because the first visitor waits while it is compressed.
    """
    unpack = (_WEB / "unpack.js").read_text("utf-8")
    return f"{unpack}\nexport default function () {{\n{_plotly_statement(compression=1)}}}\n"


@cache
def script_for_files() -> str:
    """Return all the JavaScript that a report or the static site needs, including Plotly."""
    return f"{script('result', 'lesson')}\n{_plotly_statement(compression=6)}"


def describe(
    figures: Sequence[go.Figure], *, height: int | str, min_width: int, **extra: Any
) -> str:
    """Return the JSON from which the browser draws these figures in a grid.

    Each figure is at least `min_width` pixels wide. `height` is a number of pixels or a CSS length.
    `extra` is added to the JSON.
    """
    grid = {"figures": [f.to_dict() for f in figures], "height": height, "minWidth": min_width}
    return to_json_plotly({**grid, **extra})
