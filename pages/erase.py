"""Erase a concept, live."""

import streamlit as st

from erasure.io.demos import DEMOS
from erasure.methods.registry import METHODS
from pages._ui.session import text
from pages._ui.session.erase_job import PACES
from pages._ui.session.state import current_session
from pages._ui.views.audit import show_audit
from pages._ui.widgets import links, live, method, picture, question
from pages._ui.widgets.navigation import enter_through_app, link_to_audit_page

enter_through_app()
session = current_session()
links.follow_link(session)
workspace = session.workspaces[-1]
question.require_labels(workspace)
controls, stage = st.columns([1, 3.2], gap="medium")

with controls:
    question.show_data_name(workspace)
    question.choose_concepts(workspace)
    method.choose_method(workspace)
    action = st.container(gap="xsmall")
    display = st.container()
    with st.expander("Tuning"):
        method.choose_settings(workspace)
    link_to_audit_page()

with action:
    button = st.container()
    if METHODS[workspace.choice.method].iterative:
        pace = st.segmented_control(
            "Pace",
            PACES,
            default=workspace.pace,
            required=True,
            key=workspace.key("pace"),
            label_visibility="collapsed",
            width="stretch",
        )
        workspace.pace = pace or workspace.pace
    if button.button("Erase", type="primary", icon=":material/ink_eraser:", width="stretch"):
        live.start_erasing(workspace)

job = live.erase_job(workspace)
links.write_link(workspace)
outcome = workspace.outcome
result = outcome.result if outcome and not job else None
early_result = job.early_result if job else None
shown = result or early_result
with display:
    colour = picture.choose_colour(workspace, outcome.result if outcome else None)
    picture.choose_axes(workspace)

with stage:
    if job:
        job.set_pace(workspace.pace)
    demo = None if outcome else DEMOS.get(workspace.data.name)
    live.show_verdict(
        workspace,
        job,
        "Press Erase to remove the concept from these vectors, and see what is left.",
        caption=demo.about if demo else "",
        # The whole page is redrawn as soon as there is an eraser to picture.
        stale=lambda: bool(job and job.early_result and not early_result),
    )
    with st.container():
        waiting = "Erasing…" if job else "Nothing erased yet"
        picture.show_picture(workspace, result, shown.erasure if shown else None, colour, waiting)
    with st.container():
        live.show_curves(workspace, job)
    if outcome and result:
        show_audit(workspace, outcome)
    elif not job:
        text.caption(
            "Each dot is a row, placed by its vector. Hover over one to read it, or draw around "
            "some to list them. Erasing squashes the vectors along a few directions, chosen so "
            "that no straight cut can tell the classes apart."
        )
live.train_probes_ahead(workspace)
