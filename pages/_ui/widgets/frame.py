"""What surrounds every page: its session, the notices above it, and its address."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from urllib.parse import parse_qs

import streamlit as st

from pages._ui.session import links, tabs, text
from pages._ui.session.state import Session
from pages._ui.widgets.live import follow_reading


@cache
def _script() -> str:
    return Path(__file__).with_name("address.js").read_text("utf-8")


def _write_address(session: Session) -> None:
    address = session.address
    if address.shows_data:
        link = links.link_to(session.workspace.holding, session.workspace.asked)
        address.moves["request"], address.written = link, link | address.written
    address.end()
    # Streamlit sends its own copy when it reconnects. Until the script below has loaded, which a
    # move shows, a change to that copy would cost a step in the history.
    if address.moves_made or address.arrivals > 1:
        st.query_params.from_dict(parse_qs(address.query, keep_blank_values=True))
    data = {"query": address.query, "arrival": address.arrival, "moves": address.moves_made}
    component = st.components.v2.component("address", js=_script())
    component(key="address-bar", data=data | {"cookie": tabs.cookie(session)})


@contextmanager
def framed(has_arrived: bool, shows_reading: bool) -> Iterator[None]:
    session = tabs.enter_session()
    if has_arrived:
        session.address.arrive({name: st.query_params.get_all(name) for name in st.query_params})
        for place in (session.lesson, *session.workspaces):
            place.restart_widgets()
    session.address.begin()
    hidden, notices = st.container(key="address"), st.container(key="link")
    with st.container(key="reading"):
        if not shows_reading and (job := session.user_files.busy):
            follow_reading(job)
    yield
    with hidden:
        _write_address(session)
    with notices:
        text.notes(session.address.notes, warning=True)
