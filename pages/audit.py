"""Audit vectors that were erased elsewhere, against the loaded data."""

import streamlit as st

from pages._ui.session import text
from pages._ui.session.state import current_session
from pages._ui.views.audit import show_audit
from pages._ui.views.elsewhere import AUDIT, choose_erased_file
from pages._ui.widgets import picture, question, results
from pages._ui.widgets.opening import open_workspace
from pages._ui.widgets.warnings import show_doubts

workspace = open_workspace()
question.require_labels(workspace)
with question.controls(workspace) as stage:
    file = choose_erased_file(current_session())
    question.choose_concepts(workspace)
    question.choose_split(workspace)
    icon = ":material/fact_check:"
    pressed = st.button("Audit", type="primary", icon=icon, width="stretch", disabled=not file)
    display = st.container()
    with st.expander("Tuning"):
        question.choose_task(workspace)
        question.choose_group(workspace)
        question.choose_seed(workspace)
        question.choose_seeds(workspace)

with stage:
    shown = results.show(workspace, AUDIT, pressed, "Audit vectors erased elsewhere")
    if outcome := shown.value:
        result = outcome.result
        shown.say(result.verdicts, result.notes[0])
        with display:
            colour = picture.choose_colour(workspace, shown)
            # With another width after erasure, each side has its own axes.
            axes = picture.choose_axes(workspace, seen=result.audit.edit_size is not None)
        with st.container(key="doubts"):
            show_doubts(result, AUDIT)
        picture.show_picture(workspace, shown, colour, axes)
        show_audit(workspace, outcome, axes, colour)
    elif not shown.job:
        text.notes(
            [
                f"The originals are the loaded data, {workspace.title}. Open your own on the Data "
                "page, with their labels.",
                "Add a second file here, with the same rows after any erasure. The audit needs "
                "only the vectors, and their width may differ.",
                "If the erasure was fitted on some of these rows, choose a column that says which "
                "as the split. Otherwise the scores may flatter it.",
            ]
        )
        st.page_link("pages/data.py", label="Open the originals", icon=":material/database:")
