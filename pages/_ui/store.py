"""A browser's files and results. Every job is filed here under its request, and stays."""

import threading
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Generic, TypeVar
from weakref import WeakValueDictionary

from erasure.dataset import Dataset
from erasure.errors import InputError
from erasure.experiment.source import MethodChoice, SavedEraser
from erasure.io.files import InputFile, files_among
from erasure.request.opening import Loaded
from erasure.request.request import READ, Request
from erasure.utils.cache import Cache
from erasure.utils.limits import SHARED_CLASSES, as_visitor
from pages._ui import common, host
from pages._ui.jobs import Job, load_solvers

T = TypeVar("T")

MOST_FILES = 4
_MOST_RESULTS = 6  # of one kind, on one reading
_MOST_READINGS, _READINGS_BYTES = 30, 200_000_000


def _erasure_title(request: Request) -> str:
    if isinstance(choice := request.source, MethodChoice):
        return choice.title + (f" at rank {choice.rank}" if choice.rank else "")
    lead = "The saved eraser" if isinstance(choice, SavedEraser) else "The erasure in"
    return f"{lead} {Path(choice.name).name}"


@dataclass(frozen=True, eq=False)
class Study(Generic[T]):
    """A kind of result. `name` is its flag in a link.

    `work` gets the data, or the result of the study that it builds `upon`, and yields its result,
    in parts if it likes. It sees no control but through the request, and so cannot forget one.
    `own` names the page's controls that the request takes in, and `narrowed` resets those that it
    has no use for. The page `waits` a moment for a study whose first scores are quick.
    The results of one that `is_common` are shared among a server's visitors. One that
    `can_continue` takes up the parts of a stopped job for the same request.
    """

    name: str
    work: Callable[[Any, Request, Job[Any]], Iterable[T]]
    title: Callable[[Request], str] = _erasure_title
    own: tuple[str, ...] = ()
    narrowed: Callable[[Request], Request] = lambda request: request
    upon: "Study[Any] | None" = None
    is_useful_in_part: bool = True
    waits: bool = False
    is_common: bool = False
    can_continue: bool = False

    def request(self, asked: Request, controls: Mapping[str, Any]) -> Request:
        own = {name: controls[name] for name in self.own}
        return self.narrowed(replace(asked, study=self.name, own=own))


def prepared(loaded: Loaded, request: Request) -> Dataset:
    """The data that a shared app was started on is its owner's, and has no visitor's limits."""
    with as_visitor(host.is_shared() and request.data.contents is not None):
        return loaded.prepared(request)


def _check_classes(data: Dataset, request: Request) -> None:
    """The time and the memory of a run grow with them."""
    if host.is_shared() and request.data.contents is not None:
        concepts, task = request.question.read_columns(data.columns)
        if (count := sum(len(c.classes) or 1 for c in (*concepts, task) if c)) > SHARED_CLASSES:
            raise InputError(
                f"The concept and the task have {count:,} classes; the limit is {SHARED_CLASSES} "
                "on a shared app. Merge the rare ones, or use the app on your own computer."
            )


class Store:
    """`jobs` has the least recently used first. A file is among `files`, by its tag, for as long
    as a request names it. `drawings` has what the pages last worked out in order to draw."""

    def __init__(self) -> None:
        self.jobs: list[Job[Any]] = []
        self.files: WeakValueDictionary[str, InputFile] = WeakValueDictionary()
        self.erasers: dict[str, SavedEraser] = {}
        self.drawings = Cache()
        self.has_seen_tour = False
        self._lock = threading.Lock()

    def find(self, request: Request) -> Job[Any] | None:
        """What was asked for and then stopped counts, so that it is not started again unasked."""
        found = [job for job in reversed(self.jobs) if request in (job.request, job.made)]
        return max(
            found, key=lambda job: (job.is_running, job.is_complete, job.parts > 0), default=None
        )

    def like(self, request: Request) -> list[Job[Any]]:
        """Of the same study and reading, the latest first."""
        kind = request.study, request.read
        return [job for job in reversed(self.jobs) if (job.request.study, job.request.read) == kind]

    def results(self, reading: Request) -> list[Job[Any]]:
        studies = (job for job in self.jobs if job.parts and job.request.read == reading)
        return [
            job for job in studies if job.request.study != READ and "." not in job.request.study
        ]

    def file(self, job: Job[T]) -> Job[T]:
        """As the latest. It replaces only a finished twin of its own, and the oldest of many."""
        with self._lock:
            others = [j for j in self.like(job.request) if j is not job and not j.is_running]
            twins = [
                j for j in others if j.made == job.made and (job.is_complete or not j.is_complete)
            ]
            done = [j for j in others if j.parts and j not in twins]
            gone = (job, *twins, *done[_MOST_RESULTS:], *[j for j in others if not j.parts][1:])
            self.jobs = [*(j for j in self.jobs if j not in gone), job]
        request = job.request
        named = [request.data, request.source, *request.reading.values(), *request.own.values()]
        for file in files_among(named):
            if not (file is request.data and request.demo):
                self.files.setdefault(file.tag, file)
        return job

    def work(self, study: Study[T], request: Request, loaded: Loaded, job: Job[Any]) -> Iterable[T]:
        """A study that it builds upon is looked up, or else worked out and filed."""
        load_solvers()
        if (base := study.upon) is None:
            data = prepared(loaded, request)
            _check_classes(data, request)
            parts = study.work(data, request, job)
            return common.shared(request, job, parts) if study.is_common else parts
        asked = base.request(replace(request, stopped=None), request.own)
        if not ((found := self.find(asked)) and found.is_complete):
            found = self.file(Job(asked).take(self.work(base, asked, loaded, job)))
        return study.work(found.value, request, job)

    def close_oldest(self) -> list[Request]:
        """Keeps the last few files, and their readings while those are small. Gives the rest."""
        readings = [j for j in self.jobs if j.request.study == READ and not j.is_running]
        failed = [job for job in readings[:-1] if not job.is_complete]
        own = [j for j in readings if j.is_complete and (j.request.reading or not j.request.demo)]
        files = list(dict.fromkeys(job.request.data.tag for job in reversed(own)))[:MOST_FILES]
        sizes = {
            j: j.value.data.vectors.nbytes for j in own if j.value and j.request.data.tag in files
        }
        while len(sizes) > MOST_FILES and (
            len(sizes) > _MOST_READINGS or sum(sizes.values()) > _READINGS_BYTES
        ):
            del sizes[max(list(sizes)[:-MOST_FILES], key=sizes.__getitem__)]
        closed = [job.request for job in own if job not in sizes]
        tags = {request.data.tag for request in closed if not request.demo} - set(files)
        with self._lock:
            gone = [j for j in self.jobs if j.request.read in closed or j.request.data.tag in tags]
            self.jobs = [job for job in self.jobs if job not in gone and job not in failed]
        for job in gone:
            job.cancel()
        return closed
