"""Free what a closed tab leaves behind."""

import asyncio
import ctypes
import gc
from collections.abc import Callable
from contextlib import suppress

import streamlit as st
from streamlit import runtime
from streamlit.runtime.scriptrunner import get_script_run_ctx

_closing: dict[str, asyncio.TimerHandle] = {}


@st.cache_resource(scope="session", on_release=lambda act: act(), show_spinner=False)
def _on_disconnect(_act: Callable[[], None]) -> Callable[[], None]:
    return _act


def _give_memory_back() -> None:
    gc.collect()
    with suppress(OSError):  # only glibc keeps freed arrays of tens of megabytes for itself
        ctypes.CDLL("libc.so.6").malloc_trim(0)


def when_the_tab_closes(stop_work: Callable[[], None], forget: Callable[[], None]) -> None:
    """Work stops at once. The rest waits as long as Streamlit does for a broken connection."""
    context = get_script_run_ctx()
    if context is None or not runtime.exists():
        return
    session = context.session_id

    def free() -> None:
        del _closing[session]
        if not (server := runtime.get_instance()).is_active_session(session):
            forget()
            server.close_session(session)
            asyncio.get_running_loop().call_soon(_give_memory_back)

    def closed() -> None:
        stop_work()
        if session in _closing:  # it came back since, and has left again
            _closing[session].cancel()
        # Just before it expires: Streamlit then hides it, but holds it until another one ends.
        grace = st.get_option("server.disconnectedSessionTTL") - 1
        _closing[session] = asyncio.get_running_loop().call_later(grace, free)

    _on_disconnect(closed)
