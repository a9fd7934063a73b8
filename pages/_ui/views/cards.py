"""The data that can be loaded with a click: the demos, and what the user has opened."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import streamlit as st

from erasure.errors import counted
from erasure.io.demos import DEMOS, is_ready_demo
from erasure.io.load import InputFile
from erasure.request.request import Request
from erasure.request.run import Loaded
from pages._ui import text
from pages._ui.jobs import Job
from pages._ui.tab import Tab


def _card(key: str, title: str, about: str, loaded: bool, load: Callable[[], None]) -> None:
    with st.container(border=True, horizontal=True, vertical_alignment="center", wrap=False):
        with st.container(gap=None):
            text.headline(title)
            text.caption(about)
        st.button("Loaded" if loaded else "Load", key=f"load-{key}", disabled=loaded, on_click=load)


def _about(tab: Tab, job: Job[Loaded]) -> str:
    """Enough to tell two readings of one file apart."""
    assert job.value is not None
    data, reading, count = job.value.data, job.request.reading, len(tab.store.results(job.request))
    size = "{:,} rows, {:,} dimensions".format(*data.vectors.shape)
    parts = ["texts, not encoded yet" if job.value.awaits_encoding else size, data.encoder]
    parts += [f"labels from {Path(reading['labels'].name).name}"] if "labels" in reading else []
    parts += [f"{name} {reading[name]}" for name in ("part", "together") if name in reading]
    parts += ["all columns"] * ("all_columns" in reading)
    parts += ["mended"] * bool(reading.keys() & {"leave_out", "missing"})
    return " · ".join(filter(None, [*parts, counted(count, "result") * bool(count)]))


def show_cards(tab: Tab) -> None:
    # While another file is on the controls, the loaded data can be picked to go back to it.
    current = None if tab.draft else tab.request.read
    for read in sorted(tab.requests, key=tab.title_of):
        is_plain = is_ready_demo(read.demo or "") and not read.reading
        if not is_plain and (job := tab.store.find(read)) and job.is_whole:
            about, load = _about(tab, job), partial(tab.open, job)
            _card(str(hash(read)), tab.title_of(read), about, read == current, load)
    for name, demo in DEMOS.items():
        if demo.page is None:
            is_loaded = current == Request(InputFile(name))
            _card(name, demo.title, demo.about, is_loaded, partial(tab.open_demo, name))
    for demo in DEMOS.values():
        if demo.page:
            label = f"Download {demo.title} on the {demo.page.title()} page"
            st.page_link(f"pages/{demo.page}.py", label=label, icon=":material/cloud_download:")
