"""Take the eraser, the erased vectors, the figure and the report away."""

import streamlit as st

from erasure.display.export.command import repeat_command
from erasure.display.export.figure import figure_svg
from erasure.display.export.presentation import Presentation
from erasure.display.export.snippets import ERASER_NAME, snippets_for
from erasure.io.images import IMAGES_SUFFIX
from erasure.io.save import ALL_WRITERS, USUAL_SUFFIXES, own_suffix
from pages._ui.session import text
from pages._ui.session.state import Workspace, current_workspace
from pages._ui.views.saved_eraser import show_saved_eraser
from pages._ui.widgets import question
from pages._ui.widgets.downloads import SCORE_FILES, current_presentation, offer_file, offer_vectors
from pages._ui.widgets.live import banner, follow
from pages._ui.widgets.navigation import enter_through_app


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
    own = own_suffix(workspace.data)
    drawable = [IMAGES_SUFFIX] if workspace.data.pictures and workspace.data.pictures.canvas else []
    with st.container(horizontal=True, vertical_alignment="bottom"):
        suffix = st.selectbox(
            "Format",
            list(dict.fromkeys([own, *USUAL_SUFFIXES, *drawable])),
            format_func=lambda s: ALL_WRITERS[s].title + (", as they came" if s == own else ""),
            key=workspace.key("format"),
        )
        offer_vectors(presentation, suffix)
        offer_file(presentation, "rows.csv")
    labels = "with their ids and labels"
    if not ALL_WRITERS[suffix].has_labels:
        labels = "in the order of Rows' roles, which has the labels that this format cannot hold"
    text.caption(f"All {len(workspace.data.vectors):,} rows, {labels}.")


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


enter_through_app()
workspace = current_workspace()
question.require_labels(workspace)
# Asked before the outcome is read, so that a job that ends in between still redraws the page.
erasing, auditing = workspace.running("erase"), workspace.running("saved")
outcome = workspace.outcome

with banner():
    question.show_data_name(workspace)
    if outcome:
        text.headline(*outcome.result.verdicts)
    else:
        text.headline("Nothing is erased yet, so there is nothing to export.")
    if erasing:
        follow(erasing, lambda: text.caption("A run is under way; its result will appear here."))
if outcome and outcome.result.choice.saved:
    text.notes(outcome.result.warnings, warning=True)
if not outcome:
    st.page_link("pages/erase.py", label="Go and erase", icon=":material/ink_eraser:")

left, right = st.columns(2, gap="medium")
if outcome:
    presentation = current_presentation(workspace, outcome)
    with left.container(border=True):
        show_eraser(presentation)
    with left.container(border=True):
        show_vectors(workspace, presentation)
    with right.container(border=True):
        show_report(workspace, presentation)
with left.container(border=True):
    st.subheader("Have a saved eraser?", anchor=False)
    show_saved_eraser(workspace, auditing)
