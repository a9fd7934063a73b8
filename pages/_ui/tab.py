"""What one browser tab is looking at: its data, its controls, and which results."""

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
_WORKING_BYTES, _COPIES = 20_000_000, 3  # about what a study holds, beside its data


@dataclass(eq=False)
class Tab:
    """One browser tab's state.

    request: what the controls say now.
    requests: what they last said for each data set that was open.
    shown: for each study, the job in the store that it last showed.
    loading_job: reads data that is not open yet, or was refused.
    pending_study: names a study that a button elsewhere has asked for.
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
    is_reading: bool = field(default=False, init=False)  # when this drawing began
    _widgets: str = field(default="", init=False)

    def copy(self, *, is_second: bool) -> "Tab":
        """After a reload; or for a second tab, which must not stop this one's work."""
        controls = {tag: dict(kept) for tag, kept in self.controls.items()}
        loading_job = None if is_second else self.loading_job
        tab = Tab(self.store, dict(self.requests), controls=controls, loading_job=loading_job)
        tab.shown.update((k, j) for k, j in self.shown.items() if not (is_second and j.is_running))
        tab.request, tab.loaded = self.request, self.loaded
        return tab

    # The data

    def open(self, job: Job[Loaded], *, carry_over: bool = False) -> None:
        """Turn to data that has been read. Another reading of a file can take over the controls."""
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
        self.controls = {tag: kept for tag, kept in self.controls.items() if tag in tags}

    def _carried_over(self, read: Request, loaded: Loaded) -> Request:
        """As far as it has their columns."""
        old, asked = self.request, self.question
        # Roles that were only guessed give way to those of a new labels file.
        is_guess = asked == self.loaded.first_question
        is_outdated = is_guess and old.reading.get("labels") != read.reading.get("labels")
        names = {*loaded.columns, *(asked.columns if old.words else ())}
        question = replace(loaded.first_question, seed=asked.seed, seeds=asked.seeds)
        if asked.concepts and names >= set(asked.concepts) and not is_outdated:
            question = asked.within(names, Question())
        was_default = old.erasure == self.loaded.first_request(old).erasure
        source = loaded.first_request(read).source if was_default else old.source
        return replace(old, reading=read.reading, question=question, source=source)

    def reading_of(self, request: Request, *, again: bool = False) -> Job[Loaded]:
        """The job that reads this data, started unless there is one."""
        found = self.store.find(read := request.read)
        if found and (found.is_complete or found.is_running or not again):
            return found
        if reading.is_held(read):
            return self.store.file(Job[Loaded](read).take([reading.held(read)]))
        job = self.store.file(Job[Loaded](read).start(reading.read, self.store))
        job.wait(_READING_SECONDS)
        return job

    def open_demo(self, name: str) -> None:
        self.open(self.reading_of(Request(InputFile(name))))

    def read(self, request: Request, then: str = "") -> None:
        """Turn to this data once it is read, and `then` run a study on it."""
        if self.loading_job and self.loading_job.request != request.read:
            self.cancel_loading()
        self.loading_job, self._study_after_loading = self.reading_of(request, again=True), then

    def cancel_loading(self) -> None:
        if self.loading_job:
            self.loading_job.cancel()
        self.loading_job, self.is_reading = None, False

    def settle(self) -> None:
        """Open the draft if it has been read. A reading that it corrects is not offered again."""
        self.is_reading = bool(self.loading_job and self.loading_job.is_running)
        if not (job := self.loading_job) or self.is_reading:
            return
        then, self._study_after_loading = self._study_after_loading, ""
        if not job.is_complete:
            if then and job.error:
                self.address.note(job.error)
            return
        old, said, self.pending_study = self.request.read, self.data.notes, then
        self.open(job, carry_over=True)
        self.address.drop_link()
        is_corrected = old.data.tag == job.request.data.tag and old != job.request
        if is_corrected and not (self.store.results(old) or reading.is_held(old)):
            self.requests.pop(old, None)
        for note in self.data.notes if then else ():
            if note not in said:  # what a remedy did to the data
                self.address.note(note)

    def data_for(self, request: Request) -> Dataset:
        """If the request is faulty, running it will say why."""

        def prepare() -> Dataset:
            try:
                return prepared(self.loaded, request)
            except InputError:
                return self.loaded.data

        return self.memo("data", request, prepare)

    @property
    def data(self) -> Dataset:
        return self.data_for(self.request)

    def title_of(self, request: Request) -> str:
        name = DEMOS[request.demo].title if request.demo else Path(request.data.name).name
        namesakes = [tag for tag in self.controls if untagged(tag) == name]
        number = 1 + [*namesakes, request.data.tag].index(request.data.tag)
        layer = request.reading.get("layer")
        return name + f" ({number})" * (number > 1) + f", layer {layer}" * (layer is not None)

    @property
    def title(self) -> str:
        return self.title_of(self.request)

    @property
    def size(self) -> str:
        return "{:,} rows, {:,} dimensions".format(*self.data.vectors.shape)

    @property
    def columns(self) -> pd.DataFrame:
        """Those that can be given a role."""
        own, data = self.loaded.columns, self.data
        added = [name for name in data.columns if name not in own]
        return self.memo("columns", data, lambda: own.assign(**data.columns[added]))

    @property
    def candidates(self) -> list[str]:
        return [*self.loaded.candidates, *self.data.origin.defined]

    # The controls

    @property
    def question(self) -> Question:
        return self.request.question

    def ask(self, **changes: Any) -> None:
        self.request = replace(self.request, **changes)

    def set_controls(self, request: Request) -> None:
        self.request = replace(
            request, reading=self.request.reading, study=READ, own={}, stopped=None
        )
        self.restart_widgets()

    @property
    def widget_state(self) -> dict[str, Any]:
        """Values that outlast their widgets, which start from them and write back."""
        return self.controls.setdefault(
            self.request.data.tag if self.address.shows_data else "", {}
        )

    def key(self, name: str) -> str:
        return f"{name}-{self._widgets}"

    def restart_widgets(self) -> None:
        self._widgets = uuid.uuid4().hex[:8]

    def memo(self, name: str, inputs: Any, compute: Callable[[], T]) -> T:
        """Return the visitor's latest value of that name, unless its inputs have changed."""
        drawings, key = self.store.drawings, (self.loaded, inputs)
        with drawing_turn() if drawings.peek(name, key) is None else nullcontext():
            return drawings.get(name, key, compute)

    # The results

    def last_shown(self, request: Request) -> Job[Any] | None:
        job = self.shown.get((request.study, request.read))
        return job if job in self.store.jobs else None

    def show(self, job: Job[T], slot: Request | None = None) -> Job[T]:
        """A tab has one job of a kind under way, so an earlier one stops, and keeps its parts."""
        slot = slot or job.request
        if (earlier := self.last_shown(slot)) and earlier is not job and job.is_running:
            earlier.cancel()
        self.shown[slot.study, slot.read] = job
        return self.store.file(job)

    def start(self, request: Request, work: Callable[[Job[T]], Iterable[T]]) -> Job[T]:
        return self.show(Job[T](request).start(work, self.store))

    def run(self, study: Study[T], request: Request, pace: str = FULL_SPEED) -> Job[T]:
        store, loaded = self.store, self.loaded
        if value := common.ready(request, pace):  # and so needs no place in the queue
            return Job[T](request).take([value])
        job = Job[T](request, pace)
        if study.can_continue and (stopped := store.find(request)) and not stopped.is_complete:
            job.earlier_value = stopped.value
        job.ticket.held_bytes = _WORKING_BYTES + _COPIES * loaded.data.vectors.nbytes
        return job.start(partial(store.work, study, request, loaded), store)


def current_tab() -> Tab:
    tab: Tab = st.session_state["tab"]
    return tab
