"""Measure whether erasing the concept makes a task's classifier treat the groups more alike."""

import streamlit as st

from erasure.demos.bios import BIOS
from erasure.demos.shipped import REVIEWS
from erasure.display.text.account import within_note
from erasure.display.text.answers import answers
from erasure.display.text.fairness import fairness_verdict
from pages._ui import text
from pages._ui.studies import MEASURE
from pages._ui.views.audit import show_rest
from pages._ui.views.fairness import choose_gaps, show_changed, show_gaps, show_sentence
from pages._ui.widgets import method, question, remember, results
from pages._ui.widgets.fetching import offer_biographies, show_fetch_error
from pages._ui.widgets.frame import PageEnd
from pages._ui.widgets.page import open_page
from pages._ui.widgets.verdict import show_doubts

GAPS, CHANGED, SENTENCE = VIEWS = ("Gaps", "Changed predictions", "Try a sentence")

tab = open_page(REVIEWS.name)
question.open_if_untouched(tab, REVIEWS.name)
show_fetch_error(tab, BIOS.name)
if len(tab.candidates) < 2:
    text.headline(
        f"This page needs two columns of labels, a concept and a task, which {tab.title} lacks."
    )
    reviews, biographies = st.columns(2, border=True)
    with reviews:
        question.describe_demo(REVIEWS.name)
    with biographies:
        text.headline(BIOS.title)
        offer_biographies(tab)
    raise PageEnd

with question.controls(tab) as stage:
    question.choose_concepts(tab)
    question.choose(tab, "task")
    method.choose_method(tab, has_task=True)
    pressed = question.run_button("Measure", "balance")
    display = st.container()
    method.choose_tuning(tab, has_task=True)
    with st.expander(BIOS.title):
        offer_biographies(tab)

with stage:
    invitation = "Does erasing the concept make a classifier treat the groups more alike?"
    first_step = "Press Measure to find out."
    if tab.question.task is None:
        first_step = "Under Task to keep, choose what the classifier predicts. Then press Measure."
    shown = results.show(tab, MEASURE, pressed, invitation, first_step)
    if fairness := shown.value:
        with display:
            group, classifier, gaps = choose_gaps(tab, fairness)
        shown.say([fairness_verdict(fairness, gaps, classifier)], answers=answers(fairness.result))
        show_doubts(tab, fairness.result, MEASURE.name)
        view = remember.view(VIEWS)
        if view == GAPS:
            show_gaps(fairness, gaps, group, classifier)
        elif view == CHANGED:
            show_changed(fairness, classifier)
        else:
            show_sentence(tab, shown.request, fairness)
        if within_note(fairness.result):
            text.caption(within_note(fairness.result))
        show_rest(fairness.result)
    elif not shown.job:
        text.notes(
            [
                "A classifier may be right more often for one group than for another. For example, "
                "it may recognise more male surgeons than female surgeons. That difference is "
                "called the gap for the class “surgeon”.",
                "When you press Measure, the concept is erased with the chosen method or saved "
                "eraser. The page then compares the gaps and the task's accuracy before and after.",
                "The gaps are measured on held-out rows, which the eraser was not trained on. "
                "Gaps are noisy, so a change is reported only if its 95% interval excludes zero.",
            ]
        )
    if tab.data.name == BIOS.name:
        text.notes(tab.data.notes)
