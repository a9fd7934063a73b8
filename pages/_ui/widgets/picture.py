"""The before and after scatterplots, their controls, and the selected rows."""

import uuid
from typing import Any

import pandas as pd
import streamlit as st

from erasure.dataset import row_captions
from erasure.dataset.concept import Concept
from erasure.display.export.tables import rows_table
from erasure.display.figures import layout
from erasure.display.figures.colouring import colouring
from erasure.display.figures.images import sprite
from erasure.display.figures.scatter import before_and_after
from erasure.display.figures.views import AXES, View, drawn_count, most_points, view
from erasure.eraser import Eraser
from erasure.errors import InputError, counted
from erasure.experiment.result import Result
from erasure.utils.memo import remembered
from pages._ui.session import text
from pages._ui.session.state import Bench
from pages._ui.widgets import plots
from pages._ui.widgets.gallery import show_rows

_AXES_NOTES = {
    "shared": "The original axes on both sides. Where they were mostly the concept, the cloud "
    "shrinks; choose Refitted to see what remains.",
    "refitted": "The erased rows get axes of their own, which show the structure that remains.",
    "concept": "Across: the direction that is removed. Up: the top direction that remains.",
}


def _columns(bench: Bench, result: Result | None) -> pd.DataFrame:
    return rows_table(result) if result else bench.data.columns


def choose_colour(bench: Bench, result: Result | None) -> str:
    names = list(_columns(bench, result))
    concept = next(iter(bench.question.concepts), names[0])
    colour = st.selectbox(
        "Colour by",
        names,
        index=names.index(bench.colour if bench.colour in names else concept),
        key=bench.key(f"colour-{concept}-{len(names)}"),
        help="Any column. Recolouring never moves a point.",
    )
    bench.colour = colour
    return colour


def choose_axes(bench: Bench) -> None:
    bench.axes = st.selectbox(
        "Axes",
        list(AXES),
        index=list(AXES).index(bench.axes),
        format_func=AXES.__getitem__,
        key=bench.key("axes"),
        help="Which two directions to draw. PC 1 and PC 2 are those in which the rows vary most.",
    )
    text.caption(_AXES_NOTES[bench.axes])


def _first_concept(bench: Bench, result: Result | None) -> Concept | None:
    try:
        return (result or bench).question.read(bench.data)[0][0]
    except InputError:
        return None  # running it will say why


def _placed(
    bench: Bench, result: Result | None, eraser: Eraser | None
) -> tuple[View, str, dict[str, Any] | None]:
    """The view, its name for the browser, and its thumbnails."""
    data, axes, most = bench.data, bench.axes, most_points(bench.data)
    follows_concept = axes == "concept" or drawn_count(data.vectors, most) < len(data.vectors)
    concept = (result or bench).question.concepts[:1] if follows_concept else ()

    def place() -> tuple[View, str, dict[str, Any] | None]:
        placed = view(data.vectors, eraser, axes, _first_concept(bench, result), most)
        key = "sprite", placed.rows.tobytes()
        thumbnails = data.pictures and remembered(
            data.pictures, key, lambda: sprite(data, placed.rows)
        )
        return placed, uuid.uuid4().hex, thumbnails or None

    if eraser is None:  # the same for every visitor
        return bench.memo("view", (axes, concept), lambda: remembered(data, (axes, concept), place))
    return bench.memo("view", (eraser, axes), place)


def show_picture(
    bench: Bench, result: Result | None, eraser: Eraser | None, colour: str, waiting: str
) -> None:
    """The eraser may be there before its result is."""
    data = bench.data
    placed, revision, thumbnails = _placed(bench, result, eraser)

    def spec() -> str:
        colours = colouring(_columns(bench, result).get(colour), len(data.vectors))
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
        bench.selection = sorted(rows)

    described = bench.memo(
        "picture", (placed, colour, eraser or waiting, colour in data.columns or result), spec
    )
    plots.show_pair(bench.key("picture"), described, bench.selection, select)
    if len(placed.rows) < len(data.vectors):
        text.caption(
            f"Drawing {len(placed.rows):,} of the {len(data.vectors):,} rows: a sample, stratified "
            "by the concept."
        )
    if bench.selection:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f"**{counted(len(bench.selection), 'row')} selected**")
            st.button(
                "Clear", on_click=select, args=([],), type="tertiary", icon=":material/close:"
            )
        rows = _columns(bench, result).iloc[bench.selection]
        height = min(250, 38 + (56 if data.pictures else 35) * len(rows))
        show_rows(data, rows, height=height, alt="Selected rows")
