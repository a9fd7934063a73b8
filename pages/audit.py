"""Audit vectors that were erased elsewhere, against the loaded data."""

import streamlit as st

from pages._ui import text
from pages._ui.studies import AUDIT
from pages._ui.views.audit import show_downloads, show_rest
from pages._ui.widgets import picture, question, results
from pages._ui.widgets.files import choose_erased_file
from pages._ui.widgets.page import open_page
from pages._ui.widgets.verdict import offer_next_steps, say_result, show_doubts

tab = open_page()
question.require_labels(tab)
with question.controls(tab) as stage:
    file = choose_erased_file(tab)
    question.choose_concepts(tab)
    question.choose(tab, "split")
    pressed = question.run_button("Audit", "fact_check", disabled=not file)
    display = st.container()
    with st.expander("Tuning"):
        question.choose(tab, "task", "group", "seed", "seeds")

with stage:
    shown = results.show(tab, AUDIT, pressed, "Audit vectors erased elsewhere")
    if result := shown.value:
        say_result(shown, result.notes[0])
        with display:
            colour = picture.choose_colour(tab, shown)
            # With another width after erasure, each side has its own axes.
            axes = picture.choose_axes(tab, seen=result.audit.edit_size is not None)
        show_doubts(tab, result, AUDIT.name)
        with picture.show_picture(tab, shown, colour, axes):
            offer_next_steps(tab, shown.request, result)
        show_rest(result)
        show_downloads(tab, shown.request, result, axes, colour)
    elif not shown.job:
        text.notes(
            [
                f"The originals are the loaded data, {tab.title}. Open your own on the Data "
                "page, with their labels.",
                "Add a second file here, with the same rows after any erasure. The audit needs "
                "only the vectors, and their width may differ.",
                "If the erasure was fitted on some of these rows, choose a column that says which "
                "as the split. Otherwise the scores may flatter it.",
            ]
        )
        question.link("data", "Open the originals", "database")
