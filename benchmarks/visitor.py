"""A scripted visitor that uses Streamlit's protocol directly, without the cost of a browser."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.sync.client import ClientConnection, connect

_PATIENCE_SECONDS = 200


def _paragraphs(html: str) -> list[str]:
    """Return the text of the app's paragraphs, without the tags in them, such as glossary links."""
    paragraphs = re.findall(r'<p class="lab-[^>]*>(.*?)</p>', html, re.DOTALL)
    return [re.sub(r"<[^>]*>", "", paragraph) for paragraph in paragraphs]


class Visitor:
    """One browser tab, simulated. `heard` holds every sentence that the pages have shown."""

    def __init__(self, connection: ClientConnection) -> None:
        self._connection = connection
        self._cached: set[str] = set()
        self._ticks: dict[str, float] = {}
        self._query = ""
        self.heard: list[str] = []

    def _rerun(self, fragment: str = "", page: str = "") -> list[str]:
        """Ask the server to run a page or a fragment, and return the sentences that it shows."""
        request, sentences = BackMsg(), []
        request.rerun_script.query_string, request.rerun_script.fragment_id = self._query, fragment
        request.rerun_script.page_name = page
        request.rerun_script.is_auto_rerun = bool(fragment)
        request.rerun_script.cached_message_hashes.extend(self._cached)
        self._connection.send(request.SerializeToString())
        while True:
            message = ForwardMsg.FromString(self._connection.recv(_PATIENCE_SECONDS, decode=False))
            kind, element = message.WhichOneof("type"), message.delta.new_element
            if message.metadata.cacheable:
                self._cached.add(message.hash)
            if element.HasField("exception") or "lab-error" in element.html.body[:40]:
                raise RuntimeError(element.exception.message or element.html.body)
            sentences += _paragraphs(element.html.body)
            if kind == "navigation":  # only a run of the whole page sends it
                self._ticks.clear()
            elif kind == "page_info_changed":
                self._query = message.page_info_changed.query_string
            elif kind == "auto_rerun":
                self._ticks[message.auto_rerun.fragment_id] = message.auto_rerun.interval
            elif kind == "script_finished" and (
                message.script_finished != ForwardMsg.FINISHED_EARLY_FOR_RERUN
            ):
                return sentences

    def follow(self, query: str, page: str = "erase") -> None:
        """Open a link, and rerun its live fragments as a browser would, until they stop."""
        self._query = query
        self.heard += self._rerun(page=page)
        while ticks := dict(self._ticks):
            time.sleep(min(ticks.values()))
            for fragment in ticks:
                if fragment in self._ticks:
                    self.heard += self._rerun(fragment)


@contextmanager
def visit(url: str, cookie: str = "") -> Iterator[Visitor]:
    address = f"{url.replace('http', 'ws', 1)}/_stcore/stream"
    patient: dict[str, Any] = {"open_timeout": _PATIENCE_SECONDS, "ping_interval": None}
    patient |= {"additional_headers": {"Cookie": cookie}}
    with connect(address, max_size=None, compression=None, proxy=None, **patient) as connection:
        yield Visitor(connection)
