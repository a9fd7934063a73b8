"""Explore the rows behind the plots: search, rank or select them, and list their neighbours."""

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
from pages._ui.widgets import gallery, pointing, remember
from pages._ui.widgets.files import offer
from pages._ui.widgets.query import Query

_NO_LIST, MOVED, REVEALING = "No list", "Rows that moved most", "Rows that give it away"
# The values above are written into links. These labels are what the select box shows.
_RANKING_LABELS = {
    _NO_LIST: "Choose rows to list",
    MOVED: "Rows that changed most",
    REVEALING: "Rows easiest for the probe",
}
_LISTED, _NEIGHBOURS, _MOST_SHOWN = 50, 8, 2000


@dataclass(frozen=True)
class RowFilter:
    """The values of the search box, the column to search in, and the chosen ranking."""

    search: str
    column: str | None
    ranking: str


@dataclass(frozen=True, eq=False)
class Listing:
    """Rows to list under the plots. `table` is indexed by row, and `title` follows the count.

    is_pointed_at: whether the user chose the rows, so that they can be made into a column.
    query: the search that found the rows, or None.
    """

    title: str
    table: pd.DataFrame
    caption: str = ""
    is_pointed_at: bool = False
    query: str | None = None


def select(tab: Tab, rows: list[int]) -> None:
    """Remember the rows that the user has selected in the plots."""
    tab.widget_state["selection"] = tab.request.read, sorted(rows)


def _selection(tab: Tab) -> list[int]:
    """Return the selected rows, or none if reading the data again may have renumbered them."""
    reading, rows = tab.widget_state.get("selection", (None, []))
    return rows if reading == tab.request.read else []


def ask(tab: Tab, table: pd.DataFrame, result: Result | None) -> RowFilter:
    """Draw the search and ranking controls, and return their values.

    Changing any of them clears a selection made in the plots, which would hide the rows that they
    find.
    """
    look: dict[str, Any] = {"label_visibility": "collapsed"}
    search_place, column_place, ranking_place = st.columns([3, 2, 2.6], gap="xsmall")
    with search_place:
        hint: dict[str, Any] = {
            "placeholder": "Search the rows",
            "icon": ":material/search:",
            "max_chars": 200,
        }
        search_text = remember.private("search", "Search", **hint, **look)
    with column_place:
        anywhere = free_name("in any column", table.columns)
        columns = [anywhere, *table]
        column = remember.one_of("search_in", st.selectbox, "Search in", columns, **look)
    with ranking_place:
        lists = [_NO_LIST, MOVED, REVEALING]
        ranking = remember.one_of(
            "rows",
            st.selectbox,
            "Rows to list",
            lists,
            format_func=_RANKING_LABELS.__getitem__,
            disabled=not result,
            **look,
        )
    row_filter = RowFilter(search_text.strip(), None if column == anywhere else column, ranking)
    if tab.widget_state.get("explored", row_filter) != row_filter:
        select(tab, [])
    tab.widget_state["explored"] = row_filter
    return row_filter


def _rows_with_values(table: pd.DataFrame, name: str, values: pd.Series) -> pd.DataFrame:
    """Return the rows that `values` is indexed by, with those values as the first column."""
    rows = table.iloc[values.index]
    rows.insert(0, free_name(name, table.columns), values.round(3).to_numpy())
    return rows


def _ranked(
    table: pd.DataFrame, ranking: str, result: Result | None, guesses: Guesses | None
) -> Listing | None:
    """Return the top rows of the chosen ranking, or None if none is chosen or it is not ready."""
    if result and ranking == MOVED:
        if result.audit.edit_size is None:
            caption = (
                "The change cannot be measured, because the vectors have a different number of "
                "dimensions before and after erasure."
            )
            return Listing("to list", table.iloc[:0], caption)
        moved = moved_most(result.data.vectors, result.erasure, _LISTED)
        caption = (
            "The column “moved” shows how far the eraser moved each vector. A value of 1 is as "
            "far as a typical vector lies from the mean."
        )
        return Listing("with the largest change", _rows_with_values(table, "moved", moved), caption)
    if guesses and ranking == REVEALING:
        caption = (
            f"After erasure, the strongest probe ({guesses.probe}) gets these held-out rows right "
            "with the most confidence. The larger the “lead”, the more confident the probe is."
        )
        if not guesses.finds_concept:
            caption += (
                " Overall this probe does not find the concept, so these may be lucky guesses."
            )
        return Listing(
            "with the most confident guesses",
            _rows_with_values(table, "lead", guesses.surest(_LISTED)),
            caption,
        )
    return None


def listing(
    tab: Tab,
    table: pd.DataFrame,
    row_filter: RowFilter,
    result: Result | None,
    guesses: Guesses | None,
) -> Listing | None:
    """Return the rows to list under the plots, or None if the user has asked for none.

    A selection in the plots comes first. If there is both a ranking and a search, the search looks
    only among the ranked rows.
    """
    if selection := _selection(tab):
        return Listing("selected", table.iloc[selection], is_pointed_at=True)
    ranked = tab.memo(
        "ranked",
        (result, row_filter.ranking, guesses),
        partial(_ranked, table, row_filter.ranking, result, guesses),
    )
    if not row_filter.search:
        return ranked
    rows = ranked.table if ranked else table
    hits = rows.iloc[
        matching_rows(rows[[row_filter.column]] if row_filter.column else rows, row_filter.search)
    ]
    if ranked:
        return Listing(f"found among those {ranked.title}", hits, ranked.caption)
    caption = ""
    if row_filter.search[-1] not in '"”':
        caption = "The search also finds parts of words. For complete words, use quotes."
    return Listing("found", hits, caption, is_pointed_at=True, query=row_filter.search)


def _csv(table: pd.DataFrame) -> bytes:
    return csv_bytes(table.rename_axis(free_name("row", table.columns)).reset_index())


def show_listing(tab: Tab, data: Dataset, listed: Listing) -> None:
    """Show the listed rows as a table, with a button to download them."""
    table = listed.table
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"**{counted(len(table), 'row')} {listed.title}**")
        if _selection(tab):
            clear = partial(select, tab, [])
            st.button("Clear", on_click=clear, type="tertiary", icon=":material/close:")
        if len(table):
            offer(
                "These rows",
                partial(_csv, table),
                "selection.csv",
                "Download these rows as a CSV file, with every column.",
            )
    if len(table) and listed.is_pointed_at:
        pointing.offer_column(tab, table.index.to_numpy(), listed.query)
    if len(table):
        height = min(250, 38 + (56 if data.pictures else 35) * len(table))
        gallery.show_rows(data, table.iloc[:_MOST_SHOWN], height=height, alt="Selected rows")
    if len(table) > _MOST_SHOWN:
        text.caption(f"The first {_MOST_SHOWN:,} are shown. The download has them all.")
    if listed.caption:
        text.caption(listed.caption)


def neighbours(
    tab: Tab, data: Dataset, erasure: Erasure | None, of: Query | int | None
) -> list[pd.Series]:
    """Return the nearest neighbours of a row or a query, as cosine similarities indexed by row.

    The list has one series for before erasure and, if it can be computed, one for after.
    """

    def find() -> Iterator[pd.Series]:
        for applied in dict.fromkeys([None, erasure]):
            if isinstance(of, int):
                vector = rows_after(applied, data.vectors, np.array([of]))[0]
                with_itself = nearest(data.vectors, applied, vector, _NEIGHBOURS + 1)
                yield with_itself.drop(of, errors="ignore")[:_NEIGHBOURS]
            elif of and not isinstance(applied, ErasedVectors):
                yield nearest(
                    data.vectors, applied, applied(of.vector) if applied else of.vector, _NEIGHBOURS
                )

    return tab.memo("nearest", (data, erasure, of), lambda: list(find()))


def show_neighbours(data: Dataset, near: list[pd.Series], concept: str | None) -> None:
    """Show the nearest neighbours before and after erasure, side by side."""
    by_stage = dict(zip(("before", "after"), near, strict=False))
    if not by_stage:
        return
    labels, captions = data.columns.get(concept), row_captions(data)

    def name(row: int) -> str:
        """Return the row's text or name, and its class."""
        caption = captions.iloc[row] if captions is not None and captions.name != concept else None
        text_or_number = f"row {row}" if pd.isna(caption) else str(caption)
        if labels is None or pd.isna(labels.iloc[row]):
            return text_or_number
        if data.pictures:
            return f"{one_line(text_or_number, 30)} ({labels.iloc[row]})"
        return f"{labels.iloc[row]} · {text_or_number}"

    for place, (when, cosines) in zip(st.columns(2, gap="medium"), by_stage.items(), strict=False):
        title = f"Nearest neighbours {when} erasure (cosine similarity)"
        with place:
            if pictures := data.pictures:
                with st.container(border=True):
                    st.markdown(f"**{title}**")
                    images = [(name(row), pictures.of(row, data.vectors)) for row in cosines.index]
                    gallery.tiles(images, 4)
                continue
            other = by_stage.get("after" if when == "before" else "before", cosines)
            marks = np.where(
                cosines.index.isin(other.index), "", "gone" if when == "before" else "new"
            )
            text.ranking(title, zip(map(name, cosines.index), marks, cosines, strict=True))
