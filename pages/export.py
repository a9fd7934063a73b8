"""Take the eraser, the erased vectors, the figure and the report away."""

import streamlit as st

from erasure.display.export.presentation import Presentation
from erasure.display.export.report import figure_svg
from erasure.display.export.snippets import ERASER_NAME, snippets_for
from erasure.eraser.repainting import NO_FILE
from erasure.io.images import IMAGES_SUFFIX
from erasure.io.save import ALL_WRITERS, USUAL_SUFFIXES, came_as, own_suffix
from erasure.request.codec import repeat_command
from pages._ui import text
from pages._ui.tab import Tab
from pages._ui.views.audit import show_rest
from pages._ui.views.export import choose_saved_eraser, is_from_texts, show_baking
from pages._ui.widgets import picture, question, remember
from pages._ui.widgets.files import (
    SCORE_FILES,
    about_images,
    offer_file,
    offer_report,
    offer_vectors,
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


def show_vectors(tab: Tab, presentation: Presentation) -> None:
    st.subheader("The erased vectors", anchor=False)
    data = presentation.result.data
    canvas = data.pictures and data.pictures.canvas
    suffixes = [own_suffix(data), *USUAL_SUFFIXES, *[IMAGES_SUFFIX] * bool(canvas)]

    def title(suffix: str) -> str:
        is_same = suffix != IMAGES_SUFFIX and came_as(data, suffix)
        return ALL_WRITERS[suffix].title + ", as they came" * is_same

    with st.container(horizontal=True, vertical_alignment="bottom"):
        suffix = remember.one_of(
            "format",
            st.selectbox,
            "Format",
            [*dict.fromkeys(suffixes)],
            format_func=title,
        )
        offer_vectors(presentation.result, suffix)
        offer_file(presentation, "rows.csv")
    labels = "with their ids and labels"
    if not ALL_WRITERS[suffix].has_labels:
        labels = "in the order of Rows' roles, which has the labels that this format cannot hold"
    images = about_images(canvas) if canvas and suffix == IMAGES_SUFFIX else ""
    text.caption(f"All {len(data.vectors):,} rows, {labels}. {images}")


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
        show_vectors(tab, presentation)
    if is_from_texts(outcome.result):
        with files.container(border=True):
            show_baking(outcome.result)
    with right.container(border=True):
        show_report(tab, presentation)
