"""The before and after scatterplots, their controls, and the selected rows."""

import uuid
from typing import Any

import pandas as pd
import streamlit as st

from erasure.dataset import Dataset, row_captions
from erasure.display.export.tables import rows_table
from erasure.display.figures import layout
from erasure.display.figures.colouring import colouring
from erasure.display.figures.images import sprite
from erasure.display.figures.scatter import before_and_after
from erasure.display.figures.views import AXES, View, drawn_count, most_points, view
from erasure.eraser.applied import Erasure
from erasure.errors import counted
from erasure.io.demos import first_axes
from erasure.utils.memo import remembered
from erasure.utils.names import free_name
from pages._ui.session import text
from pages._ui.session.erase_job import EraseJob
from pages._ui.session.erasing import Outcome
from pages._ui.session.workspace import Workspace
from pages._ui.widgets import plots, remember
from pages._ui.widgets.gallery import show_rows
from pages._ui.widgets.results import Shown

_AXES_NOTES = {
    "shared": "The original axes on both sides. Where they were mostly the concept, the cloud "
    "shrinks; choose Refitted to see what remains.",
    "refitted": "The erased rows get axes of their own, which show the structure that remains.",
    "concept": "Across: the direction that is removed. Up: the top direction that remains.",
}


def _data(workspace: Workspace, shown: Shown[Outcome]) -> Dataset:
    return shown.value.result.data if shown.value else workspace.data_for(shown.request)


def _columns(workspace: Workspace, shown: Shown[Outcome]) -> pd.DataFrame:
    return rows_table(shown.value.result) if shown.value else _data(workspace, shown).columns


def choose_colour(workspace: Workspace, shown: Shown[Outcome], *, seen: bool = True) -> str:
    names = list(_columns(workspace, shown))
    if not shown.value and (shown.job or not names):  # the rows' roles come with the result
        names.append(free_name("role", names))
    concept = next((name for name in shown.request.question.concepts if name in names), names[0])
    widget, help = st.selectbox if seen else None, "Any column. Recolouring never moves a point."
    return remember.one_of(
        workspace, "colour", widget, "Colour by", names, concept, concept, help=help
    )


def choose_axes(workspace: Workspace, *, seen: bool = True) -> str:
    axes = remember.one_of(
        workspace,
        "axes",
        st.selectbox if seen else None,
        "Axes",
        list(AXES),
        first_axes(workspace.data),
        first_axes(workspace.data),
        format_func=AXES.__getitem__,
        help="Which two directions to draw. PC 1 and PC 2 are those in which the rows vary most.",
    )
    if seen:
        text.caption(_AXES_NOTES[axes])
    return axes


def _placed(
    workspace: Workspace, shown: Shown[Outcome], eraser: Erasure | None, axes: str
) -> tuple[View, str, dict[str, Any] | None]:
    """The view, its name for the browser, and its thumbnails."""
    data = _data(workspace, shown)
    most = most_points(data)
    follows_concept = axes == "concept" or drawn_count(data.vectors, most) < len(data.vectors)
    question = shown.request.question
    concept = (question.concepts[:1], question.kinds[:1]) if follows_concept else ()

    def place() -> tuple[View, str, dict[str, Any] | None]:
        concepts = question.readable_concepts(data)
        placed = view(data.vectors, eraser, axes, next(iter(concepts), None), most)
        key = "sprite", placed.rows.tobytes()
        thumbnails = data.pictures and remembered(
            data.pictures, key, lambda: sprite(data, placed.rows)
        )
        return placed, uuid.uuid4().hex, thumbnails or None

    if eraser is None:  # the same for every visitor
        return workspace.memo(
            "view", (data, axes, concept), lambda: remembered(data, (axes, concept), place)
        )
    return workspace.memo("view", (data, eraser, axes, concept), place)


def show_picture(workspace: Workspace, shown: Shown[Outcome], colour: str, axes: str) -> None:
    """The eraser may be there before its result is."""
    result, job = shown.value.result if shown.value else None, shown.job
    so_far = result or (job.early_result if isinstance(job, EraseJob) else None)
    eraser, waiting = (
        so_far.erasure if so_far else None,
        "Erasing…" if job else "Nothing erased yet",
    )
    data, selection = _data(workspace, shown), workspace.kept.get("selection", [])
    placed, revision, thumbnails = _placed(workspace, shown, eraser, axes)

    def spec() -> str:
        colours = colouring(_columns(workspace, shown).get(colour), len(data.vectors))
        figures = before_and_after(placed, colours, row_captions(data), waiting)
        return layout.describe(
            figures,
            height=290,
            min_width=300,
            legend=colours.legend,
            revision=revision,
            sprite=thumbnails,
        )

    def select(rows: list[int]) -> None:
        workspace.kept["selection"] = sorted(rows)

    described = workspace.memo(
        "picture", (placed, colour, eraser or waiting, colour in data.columns or result), spec
    )
    plots.show_pair(workspace.key("picture"), described, selection, select)
    if len(placed.rows) < len(data.vectors):
        text.caption(
            f"Drawing {len(placed.rows):,} of the {len(data.vectors):,} rows: a sample, stratified "
            "by the concept."
        )
    if selection:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f"**{counted(len(selection), 'row')} selected**")
            st.button(
                "Clear", on_click=select, args=([],), type="tertiary", icon=":material/close:"
            )
        rows = _columns(workspace, shown).iloc[selection]
        height = min(250, 38 + (56 if data.pictures else 35) * len(rows))
        show_rows(data, rows, height=height, alt="Selected rows")
