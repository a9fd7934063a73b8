"""Erase a concept, live."""

from typing import Any

import streamlit as st

from erasure.io.demos import DEMOS
from erasure.methods.registry import METHODS
from pages._ui.session import text
from pages._ui.session.erase_job import FULL_SPEED, PACES, EraseJob
from pages._ui.views.audit import show_audit
from pages._ui.widgets import live, method, picture, question, remember, results
from pages._ui.widgets.navigation import link_to_audit_page
from pages._ui.widgets.opening import open_workspace

workspace = open_workspace()
question.require_labels(workspace)
with question.controls(workspace) as stage:
    question.choose_concepts(workspace)
    method.choose_method(workspace)
    pace, last_pace = FULL_SPEED, workspace.kept.get(remember.slot_of("pace"))
    with st.container(gap="xsmall"):
        pressed = method.erase_button()
        if METHODS[workspace.choice.method].iterative and not workspace.choice.saved:
            look: dict[str, Any] = {"label_visibility": "collapsed", "width": "stretch"}
            pace = remember.one_of(workspace, "pace", st.segmented_control, "Pace", PACES, **look)
    display = st.container()
    method.choose_tuning(workspace)
    link_to_audit_page()

with stage:
    invitation = "Press Erase to remove the concept from these vectors, and see what is left."
    about = demo.about if (demo := DEMOS.get(workspace.data.name)) else ""
    new_job = EraseJob(workspace.choice, pace) if pressed else None
    shown = results.show_verdict(workspace, pressed, invitation, about, new_job=new_job)
    outcome, job = shown.value, shown.job if isinstance(shown.job, EraseJob) else None
    if job and last_pace not in (None, pace):
        job.set_pace(pace)
    with display:
        colour = picture.choose_colour(workspace, shown)
        axes = picture.choose_axes(workspace)
    with st.container():
        picture.show_picture(workspace, shown, colour, axes)
    with st.container():
        live.show_curves(workspace, job or outcome)
    if outcome:
        show_audit(workspace, outcome, axes, colour)
    elif not job:
        text.caption(
            "Each dot is a row, placed by its vector. Hover over one to read it, click it for its "
            "neighbours, or draw around some to list them. Erasing squashes the vectors along a "
            "few directions, chosen so that no straight cut can tell the classes apart."
        )
live.train_probes_ahead(workspace)
