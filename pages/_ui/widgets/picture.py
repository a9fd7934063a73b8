"""The before and after scatterplots, their controls, and the selected rows."""

import uuid
from typing import Any

import pandas as pd
import streamlit as st

from erasure.dataset import row_captions
from erasure.display.export.tables import rows_table
from erasure.display.figures import layout
from erasure.display.figures.colouring import colouring
from erasure.display.figures.images import sprite
from erasure.display.figures.scatter import before_and_after
from erasure.display.figures.views import AXES, View, drawn_count, most_points, view
from erasure.eraser.applied import Erasure
from erasure.errors import counted
from erasure.experiment.report import AuditReport
from erasure.utils.memo import remembered
from pages._ui.session import text
from pages._ui.session.state import Workspace
from pages._ui.widgets import plots
from pages._ui.widgets.gallery import show_rows

_AXES_NOTES = {
    "shared": "The original axes on both sides. Where they were mostly the concept, the cloud "
    "shrinks; choose Refitted to see what remains.",
    "refitted": "The erased rows get axes of their own, which show the structure that remains.",
    "concept": "Across: the direction that is removed. Up: the top direction that remains.",
}


def _columns(workspace: Workspace, result: AuditReport | None) -> pd.DataFrame:
    return rows_table(result) if result else workspace.data.columns


def choose_colour(workspace: Workspace, result: AuditReport | None) -> str:
    names = list(_columns(workspace, result))
    concept = next(iter(workspace.question.concepts), names[0])
    colour = st.selectbox(
        "Colour by",
        names,
        index=names.index(workspace.colour if workspace.colour in names else concept),
        key=workspace.key(f"colour-{concept}-{len(names)}"),
        help="Any column. Recolouring never moves a point.",
    )
    workspace.colour = colour
    return colour


def choose_axes(workspace: Workspace) -> None:
    workspace.axes = st.selectbox(
        "Axes",
        list(AXES),
        index=list(AXES).index(workspace.axes),
        format_func=AXES.__getitem__,
        key=workspace.key("axes"),
        help="Which two directions to draw. PC 1 and PC 2 are those in which the rows vary most.",
    )
    text.caption(_AXES_NOTES[workspace.axes])


def _placed(
    workspace: Workspace, result: AuditReport | None, eraser: Erasure | None
) -> tuple[View, str, dict[str, Any] | None]:
    """The view, its name for the browser, and its thumbnails."""
    data, axes, most = workspace.data, workspace.axes, most_points(workspace.data)
    follows_concept = axes == "concept" or drawn_count(data.vectors, most) < len(data.vectors)
    concept = (result or workspace).question.concepts[:1] if follows_concept else ()

    def place() -> tuple[View, str, dict[str, Any] | None]:
        concepts = (result or workspace).question.readable_concepts(data)
        placed = view(data.vectors, eraser, axes, next(iter(concepts), None), most)
        key = "sprite", placed.rows.tobytes()
        thumbnails = data.pictures and remembered(
            data.pictures, key, lambda: sprite(data, placed.rows)
        )
        return placed, uuid.uuid4().hex, thumbnails or None

    if eraser is None:  # the same for every visitor
        return workspace.memo(
            "view", (axes, concept), lambda: remembered(data, (axes, concept), place)
        )
    return workspace.memo("view", (eraser, axes), place)


def show_picture(
    workspace: Workspace,
    result: AuditReport | None,
    eraser: Erasure | None,
    colour: str,
    waiting: str,
) -> None:
    """The eraser may be there before its result is."""
    data = workspace.data
    placed, revision, thumbnails = _placed(workspace, result, eraser)

    def spec() -> str:
        colours = colouring(_columns(workspace, result).get(colour), len(data.vectors))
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
        workspace.selection = sorted(rows)

    described = workspace.memo(
        "picture", (placed, colour, eraser or waiting, colour in data.columns or result), spec
    )
    plots.show_pair(workspace.key("picture"), described, workspace.selection, select)
    if len(placed.rows) < len(data.vectors):
        text.caption(
            f"Drawing {len(placed.rows):,} of the {len(data.vectors):,} rows: a sample, stratified "
            "by the concept."
        )
    if workspace.selection:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f"**{counted(len(workspace.selection), 'row')} selected**")
            st.button(
                "Clear", on_click=select, args=([],), type="tertiary", icon=":material/close:"
            )
        rows = _columns(workspace, result).iloc[workspace.selection]
        height = min(250, 38 + (56 if data.pictures else 35) * len(rows))
        show_rows(data, rows, height=height, alt="Selected rows")
