"""The data that can be loaded with a click: the demos, and what the user has opened."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import streamlit as st

from erasure.errors import counted
from erasure.io.demos import DEMOS
from pages._ui.session import text
from pages._ui.session.state import Session
from pages._ui.session.workspace import Workspace


def _card(key: str, title: str, about: str, loaded: bool, load: Callable[[], None]) -> None:
    with st.container(border=True, horizontal=True, vertical_alignment="center", wrap=False):
        with st.container(gap=None):
            text.headline(title)
            text.caption(about)
        st.button("Loaded" if loaded else "Load", key=f"load-{key}", disabled=loaded, on_click=load)


def _about(workspace: Workspace) -> str:
    """Enough to tell two readings of one file apart."""
    data = workspace.holding.data
    options = data.origin.options
    parts = [workspace.size, data.encoder]
    parts += [f"labels from {Path(options['labels']).name}"] if "labels" in options else []
    told = ("part", "together", *["layer"] * ("text" not in options))  # an encoder names its layer
    parts += [f"{name} {options[name]}" for name in told if name in options]
    parts += ["all columns"] * ("all_columns" in options)
    parts += ["mended"] * bool(options.keys() & {"leave_out", "missing"})
    parts += [counted(len(workspace.answers), "result")] * bool(workspace.answers)
    return " · ".join(filter(None, parts))


def show_cards(session: Session) -> None:
    # While another file is on the controls, the loaded data can be picked to go back to it.
    holding, brought = session.workspace.holding, session.user_files
    is_settled = brought.job is (holding.brought.job if holding.brought else None)
    current = session.workspace if is_settled or not brought.data else None
    for other in sorted(session.uploads, key=lambda other: other.title):
        load = partial(session.switch_to, other)
        _card(other.key("upload"), other.title, _about(other), other is current, load)
    for name, demo in DEMOS.items():
        if demo.page is None:
            is_loaded = bool(current) and holding.is_plain_demo and holding.data.name == name
            _card(name, demo.title, demo.about, is_loaded, partial(session.open_demo, name))
    for demo in DEMOS.values():
        if demo.page:
            label = f"Download {demo.title} on the {demo.page.title()} page"
            st.page_link(f"pages/{demo.page}.py", label=label, icon=":material/cloud_download:")
