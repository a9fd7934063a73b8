"""Give a browser's tabs one store, and free it once they have all been away for long enough."""

import asyncio
import ctypes
import gc
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

import streamlit as st

from erasure.demos import DEFAULT_DEMO
from erasure.errors import InputError
from pages._ui import host, reading
from pages._ui.store import Store
from pages._ui.tab import Tab, current_tab

_MOST_UNWATCHED_SECONDS = 60  # long enough for a dropped connection to come back
_PRIVATE_SECONDS, _MOST_AWAY_IN_PRIVATE = 3600, 3


@dataclass(eq=False)
class _Browser:
    """One browser's tabs, keyed by Streamlit's session id, with the most recently drawn last."""

    tabs: dict[str, Tab] = field(default_factory=dict)
    timers: dict[object, asyncio.TimerHandle] = field(default_factory=dict)

    @property
    def open_tabs(self) -> list[Tab]:
        return [tab for session, tab in self.tabs.copy().items() if host.is_connected(session)]


_browsers: dict[str, _Browser] = {}
_lock, _is_collecting = threading.RLock(), threading.Event()


def _first_tab() -> Tab:
    """Return a new browser's first tab, opened on the start-up data or else on the default demo."""
    tab = Tab(Store())
    try:
        tab.open(tab.reading_of(reading.opening()))
    except InputError as error:
        tab.address.note(str(error))
        tab.open_demo(DEFAULT_DEMO)
    return tab


def enter() -> Tab:
    """Return this session's tab. A new session starts from a copy of its browser's latest tab."""
    token, session = st.session_state.setdefault("token", host.browser_token()), host.session_id()
    if "tab" not in st.session_state:
        with _lock:
            known = _browsers.get(token, _Browser())
            last = next(reversed(known.tabs.values()), None)
        is_second = last in known.open_tabs
        st.session_state["tab"] = last.copy(is_second=is_second) if last else _first_tab()
    with _lock:
        browser = _browsers[token] = _browsers.pop(token, _Browser())
        browser.tabs.pop(session, None)
        browser.tabs[session] = current_tab()
    host.on_disconnect(partial(_leave, token, session))
    return current_tab()


def _stop_unwatched(browser: _Browser) -> None:
    """Cancel the browser's jobs that no connected tab is showing."""
    watched = [job for tab in browser.open_tabs for job in (tab.loading_job, *tab.shown.values())]
    for tab in browser.tabs.copy().values():
        for job in (tab.loading_job, *tab.shown.values()):
            if job and job not in watched:
                job.cancel("The browser was disconnected for too long.")


def _close(browser: _Browser, session: str) -> None:
    """Close a disconnected session. The browser's latest tab is kept, for the next one to copy."""
    if not host.is_connected(session):
        host.close(session)
        with _lock:
            if session != next(reversed(browser.tabs), session):
                browser.tabs.pop(session, None)


def _give_memory_back() -> None:
    """Collect garbage, and return the freed memory to the operating system."""
    _is_collecting.clear()
    gc.collect()
    with suppress(OSError):  # only glibc keeps freed arrays of tens of megabytes for itself
        ctypes.CDLL("libc.so.6").malloc_trim(0)


def _forget(token: str) -> None:
    """Drop a browser's files and results, if none of its tabs is connected."""
    with _lock:
        browser = _browsers.get(token)
        if browser and not browser.open_tabs:
            _stop_unwatched(_browsers.pop(token))
            browser.tabs.clear()
            if not _is_collecting.is_set():  # collect once if many visitors leave together
                _is_collecting.set()
                asyncio.get_running_loop().call_later(5, _give_memory_back)


def _leave(token: str, session: str) -> None:
    """Schedule the clean-up for a session that has just disconnected."""
    browser = _browsers.get(token)
    if browser is None:
        return
    grace = st.get_option("server.disconnectedSessionTTL") - 1  # just before it expires
    for name, seconds, act in (
        ("stop", min(grace, _MOST_UNWATCHED_SECONDS), partial(_stop_unwatched, browser)),
        (session, grace, partial(_close, browser, session)),
        ("forget", grace if host.is_shared() else _PRIVATE_SECONDS, partial(_forget, token)),
    ):
        if name in browser.timers:  # the browser reconnected, and has now left again
            browser.timers[name].cancel()
        browser.timers[name] = asyncio.get_running_loop().call_later(seconds, act)
    with _lock:
        away = [other for other, known in _browsers.items() if not known.open_tabs]
        for oldest in [] if host.is_shared() else away[:-_MOST_AWAY_IN_PRIVATE]:
            _forget(oldest)
