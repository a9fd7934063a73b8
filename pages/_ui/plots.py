"""Charts that update in place. `st.plotly_chart` remounts on every change, and so flickers."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import plotly.graph_objects as go
import streamlit as st
from plotly.io.json import to_json_plotly
from plotly.offline import get_plotlyjs


@cache
def _loader_script() -> str:
    return (
        "function load(module, exports) {\n"
        f"{get_plotlyjs()}\n"
        "return module.exports }\n"
        "export default function () {\n"
        "  window.labPlotly ??= load({exports: {}}, {})\n"
        "  window.dispatchEvent(new Event('lab-plotly'))\n"
        "}\n"
    )


@cache
def _plots_script() -> str:
    names = ("pair.js", "plots.js")
    return "\n".join(Path(__file__).with_name(name).read_text("utf-8") for name in names)


def load_plotly() -> None:
    """From the Python package, so that no chart needs the network."""
    with st.container(key="plotly-loader"):
        st.components.v2.component("plotly_loader", js=_loader_script())()


def describe(figures: Sequence[go.Figure], *, height: int, min_width: int, **extra: Any) -> str:
    """What the browser needs to draw a grid of figures, each at least `min_width` pixels wide."""
    grid = {"figures": [f.to_dict() for f in figures], "height": height, "minWidth": min_width}
    return to_json_plotly({**grid, **extra})


def _mount(key: str, data: dict[str, Any], **callbacks: Any) -> None:
    component = st.components.v2.component("plots", js=_plots_script(), isolate_styles=False)
    component(key=key, data=data, **callbacks)


def show(key: str, spec: str) -> None:
    _mount(key, {"spec": spec})


def show_pair(
    key: str, spec: str, selected: list[int], on_select: Callable[[list[int]], None]
) -> None:
    """The before and after scatterplots, with their slider."""

    def picked() -> None:
        on_select(st.session_state[key]["picked"]["rows"])

    _mount(key, {"spec": spec, "selected": selected}, on_picked_change=picked)
