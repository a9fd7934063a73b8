"""Compare methods and ranks on one split."""

import streamlit as st

from erasure.display.text.comparison import (
    comparison_verdict,
)
from erasure.methods.registry import METHODS
from pages._ui import text
from pages._ui.studies import COMPARE
from pages._ui.views.comparison import choose_runs, show_comparison
from pages._ui.widgets import question, remember, results
from pages._ui.widgets.files import choose_erased_file
from pages._ui.widgets.method import choose_within_clusters
from pages._ui.widgets.page import open_page

tab = open_page()
question.require_labels(tab)
with question.controls(tab) as stage:
    question.choose_concepts(tab)
    methods = choose_runs(tab)
    pressed = question.run_button("Compare", "stacked_line_chart")
    question.choose(tab, "task")
    choose_within_clusters(tab)
    with st.expander("Add a result from elsewhere"):
        if choose_erased_file(tab):
            help = "Take these erased vectors out of the comparison."
            st.button("Leave it out", help=help, on_click=remember.put, args=("after", None))
    with st.expander("More settings"):
        question.choose(tab, "group", "pairs", "split", "seed")
        help = (
            "Besides the kernel probe, also train three more non-linear probes: a small neural "
            "network (MLP), a nearest-neighbour classifier and decision trees. This is slower."
        )
        remember.switch("panel", st.toggle, "Run every probe", help=help)
        help = (
            "Run the non-linear methods at the ranks that you chose. When this is off, they use "
            "their own ranks, which go up to most of the directions."
        )
        label = "Same ranks for non-linear methods"
        remember.switch("same_ranks", st.toggle, label, help=help)

with stage:
    invitation = "How many directions must each method remove, and what else does that change?"
    caption = (
        "Press Compare to run each chosen method at each rank, which is the number of directions "
        "that it removes. All the runs use the same split of the rows."
    )
    shown = results.show(tab, COMPARE, pressed, invitation, caption)
    if shown.value:
        shown.say([comparison_verdict(shown.value)])
        show_comparison(tab, shown.request, shown.value, is_running=bool(shown.job))
    else:
        text.notes(f"{METHODS[name].title}. {METHODS[name].when}" for name in methods)
