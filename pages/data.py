"""Pick a demo or upload vectors or texts, preview them, and give the columns their roles."""

from collections.abc import Callable
from functools import partial

import pandas as pd
import streamlit as st

from erasure.display.export.tables import columns_table
from erasure.io.demos import DEMOS
from erasure.metrics.words.vocabulary import word_column
from pages._ui.session import text
from pages._ui.session.state import current_session
from pages._ui.views.upload import show_reading, show_upload
from pages._ui.widgets import question
from pages._ui.widgets.gallery import show_rows
from pages._ui.widgets.navigation import enter_through_app, link_to_audit_page

PREVIEW_ROWS, PREVIEW_DIMENSIONS = 200, 6


def show_card(key: str, title: str, about: str, loaded: bool, load: Callable[[], None]) -> None:
    with st.container(border=True, horizontal=True, vertical_alignment="center", wrap=False):
        with st.container(gap=None):
            text.headline(title)
            text.caption(about)
        st.button(
            "Loaded" if loaded else "Load",
            key=f"load-{key}",
            disabled=loaded,
            on_click=partial(session.pick, load),
        )


enter_through_app()
session = current_session()
sources, preview = st.columns([1, 1.5], gap="medium")

with sources:
    st.subheader("Upload your own", anchor=False)
    show_upload(session.user_files)
    session.collect()
    st.subheader("Or pick one", anchor=False)
    workspace = session.workspaces[-1]
    for name, demo in DEMOS.items():
        if demo.page:
            continue
        show_card(
            name,
            demo.title,
            demo.about,
            workspace.is_plain_demo(name),
            partial(session.open_demo, name),
        )
    for other in session.uploads:
        load = partial(session.switch_to, other)
        is_mended = other.data.origin.options.keys() & {"leave_out", "missing"}
        title = f"{other.data.name}, mended" if is_mended else other.data.name
        show_card(other.key("upload"), title, other.size, other is workspace, load)
    for demo in DEMOS.values():
        if demo.page:
            label = f"Download {demo.title} on the {demo.page.title()} page"
            st.page_link(f"pages/{demo.page}.py", label=label, icon=":material/cloud_download:")

with preview:
    with st.container():
        show_reading(session.user_files, session.reading)
    if session.reading or (session.user_files.job and session.user_files.job.texts is not None):
        # The earlier data's preview would pass for the new file's.
        text.caption(f"Until this is done, the other pages show {workspace.data.name}.")
        st.stop()
    data = workspace.data
    text.headline(f"{data.name}: {workspace.size}")
    if data.encoder:
        text.caption(f"Encoder: {data.encoder}")
    text.notes(data.notes)
    if question.candidates(workspace):
        concept, task, group = st.columns(3)
        with concept:
            question.choose_concepts(workspace)
        with task:
            question.choose_task(workspace)
        with group:
            question.choose_group(workspace)
        if st.button("Go and erase", type="primary", icon=":material/arrow_forward:"):
            st.switch_page("pages/images.py" if data.pictures else "pages/erase.py")
        link_to_audit_page()
    elif word_column(data):
        if st.button("Define a concept", type="primary", icon=":material/arrow_forward:"):
            st.switch_page("pages/words.py")
    else:
        text.notes(["There is no column of labels yet. Add a labels file."], warning=True)

    if data.columns.shape[1]:
        summary = workspace.memo("columns", None, lambda: columns_table(data))
        st.dataframe(summary, hide_index=True, alt="What each column holds")
    corner = (
        pd.DataFrame(data.vectors[:PREVIEW_ROWS, :PREVIEW_DIMENSIONS])
        .add_prefix("vector[")
        .add_suffix("]")
    )
    table = data.columns.head(PREVIEW_ROWS).assign(**corner)
    show_rows(data, table, height=300, alt="The first rows")
    text.caption(f"The first {len(corner):,} rows, and the first {corner.shape[1]} dimensions.")
