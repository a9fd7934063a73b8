"""Erase a concept, live."""

from typing import Any

import streamlit as st

from erasure.io.demos import DEMOS
from pages._ui import text
from pages._ui.jobs import BY_HAND, FULL_SPEED, PACES
from pages._ui.views.audit import show_audit
from pages._ui.widgets import live, method, picture, question, remember
from pages._ui.widgets.frame import open_page
from pages._ui.widgets.verdict import show_verdict

tab = open_page()
question.require_labels(tab)
with question.controls(tab) as stage:
    question.choose_concepts(tab)
    method.choose_method(tab)
    pace, last_pace = FULL_SPEED, tab.kept.get("last pace")
    with st.container(gap="xsmall"):
        pressed = question.run_button("Erase")
        if (choice := method.chosen_method(tab)) and choice.info.iterative:
            look: dict[str, Any] = {"label_visibility": "collapsed", "width": "stretch"}
            pace = remember.one_of("pace", st.segmented_control, "Pace", PACES, **look)
    display = st.container()
    method.choose_tuning(tab)
    question.link("audit", "Audit vectors erased elsewhere", "fact_check")

with stage:
    invitation = "Press Erase to remove the concept from these vectors, and see what is left."
    about = demo.about if (demo := DEMOS.get(tab.data.name)) else ""
    shown = show_verdict(tab, pressed, invitation, about, pace)
    outcome, job = shown.value, shown.job
    if job and last_pace not in (None, pace):
        job.update(pace=pace, is_paused=pace == BY_HAND)
    tab.kept["last pace"] = pace
    with display:
        colour = picture.choose_colour(tab, shown)
        axes = picture.choose_axes(tab)
    with st.container():
        picture.show_picture(tab, shown, colour, axes)
    with st.container():
        live.show_curves(tab, job, outcome.curves if outcome else None)
    if outcome:
        show_audit(tab, shown.request, outcome, axes, colour)
    elif not job:
        text.caption(
            "Each dot is a row, placed by its vector. Hover over one to read it, click it for its "
            "neighbours, or draw around some to list them. Erasing squashes the vectors along a "
            "few directions, chosen so that no straight cut can tell the classes apart."
        )
live.train_probes_ahead(tab)
