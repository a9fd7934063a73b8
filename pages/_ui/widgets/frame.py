"""What surrounds every page: its tab, the data that its link names, its notices and its address."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs

import streamlit as st

from erasure.errors import InputError, counted
from erasure.io.demos import DEFAULT_DEMO, DEMOS
from erasure.io.files import InputFile, untagged
from erasure.request import codec
from erasure.request.codec import Link, MissingFile, Parser
from erasure.request.request import Request
from pages._ui import reading, text, visitors
from pages._ui.tab import Tab, current_tab
from pages._ui.widgets import live
from pages._ui.widgets.navigation import enter_through_app

MOST_SEEDS = 10


class PageEnd(Exception):
    """In place of `st.stop`, after which the address could not be written."""


@cache
def _script() -> str:
    return Path(__file__).with_name("address.js").read_text("utf-8")


def _write_address(tab: Tab) -> None:
    address = tab.address
    if address.shows_data:
        link = codec.link_to(tab.request, tab.loaded.first_question)
        address.moves["request"], address.written = link, link | address.written
    address.end()
    # Streamlit sends its own copy when it reconnects. Until the script below has loaded, which a
    # move shows, a change to that copy would cost a step in the history.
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
    tab = visitors.enter()
    if has_arrived:
        tab.address.arrive({name: st.query_params.get_all(name) for name in st.query_params})
        tab.restart_widgets()
    tab.address.begin()
    hidden, notices, progress = (st.container(key=key) for key in ("address", "link", "reading"))
    with suppress(PageEnd):
        yield
    _show_credit(tab)
    if tab.draft and tab.is_reading and not shows_reading:
        with progress:
            live.follow_part(tab.draft, "stop-reading")
    with hidden:
        _write_address(tab)
    with notices:
        text.notes(tab.address.notes, warning=True)


def linked_request(tab: Tab, base: Request, link: Link) -> Request:
    """Takes from `link` what it reads. A bad value is noted, and leaves `base`'s in place."""
    take: Callable[[str, Parser, Any], Any] = partial(tab.address.parsed, link)
    words, question = codec.linked_words(take, base.words), base.question
    names, labels = list(tab.loaded.columns), list(tab.loaded.candidates)
    with suppress(InputError):  # the Words page says what is wrong with them
        if words:
            column = tab.loaded.sides(words).column
            names, labels = [*names, column], [*labels, column]
            question = question if base.words else replace(question, concepts=(column,))
    question = codec.linked_question(take, question, labels, names)
    if question.seeds > MOST_SEEDS:
        tab.address.note(f"The link's seeds cannot be used. The app runs at most {MOST_SEEDS}.")
        question = replace(question, seeds=base.question.seeds)
    own = {name: take(name, tab.address.parsers[name], value) for name, value in base.own.items()}
    source = codec.linked_source(take, base.source, tab.store.erasers)
    return replace(base, question=question, source=source, words=words, own=own)


def _wait(tab: Tab) -> None:
    st.button("Go on without it", on_click=tab.address.drop_link)
    tab.address.is_waiting = True
    raise PageEnd


def _open_linked_data(tab: Tab, read: Request) -> None:
    """A link starts no download by itself."""
    if not (tab.store.find(read) or reading.is_held(read)):
        reading.check_allowed(read)
        if reading.needs_download(read):
            how = "; ".join(
                f"{name} {untagged(str(value))}" for name, value in read.reading.items()
            )
            text.headline(f"This link needs {tab.title_of(read)}{how and ', read with '}{how}.")
            text.caption("That takes a download, once.")
            if st.button("Download it", type="primary"):
                tab.reading_of(read)
                st.rerun()
            _wait(tab)
    if (job := tab.show(tab.reading_of(read))).is_running:
        live.follow(job, partial(live.show_progress, job))
        _wait(tab)
    if not job.is_whole:
        raise InputError(job.error or "Reading its data was stopped.")
    tab.open(job)


def _follow(tab: Tab, link: Link, usual_demo: str | None, waits: bool) -> None:
    demo = usual_demo or (DEFAULT_DEMO if link.keys() & {"method", "rank", "seed"} else None)
    usual = Request(InputFile(demo)) if demo else reading.opening()
    try:
        read = codec.linked_data(link, tab.store.files, usual)
    except MissingFile as missing:
        if not waits:
            raise
        text.headline(str(missing))
        text.caption(
            "A link holds no data, and this browser does not have that file: it was never opened "
            "here, the tab was away for too long, or the app was restarted. Open it on the Data "
            "page, and then follow the link again."
        )
        st.page_link("pages/data.py", label="Go to the Data page", icon=":material/upload:")
        _wait(tab)
    if read != tab.request.read:
        _open_linked_data(tab, read)
    for name in [name for name in link if name in ("demo", "file") or name.startswith("read.")]:
        del link[name]
    tab.set_controls(linked_request(tab, tab.loaded.first_request(read), link))


def open_page(
    usual_demo: str | None = None, *, opens_data: bool = False, needs_vectors: bool = True
) -> Tab:
    """`usual_demo` is for a link that names no data. A page that `opens_data` is drawn even if
    the link's own is missing."""
    enter_through_app()
    address = (tab := current_tab()).address
    if address.unread is not None and not address.is_request_read:
        try:
            _follow(tab, address.unread, usual_demo, waits=not opens_data)
        except InputError as error:
            is_missing = isinstance(error, MissingFile)
            address.note(str(error) if is_missing else f"This link cannot be followed. {error}")
            address.drop_link()
        address.is_request_read = True
    tab.settle()
    address.shows_data = True
    if tab.loaded.awaits_encoding and needs_vectors and not opens_data:
        texts = counted(len(tab.loaded.columns), "text")
        text.headline(f"{tab.title} has {texts}, which are not vectors yet.")
        st.page_link("pages/data.py", label="Encode them", icon=":material/database:")
        st.page_link(
            "pages/model.py", label="Or follow them through a model", icon=":material/layers:"
        )
        raise PageEnd
    return tab
