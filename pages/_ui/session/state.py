"""Everything that one browser tab remembers."""

import json
import os
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import streamlit as st

from erasure.dataset import Dataset
from erasure.dataset.mending import mended
from erasure.eraser import Eraser
from erasure.errors import InputError
from erasure.experiment.comparison import DEFAULT_METHODS, Comparison
from erasure.experiment.curves import Curves
from erasure.experiment.question import MethodChoice, Question, first_question
from erasure.experiment.report import AuditReport
from erasure.experiment.studies.attributes import CrossErasure
from erasure.experiment.studies.fairness import Fairness
from erasure.experiment.studies.sentence import Predictions
from erasure.io.demos import DEFAULT_DEMO, DEMOS, first_axes, held_demo, is_ready_demo
from erasure.io.load import InputFile, load
from erasure.utils.files import DATA_VARIABLE, OPTIONS_VARIABLE
from pages._ui.session import text
from pages._ui.session.erase_job import WATCH
from pages._ui.session.jobs import Job
from pages._ui.session.leaving import when_the_tab_closes
from pages._ui.session.queue import drawing_turn
from pages._ui.session.user_files import ReadJob, UserFiles

T = TypeVar("T")

MOST_UPLOADS = 4
_GIVE_AN_OUTCOME = ("erase", "saved", "fairness")


@dataclass(eq=False)
class Outcome:
    result: AuditReport
    curves: Curves | None = None
    refit: Eraser | None = None
    fairness: Fairness | None = None
    predictions: Predictions | None = None

    def answers(self, question: Question, choice: MethodChoice) -> bool:
        """A saved eraser stands for any choice of method."""
        made = self.result.choice
        return self.result.question.same_as(question) and (bool(made.saved) or made.same_as(choice))


@dataclass(eq=False)
class Workspace:
    """One data set with the work done on it. Widgets start from these fields and write back."""

    data: Dataset
    question: Question
    axes: str
    choice: MethodChoice = field(default_factory=MethodChoice)
    pace: str = WATCH
    colour: str | None = None
    selection: list[int] = field(default_factory=list)
    outcome: Outcome | None = None
    compared_methods: list[str] = field(default_factory=lambda: list(DEFAULT_METHODS))
    compared_ranks: list[int] = field(default_factory=list)
    compared_span: int = 0
    pictured_rank: int | None = None
    comparison: Comparison | None = None
    cross: CrossErasure | None = None
    erased_file: InputFile | None = None  # vectors erased elsewhere
    erased_outcome: Outcome | None = None
    jobs: dict[str, Job] = field(default_factory=dict)
    kept: dict[str, Any] = field(default_factory=dict)
    _id: str = field(default_factory=lambda: uuid.uuid4().hex[:8])
    _memos: dict[str, tuple[Any, Any]] = field(default_factory=dict)

    @property
    def size(self) -> str:
        return "{:,} rows, {:,} dimensions".format(*self.data.vectors.shape)

    def is_plain_demo(self, name: str) -> bool:
        return self.data.name == name and is_ready_demo(name) and not self.data.origin.options

    def key(self, name: str) -> str:
        """A widget key that other data does not share."""
        return f"{name}-{self._id}"

    def memo(self, name: str, inputs: Any, compute: Callable[[], T]) -> T:
        """Keeps the latest value under each name."""
        if name not in self._memos or self._memos[name][0] != inputs:
            with drawing_turn():
                self._memos[name] = inputs, compute()
        return self._memos[name][1]

    def remember(self, widget: Callable[..., Any], label: str, first: Any, **options: Any) -> Any:
        """Draw a widget whose value outlasts a change of page."""
        start = self.kept.get(label, first)
        self.kept[label] = widget(label, value=start, key=self.key(label), **options)
        return self.kept[label]

    def remember_choice(self, label: str, choices: Sequence[str], **options: Any) -> str:
        start = self.kept[label] if self.kept.get(label) in choices else choices[0]
        chosen = st.segmented_control(
            label, choices, default=start, required=True, key=self.key(label), **options
        )
        self.kept[label] = chosen or start
        return self.kept[label]

    def relabel(self, data: Dataset, question: Question) -> None:
        """The same vectors with a new column, which is now the concept."""
        self.data, self.question, self.colour, self.axes = data, question, None, "concept"
        self._memos = {name: memo for name, memo in self._memos.items() if name == "vocabulary"}
        self._id = uuid.uuid4().hex[:8]

    def set_controls(self, question: Question, choice: MethodChoice) -> None:
        self.question, self.choice, self.colour = question, choice, None
        self._id = uuid.uuid4().hex[:8]  # new keys, so that widgets start from the fields again

    def adopt(self, outcome: Outcome) -> None:
        """Make a result from elsewhere the current one, with the controls set to match."""
        if job := self.jobs.pop("erase", None):
            job.cancel()
        self.outcome = outcome
        self.set_controls(outcome.result.question, outcome.result.choice)

    def start(self, name: str, job: Job, work: Callable[[], None]) -> None:
        for rival in _GIVE_AN_OUTCOME if name in _GIVE_AN_OUTCOME else [name]:
            if rival in self.jobs:
                self.jobs.pop(rival).cancel()
        self.jobs[name] = job
        job.start(work)

    def running(self, name: str) -> Job | None:
        job = self.jobs.get(name)
        return job if job and job.running else None

    def show_error(self, name: str) -> None:
        if (job := self.jobs.get(name)) and job.error:
            text.error(job.error)

    def cancel_jobs(self) -> None:
        for job in self.jobs.values():
            job.cancel()


@dataclass
class Session:
    """The last workspace is the current one."""

    workspaces: list[Workspace] = field(default_factory=list)
    user_files: UserFiles = field(default_factory=UserFiles)
    reading: ReadJob | None = None  # still under way at the last `collect`

    def pick(self, load: Callable[[], None]) -> None:
        """Open other data, and put aside a file that was never read to its end."""
        self.user_files.drop_unfinished()
        load()

    def switch_to(self, workspace: Workspace) -> None:
        self.workspaces = [
            *(other for other in self.workspaces if other is not workspace),
            workspace,
        ]

    def add(self, data: Dataset) -> None:
        # Reading a file again, now with its labels, replaces a first reading that was never used.
        self.workspaces = [
            b for b in self.workspaces if b.data.name != data.name or b.jobs or b.outcome
        ]
        self.workspaces.append(Workspace(data, first_question(data), first_axes(data)))
        for oldest in self.uploads[:-MOST_UPLOADS]:
            oldest.cancel_jobs()
            self.workspaces.remove(oldest)

    def mend(self, **remedy: Any) -> None:
        """Go on with a mended copy of the current data, and the same controls."""
        old = self.workspaces[-1]
        self.add(mended(old.data, **remedy))
        new = self.workspaces[-1]
        new.question, new.choice, new.axes, new.pace = old.question, old.choice, old.axes, old.pace
        new.erased_file = old.erased_file

    def collect(self) -> None:
        """Open the user's file if it has been read."""
        self.reading = self.user_files.busy
        if not self.reading and (data := self.user_files.take_data()):
            self.add(data)

    def open_demo(self, name: str) -> None:
        if known := [workspace for workspace in self.workspaces if workspace.is_plain_demo(name)]:
            self.switch_to(known[0])
        else:
            self.add(_shared_data(name))

    @property
    def uploads(self) -> list[Workspace]:
        return [
            workspace
            for workspace in self.workspaces
            if not workspace.is_plain_demo(workspace.data.name)
        ]

    def cancel_jobs(self) -> None:
        self.user_files.cancel()
        for workspace in self.workspaces:
            workspace.cancel_jobs()

    def forget(self) -> None:
        self.workspaces, self.user_files, self.reading = [], UserFiles(), None


@st.cache_resource(max_entries=len(DEMOS), show_spinner="Getting the data ready")
def _shared_data(name: str, options: str = "{}") -> Dataset:
    if is_ready_demo(name) and options == "{}":
        return held_demo(name)
    return load(name, **json.loads(options))


def current_session() -> Session:
    session: Session = st.session_state.setdefault("session", Session())
    if not session.workspaces:
        try:
            name = os.environ.get(DATA_VARIABLE) or DEFAULT_DEMO
            session.add(_shared_data(name, os.environ.get(OPTIONS_VARIABLE) or "{}"))
        except InputError as error:
            text.error(str(error))
            session.open_demo(DEFAULT_DEMO)
    session.collect()
    when_the_tab_closes(session.cancel_jobs, session.forget)
    return session


def current_workspace() -> Workspace:
    return current_session().workspaces[-1]
