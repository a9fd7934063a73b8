"""What a user does and sees, without a browser."""

import html
import json
import re
import threading
from time import sleep  # bound here, since some tests disable time.sleep to skip retries
from urllib.parse import parse_qs

from streamlit.testing.v1 import AppTest

from erasure.encoders.catalogue import TextEncoder
from erasure.utils.files import app_folder

_WIDGETS = (
    "selectbox multiselect number_input text_input text_area toggle checkbox button_group slider "
    "radio select_slider"
)


class Gate:
    """Counts what passes. Once it is shut, it lets only so many more through."""

    def __init__(self):
        self.passed, self._left = 0, None
        self.reached, self._opened = threading.Event(), threading.Event()

    def shut(self, after=0):
        self._left, self.reached, self._opened = after, threading.Event(), threading.Event()

    def open(self):
        self._left = None
        self._opened.set()

    def pass_through(self):
        self.passed += 1
        if self._left == 0:
            self.reached.set()
            assert self._opened.wait(120)
        elif self._left:
            self._left -= 1


class Tab:
    """With `browser`, another tab's, it is that tab reloaded."""

    def __init__(self, page="erase", query="", browser=None, *, wait=True):
        self.app = AppTest.from_file(str(app_folder() / "app.py"), default_timeout=120)
        if browser:
            self.app.session_state["tab"] = browser.state.copy(is_second=False)
        self.page = None
        self.go(page, query, wait=wait)

    @property
    def state(self):
        return self.app.session_state["tab"]

    @property
    def query(self):
        return self.state.address.query

    def job(self, study="erased"):
        """The one that this tab shows."""
        jobs = [job for (name, _), job in self.state.shown.items() if name == study]
        return max(jobs, key=self.state.store.jobs.index)

    def result(self, study="erased"):
        return self.job(study).value

    def _is_busy(self):
        return any(job.is_running and not job.is_paused for job in self.state.store.jobs)

    def run(self, *, wait=True):
        self.app.run()
        while wait and (self._is_busy() or self._is_following()):
            while self._is_busy():
                sleep(0.01)
            self.app.run()
        assert not self.app.exception, self.app.exception[0].stack_trace
        return self

    def _is_following(self):
        return any(self.buttons(label) for label in ("Stop", "Cancel"))

    def go(self, page, query="", *, wait=True):
        """With a `query`, as Back or a link arrives."""
        if page == self.page and query:
            self.app.session_state["page"] = None
        self.app.switch_page(f"pages/{page}.py")
        self.app.query_params = parse_qs(query, keep_blank_values=True)
        self.page = page
        return self.run(wait=wait)

    def reloaded(self, *, wait=True):
        return Tab(self.page, self.query, self, wait=wait)

    def press_and_hold(self, label, gate, after=0):
        """Leaves the work under way, and drawn as far as it has got."""
        gate.shut(after)
        self.press(label, wait=False)
        assert gate.reached.wait(60), self.text
        return self.run(wait=False)

    def stop(self, gate):
        self.press("Stop" if self.buttons("Stop") else "Cancel", wait=False)
        gate.open()
        return self.run()

    @property
    def outcome(self):
        """The result's first sentence, and how it is marked."""
        return self.said("headline")[0], [mark.partition(".")[0] for mark in self.said("mark")]

    def widget(self, label):
        found = (w for kind in _WIDGETS.split() for w in getattr(self.app, kind))
        return next((widget for widget in found if widget.label == label), None)

    def set(self, label, value, *, wait=True):
        self.widget(label).set_value(value)
        return self.run(wait=wait)

    def buttons(self, label):
        return [b for b in self.app.button if b.label == label and not b.disabled]

    def press(self, label, *, wait=True):
        self.buttons(label)[0].click()
        return self.run(wait=wait)

    def upload(self, files, box="Vectors"):
        uploader = next(u for u in self.app.file_uploader if u.label.startswith(box))
        given = [(name, contents, "application/octet-stream") for name, contents in files.items()]
        uploader.set_value(given if uploader.accept_multiple_files else given[0])
        return self.run()

    def type_model(self, name):
        """AppTest cannot type a new option into a box."""
        self.state.controls.setdefault("", {})["encoder"] = TextEncoder(name)
        return self.go("erase").go("data")

    @property
    def downloads(self):
        return [button.proto.label for button in self.app.get("download_button")]

    def load(self, title):
        """Press the button of the card with this title."""
        nodes = list(self.app.main)
        at = next(
            i for i, n in enumerate(nodes) if n.type == "html" and f">{title}</p>" in n.proto.body
        )
        next(node for node in nodes[at:] if node.type == "button").click()
        return self.run()

    def said(self, kind=""):
        """The texts of one kind: headline, caption, mark, error, warning or notes."""
        bodies = [node.proto.body for node in self.app.get("html")]
        parts = [
            p for body in bodies for p in re.findall(r"<(?:p|ul) class.*?</(?:p|ul)>", body, re.S)
        ]
        wanted = [part for part in parts if f"lab-{kind}" in part[: part.index(">")]]
        return [html.unescape(re.sub(r"<[^>]*>", "", p.replace("</li><li>", "\n"))) for p in wanted]

    @property
    def text(self):
        return "\n".join(self.said())

    def charts(self):
        """Every chart's description, by its key."""
        sent = {
            n.proto.id: json.loads(n.proto.json or "{}") for n in self.app.get("bidi_component")
        }
        return {k.split("-", 2)[2]: json.loads(d["spec"]) for k, d in sent.items() if "spec" in d}
