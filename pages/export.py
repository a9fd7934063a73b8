"""Take the eraser, the erased vectors, the figure and the report away."""

import streamlit as st

from erasure.display.export.presentation import Presentation
from erasure.display.export.report import figure_svg
from erasure.display.export.snippets import ERASER_NAME, snippets_for
from erasure.eraser.repainting import NO_FILE
from erasure.request.codec import repeat_command
from pages._ui import text
from pages._ui.tab import Tab
from pages._ui.views.audit import show_rest
from pages._ui.views.export import (
    choose_saved_eraser,
    is_from_texts,
    show_baking,
    show_unaudited,
    show_vectors,
)
from pages._ui.widgets import picture, question
from pages._ui.widgets.files import (
    SCORE_FILES,
    offer_file,
    offer_report,
    presented,
)
from pages._ui.widgets.frame import open_page
from pages._ui.widgets.verdict import show_verdict


def show_eraser(presentation: Presentation) -> None:
    if not presentation.result.has_eraser_file:
        text.caption(NO_FILE)
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader("The eraser", anchor=False)
        offer_file(presentation, ERASER_NAME, primary=True)
    snippets = snippets_for(presentation.result.fit.eraser)
    for place, code in zip(st.tabs(list(snippets)), snippets.values(), strict=True):
        place.code(code)


def show_report(tab: Tab, presentation: Presentation) -> None:
    st.subheader("The report", anchor=False)
    text.caption(
        "The answers, the explorer and every figure in one file that opens offline. Colours and "
        "axes follow the Erase page."
    )
    offer_report(presentation, primary=True)
    st.image(
        tab.memo("figure", presentation, lambda: figure_svg(presentation)),
        width="stretch",
        alt="The rows before and after erasure",
    )
    with st.container(horizontal=True):
        for name in ("figure.svg", "coordinates.csv"):
            offer_file(presentation, name)
    text.caption("The scores alone:")
    with st.container(horizontal=True):
        for name in SCORE_FILES:
            offer_file(presentation, name)
    text.caption("This command repeats the run:")
    st.code(repeat_command(presentation.result), "bash", wrap_lines=True)


tab = open_page()
if question.missing_labels(tab):
    with st.container(border=True):
        show_unaudited(tab)
    question.require_labels(tab)
top, (left, right) = st.container(), st.columns(2, gap="medium")
files = left.container()
with left.container(border=True):
    pressed = choose_saved_eraser(tab)
with top:
    shown = show_verdict(tab, pressed, "Nothing is erased yet, so there is nothing to export.")
    if shown.value:
        if shown.value.result.within_note:
            text.caption(f"{shown.value.result.within_note} That holds for every file below.")
        show_rest(shown.value.result)
    if not (shown.value or shown.job):
        question.link("erase", "Go and erase", "ink_eraser")

if outcome := shown.value:
    colour = picture.choose_colour(tab, shown, seen=False)
    presentation = presented(tab, outcome, picture.choose_axes(tab, seen=False), colour)
    with files.container(border=True):
        show_eraser(presentation)
    with files.container(border=True):
        show_vectors(tab, outcome.result.data, outcome.result.fit.eraser)
        offer_file(presentation, "rows.csv")
    if is_from_texts(outcome.result):
        with files.container(border=True):
            show_baking(outcome.result)
    with right.container(border=True):
        show_report(tab, presentation)
