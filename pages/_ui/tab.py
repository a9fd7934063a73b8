"""The state of one browser tab: its data, its controls and the results that it shows."""

import uuid
from collections.abc import Callable, Iterable, MutableMapping
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar
from weakref import WeakValueDictionary

import pandas as pd
import streamlit as st

from erasure.dataset import Dataset
from erasure.dataset.derived import derived_names
from erasure.demos import DEMOS
from erasure.errors import InputError
from erasure.experiment.question import Question
from erasure.io.files import InputFile, untagged
from erasure.request.opening import Loaded
from erasure.request.request import READ, Request
from erasure.utils.cache import Cache
from pages._ui import common, reading
from pages._ui.address import Address
from pages._ui.jobs import FULL_SPEED, Job
from pages._ui.queue import drawing_turn
from pages._ui.store import MOST_FILES, Store, Study, prepared

T = TypeVar("T")

_READING_SECONDS = 0.3
_WORKING_BYTES, _COPIES = 20_000_000, 3  # to estimate the memory that a study needs
_KEEP_THE_ROWS = {  # the reading options that neither choose nor order the rows
    *("leave_out", "missing", "labels", "join", "name_pattern", "label_columns", "vector_columns"),
    *("all_columns", "feature_columns", "encoder", "pooling", "prompt", "layer", "features"),
    *("size", "colour", "crop", "normalise"),
}


def _has_same_rows(first: Request, second: Request) -> bool:
    """Return True if two readings of one file are sure to give each row the same number."""
    return {name.removeprefix("read.") for name in first.differences(second)} <= _KEEP_THE_ROWS


@dataclass(eq=False)
class Tab:
    """The state of one browser tab.

    request: the current values of the controls.
    requests: the last values of the controls for each data set that has been open.
    shown: for each study and data set, the job in the store that the tab last showed.
    loading_job: the job that is reading new data, or that failed to read it.
    pending_study: the name of a study that a button elsewhere has asked to run.
    """

    store: Store
    requests: dict[Request, Request] = field(default_factory=dict)
    shown: MutableMapping[tuple[str, Request], Job[Any]] = field(
        default_factory=WeakValueDictionary
    )
    controls: dict[str, dict[str, Any]] = field(default_factory=dict)  # by file, oldest first
    loading_job: Job[Loaded] | None = None
    pending_study: str = ""
    _study_after_loading: str = ""
    address: Address = field(default_factory=Address)
    request: Request = field(init=False)
    loaded: Loaded = field(init=False)
    is_reading: bool = field(default=False, init=False)  # as of the start of this drawing
    _widgets: str = field(default="", init=False)

    def copy(self, *, is_second: bool) -> "Tab":
        """Return a copy of this tab's state, for a reloaded page or for a second tab.

        A second tab does not get the running jobs, so that it cannot stop them.
        """
        controls = {tag: dict(values) for tag, values in self.controls.items()}
        loading_job = None if is_second else self.loading_job
        tab = Tab(self.store, dict(self.requests), controls=controls, loading_job=loading_job)
        tab.shown.update((k, j) for k, j in self.shown.items() if not (is_second and j.is_running))
        tab.request, tab.loaded = self.request, self.loaded
        return tab

    # The data

    def open(self, job: Job[Loaded], *, carry_over: bool = False) -> None:
        """Switch to the data that `job` has read.

        With `carry_over`, a new reading of the same file keeps the current values of the controls.
        """
        assert job.value is not None
        read, loaded, old = job.request, job.value, getattr(self, "request", None)
        request = self.requests.get(read) or loaded.first_request(read)
        if old:
            self.requests[old.read] = old
            if carry_over and old.data.tag == read.data.tag:
                request = self._carried_over(read, loaded)
        self.request, self.loaded, self.requests[read] = request, loaded, request
        self.store.drawings = Cache()
        self.controls.setdefault(read.data.tag, {})
        self.restart_widgets()
        self.cancel_loading()
        self.store.file(job)
        for closed in self.store.close_oldest():
            if closed in self.requests:
                self.address.note(
                    f"{self.title_of(closed)} was closed: the last {MOST_FILES} data sets are kept."
                )
        tags = {"", *(job.request.data.tag for job in self.store.jobs)}
        self.requests = {k: v for k, v in self.requests.items() if self.store.find(k)}
        self.controls = {tag: values for tag, values in self.controls.items() if tag in tags}

    def _carried_over(self, read: Request, loaded: Loaded) -> Request:
        """Apply the tab's current settings to a file that was read again, and return the request.

        `read` says how the file was read this time, and `loaded` is the result. Column choices are
        kept where the columns still exist. They are guessed again if a concept's column is gone, or
        if they were only guesses and the labels file has changed. An erasure method that was left
        at its default becomes the default for the new data.
        """
        old, old_question = self.request, self.question
        # If the concept and the task were only guessed, a new labels file gets a new guess.
        is_guess = old_question == self.loaded.first_question
        is_outdated = is_guess and old.reading.get("labels") != read.reading.get("labels")
        names = {*loaded.columns, *(old_question.columns if old.words else ())}
        added = old.added if _has_same_rows(old.read, read) else None
        if added:
            names |= set(self.data.origin.added)
        elif old.added:
            self.address.note(
                "The columns that you made belong to the rows as they were read before. To get "
                "them back, choose the earlier reading on the Data page."
            )
        question = replace(loaded.first_question, seed=old_question.seed, seeds=old_question.seeds)
        if old_question.concepts and names >= set(old_question.concepts) and not is_outdated:
            question = old_question.within(names, Question())
        was_default = old.erasure == self.loaded.first_request(old).erasure
        source = loaded.first_request(read).source if was_default else old.source
        return replace(old, reading=read.reading, question=question, source=source, added=added)

    def reading_of(self, request: Request, *, again: bool = False) -> Job[Loaded]:
        """Return the job that reads this data, and start one if there is none.

        With `again`, a job that failed or was stopped is replaced by a new one.
        """
        read = request.read
        existing = self.store.find(read)
        if existing and (existing.is_complete or existing.is_running or not again):
            return existing
        if reading.is_held(read):
            return self.store.file(Job[Loaded](read).take([reading.held(read)]))
        job = self.store.file(Job[Loaded](read).start(reading.read, self.store))
        job.wait(_READING_SECONDS)
        return job

    def open_demo(self, name: str) -> None:
        self.open(self.reading_of(Request(InputFile(name))))

    def read(self, request: Request, then: str = "") -> None:
        """Start reading this data. Once it is read, open it and run the study `then`."""
        if self.loading_job and self.loading_job.request != request.read:
            self.cancel_loading()
        self.loading_job, self._study_after_loading = self.reading_of(request, again=True), then

    def cancel_loading(self) -> None:
        if self.loading_job:
            self.loading_job.cancel()
        self.loading_job, self.is_reading = None, False

    def settle(self) -> None:
        """Switch to the data of `loading_job`, if that job has finished reading.

        If the new reading corrects an earlier reading of the same file that has no results, the
        earlier one is no longer offered.
        """
        self.is_reading = bool(self.loading_job and self.loading_job.is_running)
        job = self.loading_job
        if not job or self.is_reading:
            return
        next_study, self._study_after_loading = self._study_after_loading, ""
        if not job.is_complete:
            if next_study and job.error:
                self.address.note(job.error)
            return
        old, old_notes, self.pending_study = self.request.read, self.data.notes, next_study
        self.open(job, carry_over=True)
        self.address.drop_link()
        is_corrected = old.data.tag == job.request.data.tag and old != job.request
        has_work = self.store.results(old) or self.requests.get(old, old).added
        if is_corrected and not (has_work or reading.is_held(old)):
            self.requests.pop(old, None)
        for note in self.data.notes if next_study else ():
            if note not in old_notes:  # tell the user how the new reading changed the data
                self.address.note(note)

    def data_for(self, request: Request) -> Dataset:
        """Return the data as `request` needs it.

        If the request is invalid, return the data as it was read. Running the request will then
        report the error.
        """

        def prepare() -> Dataset:
            """Prepare the data for `request`, or return it as read if the request is invalid."""
            try:
                return prepared(self.loaded, request)
            except InputError:
                return self.loaded.data

        return self.memo("data", request, prepare)

    @property
    def data(self) -> Dataset:
        return self.data_for(self.request)

    def title_of(self, request: Request) -> str:
        """Return a data set's name on screen, numbered if several open files have the same name."""
        name = DEMOS[request.demo].title if request.demo else Path(request.data.name).name
        namesakes = [tag for tag in self.controls if untagged(tag) == name]
        number = 1 + [*namesakes, request.data.tag].index(request.data.tag)
        layer = request.reading.get("layer")
        if number > 1:
            name += f" ({number})"
        if layer is not None:
            name += f", layer {layer}"
        return name

    @property
    def title(self) -> str:
        return self.title_of(self.request)

    @property
    def size(self) -> str:
        """Describe the data's shape as text, such as "1,000 rows, 768 dimensions"."""
        return "{:,} rows, {:,} dimensions".format(*self.data.vectors.shape)

    @property
    def columns(self) -> pd.DataFrame:
        """The columns that can be chosen as the concept, task, group, pairs or split."""
        loaded_columns, data = self.loaded.columns, self.data
        added = [name for name in data.columns if name not in loaded_columns]
        return self.memo("columns", data, lambda: loaded_columns.assign(**data.columns[added]))

    @property
    def candidates(self) -> list[str]:
        """The names of the columns that can serve as a concept."""
        origin, derived = self.data.origin, derived_names(self.loaded.data)
        return [*self.loaded.candidates, *origin.added, *origin.defined, *derived]

    # The controls

    @property
    def question(self) -> Question:
        """Return the current choice of concept, task, group, pairs and split columns."""
        return self.request.question

    def ask(self, **changes: Any) -> None:
        """Change fields of the tab's request."""
        self.request = replace(self.request, **changes)

    def set_controls(self, request: Request) -> None:
        """Set all the controls to the values in `request`, and keep the data that is open."""
        self.request = replace(
            request, reading=self.request.reading, study=READ, own={}, stopped=None
        )
        self.restart_widgets()

    @property
    def widget_state(self) -> dict[str, Any]:
        """The saved values of widgets, which last after a widget has left the page."""
        return self.controls.setdefault(
            self.request.data.tag if self.address.shows_data else "", {}
        )

    def key(self, name: str) -> str:
        """Return a widget key that changes whenever `restart_widgets` is called."""
        return f"{name}-{self._widgets}"

    def restart_widgets(self) -> None:
        """Give all widgets new keys, so that they start again from the tab's values."""
        self._widgets = uuid.uuid4().hex[:8]

    def memo(self, name: str, inputs: Any, compute: Callable[[], T]) -> T:
        """Return the value cached under `name`, and compute it again if its inputs have changed."""
        drawings, key = self.store.drawings, (self.loaded, inputs)
        with drawing_turn() if drawings.peek(name, key) is None else nullcontext():
            return drawings.get(name, key, compute)

    # The results

    def last_shown(self, request: Request) -> Job[Any] | None:
        """Return the job last shown for this study and data, if it is still stored."""
        job = self.shown.get((request.study, request.read))
        return job if job in self.store.jobs else None

    def show(self, job: Job[T], slot: Request | None = None) -> Job[T]:
        """Make `job` the one that this tab shows for its study, store it, and return it.

        A tab runs one job of each kind at a time. If `job` is running, the earlier job is stopped
        and keeps its partial result.
        """
        slot = slot or job.request
        earlier = self.last_shown(slot)
        if earlier and earlier is not job and job.is_running:
            earlier.cancel()
        self.shown[slot.study, slot.read] = job
        return self.store.file(job)

    def start(self, request: Request, work: Callable[[Job[T]], Iterable[T]]) -> Job[T]:
        """Start `work` in the background, as the job that this tab shows for the request."""
        return self.show(Job[T](request).start(work, self.store))

    def run(self, study: Study[T], request: Request, pace: str = FULL_SPEED) -> Job[T]:
        """Start a job for a study, or return a finished job if the server has the result cached."""
        store, loaded = self.store, self.loaded
        if value := common.ready(request, pace):  # a cached result skips the queue
            return Job[T](request).take([value])
        job = Job[T](request, pace)
        stopped = store.find(request) if study.can_continue else None
        if stopped and not stopped.is_complete:
            job.earlier_value = stopped.value
        job.ticket.held_bytes = _WORKING_BYTES + _COPIES * loaded.data.vectors.nbytes
        return job.start(partial(store.work, study, request, loaded), store)


def current_tab() -> Tab:
    tab: Tab = st.session_state["tab"]
    return tab
