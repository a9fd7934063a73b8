"""Download the eraser, the erased vectors, the plots and the report."""

import streamlit as st

from erasure.display.export.plot import ExportOptions
from erasure.display.export.report import figure_svg
from erasure.display.export.snippets import ERASER_NAME, snippets_for
from erasure.display.text.account import within_note
from erasure.eraser.repainting import NO_FILE
from erasure.experiment.result import Result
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
from pages._ui.widgets import picture, pointing, question
from pages._ui.widgets.files import (
    SCORE_FILES,
    offer_file,
    offer_report,
)
from pages._ui.widgets.page import open_page
from pages._ui.widgets.verdict import show_verdict


def show_eraser(result: Result, options: ExportOptions) -> None:
    if not result.has_eraser_file:
        text.caption(NO_FILE)
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader("The eraser", anchor=False)
        offer_file(result, options, ERASER_NAME, primary=True)
    snippets = snippets_for(result.fit.eraser)
    for place, code in zip(st.tabs(list(snippets)), snippets.values(), strict=True):
        place.code(code)


def show_report(tab: Tab, result: Result, options: ExportOptions) -> None:
    st.subheader("The report", anchor=False)
    text.caption(
        "The report is one file that opens offline. It contains the summary at the top of this "
        "page, the interactive plots and all the scores. Its colours and axes are the ones that "
        "you chose on the Erase page."
    )
    offer_report(result, options, primary=True)
    st.image(
        tab.memo("figure", (result, options), lambda: figure_svg(result, options)),
        width="stretch",
        alt="The rows before and after erasure",
    )
    with st.container(horizontal=True):
        for name in ("figure.svg", "coordinates.csv"):
            offer_file(result, options, name)
    text.caption("Download only the scores:")
    with st.container(horizontal=True):
        for name in SCORE_FILES:
            offer_file(result, options, name)
    text.caption("This command repeats the run:")
    st.code(repeat_command(result), "bash", wrap_lines=True)
    if result.request and result.request.added:
        text.caption("The command needs the columns that you made. Save this file beside it:")
        pointing.offer_labels_file(result.request)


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
        if within_note(shown.value):
            text.caption(f"{within_note(shown.value)} This applies to every file below.")
        show_rest(shown.value)
    if not (shown.value or shown.job):
        question.link("erase", "Go and erase", "ink_eraser")

if result := shown.value:
    colour = picture.choose_colour(tab, shown, seen=False)
    options = ExportOptions(picture.choose_axes(tab, seen=False), colour)
    with files.container(border=True):
        show_eraser(result, options)
    with files.container(border=True):
        show_vectors(tab, result.data, result.fit.eraser)
        offer_file(result, options, "rows.csv")
    if is_from_texts(result):
        with files.container(border=True):
            show_baking(result)
    with right.container(border=True):
        show_report(tab, result, options)
