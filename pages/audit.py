"""Audit vectors that were erased elsewhere, against the loaded data."""

import streamlit as st

from pages._ui import text
from pages._ui.studies import AUDIT
from pages._ui.views.audit import show_downloads, show_rest
from pages._ui.widgets import picture, question, results
from pages._ui.widgets.files import choose_erased_file
from pages._ui.widgets.method import choose_within_clusters
from pages._ui.widgets.page import open_page
from pages._ui.widgets.verdict import offer_next_steps, say_result, show_doubts

tab = open_page()
question.require_labels(tab)
with question.controls(tab) as stage:
    file = choose_erased_file(tab)
    question.choose_concepts(tab, "Concept that was erased")
    question.choose(tab, "split")
    pressed = question.run_button("Audit", "fact_check", disabled=not file)
    display = st.container()
    with st.expander("More settings"):
        question.choose(tab, "task", "group", "seed", "seeds")
        choose_within_clusters(tab, "Audit within clusters")

with stage:
    shown = results.show(tab, AUDIT, pressed, "Check vectors that another tool erased")
    if result := shown.value:
        say_result(shown, result.notes[0])
        with display:
            colour = picture.choose_colour(tab, shown)
            # If erasure changed the number of dimensions, each plot must have its own axes.
            axes = picture.choose_axes(tab, seen=result.audit.edit_size is not None)
        show_doubts(tab, result, AUDIT.name)
        with picture.show_picture(tab, shown, colour, axes):
            offer_next_steps(tab, shown.request, result)
        show_rest(result)
        show_downloads(tab, shown.request, result, axes, colour)
    elif not shown.job:
        text.notes(
            [
                "This page checks an erasure that you made with another tool. The original "
                f"vectors are the loaded data, {tab.title}. To use your own, open them on the "
                "Data page, with their labels.",
                "Upload a second file here, with the same rows after erasure. The audit needs "
                "only the vectors, and their number of dimensions may differ from the originals'.",
                "If your eraser was trained on some of these rows, choose a column under Split "
                "that says which ones. Otherwise the scores may look better than they would on "
                "new data.",
            ]
        )
        question.link("data", "Open the originals", "database")
