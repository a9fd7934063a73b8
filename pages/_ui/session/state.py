"""Everything that one browser tab remembers."""

import json
import os
import secrets
from dataclasses import dataclass, field, replace
from typing import Any

import streamlit as st

from erasure.dataset import Dataset
from erasure.errors import InputError
from erasure.experiment.request import Request
from erasure.experiment.saved import SavedEraser
from erasure.io.demos import DEFAULT_DEMO, DEMOS, held_demo, is_ready_demo
from erasure.io.load import Files, InputFile, load, untagged
from erasure.utils.files import DATA_VARIABLE, OPTIONS_VARIABLE
from pages._ui.session.address import Address
from pages._ui.session.holding import Holding
from pages._ui.session.user_files import ReadJob, UserFiles
from pages._ui.session.workspace import Controls, Workspace

MOST_UPLOADS = 4


@st.cache_resource(max_entries=len(DEMOS), show_spinner="Getting the data ready")
def _shared_data(name: str, options: str) -> Dataset:
    if is_ready_demo(name) and options == "{}":
        return held_demo(name)
    return load(name, **json.loads(options))


def shared_holding(name: str, options: str = "{}") -> Holding:
    """Its data is held once for all visitors."""
    files = None if name in DEMOS else Files.at(name, json.loads(options))
    return Holding(_shared_data(name, options), files)


def opening_holding() -> Holding:
    """The data that the app was started on."""
    name = os.environ.get(DATA_VARIABLE) or DEFAULT_DEMO
    return shared_holding(name, os.environ.get(OPTIONS_VARIABLE) or "{}")


def _carried_over(workspace: Workspace, holding: Holding) -> Request:
    """The same controls for another reading, as far as it has their columns."""
    first, old, asked = holding.first_request, workspace.asked, workspace.question
    # Roles that were only guessed give way to those of a new labels file.
    is_guess = asked == workspace.holding.first_request.question
    is_outdated = is_guess and old.reading.get("labels") != first.reading.get("labels")
    names = {*holding.with_every_label.columns, *(asked.columns if old.words else ())}
    question = replace(first.question, seed=asked.seed, seeds=asked.seeds)
    if asked.concepts and names >= set(asked.concepts) and not is_outdated:
        roles: dict[str, Any] = {
            role: None
            for role in ("task", "group", "pairs", "split")
            if getattr(asked, role) not in names
        }
        question = replace(asked, **roles)
    return replace(first, question=question, choice=old.choice, words=old.words)


@dataclass(eq=False)
class Session:
    """The last workspace is the current one. `token` is the secret that brings a tab back to it.

    `erasers` and `erased_files` hold uploads that go with any data, by their tags.
    """

    workspaces: list[Workspace] = field(default_factory=list)
    user_files: UserFiles = field(default_factory=UserFiles)
    erasers: dict[str, SavedEraser] = field(default_factory=dict)
    erased_files: dict[str, InputFile] = field(default_factory=dict)
    lesson: Controls = field(default_factory=Controls)
    address: Address = field(default_factory=Address)
    reading: ReadJob | None = None  # still under way at the last `collect`
    token: str = field(default_factory=secrets.token_urlsafe)
    tab: str | None = None  # Streamlit's session, while one is connected

    @property
    def workspace(self) -> Workspace:
        return self.workspaces[-1]

    @property
    def uploads(self) -> list[Workspace]:
        return [workspace for workspace in self.workspaces if not workspace.holding.is_plain_demo]

    @property
    def has_own_files(self) -> bool:
        brought = (self.user_files, *(workspace.holding.brought for workspace in self.workspaces))
        return any(files and files.data for files in brought) or bool(
            self.erasers or self.erased_files
        )

    def copy(self) -> "Session":
        return Session(
            [workspace.copy() for workspace in self.workspaces],
            replace(self.workspace.holding.brought or UserFiles()),
            dict(self.erasers),
            dict(self.erased_files),
        )

    def switch_to(self, workspace: Workspace) -> None:
        """The Data page's controls follow, and a file that was never read to its end is dropped."""
        self.workspaces = [*(w for w in self.workspaces if w is not workspace), workspace]
        self.user_files.cancel()
        self.user_files, self.reading = replace(workspace.holding.brought or UserFiles()), None

    def add(self, holding: Holding) -> None:
        """Another reading of the current data takes over its controls, and its place too, unless
        work was done on it."""
        new, old = Workspace(holding, holding.first_request), next(iter(self.workspaces[-1:]), None)
        if old and old.asked.data == new.asked.data and not holding.is_plain_demo:
            new.asked, new.kept = _carried_over(old, holding), dict(old.kept)
            if not (old.answers or old.jobs or old.holding.is_plain_demo):
                self.workspaces.remove(old)
        if not holding.is_plain_demo:
            namesakes = [w.number for w in self.uploads if w.holding.data.name == holding.data.name]
            new.number = 1 + max(namesakes, default=int(is_ready_demo(holding.data.name)))
        self.switch_to(new)
        for oldest in self.uploads[:-MOST_UPLOADS]:
            oldest.cancel_jobs()
            self.workspaces.remove(oldest)
            self.address.note(
                f"{oldest.title} was closed: only the last {MOST_UPLOADS} data sets are kept."
            )

    def open(self, holding: Holding) -> None:
        known = [w for w in self.workspaces if w.holding.first_request == holding.first_request]
        if known:
            self.switch_to(known[-1])
        else:
            self.add(holding)

    def open_demo(self, name: str) -> None:
        self.open(shared_holding(name))

    def mend(self, study: str, **remedy: Any) -> None:
        """Run a study again, on a mended copy of the current data."""
        try:
            self.add(self.workspace.holding.mended(self.workspace.asked, **remedy))
        except InputError as error:
            self.address.note(str(error))
        else:
            self.workspace.wanted.add(study)

    def collect(self) -> None:
        """Open the user's file if it has been read."""
        self.reading = self.user_files.busy
        if not self.reading and (data := self.user_files.take_data()):
            self.add(Holding(data, self.user_files.files, replace(self.user_files)))

    def keep(self, held: dict[str, Any], tag: str, file: Any) -> None:
        """Among `erasers` or `erased_files`."""
        held.pop(tag, None)
        held[tag] = file
        for oldest in list(held)[:-MOST_UPLOADS]:
            del held[oldest]
            self.address.note(f"{untagged(oldest)} was closed: {MOST_UPLOADS} such files are kept.")

    def cancel_jobs(self) -> None:
        self.user_files.cancel()
        for workspace in self.workspaces:
            workspace.cancel_jobs()

    def forget(self) -> None:
        self.cancel_jobs()
        self.workspaces, self.user_files, self.reading = [], UserFiles(), None
        self.erasers, self.erased_files = {}, {}


def current_session() -> Session:
    session: Session = st.session_state["session"]
    return session
