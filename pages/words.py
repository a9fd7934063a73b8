"""Define a concept in word vectors, erase it, and explore what changed."""

from functools import partial

import streamlit as st

from erasure.display.export.text_tables import partner_findings
from erasure.errors import InputError
from erasure.experiment.studies.words import WordStudy
from erasure.io.demos.glove import GLOVE
from erasure.metrics.words.vocabulary import word_column
from pages._ui.session import text
from pages._ui.session.state import current_session
from pages._ui.views.remedy import offer_remedy
from pages._ui.views.word_concept import define_concept, show_picked
from pages._ui.views.words import VIEWS
from pages._ui.widgets import method, question, remember, results
from pages._ui.widgets.fetching import offer_glove, show_fetch_error
from pages._ui.widgets.navigation import PageEnd
from pages._ui.widgets.opening import open_workspace
from pages._ui.widgets.warnings import show_other_warnings

PICKED = "Picked words"
WORD_DEMOS = ("demo:words", "demo:tense")

workspace, session = open_workspace(WORD_DEMOS[0]), current_session()
show_fetch_error(session, GLOVE.name)
if not workspace.memo("has words", None, lambda: word_column(workspace.holding.data)):
    text.headline(f"This page is for word vectors, and {workspace.title} has no column of words.")
    *cards, last = st.columns(3, border=True)
    for card, name in zip(cards, WORD_DEMOS, strict=True):
        with card:
            question.describe_demo(name)
    with last:
        text.headline(GLOVE.title)
        offer_glove(session)
    raise PageEnd

with question.controls(workspace) as stage:
    sides = define_concept(workspace)
    method.choose_method(workspace)
    pressed = method.erase_button(disabled=not workspace.question.concepts)
    method.choose_tuning(workspace)
    with st.expander("Other word vectors"):
        for name in WORD_DEMOS:
            question.offer_demo(name)
        offer_glove(session)

with stage:
    invitation = "These words define the concept. Press Erase, then see what changes."
    shown = results.show_verdict(workspace, pressed, invitation)
    result, view = shown.value.result if shown.value else None, PICKED
    changed = shown.request.differences(workspace.asked)
    if result and {"concept", *workspace.asked.words.options}.isdisjoint(changed):
        view = remember.view(workspace, [*VIEWS, PICKED])
    elif result:
        text.caption("These are the words of the concept that the controls now define.")
    if result is None or view == PICKED:
        show_picked(workspace, sides)
    else:
        study = workspace.memo("words", result, partial(WordStudy, result))
        try:
            with st.spinner("Measuring"):
                VIEWS[view](workspace, study)
                if view == "Neighbours":
                    text.notes(partner_findings(study))
        except InputError as error:
            text.error(str(error))
        show_other_warnings(result)
        offer_remedy(workspace, result)
