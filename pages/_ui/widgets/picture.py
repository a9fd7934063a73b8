"""The before and after scatterplots, and their controls."""

import uuid
import weakref
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from erasure.dataset import Dataset
from erasure.display.export.tables import rows_table
from erasure.display.figures.explorer import describe_pair, describe_rows
from erasure.display.figures.neighbourhoods import Map, neighbourhood_map
from erasure.display.figures.scatter import colouring, guessed
from erasure.display.figures.views import AXES, CONCEPT_AXES, MOST_POINTS, View, first_axes, view
from erasure.eraser.base import BaseEraser, Erasure
from erasure.experiment.question import Question
from erasure.experiment.result import Result
from erasure.studies.rows import Guesses, strongest_guesses
from erasure.utils.cache import remembered
from erasure.utils.names import free_name
from pages._ui import text
from pages._ui.jobs import Job
from pages._ui.tab import Tab
from pages._ui.widgets import explorer, plots, remember, results
from pages._ui.widgets.query import ask_for_query
from pages._ui.widgets.results import Shown

_GUESS = "the probe's guess"
_PCA, _MAP = "PCA", "Map"
_AXES_NOTES = {
    "shared": "The original axes on both sides. Where they were mostly the concept, the cloud "
    "shrinks; choose Refitted to see what remains.",
    "refitted": "For PCA, the erased rows get axes of their own, which show what remains.",
    "concept": "Across: the direction that is removed. Up: the top direction that remains.",
    "remains": "Before: the concept runs across. After: that direction is gone, so PCA shows what "
    "remains.",
}


def _data(tab: Tab, shown: Shown[Result]) -> Dataset:
    return shown.value.data if shown.value else tab.data_for(shown.request)


def _columns(tab: Tab, shown: Shown[Result]) -> pd.DataFrame:
    return rows_table(shown.value) if shown.value else _data(tab, shown).columns


def choose_colour(tab: Tab, shown: Shown[Result], *, seen: bool = True) -> str:
    names = list(_columns(tab, shown))
    if not shown.value and (shown.job or not names):  # the rows' roles come with the result
        names.append(free_name("role", names))
    concept = next((name for name in shown.request.question.concepts if name in names), names[0])
    names.append(free_name(_GUESS, names))
    widget, help = st.selectbox if seen else None, "Any column, or what the strongest probe says."
    return remember.one_of("colour", widget, "Colour by", names, concept, concept, help=help)


def choose_axes(tab: Tab, *, seen: bool = True) -> str:
    alone = Question(tab.question.concepts[:1], kinds=tab.question.kinds[:1])
    usual = tab.memo(
        "axes", (tab.data, alone), lambda: first_axes(tab.data, *alone.readable_concepts(tab.data))
    )
    axes = remember.one_of(
        "axes",
        st.selectbox if seen else None,
        "Axes",
        list(AXES),
        usual,
        usual,
        format_func=AXES.__getitem__,
        help="Which two directions to draw. PC 1 and PC 2 are those in which the rows vary most.",
    )
    if seen:
        text.caption(_AXES_NOTES[axes])
    return axes


def _placed(tab: Tab, shown: Shown[Result], eraser: Erasure | None, axes: str) -> tuple[View, str]:
    """The view, and its name for the browser."""
    data = _data(tab, shown)
    follows_concept = axes in CONCEPT_AXES or len(data.vectors) > MOST_POINTS
    question = shown.request.question
    concept = (question.concepts[:1], question.kinds[:1]) if follows_concept else ()

    def place() -> tuple[View, str]:
        concepts = question.readable_concepts(data)
        placed = view(data.vectors, eraser, axes, next(iter(concepts), None))
        return placed, uuid.uuid4().hex

    # Once for all the visitors who have this data, or this result.
    once = partial(remembered, eraser or data, (weakref.ref(data), axes, concept), place)
    return tab.memo("view", (data, eraser, axes, concept), once)


def _map(result: Result, job: Job[Any]) -> Map:
    return neighbourhood_map(result, job.advance)


def _guesses(result: Result, job: Job[Any]) -> Guesses:
    job.stage("Asking the strongest probe about each row")
    return strongest_guesses(result)


def show_picture(
    tab: Tab, shown: Shown[Result], colour: str, axes: str, beside: Callable[[], object] = bool
) -> DeltaGenerator:
    """The eraser may be there before its result is. Gives the place right under the picture."""
    result, job = shown.value, shown.job
    so_far = result if result else job and job.preview
    eraser = so_far.erasure if so_far else None
    waiting = "Erasing…" if job else "Nothing erased yet"
    data, table = _data(tab, shown), _columns(tab, shown)
    concept = next(iter(shown.request.question.concepts), None)

    progress = st.container(key="extras")
    with st.container(key="stage", horizontal=True, gap="xsmall"):
        figure = st.container()
        with st.container():
            beside()
    note, under = st.container(key="drawn"), st.container()
    kind, tools = st.container(key="tools").columns([1, 4.6], gap="xsmall")
    with kind:
        help = "The map keeps neighbours together, and so shows what a non-linear probe reads."
        look: dict[str, Any] = {"label_visibility": "collapsed", "width": "stretch", "help": help}
        picture = remember.one_of("picture", st.segmented_control, "Picture", (_PCA, _MAP), **look)
    with tools:
        asked = explorer.ask(tab, table, result)
    is_guessed = colour == free_name(_GUESS, table.columns)
    mapped = guesses = None
    with progress:
        if result and picture == _MAP:
            mapped = results.extra(tab, shown.request, "map", partial(_map, result))
        if result and (is_guessed or asked.ranking == explorer.REVEALING):
            guesses = results.extra(tab, shown.request, "guesses", partial(_guesses, result))

    if mapped:
        placed, revision = mapped.view, f"map-{id(mapped)}"
    else:
        placed, revision = _placed(tab, shown, eraser, axes)
    by_guess = guesses if is_guessed else None

    def spec() -> str:
        colours = colouring(table.get(concept if is_guessed else colour), len(data.vectors))
        colours = guessed(colours, by_guess) if by_guess else colours
        return describe_pair(data, placed, colours, waiting, revision=revision)

    inputs = (
        colour,
        by_guess,
        concept,
        bool(eraser) or waiting,
        colour in data.columns or bool(result),
    )
    found = explorer.listing(tab, table, asked, result, guesses)
    marked = np.intersect1d(found.table.index, placed.rows).tolist() if found else []
    query = ask_for_query(tab, data)
    one = int(found.table.index[0]) if found and len(found.table) == 1 else None
    near = explorer.neighbours(tab, data, eraser, query if one is None else one)
    marks: dict[str, Any] = {"selected": marked, "near": [own.index.tolist() for own in near]}
    if query and one is None:
        sides = placed.magnified()
        after = (
            isinstance(eraser, BaseEraser)
            and sides.after
            and sides.after.place(eraser(query.vector))
        )
        marks["guest"] = {
            "text": query.name,
            "points": [sides.before.place(query.vector), after or None],
        }
    with figure:
        described = tab.memo(
            "picture", (placed, inputs), partial(remembered, placed, inputs, spec, 4)
        )
        plots.show_pair(tab.key("picture"), described, marks, partial(explorer.select, tab))
        key = "rows", placed.rows.tobytes()
        plots.send_rows(remembered(data, key, partial(describe_rows, data, placed.rows)))
    with note:
        if mapped:
            text.caption(mapped.caption)
        elif picture == _MAP and not result:
            text.caption("This is PCA. The map is of held-out rows, and so comes with a result.")
        elif len(placed.rows) < len(data.vectors):
            text.caption(
                f"Drawing {len(placed.rows):,} of the {len(data.vectors):,} rows: a sample, "
                "stratified by the concept."
            )
        if by_guess:
            text.caption(
                f"Both sides are coloured by what the strongest probe, {by_guess.probe}, says of "
                "each held-out row after erasure."
            )
        elif is_guessed:
            text.caption("These are the true classes. The probe's guesses come with a result.")
    explorer.show_neighbours(data, near, concept)
    if found:
        explorer.show_listing(tab, data, found)
        if len(marked) < len(found.table):
            text.caption(f"The picture has {len(marked):,} of these.")
    return under
