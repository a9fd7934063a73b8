"""Pick a demo or upload vectors or texts, preview them, and give the columns their roles."""

import pandas as pd
import streamlit as st

from erasure.display.export.tables import columns_table
from erasure.metrics.words.vocabulary import word_column
from pages._ui.session import text
from pages._ui.session.state import current_session
from pages._ui.views.cards import show_cards
from pages._ui.views.upload import show_reading, show_upload
from pages._ui.widgets import question
from pages._ui.widgets.gallery import show_rows
from pages._ui.widgets.navigation import PageEnd, link_to_audit_page
from pages._ui.widgets.opening import open_workspace

PREVIEW_ROWS, PREVIEW_DIMENSIONS = 200, 6

workspace, session = open_workspace(opens_data=True), current_session()
sources, preview = st.columns([1, 1.5], gap="medium")

with sources:
    st.subheader("Upload your own", anchor=False)
    show_upload(session)
    st.subheader("Or pick one", anchor=False)
    show_cards(session)

with preview:
    with st.container():
        show_reading(session.user_files, session.reading)
    job = session.user_files.job
    if session.reading or (job and job.texts is not None):
        # The earlier data's preview would pass for the new file's.
        text.caption(f"Until this is done, the other pages show {workspace.title}.")
        raise PageEnd
    if job and job.error and session.user_files.data:
        text.caption("The data from before is still loaded:")
    heading = st.container()
    if (reason := question.missing_labels(workspace)) is None:
        concept, task, group = st.columns(3)
        with concept:
            question.choose_concepts(workspace)
        with task:
            question.choose_task(workspace)
        with group:
            question.choose_group(workspace)
        if st.button("Go and erase", type="primary", icon=":material/arrow_forward:"):
            st.switch_page("pages/images.py" if workspace.data.pictures else "pages/erase.py")
        link_to_audit_page()
    elif word_column(workspace.data) and not workspace.data.pictures:
        if st.button("Define a concept", type="primary", icon=":material/arrow_forward:"):
            st.switch_page("pages/words.py")
    else:
        text.notes([reason], warning=True)
    data = workspace.data  # after the roles, which can decide what the features are
    with heading:
        text.headline(f"{workspace.title if workspace.number > 1 else data.name}: {workspace.size}")
        if data.encoder:
            text.caption(f"Encoder: {data.encoder}")
        text.notes(data.notes)

    if data.columns.shape[1]:
        summary = workspace.memo("summary", data, lambda: columns_table(data))
        st.dataframe(summary, hide_index=True, alt="What each column holds")
    corner = (
        pd.DataFrame(data.vectors[:PREVIEW_ROWS, :PREVIEW_DIMENSIONS])
        .add_prefix("vector[")
        .add_suffix("]")
    )
    table = data.columns.head(PREVIEW_ROWS).assign(**corner)
    show_rows(data, table, height=300, alt="The first rows")
    text.caption(f"The first {len(corner):,} rows, and the first {corner.shape[1]} dimensions.")
