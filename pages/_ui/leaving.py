"""Free what a closed tab leaves behind."""

import gc
import threading
from collections.abc import Callable

import streamlit as st
from streamlit import runtime
from streamlit.runtime.scriptrunner import get_script_run_ctx


@st.cache_resource(scope="session", on_release=lambda act: act(), show_spinner=False)
def _on_disconnect(_act: Callable[[], None]) -> Callable[[], None]:
    return _act


def when_the_tab_closes(stop_work: Callable[[], None], forget: Callable[[], None]) -> None:
    """Work stops at once. The rest waits as long as Streamlit does for a broken connection."""
    context = get_script_run_ctx()
    if context is None or not runtime.exists():
        return
    session, state, uploads = context.session_id, context.session_state, context.uploaded_file_mgr

    # Streamlit itself drops an expired session only when another one ends.
    def free() -> None:
        if not runtime.get_instance().is_active_session(session):
            forget()
            for key in list(state.filtered_state):
                del state[key]
            uploads.remove_session_files(session)
            gc.collect()

    def closed() -> None:
        stop_work()
        timer = threading.Timer(st.get_option("server.disconnectedSessionTTL"), free)
        timer.daemon = True
        timer.start()

    _on_disconnect(closed)
