"""Erase a concept, live."""

import streamlit as st

from erasure.io.demos import DEMOS
from erasure.methods.registry import METHODS
from pages._ui.session import text
from pages._ui.session.erase_job import PACES
from pages._ui.session.state import current_lab
from pages._ui.views.audit import show_audit
from pages._ui.widgets import links, live, method, picture, question
from pages._ui.widgets.navigation import enter_through_app

enter_through_app()
lab = current_lab()
links.follow_link(lab)
bench = lab.benches[-1]
question.require_labels(bench)
controls, stage = st.columns([1, 3.2], gap="medium")

with controls:
    question.show_data_name(bench)
    question.choose_concepts(bench)
    method.choose_method(bench)
    action = st.container(gap="xsmall")
    display = st.container()
    with st.expander("Tuning"):
        method.choose_settings(bench)

with action:
    button = st.container()
    if METHODS[bench.choice.method].iterative:
        pace = st.segmented_control(
            "Pace",
            PACES,
            default=bench.pace,
            required=True,
            key=bench.key("pace"),
            label_visibility="collapsed",
            width="stretch",
        )
        bench.pace = pace or bench.pace
    if button.button("Erase", type="primary", icon=":material/ink_eraser:", width="stretch"):
        live.start_erasing(bench)

job = live.erase_job(bench)
links.write_link(bench)
outcome = bench.outcome
result = outcome.result if outcome and not job else None
first_word = job.first_word if job else None
shown = result.fit if result else first_word
with display:
    colour = picture.choose_colour(bench, outcome.result if outcome else None)
    picture.choose_axes(bench)

with stage:
    if job:
        job.set_pace(bench.pace)
    demo = None if outcome else DEMOS.get(bench.data.name)
    live.show_verdict(
        bench,
        job,
        "Press Erase to remove the concept from these vectors, and see what is left.",
        caption=demo.about if demo else "",
        # The whole page is redrawn as soon as there is an eraser to picture.
        stale=lambda: bool(job and job.first_word is not first_word),
    )
    with st.container():
        waiting = "Erasing…" if job else "Nothing erased yet"
        picture.show_picture(bench, result, shown.eraser if shown else None, colour, waiting)
    with st.container():
        live.show_curves(bench, job)
    if outcome and result:
        show_audit(bench, outcome)
    elif not job:
        text.caption(
            "Each dot is a row, placed by its vector. Hover over one to read it, or draw around "
            "some to list them. Erasing squashes the vectors along a few directions, chosen so "
            "that no straight cut can tell the classes apart."
        )
live.get_ahead(bench)
