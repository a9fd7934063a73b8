"""Define a concept in word vectors, erase it, and explore what changed."""

from functools import partial

import streamlit as st

from erasure.display.export.text_tables import partner_findings
from erasure.errors import InputError
from erasure.experiment.studies.words import WordStudy
from erasure.io.demos.glove import GLOVE
from erasure.metrics.words.vocabulary import Vocabulary, word_column
from pages._ui.session import text
from pages._ui.session.state import current_session
from pages._ui.views.word_concept import define_concept, show_picked
from pages._ui.views.words import VIEWS
from pages._ui.widgets import live, question
from pages._ui.widgets.fetching import offer_glove, show_fetch_error
from pages._ui.widgets.navigation import enter_through_app

PICKED = "Picked words"
WORD_DEMOS = ("demo:words", "demo:tense")

enter_through_app()
session = current_session()
workspace = session.workspaces[-1]
with st.container(key="notice"):
    show_fetch_error(session, GLOVE.name)

if not workspace.memo("has words", None, lambda: word_column(workspace.data)):
    text.headline(
        f"This page is for word vectors, and {question.data_title(workspace)} has no column "
        "of words."
    )
    *cards, last = st.columns(3, border=True)
    for card, name in zip(cards, WORD_DEMOS, strict=True):
        with card:
            question.describe_demo(name)
    with last:
        text.headline(GLOVE.title)
        offer_glove(session)
    st.stop()

vocabulary = workspace.memo("vocabulary", None, lambda: Vocabulary(workspace.data))
controls, stage = st.columns([1, 3.2], gap="medium")
with controls:
    question.show_data_name(workspace)
    sides = define_concept(workspace, vocabulary)
    with st.expander("Other word vectors"):
        for name in WORD_DEMOS:
            question.offer_demo(name)
        offer_glove(session)

job = live.erase_job(workspace)
result = workspace.outcome.result if workspace.outcome and not job else None
with stage:
    live.show_verdict(
        workspace, job, "These words define the concept. Press Erase, then see what changes."
    )
    is_new = sides is not None and (
        result is None or sides.options not in result.data.origin.defined.values()
    )
    view = PICKED
    if result and not is_new:
        view = workspace.remember_choice("View", [*VIEWS, PICKED], label_visibility="collapsed")
    elif result:
        text.caption("These words would define another concept. Press Erase to go on with it.")
    if result is None or view == PICKED:
        show_picked(workspace, vocabulary, sides)
    else:
        study = workspace.memo("words", result, partial(WordStudy, result, vocabulary))
        try:
            with st.spinner("Measuring"):
                VIEWS[view](workspace, study)
                if view == "Neighbours":
                    text.notes(partner_findings(study))
        except InputError as error:
            text.error(str(error))
