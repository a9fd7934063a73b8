"""Draw what surrounds every page: its notices, its progress bar, its credit and its address."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs

import streamlit as st

from erasure.dataset.derived import derived_names
from erasure.demos import DEMOS
from erasure.errors import InputError
from erasure.io.added_labels import read_columns
from erasure.request import codec
from erasure.request.codec import Link, Parser
from erasure.request.request import Request
from pages._ui import text, visitors
from pages._ui.tab import Tab
from pages._ui.widgets import live

MOST_SEEDS = 10


class PageEnd(Exception):
    """Ends a page early. Use it in place of `st.stop`, which would prevent writing the address."""


@cache
def _script() -> str:
    return Path(__file__).with_name("address.js").read_text("utf-8")


def _write_address(tab: Tab) -> None:
    """Write the page's current link into the browser's address bar."""
    address = tab.address
    if address.shows_data:
        link = codec.link_to(tab.request, tab.loaded.first_question)
        address.moves["request"], address.written = link, link | address.written
    address.end()
    # Streamlit sends its own copy of the query when it reconnects, so that copy must be updated.
    # But until the script below has loaded, updating it would add an entry to the browser's
    # history. A first move, or a second arrival, shows that the script has loaded.
    if address.moves_made or address.arrivals > 1:
        st.query_params.from_dict(parse_qs(address.query, keep_blank_values=True))
    data = {"query": address.query, "arrival": address.arrival, "moves": address.moves_made}
    st.components.v2.component("address", js=_script())(key="address-bar", data=data)


def _show_credit(tab: Tab) -> None:
    """Credit a demo's makers at the foot of every page that shows its data."""
    demo = DEMOS.get(tab.request.demo or "") if tab.address.shows_data else None
    if demo and demo.credit:
        with st.container(key="credit"):
            st.caption(demo.credit)


@contextmanager
def framed(has_arrived: bool, shows_reading: bool) -> Iterator[None]:
    """Set up the visitor's tab before a page is drawn, and add notices and the address after it.

    has_arrived: whether the visitor has just followed a link, which must then be read.
    shows_reading: whether the page shows the progress of reading data itself.
    """
    tab = visitors.enter()
    if has_arrived:
        tab.address.arrive({name: st.query_params.get_all(name) for name in st.query_params})
        tab.restart_widgets()
    tab.address.begin()
    hidden, notices, progress = (st.container(key=key) for key in ("address", "link", "reading"))
    with suppress(PageEnd):
        yield
    _show_credit(tab)
    if tab.loading_job and tab.is_reading and not shows_reading:
        with progress:
            live.follow_part(tab.loading_job, "stop-reading")
    with hidden:
        _write_address(tab)
    with notices:
        text.notes(tab.address.notes, warning=True)


def linked_request(tab: Tab, base: Request, link: Link) -> Request:
    """Return `base` with the link's parameters applied, and remove those parameters from `link`.

    An invalid value adds a notice, and leaves the value in `base` unchanged.
    """
    take: Callable[[str, Parser, Any], Any] = partial(tab.address.parsed, link)
    words, question = codec.linked_words(take, base.words), base.question
    derived = derived_names(tab.loaded.data)
    names, labels = [*tab.loaded.columns, *derived], [*tab.loaded.candidates, *derived]
    added = codec.linked_labels_file(take, base.added, tab.store.files)
    if added:
        made = [column.name for column in read_columns(added, tab.loaded.data)]
        names, labels = [*names, *made], [*labels, *made]
    with suppress(InputError):  # the Words page says what is wrong with them
        if words:
            column = tab.loaded.sides(words).column
            names, labels = [*names, column], [*labels, column]
            question = question if base.words else replace(question, concepts=(column,))
    question = codec.linked_question(take, question, labels, names)
    if question.seeds > MOST_SEEDS:
        tab.address.note(f"The link's seeds cannot be used. The app runs at most {MOST_SEEDS}.")
        question = replace(question, seeds=base.question.seeds)
    study_controls = {
        name: take(name, tab.address.parsers[name], value) for name, value in base.own.items()
    }
    source = codec.linked_source(take, base.source, tab.store.erasers)
    return replace(
        base, question=question, source=source, words=words, own=study_controls, added=added
    )
