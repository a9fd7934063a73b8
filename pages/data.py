"""Pick a demo or upload data, preview it, and choose the concept, the task and the group."""

import pandas as pd
import streamlit as st

from erasure.display.export.tables import columns_table
from erasure.metrics.words.space import word_column
from pages._ui import text
from pages._ui.views.data import show_cards, show_reading, show_upload
from pages._ui.widgets import question
from pages._ui.widgets.frame import PageEnd
from pages._ui.widgets.gallery import show_rows
from pages._ui.widgets.page import open_page

PREVIEW_ROWS, PREVIEW_DIMENSIONS = 200, 6

tab = open_page(opens_data=True)
sources, preview = st.columns([1, 1.5], gap="medium")

with sources:
    st.subheader("Upload your own", anchor=False)
    show_upload(tab)
    st.subheader("Or pick a data set", anchor=False)


def show_controls() -> None:
    """Draw the list of data sets and the reading controls.

    Call this after the concept, task and group boxes, which can change which columns are features.
    """
    with sources:
        show_cards(tab)
    with how_it_is_read:
        show_reading(tab)


with preview:
    how_it_is_read = st.container()
    if tab.is_reading or tab.loaded.awaits_encoding:
        show_controls()
    if tab.is_reading:  # hide the old preview, which could be mistaken for the new file's
        text.caption(f"Until this is done, the other pages show {tab.title}.")
    if tab.is_reading or tab.loaded.awaits_encoding:
        raise PageEnd
    if tab.loading_job:
        text.caption("The data from before is still loaded:")
    heading = st.container()
    reason = question.missing_labels(tab)
    if reason is None:
        concept, task, group = st.columns(3)
        with concept:
            question.choose_concepts(tab)
        with task:
            question.choose(tab, "task")
        with group:
            question.choose(tab, "group")
        if st.button("Go and erase", type="primary", icon=":material/arrow_forward:"):
            st.switch_page("pages/images.py" if tab.data.pictures else "pages/erase.py")
        question.link("audit", "Check vectors that another tool erased", "fact_check")
    elif word_column(tab.data) and not tab.data.pictures:
        if st.button("Define a concept", type="primary", icon=":material/arrow_forward:"):
            st.switch_page("pages/words.py")
    else:
        text.caption(f"{reason} Or make a concept yourself, by searching or selecting rows.")
        if st.button("Explore the vectors", type="primary", icon=":material/arrow_forward:"):
            st.switch_page("pages/erase.py")
    show_controls()
    data = tab.data
    with heading:
        text.headline(f"{tab.request.demo or tab.title}: {tab.size}")
        if data.encoder:
            text.caption(f"Encoder: {data.encoder}")
        text.notes(data.notes)

    if data.columns.shape[1]:
        summary = tab.memo("summary", data, lambda: columns_table(data))
        st.dataframe(summary, hide_index=True, alt="What each column holds")
    corner = (
        pd.DataFrame(data.vectors[:PREVIEW_ROWS, :PREVIEW_DIMENSIONS])
        .add_prefix("vector[")
        .add_suffix("]")
    )
    table = data.columns.head(PREVIEW_ROWS).assign(**corner)
    show_rows(data, table, height=300, alt="The first rows")
    text.caption(
        f"The table shows the first {len(corner):,} rows, and the first {corner.shape[1]} "
        "dimensions of their vectors."
    )
