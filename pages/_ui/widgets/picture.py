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
from erasure.dataset.derived import derived_columns, derived_names
from erasure.display.export.tables import rows_table
from erasure.display.figures.explorer import describe_pair, describe_rows, named_regions
from erasure.display.figures.neighbourhoods import Map, neighbourhood_map
from erasure.display.figures.scatter import colouring, guessed
from erasure.display.figures.views import AXES, CONCEPT_AXES, MOST_POINTS, View, first_axes, view
from erasure.display.text.nouns import noun_for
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

_GUESS, _NO_COLOUR = "the probe's guess", "nothing"
_PCA, _MAP = "PCA", "Map"  # these values are written into links
_PICTURE_LABELS = {_PCA: "PCA", _MAP: "t-SNE"}
_AXES_NOTES = {
    "shared": "Both plots use the same axes, from a PCA of the original vectors. If those axes "
    "mostly showed the concept, the points bunch together after erasure.",
    "refitted": "Each plot gets its own PCA, so the second plot shows the structure that remains "
    "after erasure.",
    "concept": "The horizontal axis is the direction that is removed. The vertical axis is the "
    "remaining direction in which the vectors vary most.",
    "remains": "The first plot has the concept on its horizontal axis. That direction is gone "
    "after erasure, so the second plot uses PCA to show what remains.",
}
_AXES_HELP = "\n\n".join(
    [
        "A vector has many dimensions, and a plot can show only two. Choose which two to draw. "
        "PCA finds the two directions in which the vectors vary most, called PC 1 and PC 2.",
        *(f"**{AXES[name]}**: {note}" for name, note in _AXES_NOTES.items()),
    ]
)


def _data(tab: Tab, shown: Shown[Result]) -> Dataset:
    """Return the data of the shown result, or of its request if there is no result yet."""
    return shown.value.data if shown.value else tab.data_for(shown.request)


def _columns(tab: Tab, shown: Shown[Result]) -> pd.DataFrame:
    """Return the rows' labels. Once there is a result, they include the role column.

    They also include the columns that the user has made since that result.
    """
    table = rows_table(shown.value) if shown.value else _data(tab, shown).columns
    newer = [name for name in tab.data.origin.added if name not in table]
    return table.join(tab.data.columns[newer]) if newer else table


def choose_colour(tab: Tab, shown: Shown[Result], *, seen: bool = True) -> str:
    """Draw the "Colour by" box and return its value. With `seen=False`, only return the value."""
    data = _data(tab, shown)
    names = list(dict.fromkeys([*_columns(tab, shown), *data.origin.derived, *derived_names(data)]))
    if shown.job and not shown.value:  # the result will add the "role" column
        names.append(free_name("role", names))
    concept = next((name for name in shown.request.question.concepts if name in names), None)
    if concept is None:
        concept = free_name(_NO_COLOUR, names)
        names.insert(0, concept)
    names.append(free_name(_GUESS, names))
    widget = st.selectbox if seen else None
    help = (
        "Colour the points by any column. After erasure, you can also colour them by the guesses "
        "of the strongest probe, a classifier that tries to recover the concept."
    )
    return remember.one_of("colour", widget, "Colour by", names, concept, concept, help=help)


def choose_axes(tab: Tab, *, seen: bool = True) -> str:
    """Draw the "Axes" box and return its value. With `seen=False`, only return the value."""
    first_concept = Question(tab.question.concepts[:1], kinds=tab.question.kinds[:1])
    default = tab.memo(
        "axes",
        (tab.data, first_concept),
        lambda: first_axes(tab.data, *first_concept.readable_concepts(tab.data)),
    )
    return remember.one_of(
        "axes",
        st.selectbox if seen else None,
        "Axes",
        list(AXES),
        default,
        default,
        format_func=AXES.__getitem__,
        help=_AXES_HELP,
    )


def _placed(
    data: Dataset, question: Question, axes: str, eraser: Erasure | None
) -> tuple[View, str]:
    """Return the positions of the plotted rows, and an id by which the browser knows them.

    They are computed once for all the visitors who have this data or this result.
    """
    follows_concept = axes in CONCEPT_AXES or len(data.vectors) > MOST_POINTS
    concept = (question.concepts[:1], question.kinds[:1]) if follows_concept else ()

    def place() -> tuple[View, str]:
        concepts = question.readable_concepts(data)
        unerased = _placed(data, question, axes, None)[0] if eraser else None
        placed = view(data.vectors, eraser, axes, next(iter(concepts), None), unerased=unerased)
        return placed, uuid.uuid4().hex

    return remembered(eraser or data, (weakref.ref(data), axes, concept), place)


def _prepare(data: Dataset, question: Question, axes: str, eraser: Erasure) -> None:
    """Work out the After plot while a game is still shown, so that its result appears sooner."""
    named_regions(data, _placed(data, question, axes, eraser)[0])


def _map(result: Result, job: Job[Any]) -> Map:
    return neighbourhood_map(result, job.advance)


def _guesses(result: Result, job: Job[Any]) -> Guesses:
    job.stage("Getting the strongest probe's guess for each row")
    return strongest_guesses(result)


def show_picture(
    tab: Tab,
    shown: Shown[Result],
    colour: str,
    axes: str,
    beside: Callable[[Dataset, View], None] | None = None,
) -> DeltaGenerator:
    """Draw the before and after plots with their tools, and return a container right under them.

    The After plot appears as soon as the eraser is ready, even if the audit is still running.
    `beside` draws anything that belongs next to the plots, given their data and their points.
    """
    result, job = shown.value, shown.job
    latest = result if result else job and job.preview
    eraser = latest.erasure if latest else None
    placeholder = "Erasing…" if job else "Nothing erased yet"
    data, table = _data(tab, shown), _columns(tab, shown)
    question = shown.request.question
    concept = next(iter(question.concepts), None)
    if job:
        job.on_expected = partial(_prepare, data, question, axes)

    progress = st.container(key="extras")
    with st.container(key="stage", horizontal=True, gap="xsmall"):
        figure = st.container()
        beside_place = st.container()
    note, under = st.container(key="drawn"), st.container()
    kind_place, tools = st.container(key="tools").columns([1, 4.6], gap="xsmall")
    with kind_place:
        help = (
            "PCA draws the two directions in which the vectors vary most. t-SNE places similar "
            "vectors close together, so it can show clusters that a non-linear probe could use."
        )
        look: dict[str, Any] = {"label_visibility": "collapsed", "width": "stretch", "help": help}
        look["format_func"] = _PICTURE_LABELS.get
        picture = remember.one_of("picture", st.segmented_control, "Picture", (_PCA, _MAP), **look)
    with tools:
        row_filter = explorer.ask(tab, table, result)
    is_guessed = colour == free_name(_GUESS, table.columns)
    mapped = guesses = None
    with progress:
        if result and picture == _MAP:
            mapped = results.extra(tab, shown.request, "map", partial(_map, result))
        if result and (is_guessed or row_filter.ranking == explorer.REVEALING):
            guesses = results.extra(tab, shown.request, "guesses", partial(_guesses, result))

    if mapped:
        placed, revision = mapped.view, f"map-{id(mapped)}"
    else:
        place = partial(_placed, data, question, axes, eraser)
        inputs_of_view = data, eraser, axes, question.concepts[:1], question.kinds[:1]
        placed, revision = tab.memo("view", inputs_of_view, place)
    by_guess = guesses if is_guessed else None

    def spec() -> str:
        name, columns = concept if is_guessed else colour, table
        if name in data.origin.derived:
            columns = data.columns
        elif name in derived_names(data):
            columns = derived_columns(data)
        colours = colouring(columns.get(name), len(data.vectors))
        colours = guessed(colours, by_guess) if by_guess else colours
        return describe_pair(data, placed, colours, placeholder, revision=revision)

    inputs = (
        colour,
        by_guess,
        concept,
        bool(eraser) or placeholder,
        colour in data.columns or bool(result),
        tab.request.added,
    )
    listed = explorer.listing(tab, table, row_filter, result, guesses)
    marked = np.intersect1d(listed.table.index, placed.rows).tolist() if listed else []
    query = ask_for_query(tab, data)
    only_row = int(listed.table.index[0]) if listed and len(listed.table) == 1 else None
    near = explorer.neighbours(tab, data, eraser, query if only_row is None else only_row)
    marks: dict[str, Any] = {
        "selected": marked,
        "near": [cosines.index.tolist() for cosines in near],
    }
    if query and only_row is None:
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
    if beside:
        with beside_place:
            beside(data, placed)
    with note:
        if mapped:
            text.caption(mapped.caption)
        elif picture == _MAP and not result:
            text.caption(
                "These plots still show PCA. The t-SNE plots need held-out rows, so they appear "
                "only after you erase."
            )
        elif len(placed.rows) < len(data.vectors):
            text.caption(
                f"The plots show a random sample of {len(placed.rows):,} of the "
                f"{len(data.vectors):,} {noun_for(data).plural}. The sample is stratified by the "
                "concept."
            )
        if by_guess:
            text.caption(
                "In both plots, the colour of each held-out row shows what the strongest probe "
                f"({by_guess.probe}) guesses from its erased vector."
            )
        elif is_guessed:
            text.caption(
                "The colours still show the true classes. The probe's guesses appear after you "
                "erase."
            )
    explorer.show_neighbours(data, near, concept)
    if listed:
        explorer.show_listing(tab, data, listed)
        if len(marked) < len(listed.table):
            text.caption(f"The plots show {len(marked):,} of these rows.")
    return under
