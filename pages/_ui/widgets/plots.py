"""Charts that update in place. `st.plotly_chart` remounts on every change, and so flickers."""

from collections.abc import Callable
from typing import Any

import plotly.graph_objects as go
import streamlit as st

from erasure.display.figures import layout


def load_plotly() -> None:
    """From the Python package, so that no chart needs the network."""
    with st.container(key="plotly-loader"):
        st.components.v2.component("plotly_loader", js=layout.plotly_component())()


def _mount(key: str, data: dict[str, Any], **callbacks: Any) -> Any:
    script = f"{layout.script()}\nexport default mount\n"
    component = st.components.v2.component("plots", js=script, isolate_styles=False)
    return component(key=key, data=data, **callbacks)


def show(key: str, spec: str) -> None:
    _mount(key, {"spec": spec})


def draw(key: str, *figures: go.Figure, height: int, min_width: int = 280) -> None:
    show(key, layout.describe(figures, height=height, min_width=min_width))


def show_pair(
    key: str, spec: str, marks: dict[str, Any], on_select: Callable[[list[int]], None]
) -> None:
    """The before and after scatterplots, with their slider and what is marked in them."""

    def picked() -> None:
        on_select(st.session_state[key]["picked"]["rows"])

    _mount(key, {"spec": spec, **marks}, on_picked_change=picked)


def send_rows(rows: dict[str, Any]) -> None:
    """Apart from the pair, so that Streamlit's cache spares sending them again."""
    with st.container(key="rows"):
        _mount("drawn-rows", rows)


def show_film(
    key: str, spec: str, at: str, large: bool, link: str, on_rest: Callable[[str], None]
) -> None:
    """A lesson's pictures. The slider starts `at` a value, again with each new `link`, and
    reports where it comes to rest."""

    def rested() -> None:
        on_rest(st.session_state[key]["rested"]["at"])

    _mount(key, {"spec": spec, "at": at, "large": large, "link": link}, on_rested_change=rested)


def draw_clickable(key: str, figure: go.Figure, height: int) -> Any:
    """Gives the x of a point that has just been clicked."""
    spec = layout.describe([figure], height=height, min_width=280, clicks=True)
    return _mount(key, {"spec": spec}, on_clicked_change=lambda: None).get("clicked")
