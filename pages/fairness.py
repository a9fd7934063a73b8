"""Does erasing the concept make a task's classifier treat the groups more alike?"""

import streamlit as st

from erasure.experiment.studies.fairness import gap_verdict
from erasure.io.demos.bios import BIOS
from pages._ui.session import text
from pages._ui.session.state import current_session
from pages._ui.views.fairness import MEASURE, choose_gaps, show_changed, show_gaps, show_sentence
from pages._ui.widgets import method, question, remember, results
from pages._ui.widgets.fetching import offer_biographies, show_fetch_error
from pages._ui.widgets.navigation import PageEnd
from pages._ui.widgets.opening import open_workspace
from pages._ui.widgets.warnings import show_doubts, show_other_warnings

GAPS, CHANGED, SENTENCE = VIEWS = ("Gaps", "Changed predictions", "Try a sentence")

workspace, session = open_workspace(), current_session()
show_fetch_error(session, BIOS.name)
if len(workspace.candidates) < 2:
    text.headline(
        f"This page needs two columns of labels, a concept and a task, which "
        f"{workspace.title} lacks."
    )
    reviews, biographies = st.columns(2, border=True)
    with reviews:
        question.describe_demo("demo:reviews")
    with biographies:
        text.headline(BIOS.title)
        offer_biographies(session)
    raise PageEnd

with question.controls(workspace) as stage:
    question.choose_concepts(workspace)
    question.choose_task(workspace)
    method.choose_method(workspace, has_task=True)
    pressed = st.button("Measure", type="primary", icon=":material/balance:", width="stretch")
    display = st.container()
    method.choose_tuning(workspace, has_task=True)
    with st.expander(BIOS.title):
        offer_biographies(session)

with stage:
    invitation = "Does erasing the concept make a classifier treat the groups more alike?"
    first_step = "Press Measure to find out."
    if workspace.question.task is None:
        first_step = "Under Task to keep, choose what the classifier predicts. Then press Measure."
    shown = results.show(workspace, MEASURE, pressed, invitation, first_step)
    if shown.value:
        fairness = shown.value.fairness
        with display:
            group, classifier, gaps = choose_gaps(workspace, fairness)
        shown.say([gap_verdict(gaps, classifier)], fairness.result.verdicts[0])
        with st.container(key="doubts"):
            show_doubts(fairness.result, MEASURE)
        if (view := remember.view(workspace, VIEWS)) == GAPS:
            show_gaps(fairness, gaps, group, classifier)
        elif view == CHANGED:
            show_changed(fairness, classifier)
        else:
            show_sentence(workspace, shown.value)
        show_other_warnings(fairness.result)
    elif not shown.job:
        text.notes(
            [
                "A classifier for the task may be right more often for one group than for another: "
                "for men than for women among surgeons, say. That difference is the class's gap.",
                "Measure erases the concept with the chosen method or saved eraser, and compares "
                "the gaps and the task's accuracy before and after.",
                "Gaps are noisy. Every row is tested once, over four splits, and a change is "
                "reported only if its interval excludes zero.",
            ]
        )
    if workspace.data.name == BIOS.name:
        text.notes(workspace.data.notes)
