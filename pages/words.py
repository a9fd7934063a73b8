"""Define a concept in word vectors, erase it, and explore what changed."""

from functools import partial

import streamlit as st

from erasure.demos.glove import GLOVE
from erasure.display.export.tables import partner_findings
from erasure.errors import InputError
from erasure.metrics.words.space import word_column
from erasure.studies.words import WordStudy
from pages._ui import text
from pages._ui.views.audit import show_rest
from pages._ui.views.words import VIEWS, define_concept, show_picked
from pages._ui.widgets import method, question, remember
from pages._ui.widgets.fetching import offer_glove, show_fetch_error
from pages._ui.widgets.frame import PageEnd
from pages._ui.widgets.page import open_page
from pages._ui.widgets.verdict import offer_next_steps, show_verdict

PICKED = "Picked words"
WORD_DEMOS = ("demo:words", "demo:tense")

tab = open_page(WORD_DEMOS[0])
question.open_if_untouched(tab, WORD_DEMOS[0])
show_fetch_error(tab, GLOVE.name)
if not tab.memo("has words", None, lambda: word_column(tab.loaded.data)):
    text.headline(f"This page is for word vectors, and {tab.title} has no column of words.")
    *cards, last = st.columns(3, border=True)
    for card, name in zip(cards, WORD_DEMOS, strict=True):
        with card:
            question.describe_demo(name)
    with last:
        text.headline(GLOVE.title)
        offer_glove(tab)
    raise PageEnd

with question.controls(tab) as stage:
    sides = define_concept(tab)
    method.choose_method(tab)
    pressed = question.run_button("Erase", disabled=not tab.question.concepts)
    method.choose_tuning(tab)
    with st.expander("Other word vectors"):
        for name in WORD_DEMOS:
            question.offer_demo(name)
        offer_glove(tab)

with stage:
    invitation = "These words define the concept. Press Erase to remove it from every word vector."
    shown = show_verdict(tab, pressed, invitation)
    result, view = shown.value, PICKED
    shown_request = shown.request
    if result and (shown_request.question.concepts, shown_request.words) == (
        tab.question.concepts,
        tab.request.words,
    ):
        view = remember.view([*VIEWS, PICKED])
    elif result:
        text.caption(
            "You have changed the concept since the result above. The words below belong to the "
            "new concept. Press Erase to update the result."
        )
    if result is None or view == PICKED:
        show_picked(tab, sides)
    else:
        study = tab.memo("words", result, partial(WordStudy, result))
        try:
            with st.spinner("Measuring"):
                VIEWS[view](tab, study)
                if view == "Neighbours":
                    text.notes(partner_findings(study))
        except InputError as error:
            text.error(str(error))
        offer_next_steps(tab, shown.request, result)
        show_rest(result)
