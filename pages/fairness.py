"""Does erasing the concept make a task's classifier treat the groups more alike?"""

from functools import partial

import streamlit as st

from erasure.experiment.studies.fairness import (
    FROZEN,
    REFITTED,
    Fairness,
    gap_verdict,
    study_fairness,
)
from erasure.io.demos.bios import BIOS
from pages._ui.session import text
from pages._ui.session.jobs import Job
from pages._ui.session.state import Outcome, Workspace, current_session
from pages._ui.views.fairness import show_changed, show_gaps, show_sentence
from pages._ui.widgets import question
from pages._ui.widgets.fetching import offer_biographies, show_fetch_error
from pages._ui.widgets.live import show_banner, show_status
from pages._ui.widgets.navigation import enter_through_app

GAPS, CHANGED, SENTENCE = VIEWS = ("Gaps", "Changed predictions", "Try a sentence")


def start_measuring(workspace: Workspace) -> None:
    """The current result is used if it answers the same question."""
    job, asked, choice, known = Job(), workspace.question, workspace.choice, workspace.outcome

    def work() -> None:
        from erasure.experiment.run import Experiment

        outcome = known
        if outcome is None or not outcome.answers(asked, choice):
            outcome = Outcome(Experiment(workspace.data, asked).run(choice, job))
        outcome.fairness = study_fairness(outcome.result, job)
        job.check()
        workspace.outcome = outcome

    workspace.start("fairness", job, work)


def choose_comparison(workspace: Workspace, fairness: Fairness) -> tuple[str, str]:
    classifier = workspace.remember_choice(
        "Classifier after erasure",
        [REFITTED, FROZEN],
        help="Refitted is trained on erased rows. Frozen is the old one, given erased rows.",
    )
    classes = fairness.concept.classes
    group = st.selectbox(
        "Group",
        classes,
        key=workspace.key(f"gap-group-{fairness.concept.name}"),
        help="Its rows are compared with all the others.",
    )
    return group, classifier


enter_through_app()
session = current_session()
workspace = session.workspaces[-1]
with st.container(key="notice"):
    show_fetch_error(session, BIOS.name)

if len(question.candidates(workspace)) < 2:
    text.headline(
        "This page needs two columns of labels, a concept and a task, which "
        f"{question.data_title(workspace)} lacks."
    )
    reviews, biographies = st.columns(2, border=True)
    with reviews:
        question.describe_demo("demo:reviews")
    with biographies:
        text.headline(BIOS.title)
        offer_biographies(session)
    st.stop()

controls, stage = st.columns([1, 3.2], gap="medium")
with controls:
    question.show_data_name(workspace)
    question.choose_concepts(workspace)
    question.choose_task(workspace)
    if st.button("Measure", type="primary", icon=":material/balance:", width="stretch"):
        start_measuring(workspace)
    job, outcome = workspace.running("fairness"), workspace.outcome
    fairness = outcome.fairness if outcome and not job else None
    with st.container():
        comparison = choose_comparison(workspace, fairness) if fairness else None
    with st.expander(BIOS.title):
        offer_biographies(session)

with stage:
    announce = partial(show_banner, workspace, "fairness", job, show_status)
    if job:
        announce([])
    elif outcome and fairness and comparison:
        group, classifier = comparison
        audit = workspace.memo("gaps", (fairness, group), partial(fairness.gaps, group))
        announce([gap_verdict(audit, classifier)], outcome.result.verdicts[0])
        view = workspace.remember_choice("Fairness view", VIEWS, label_visibility="collapsed")
        if view == GAPS:
            show_gaps(fairness, audit, group, classifier)
        elif view == CHANGED:
            show_changed(fairness, classifier)
        else:
            show_sentence(workspace, outcome, fairness)
    else:
        announce(["Does erasing the concept make a classifier treat the groups more alike?"])
        text.notes(
            [
                "A classifier for the task may be right more often for one group than for another: "
                "for men than for women among surgeons, say. That difference is the class's gap.",
                "Measure erases the concept with the Erase page's method, and compares the gaps "
                "and the task's accuracy before and after.",
                "Gaps are noisy. Every row is tested once, over four splits, and a change is "
                "reported only if its interval excludes zero.",
            ]
        )
    if workspace.data.name == BIOS.name:
        text.notes(workspace.data.notes)
