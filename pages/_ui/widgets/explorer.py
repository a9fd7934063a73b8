"""The rows behind the picture: a search, two rankings, a selection and a row's neighbours."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from erasure.dataset import Dataset, row_captions
from erasure.display.figures.style import one_line
from erasure.eraser.base import ErasedVectors, Erasure, rows_after
from erasure.errors import counted
from erasure.experiment.result import Result
from erasure.io.tables.writing import csv_bytes
from erasure.studies.rows import Guesses, matching_rows, moved_most, nearest
from erasure.utils.names import free_name
from pages._ui import text
from pages._ui.tab import Tab
from pages._ui.widgets import gallery, remember
from pages._ui.widgets.files import offer
from pages._ui.widgets.query import Query

_NO_LIST, MOVED, REVEALING = "No list", "Rows that moved most", "Rows that give it away"
_LISTED, _NEIGHBOURS, _MOST_SHOWN = 50, 8, 2000


@dataclass(frozen=True)
class Asked:
    search: str
    column: str | None
    ranking: str


@dataclass(frozen=True, eq=False)
class Listing:
    """`table` is indexed by row."""

    title: str
    table: pd.DataFrame
    caption: str = ""


def select(tab: Tab, rows: list[int]) -> None:
    tab.widget_state["selection"] = tab.request.read, sorted(rows)


def _selection(tab: Tab) -> list[int]:
    """Another reading may number its rows differently."""
    reading, rows = tab.widget_state.get("selection", (None, []))
    return rows if reading == tab.request.read else []


def ask(tab: Tab, table: pd.DataFrame, result: Result | None) -> Asked:
    """Changing any of these drops a selection made by hand, which would hide what they find."""
    look: dict[str, Any] = {"label_visibility": "collapsed"}
    search, within, ranked = st.columns([3, 2, 2.6], gap="xsmall")
    with search:
        hint: dict[str, Any] = {
            "placeholder": "Search the rows",
            "icon": ":material/search:",
            "max_chars": 200,
        }
        wanted = remember.private("search", "Search", **hint, **look)
    with within:
        anywhere = free_name("in any column", table.columns)
        columns = [anywhere, *table]
        column = remember.one_of("search_in", st.selectbox, "Search in", columns, **look)
    with ranked:
        lists = [_NO_LIST, MOVED, REVEALING]
        ranking = remember.one_of(
            "rows", st.selectbox, "Rows to list", lists, disabled=not result, **look
        )
    asked = Asked(wanted.strip(), None if column == anywhere else column, ranking)
    if tab.widget_state.get("explored", asked) != asked:
        select(tab, [])
    tab.widget_state["explored"] = asked
    return asked


def _with(table: pd.DataFrame, name: str, values: pd.Series) -> pd.DataFrame:
    rows = table.iloc[values.index]
    rows.insert(0, free_name(name, table.columns), values.round(3).to_numpy())
    return rows


def _ranked(
    table: pd.DataFrame, ranking: str, result: Result | None, guesses: Guesses | None
) -> Listing | None:
    if result and ranking == MOVED:
        if result.audit.edit_size is None:
            return Listing("no row", table.iloc[:0], "That needs equal widths before and after.")
        moved = moved_most(result.data.vectors, result.erasure, _LISTED)
        caption = "Moved is the edit's length, over a row's usual distance from the mean."
        return Listing("moved most", _with(table, "moved", moved), caption)
    if guesses and ranking == REVEALING:
        caption = (
            f"Held-out rows that the strongest probe, {guesses.probe}, gets right most surely."
        )
        if not guesses.finds_concept:
            caption += " It does not find the concept, so these may be no more than luck."
        return Listing("giving it away", _with(table, "lead", guesses.surest(_LISTED)), caption)
    return None


def listing(
    tab: Tab,
    table: pd.DataFrame,
    asked: Asked,
    result: Result | None,
    guesses: Guesses | None,
) -> Listing | None:
    """A search narrows a ranking."""
    if selection := _selection(tab):
        return Listing("selected", table.iloc[selection])
    found = tab.memo(
        "ranked",
        (result, asked.ranking, guesses),
        partial(_ranked, table, asked.ranking, result, guesses),
    )
    if not asked.search:
        return found
    rows = found.table if found else table
    hits = rows.iloc[matching_rows(rows[[asked.column]] if asked.column else rows, asked.search)]
    if found:
        return Listing(f"found among those {found.title}", hits, found.caption)
    return Listing("found", hits)


def _csv(table: pd.DataFrame) -> bytes:
    return csv_bytes(table.rename_axis(free_name("row", table.columns)).reset_index())


def show_listing(tab: Tab, data: Dataset, found: Listing) -> None:
    table = found.table
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"**{counted(len(table), 'row')} {found.title}**")
        if _selection(tab):
            clear = partial(select, tab, [])
            st.button("Clear", on_click=clear, type="tertiary", icon=":material/close:")
        if len(table):
            offer("These rows", partial(_csv, table), "selection.csv", "As CSV, with every column.")
    if len(table):
        height = min(250, 38 + (56 if data.pictures else 35) * len(table))
        gallery.show_rows(data, table.iloc[:_MOST_SHOWN], height=height, alt="Selected rows")
    if len(table) > _MOST_SHOWN:
        text.caption(f"The first {_MOST_SHOWN:,} are shown. The download has them all.")
    if found.caption:
        text.caption(found.caption)


def neighbours(
    tab: Tab, data: Dataset, erasure: Erasure | None, of: Query | int | None
) -> list[pd.Series]:
    """A row's or a guest's nearest rows, before erasure and if possible after."""

    def find() -> Iterator[pd.Series]:
        for own in dict.fromkeys([None, erasure]):
            if isinstance(of, int):
                vector = rows_after(own, data.vectors, np.array([of]))[0]
                yield nearest(data.vectors, own, vector, _NEIGHBOURS + 1).drop(of, errors="ignore")[
                    :_NEIGHBOURS
                ]
            elif of and not isinstance(own, ErasedVectors):
                yield nearest(data.vectors, own, own(of.vector) if own else of.vector, _NEIGHBOURS)

    return tab.memo("nearest", (data, erasure, of), lambda: list(find()))


def show_neighbours(data: Dataset, near: list[pd.Series], concept: str | None) -> None:
    if not (found := dict(zip(("before", "after"), near, strict=False))):
        return
    labels, captions = data.columns.get(concept), row_captions(data)

    def name(row: int) -> str:
        """Give the row's text or name, and its class."""
        own = captions.iloc[row] if captions is not None and captions.name != concept else None
        text_or_number = f"row {row}" if pd.isna(own) else str(own)
        if labels is None or pd.isna(labels.iloc[row]):
            return text_or_number
        if data.pictures:
            return f"{one_line(text_or_number, 30)} ({labels.iloc[row]})"
        return f"{labels.iloc[row]} · {text_or_number}"

    for place, (when, cosines) in zip(st.columns(2, gap="medium"), found.items(), strict=False):
        title = f"Nearest {when} erasure, by cosine"
        with place:
            if pictures := data.pictures:
                with st.container(border=True):
                    st.markdown(f"**{title}**")
                    images = [(name(row), pictures.of(row, data.vectors)) for row in cosines.index]
                    gallery.tiles(images, 4)
                continue
            other = found.get("after" if when == "before" else "before", cosines)
            marks = np.where(
                cosines.index.isin(other.index), "", "gone" if when == "before" else "new"
            )
            text.ranking(title, zip(map(name, cosines.index), marks, cosines, strict=True))
