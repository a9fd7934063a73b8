"""Give a reloaded tab its session back, and free what a closed one leaves behind.

A cookie holds the session's token, and a link never does.
"""

import asyncio
import ctypes
import gc
import threading
from collections.abc import Callable
from contextlib import suppress
from weakref import WeakValueDictionary

import streamlit as st
from streamlit import runtime
from streamlit.runtime.scriptrunner import get_script_run_ctx

from erasure.errors import InputError
from erasure.io.demos import DEFAULT_DEMO
from pages._ui.session import access
from pages._ui.session.state import Session, current_session, opening_holding

_RELOAD_SECONDS = 10
_PRIVATE_SECONDS, _MOST_AWAY_IN_PRIVATE = 3600, 3
_HAD_FILES = ".files"
_GONE = (
    "Your uploads and their results are gone: the tab was away for too long, or the app was "
    "restarted. Open the files again on the Data page."
)

_sessions: WeakValueDictionary[str, Session] = WeakValueDictionary()
_away: dict[Session, object] = {}  # each with a mark of this absence
_closing: dict[str, asyncio.TimerHandle] = {}
_claiming = threading.Lock()


def _cookie_name() -> str:
    """Cookies do not tell ports apart."""
    return f"erasure-lab-{st.get_option('server.port')}"


def cookie(session: Session) -> str:
    value = session.token + _HAD_FILES * session.has_own_files
    return f"{_cookie_name()}={value}; Path=/; SameSite=Strict"


def _claim(tab: str) -> Session:
    """The session that this browser had last; or a copy, if its own tab is still open."""
    presented = st.context.cookies.get(_cookie_name())
    presented = presented if isinstance(presented, str) else ""
    with _claiming:
        known = st.session_state.get("session") or _sessions.get(presented.removesuffix(_HAD_FILES))
        if known and known.workspaces:
            session = known.copy() if known.tab else known
        else:
            session = Session()
            if presented.endswith(_HAD_FILES):
                session.address.note(_GONE)
        session.address.arrivals = session.address.moves_made = 0
        session.tab, _sessions[session.token] = tab, session
        _away.pop(session, None)
    return session


def _give_memory_back() -> None:
    gc.collect()
    with suppress(OSError):  # only glibc keeps freed arrays of tens of megabytes for itself
        ctypes.CDLL("libc.so.6").malloc_trim(0)


def _forget(session: Session) -> None:
    del _away[session]
    session.forget()
    asyncio.get_running_loop().call_later(1, _give_memory_back)


def _close(tab: str) -> None:
    del _closing[tab]
    if not (server := runtime.get_instance()).is_active_session(tab):
        server.close_session(tab)


def _leave(tab: str, session: Session) -> None:
    if session.tab != tab:
        return
    absence, later = object(), asyncio.get_running_loop().call_later

    def if_still_away(act: Callable[[Session], None]) -> None:
        with _claiming:
            if _away.get(session) is not absence:
                return
            if runtime.get_instance().is_active_session(tab):  # back, with nothing to redraw
                session.tab = tab
                del _away[session]
            else:
                act(session)

    # Just before it expires: Streamlit then hides it, but holds it until another one ends.
    grace = st.get_option("server.disconnectedSessionTTL") - 1
    if tab in _closing:  # it came back since, and has left again
        _closing[tab].cancel()
    _closing[tab] = later(grace, _close, tab)
    later(_RELOAD_SECONDS, if_still_away, Session.cancel_jobs)
    later(grace if access.is_shared() else _PRIVATE_SECONDS, if_still_away, _forget)
    with _claiming:
        session.tab, _away[session] = None, absence
        for oldest in [] if access.is_shared() else list(_away)[:-_MOST_AWAY_IN_PRIVATE]:
            _forget(oldest)


@st.cache_resource(scope="session", on_release=lambda act: act(), show_spinner=False)
def _on_disconnect(token: str, _act: Callable[[], None]) -> Callable[[], None]:
    return _act


def enter_session() -> Session:
    context = get_script_run_ctx()
    tab = context.session_id if context else ""
    if "session" not in st.session_state or current_session().tab != tab:
        st.session_state["session"] = _claim(tab)
    session = current_session()
    _on_disconnect(session.token, lambda: _leave(tab, session))
    if not session.workspaces:
        try:
            session.add(opening_holding())
        except InputError as error:
            session.address.note(str(error))
            session.open_demo(DEFAULT_DEMO)
    return session
