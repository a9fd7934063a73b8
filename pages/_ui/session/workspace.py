"""One data set, with what is asked of it and what was answered."""

import uuid
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import pandas as pd

from erasure.dataset import Dataset
from erasure.errors import InputError
from erasure.experiment.question import MethodChoice, Question, label_candidates
from erasure.experiment.request import Request
from erasure.io.demos import DEMOS
from pages._ui.session import text
from pages._ui.session.holding import Holding
from pages._ui.session.jobs import Job
from pages._ui.session.queue import drawing_turn
from pages._ui.session.study import Answer, Study

T = TypeVar("T")

_MOST_EARLIER = 6


def _new_id() -> str:
    return uuid.uuid4().hex[:8]


@dataclass(eq=False)
class Controls:
    """Values that outlast their widgets. Widgets start from them, and write back."""

    kept: dict[str, Any] = field(default_factory=dict, kw_only=True)
    _id: str = field(default_factory=_new_id, init=False)

    def key(self, name: str) -> str:
        """A widget key that other data does not share."""
        return f"{name}-{self._id}"

    def restart_widgets(self) -> None:
        self._id = _new_id()


@dataclass(eq=False)
class Workspace(Controls):
    """`asked` is what the controls say. `answers` has each study's latest, and `wanted` names
    the studies that a button elsewhere has asked for."""

    holding: Holding
    asked: Request
    number: int = 1  # among data of its name
    answers: dict[str, Answer[Any]] = field(default_factory=dict)
    wanted: set[str] = field(default_factory=set, init=False)
    jobs: dict[str, Job] = field(default_factory=dict, init=False)
    started: dict[str, Request] = field(default_factory=dict, init=False)
    _earlier: dict[tuple[str, Request], Answer[Any]] = field(default_factory=dict, init=False)
    _memos: dict[str, tuple[Any, Any]] = field(default_factory=dict, init=False)

    @property
    def data(self) -> Dataset:
        return self.data_for(self.asked)

    def data_for(self, request: Request) -> Dataset:
        """If the request is faulty, running it will say why."""
        try:
            return self.holding.prepared(request)
        except InputError:
            return self.holding.data

    @property
    def title(self) -> str:
        name = self.holding.data.name
        title = DEMOS[name].title if name in DEMOS else name
        return f"{title} ({self.number})" if self.number > 1 else title

    @property
    def size(self) -> str:
        return "{:,} rows, {:,} dimensions".format(*self.data.vectors.shape)

    @property
    def columns(self) -> pd.DataFrame:
        """Those that can be given a role."""
        own, data = self.holding.with_every_label.columns, self.data
        added = [name for name in data.columns if name not in own]
        return self.memo("columns", data, lambda: own.assign(**data.columns[added]))

    @property
    def candidates(self) -> list[str]:
        return self.memo("candidates", self.data, lambda: label_candidates(self.columns))

    @property
    def question(self) -> Question:
        return self.asked.question

    @question.setter
    def question(self, question: Question) -> None:
        self.asked = replace(self.asked, question=question)

    @property
    def choice(self) -> MethodChoice:
        return self.asked.choice

    @choice.setter
    def choice(self, choice: MethodChoice) -> None:
        self.asked = replace(self.asked, choice=choice)

    def set_controls(self, asked: Request) -> None:
        self.asked = asked
        self.restart_widgets()

    def copy(self) -> "Workspace":
        """For a second tab, which then goes its own way."""
        return replace(self, kept=dict(self.kept), answers=dict(self.answers))

    def memo(self, name: str, inputs: Any, compute: Callable[[], T]) -> T:
        """Keeps the latest value under each name."""
        if name not in self._memos or self._memos[name][0] != inputs:
            with drawing_turn():
                self._memos[name] = inputs, compute()
        return self._memos[name][1]

    def _known(self, study: Study[T], request: Request) -> Answer[T] | None:
        latest = self.answers.get(study.name)
        if latest and latest.is_whole and latest.request == request:
            return latest
        return self._earlier.get((study.name, request))

    def _work(self, study: Study[T], request: Request, job: Job) -> Answer[T]:
        given: Any = self.holding.prepared(request)
        if base := study.upon:
            plain = base.request(request, request.own)
            found = self._known(base, plain) or self._work(base, plain, job)
            self.answers[base.name], given = found, found.value
        for value in study.work(given, request, job):
            job.check()
            part = Answer(request, study.as_made(request, value), value, is_whole=False)
            self.answers[study.name] = part
        self.answers[study.name] = whole = replace(part, is_whole=True)
        earlier = [*self._earlier.items(), ((study.name, whole.request), whole)]
        self._earlier = dict(earlier[-_MOST_EARLIER:])
        return whole

    def run(self, study: Study[Any], request: Request, job: Job | None = None) -> None:
        job = job or study.new_job(request)
        if study.upon:
            self.drop_job(study.upon.name)
        self.started[study.name] = request
        self.start(study.name, job, lambda: self._work(study, request, job))

    def recall(self, study: Study[Any], request: Request) -> None:
        """For a link, and for Back: work that was done, or is under way, is not done again."""
        if self.running(study.name) and self.started[study.name] == request:
            return
        if known := self._known(study, request):
            self.drop_job(study.name)
            self.answers[study.name] = known
        else:
            self.run(study, request)

    def start(self, name: str, job: Job, work: Callable[[], object]) -> None:
        self.drop_job(name)
        self.jobs[name] = job
        job.start(work)

    def drop_job(self, name: str) -> None:
        if job := self.jobs.pop(name, None):
            job.cancel()

    def running(self, name: str) -> Job | None:
        job = self.jobs.get(name)
        return job if job and job.running and not job.was_cancelled else None

    def show_error(self, name: str) -> None:
        if (job := self.jobs.get(name)) and job.error:
            text.error(job.error)

    def cancel_jobs(self) -> None:
        for job in self.jobs.values():
            job.cancel()
