"""The server: how it was started, its routes and its cookie.

Every call outside Streamlit's public interface is here, and tests/pages/test_host.py fails if one
stops working.
"""

import asyncio
import os
import secrets
import sys
from collections.abc import Callable
from functools import cache

import streamlit as st
from starlette.datastructures import MutableHeaders
from starlette.formparsers import MultiPartParser
from starlette.middleware import Middleware
from starlette.requests import HTTPConnection, Request
from starlette.responses import PlainTextResponse, RedirectResponse
from starlette.routing import BaseRoute, Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from streamlit import config, runtime
from streamlit.proto.ClientState_pb2 import ClientState
from streamlit.runtime.app_session import AppSession
from streamlit.runtime.scriptrunner import get_script_run_ctx

from erasure.utils.files import LOCAL_FLAG, LOOPBACK, SHARED_FLAG
from erasure.utils.limits import SHARED_UPLOAD_MEGABYTES

_TOKEN_BYTES = 32


_LOCAL_NAMES = {LOOPBACK, "localhost", "::1", "[::1]"}
_FORWARDED = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip")
_GRACE_SECONDS, _FETCHING_SECONDS = 30, 15
_NOT_SHARED = (
    "This request came through a proxy, but Erasure Lab was started for one person. To let others "
    "use it, start it with: erasure app --share --host 127.0.0.1"
)
_is_reachable = False


def is_shared() -> bool:
    """Return True if the app was started with --share, or if other people can reach it."""
    return _is_reachable or SHARED_FLAG in sys.argv[1:]


def is_local() -> bool:
    """Return True under plain `erasure app`, when the visitor owns this machine's files."""
    return LOCAL_FLAG in sys.argv[1:] and not is_shared()


def _is_open_to_others() -> bool:
    """Return True if any Streamlit setting lets the server be reached under a non-local name."""
    hosts = st.get_option("server.allowedHosts") or ["*"]
    names = {st.get_option("server.address"), st.get_option("browser.serverAddress"), *hosts}
    origins = st.get_option("server.corsAllowedOrigins") or not st.get_option("server.enableCORS")
    return bool(names - _LOCAL_NAMES or origins)


def _refuse_proxied(app: ASGIApp) -> ASGIApp:
    """Wrap the app so that it refuses requests that came through a proxy, unless it is shared."""

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        is_request = scope["type"] != "lifespan" and not is_shared()
        if not (is_request and any(h in HTTPConnection(scope).headers for h in _FORWARDED)):
            await app(scope, receive, send)
        elif scope["type"] == "http":
            await PlainTextResponse(_NOT_SHARED, 403)(scope, receive, send)
        else:
            await send({"type": "websocket.close"})

    return serve


def routes() -> list[BaseRoute]:
    """Return a route that redirects /erase to /, the only address of the default page."""

    def home(request: Request) -> RedirectResponse:
        return RedirectResponse(f"./?{request.url.query}".removesuffix("?"))

    base = st.get_option("server.baseUrlPath").strip("/")
    return [Route(f"/{base}/erase" if base else "/erase", home)]


def _cookie_name() -> str:
    """Return the cookie's name. It includes the port, because cookies are shared across ports."""
    return f"erasure-lab-{st.get_option('server.port')}"


def _with_cookie(app: ASGIApp) -> ASGIApp:
    """Wrap the app so that a browser without a token gets one, in a cookie, with its first page."""

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_cookie(message: Message) -> None:
            if message["type"] != "http.response.start":
                await send(message)
                return
            headers = MutableHeaders(scope=message)
            is_page = "text/html" in headers.get("content-type", "")
            if is_page and not _is_token(HTTPConnection(scope).cookies.get(_cookie_name())):
                # With SameSite=Strict, a link from another site would arrive without the cookie,
                # and the browser would get a new token.
                value = f"{secrets.token_hex(_TOKEN_BYTES)}; Path=/; HttpOnly; SameSite=Lax"
                headers.append("set-cookie", f"{_cookie_name()}={value}")
            await send(message)

        await app(scope, receive, send_with_cookie)

    return serve


def middleware() -> list[Middleware]:
    return [Middleware(_refuse_proxied), Middleware(_with_cookie)]


def _is_token(value: object) -> bool:
    return isinstance(value, str) and len(value) == 2 * _TOKEN_BYTES


def browser_token() -> str:
    """Return the secret that a browser's tabs share. Without cookies, each tab gets its own."""
    token = st.context.cookies.get(_cookie_name())
    return str(token) if _is_token(token) else secrets.token_hex(_TOKEN_BYTES)


@st.cache_resource(scope="session", on_release=lambda act: act(), show_spinner=False)
def on_disconnect(_act: Callable[[], None]) -> Callable[[], None]:
    """Register a function to be called when this session's browser disconnects."""
    return _act


# The functions below use Streamlit's private interface.


def configure() -> None:
    """Apply the settings for a shared app if other people can reach the server.

    Call this before the server starts. The shared settings also apply when the app runs inside
    another program's server, because that server's address cannot be seen from here.
    """
    if runtime.exists():  # the server has already started, or this is a run under AppTest
        return
    _share_if_reachable()
    # Editing any config.toml makes Streamlit read them all again, and forget what was set here.
    config.on_config_parsed(_share_if_reachable, force_connect=True)


def _share_if_reachable() -> None:
    """Lower the upload and session limits, and allow any host name, if the app is shared."""
    global _is_reachable
    _is_reachable = _is_reachable or not config._server_mode or _is_open_to_others()
    if not is_shared():
        return
    os.environ.setdefault("OMP_NUM_THREADS", "1")  # visitors' runs share the cores
    for name, limit in (
        ("server.maxUploadSize", SHARED_UPLOAD_MEGABYTES),
        ("server.disconnectedSessionTTL", _GRACE_SECONDS),
    ):
        config.set_option(name, min(limit, st.get_option(name)))
    if set(st.get_option("server.allowedHosts")) <= _LOCAL_NAMES:
        config.set_option("server.allowedHosts", ["*"])


def session_id() -> str:
    run = get_script_run_ctx()
    return run.session_id if run else ""


def is_connected(session: str) -> bool:
    return runtime.exists() and runtime.get_instance().is_active_session(session)


def close(session: str) -> None:
    """Close a session and free its downloads.

    Streamlit would otherwise keep an expired session, and all that it refers to, until another
    session ends.
    """
    server = runtime.get_instance()
    server.close_session(session)
    # Streamlit deletes a download only at its second sweep, and an idle server never sweeps. The
    # second sweep is delayed, because other visitors may still be fetching their downloads.
    server.media_file_mgr.remove_orphaned_files()
    sweep = server.media_file_mgr.remove_orphaned_files
    asyncio.get_running_loop().call_later(_FETCHING_SECONDS, sweep)


def came_by_history() -> bool:
    """Return True if the page is being drawn because of the browser's Back or Forward button."""
    run = get_script_run_ctx()
    return bool(run and run.is_history_navigation)


def release_upload(file_id: str) -> None:
    """Free Streamlit's copy of an uploaded file, which it would keep until the tab closes."""
    if run := get_script_run_ctx():
        run.uploaded_file_mgr.remove_file(run.session_id, file_id)  # type: ignore[attr-defined]


@cache
def patch() -> None:
    """Patch two behaviours of Streamlit that no argument or setting can change.

    A shared app keeps uploads in memory, and a timed redraw never repeats a click.
    """
    if is_shared():  # an upload over 1 MB would be spooled to a temporary file
        MultiPartParser.spool_max_size = sys.maxsize
    request_rerun = AppSession.request_rerun

    def without_clicks(session: AppSession, client_state: ClientState | None) -> None:
        # A timed redraw that falls between a click and its message would carry that click too.
        if client_state and client_state.is_auto_rerun:
            for widget in client_state.widget_states.widgets:
                if widget.trigger_value:
                    widget.trigger_value = False
        request_rerun(session, client_state)

    AppSession.request_rerun = without_clicks  # type: ignore[assignment,method-assign]
