"""Charts that update in place. `st.plotly_chart` remounts on every change, and so flickers."""

from collections.abc import Callable
from typing import Any

import plotly.graph_objects as go
import streamlit as st

from erasure.display.figures import layout


def load_plotly() -> None:
    """Load Plotly's script from the Python package, so that no chart needs the network."""
    with st.container(key="plotly-loader"):
        st.components.v2.component("plotly_loader", js=layout.plotly_component())()


def _mount(key: str, data: dict[str, Any], **callbacks: Any) -> Any:
    """Draw the browser component that renders the plots, and return its state."""
    script = f"{layout.script()}\nexport default mount\n"
    component = st.components.v2.component("plots", js=script, isolate_styles=False)
    return component(key=key, data=data, **callbacks)


def show(key: str, spec: str) -> None:
    """Draw plots from a `spec` that `layout.describe` or a similar function has made."""
    _mount(key, {"spec": spec})


def draw(key: str, *figures: go.Figure, height: int, min_width: int = 280) -> None:
    show(key, layout.describe(figures, height=height, min_width=min_width))


def show_pair(
    key: str, spec: str, marks: dict[str, Any], on_select: Callable[[list[int]], None]
) -> None:
    """Draw the before and after scatterplots, with their slider and their marked points."""

    def picked() -> None:
        on_select(st.session_state[key]["picked"]["rows"])

    _mount(key, {"spec": spec, **marks}, on_picked_change=picked)


def send_rows(rows: dict[str, Any]) -> None:
    """Send the details of the plotted rows to the browser.

    They go separately from the plots, so that Streamlit's cache avoids sending them again.
    """
    with st.container(key="rows"):
        _mount("drawn-rows", rows)


def show_film(
    key: str, spec: str, at: str, large: bool, link: str, on_rest: Callable[[str], None]
) -> None:
    """Draw a lesson's animated plots, with their slider.

    The slider starts at the value `at`, and returns there whenever `link` changes. `on_rest` is
    called with the value at which the slider stops.
    """

    def rested() -> None:
        on_rest(st.session_state[key]["rested"]["at"])

    data = {"spec": spec, "at": at, "large": large, "link": link, "playground": "playground"}
    _mount(key, data, on_rested_change=rested)


def draw_clickable(key: str, figure: go.Figure, height: int) -> Any:
    """Draw a chart, and return the x value of a point that has just been clicked, or None."""
    spec = layout.describe([figure], height=height, min_width=280, clicks=True)
    return _mount(key, {"spec": spec}, on_clicked_change=lambda: None).get("clicked")
