"""Compare methods and ranks on one split."""

import streamlit as st

from erasure.methods.registry import METHODS
from pages._ui.session import text
from pages._ui.views.comparison import COMPARE, choose_runs, show_comparison
from pages._ui.widgets import question, remember, results
from pages._ui.widgets.live import show_progress
from pages._ui.widgets.opening import open_workspace

workspace = open_workspace()
question.require_labels(workspace)
with question.controls(workspace) as stage:
    question.choose_concepts(workspace)
    methods = choose_runs(workspace)
    icon = ":material/stacked_line_chart:"
    pressed = st.button("Compare", type="primary", icon=icon, width="stretch")
    question.choose_task(workspace)
    with st.expander("Tuning"):
        question.choose_group(workspace)
        question.choose_pairs(workspace)
        question.choose_split(workspace)
        question.choose_seed(workspace)
        help = "An MLP, nearest neighbours and trees beside the kernel probe. Slower."
        remember.switch(workspace, "panel", st.toggle, "Run every probe", help=help)
        help = "Otherwise they go from the concept's span up to most of the directions."
        label = "Same ranks for non-linear methods"
        remember.switch(workspace, "same_ranks", st.toggle, label, help=help)

with stage:
    invitation = "How many directions does each method need, and what do they cost?"
    caption = "Press Compare to run every method at every rank, on one split of the rows."
    shown = results.show(workspace, COMPARE, pressed, invitation, caption, draw_job=show_progress)
    if shown.value:
        shown.say([shown.value.verdict])
        show_comparison(workspace, shown.value)
    else:
        text.notes(f"{METHODS[name].title}. {METHODS[name].when}" for name in methods)
