"""Take the eraser, the erased vectors, the figure and the report away."""

import streamlit as st

from erasure.display.export.command import repeat_command
from erasure.display.export.figure import figure_svg
from erasure.display.export.presentation import Presentation
from erasure.display.export.snippets import ERASER_NAME, snippets_for
from erasure.io.images import IMAGES_SUFFIX
from erasure.io.save import ALL_WRITERS, USUAL_SUFFIXES, came_as, own_suffix
from pages._ui.session import text
from pages._ui.session.state import current_session
from pages._ui.session.workspace import Workspace
from pages._ui.views.baking import is_from_texts, show_baking
from pages._ui.views.saved_eraser import choose_saved_eraser
from pages._ui.widgets import picture, question, remember, results
from pages._ui.widgets.downloads import (
    SCORE_FILES,
    about_images,
    offer_file,
    offer_vectors,
    presented,
)
from pages._ui.widgets.opening import open_workspace
from pages._ui.widgets.warnings import show_other_warnings


def show_eraser(presentation: Presentation) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader("The eraser", anchor=False)
        offer_file(presentation, ERASER_NAME, primary=True)
    text.caption(presentation.result.account)
    snippets = snippets_for(presentation.result.fit.eraser)
    for tab, code in zip(st.tabs(list(snippets)), snippets.values(), strict=True):
        tab.code(code)


def show_vectors(workspace: Workspace, presentation: Presentation) -> None:
    st.subheader("The erased vectors", anchor=False)
    data = presentation.result.data
    canvas = data.pictures and data.pictures.canvas
    suffixes = [own_suffix(data), *USUAL_SUFFIXES, *[IMAGES_SUFFIX] * bool(canvas)]

    def title(suffix: str) -> str:
        is_same = suffix != IMAGES_SUFFIX and came_as(data, suffix)
        return ALL_WRITERS[suffix].title + ", as they came" * is_same

    with st.container(horizontal=True, vertical_alignment="bottom"):
        suffix = remember.one_of(
            workspace,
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


def show_report(workspace: Workspace, presentation: Presentation) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader("The report", anchor=False)
        offer_file(presentation, "report.html", primary=True)
    text.caption(
        "The verdict, figures, settings and versions in one file that opens offline. It holds "
        "the start of each drawn row's text. Colours and axes follow the Erase page."
    )
    st.image(
        workspace.memo("figure", presentation, lambda: figure_svg(presentation)),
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


workspace = open_workspace()
question.require_labels(workspace)
top, (left, right) = st.container(), st.columns(2, gap="medium")
files = left.container()
with left.container(border=True):
    pressed = choose_saved_eraser(current_session())
with top:
    shown = results.show_verdict(
        workspace, pressed, "Nothing is erased yet, so there is nothing to export."
    )
    if shown.value and shown.value.result.choice.saved:
        show_other_warnings(shown.value.result)
    if not (shown.value or shown.job):
        st.page_link("pages/erase.py", label="Go and erase", icon=":material/ink_eraser:")

if outcome := shown.value:
    colour = picture.choose_colour(workspace, shown, seen=False)
    presentation = presented(workspace, outcome, picture.choose_axes(workspace, seen=False), colour)
    with files.container(border=True):
        show_eraser(presentation)
    with files.container(border=True):
        show_vectors(workspace, presentation)
    if is_from_texts(outcome.result):
        with files.container(border=True):
            show_baking(outcome.result)
    with right.container(border=True):
        show_report(workspace, presentation)
