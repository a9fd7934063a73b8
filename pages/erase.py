"""The front page: erase a concept, and watch it happen."""

from typing import Any

import streamlit as st

from erasure.dataset import Dataset
from erasure.demos import DEMOS
from erasure.display.figures.views import View
from erasure.display.text.nouns import named, noun_for
from pages._ui import text
from pages._ui.jobs import BY_HAND, FULL_SPEED, PACES, WATCH
from pages._ui.views.audit import show_downloads, show_rest
from pages._ui.views.scan import show_scan
from pages._ui.widgets import ahead, live, method, picture, pointing, question, remember, tour
from pages._ui.widgets.page import open_page
from pages._ui.widgets.verdict import offer_next_steps, show_verdict

_PACE_LABELS = {WATCH: "Watch", FULL_SPEED: "Full speed", BY_HAND: "Step by step"}

tab = open_page()
top = st.container()
with question.controls(tab) as stage:
    question.choose_concepts(tab)
    method.choose_method(tab)
    pace, last_pace = FULL_SPEED, tab.widget_state.get("last pace")
    with st.container(gap="xsmall"):
        is_unlabelled = not tab.question.concepts and bool(question.missing_labels(tab))
        pressed = question.run_button("Erase", disabled=is_unlabelled)
        if (choice := method.chosen_method(tab)) and choice.info.iterative:
            look: dict[str, Any] = {"label_visibility": "collapsed", "width": "stretch"}
            pace = remember.one_of(
                "pace", st.segmented_control, "Pace", PACES, format_func=_PACE_LABELS.get, **look
            )
    display = st.container()
    pointing.show_made_columns(tab)
    method.choose_tuning(tab)
    question.link("audit", "Check vectors that another tool erased", "fact_check")
    tour.offer_again(tab)

with top:
    if tour.is_running():
        tour.show(tab, pressed)
    else:
        question.show_demo_cards(tab)

with stage:
    concepts = " and ".join(map(named, tab.question.concepts)) or "the concept"
    invitation = f"Press Erase to remove {concepts} from these vectors."
    if is_unlabelled:
        invitation = (
            f"These {noun_for(tab.data).plural} have no labels to erase yet. To label some, search "
            "for a word below, or draw around points in the plot."
        )
    about = demo.about if (demo := DEMOS.get(tab.data.name)) else ""
    shown = show_verdict(tab, pressed, invitation, about, pace)
    result, job = shown.value, shown.job
    if not (result or job or is_unlabelled):
        with shown.place:
            tour.offer(tab)
    pointing.note_model_labels(result.data if result else tab.data, shown.request)
    if job and last_pace not in (None, pace):
        job.update(pace=pace, is_paused=pace == BY_HAND)
    tab.widget_state["last pace"] = pace
    with display:
        colour = picture.choose_colour(tab, shown)
        axes = picture.choose_axes(tab)
    curves = result.curves if result else None

    def beside(data: Dataset, view: View) -> None:
        live.show_main_curve(tab, job, curves, data, view)
        if not result:
            show_scan(tab, shown, colour)

    under = picture.show_picture(tab, shown, colour, axes, beside)
    if result:
        with under:
            offer_next_steps(tab, shown.request, result)
        show_scan(tab, shown, colour)
    pointing.offer_examples(tab)
    if job or curves:
        live.show_other_curves(tab, job, curves)
    if result:
        show_rest(result)
        show_downloads(tab, shown.request, result, axes, colour)
    elif not job:
        with under:
            text.caption(
                f"Each point is one {noun_for(tab.data).singular}, placed by a PCA of its vector. "
                "Hover over a point to see it, click it for its nearest neighbours, or draw around "
                "several points to list them."
            )
ahead.measure_ahead(tab)
