"""Compare methods and ranks on one split."""

from contextlib import suppress

import streamlit as st

from erasure.errors import InputError
from erasure.experiment.comparison import concept_span, default_ranks
from erasure.methods.registry import METHODS
from pages._ui.session import text
from pages._ui.session.state import current_bench
from pages._ui.views import comparison
from pages._ui.widgets import live, question
from pages._ui.widgets.navigation import enter_through_app

enter_through_app()
bench = current_bench()
question.require_labels(bench)
controls, stage = st.columns([1, 3.2], gap="medium")

with controls:
    question.show_data_name(bench)
    question.choose_concepts(bench)
    bench.compared_methods = st.multiselect(
        "Methods",
        list(METHODS),
        default=bench.compared_methods,
        format_func=lambda name: METHODS[name].title,
        key=bench.key("methods"),
        wrap=True,
        help="\n\n".join(f"**{info.title}.** {info.when}" for info in METHODS.values()),
    )

    span, dimensions = 1, bench.data.vectors.shape[1]
    with suppress(InputError):  # running it will say why
        span = concept_span(bench.question.read(bench.data)[0])
    if span != bench.compared_span:
        bench.compared_span, bench.compared_ranks = span, default_ranks(span, dimensions)
    offered = {*range(1, 33), 48, 64, 96, 128, 256, span}
    bench.compared_ranks = st.multiselect(
        "Ranks",
        sorted(rank for rank in offered if rank < dimensions),
        default=bench.compared_ranks,
        key=bench.key(f"ranks-{span}"),
        select_all=False,
        wrap=True,
        help="How many directions to remove. A closed form stops at the concept's span.",
    )
    action = st.container()
    question.choose_task(bench)
    with st.expander("Tuning"):
        question.choose_group(bench)
        question.choose_pairs(bench)
        question.choose_seed(bench)

if action.button("Compare", type="primary", icon=":material/stacked_line_chart:", width="stretch"):
    comparison.start_comparing(bench)
job = bench.running("compare")

drawn = bench.comparison
sentence = "How many directions does each method need, and what do they cost?"
caption = "Press Compare to run every method at every rank, on one split of the rows."
if drawn:
    sentence = sentence if job else drawn.verdict
    caption = "Stopped early; these are the runs that finished." if drawn.progress < 1 else ""

with stage:
    draw, stale = comparison.show_progress, lambda: bench.comparison is not drawn
    live.show_banner(bench, "compare", job, draw, [sentence], caption, stale)
    if drawn:
        comparison.show_comparison(bench, drawn)
    else:
        text.notes(
            f"{METHODS[name].title}. {METHODS[name].when}" for name in bench.compared_methods
        )
