"""Compare methods and ranks on one split."""

import streamlit as st

from erasure.experiment.comparison import concept_span, default_ranks
from erasure.methods.registry import METHODS
from pages._ui.session import text
from pages._ui.session.state import current_workspace
from pages._ui.views import comparison
from pages._ui.widgets import live, question
from pages._ui.widgets.live import show_progress
from pages._ui.widgets.navigation import enter_through_app

enter_through_app()
workspace = current_workspace()
question.require_labels(workspace)
controls, stage = st.columns([1, 3.2], gap="medium")

with controls:
    question.show_data_name(workspace)
    question.choose_concepts(workspace)
    workspace.compared_methods = st.multiselect(
        "Methods",
        list(METHODS),
        default=workspace.compared_methods,
        format_func=lambda name: METHODS[name].title,
        key=workspace.key("methods"),
        wrap=True,
        help="\n\n".join(f"**{info.title}.** {info.when}" for info in METHODS.values()),
    )

    span = concept_span(workspace.question.readable_concepts(workspace.data)) or 1
    dimensions = workspace.data.vectors.shape[1]
    if span != workspace.compared_span:
        workspace.compared_span, workspace.compared_ranks = span, default_ranks(span, dimensions)
    offered = {*range(1, 33), 48, 64, 96, 128, 256, span}
    workspace.compared_ranks = st.multiselect(
        "Ranks",
        sorted(rank for rank in offered if rank < dimensions),
        default=workspace.compared_ranks,
        key=workspace.key(f"ranks-{span}"),
        select_all=False,
        wrap=True,
        help="How many directions to remove. A closed form stops at the concept's span.",
    )
    action = st.container()
    question.choose_task(workspace)
    with st.expander("Tuning"):
        question.choose_group(workspace)
        question.choose_pairs(workspace)
        question.choose_split(workspace)
        question.choose_seed(workspace)
        help = "An MLP, nearest neighbours and boosted trees beside the kernel probe. Slower."
        panel = workspace.remember(st.toggle, "Run every probe", False, help=help)

if action.button("Compare", type="primary", icon=":material/stacked_line_chart:", width="stretch"):
    comparison.start_comparing(workspace, panel)
job = workspace.running("compare")

drawn = workspace.comparison
sentence = "How many directions does each method need, and what do they cost?"
caption = "Press Compare to run every method at every rank, on one split of the rows."
if drawn:
    sentence = sentence if job else drawn.verdict
    caption = "Stopped early; these are the runs that finished." if drawn.progress < 1 else ""

with stage:
    draw, stale = show_progress, lambda: workspace.comparison is not drawn
    live.show_banner(workspace, "compare", job, draw, [sentence], caption, stale)
    if drawn:
        comparison.show_comparison(workspace, drawn)
    else:
        text.notes(
            f"{METHODS[name].title}. {METHODS[name].when}" for name in workspace.compared_methods
        )
