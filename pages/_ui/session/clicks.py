"""Count each click once."""

from functools import cache

from streamlit.proto.ClientState_pb2 import ClientState
from streamlit.runtime.app_session import AppSession


@cache
def ignore_clicks_in_timed_redraws() -> None:
    """A timed redraw that falls between a click and its message carries that click too."""
    request_rerun = AppSession.request_rerun

    def without_clicks(session: AppSession, client_state: ClientState | None) -> None:
        if client_state and client_state.is_auto_rerun:
            for widget in client_state.widget_states.widgets:
                if widget.trigger_value:
                    widget.trigger_value = False
        request_rerun(session, client_state)

    AppSession.request_rerun = without_clicks  # type: ignore[assignment,method-assign]
