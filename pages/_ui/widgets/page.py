"""Open a page on the data and the controls that its link names."""

from functools import partial

import streamlit as st

from erasure.demos import DEFAULT_DEMO
from erasure.errors import InputError, counted
from erasure.io.files import InputFile, untagged
from erasure.request import codec
from erasure.request.codec import Link, MissingFile
from erasure.request.request import Request
from pages._ui import reading, text
from pages._ui.tab import Tab, current_tab
from pages._ui.widgets import live
from pages._ui.widgets.frame import PageEnd, linked_request
from pages._ui.widgets.navigation import enter_through_app


def _wait(tab: Tab) -> None:
    """End the page here and keep the link for later, with a button that discards the link."""
    st.button("Go on without it", on_click=tab.address.drop_link)
    tab.address.is_waiting = True
    raise PageEnd


def _open_linked_data(tab: Tab, read: Request) -> None:
    """Open the data that a link names. If that needs a download, ask the user first."""
    if not (tab.store.find(read) or reading.is_held(read)):
        reading.check_allowed(read)
        if reading.needs_download(read):
            options = "; ".join(
                f"{name} {untagged(str(value))}" for name, value in read.reading.items()
            )
            needed = tab.title_of(read)
            if options:
                needed += f", read with {options}"
            text.headline(f"This link needs {needed}.")
            text.caption("This has to be downloaded first. The download happens only once.")
            if st.button("Download it", type="primary"):
                tab.reading_of(read)
                st.rerun()
            _wait(tab)
    job = tab.show(tab.reading_of(read))
    if job.is_running:
        live.follow(job, partial(live.show_progress, job))
        _wait(tab)
    if not job.is_complete:
        raise InputError(job.error or "Reading its data was stopped.")
    tab.open(job)


def _follow(tab: Tab, link: Link, usual_demo: str | None, waits: bool) -> None:
    """Open the link's data, and set the controls from the link.

    If the link's file is missing, wait for the user when `waits` is true, and otherwise raise
    MissingFile.
    """
    demo = usual_demo or (DEFAULT_DEMO if link.keys() & {"method", "rank", "seed"} else None)
    usual = Request(InputFile(demo)) if demo else reading.opening()
    try:
        read = codec.linked_data(link, tab.store.files, usual)
    except MissingFile as missing:
        if not waits:
            raise
        text.headline(str(missing))
        text.caption(
            "A link does not contain the data itself, and this browser does not have that file. "
            "Either it was never opened here, or the tab was away for too long, or the app was "
            "restarted. Open the file on the Data page, and then follow the link again."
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
    """Follow the page's link, if there is one, and return the visitor's tab.

    usual_demo: the demo to open for a link that names no data.
    opens_data: whether data can be opened on this page. Such a page is drawn even if the link's
        file is missing.
    needs_vectors: whether to end the page early if the data's texts are not encoded yet.
    """
    enter_through_app()
    tab = current_tab()
    address = tab.address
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
            "pages/model.py",
            label="Or probe them in each layer of a model",
            icon=":material/layers:",
        )
        raise PageEnd
    return tab
