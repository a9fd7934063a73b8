"""Keep one browser's files and results. Every job is stored under its request."""

import threading
from collections import deque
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
_MOST_RESULTS = 6  # for each study and each reading of the data
_MOST_MADE_FILES = 30
_MOST_READINGS, _READINGS_BYTES = 30, 200_000_000


def _erasure_title(request: Request) -> str:
    """Return a title that names the method, the saved eraser or the file of erased vectors."""
    choice = request.source
    if isinstance(choice, MethodChoice):
        return choice.title + (f" at rank {choice.rank}" if choice.rank else "")
    lead = "The saved eraser" if isinstance(choice, SavedEraser) else "The erasure in"
    return f"{lead} {Path(choice.name).name}"


@dataclass(frozen=True, eq=False)
class Study(Generic[T]):
    """A kind of result that a page can ask for, such as an erasure or a comparison.

    name: the study's flag in a link.
    work: computes the result and yields it, in several parts if it likes. It gets the data, or the
        result of the study `upon`. It sees the controls only through the request, so the request
        always records every control that the result depends on.
    title: describes a request for this study in words.
    own: the names of the page's own controls that become part of the request.
    narrowed: resets the parts of a request that this study does not use.
    upon: the study whose result this one builds on, if any.
    is_useful_in_part: if False, the page prefers a complete result to a later, stopped one.
    waits: whether the page waits a moment before drawing, because the result often comes quickly.
    is_common: whether results are shared among the server's visitors.
    can_continue: whether a new job resumes from a stopped job for the same request.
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
        """Return the request for this study, given the tab's request and the page's controls."""
        study_controls = {name: controls[name] for name in self.own}
        return self.narrowed(replace(asked, study=self.name, own=study_controls))


def prepared(loaded: Loaded, request: Request) -> Dataset:
    """Return the data as the request needs it.

    On a shared app, the limits for visitors apply to uploads, and not to the data that the app was
    started on.
    """
    with as_visitor(host.is_shared() and request.data.contents is not None):
        return loaded.prepared(request)


def _check_classes(data: Dataset, request: Request) -> None:
    """Raise an InputError if an upload to a shared app has too many classes.

    The time and the memory of a run grow with the number of classes.
    """
    if host.is_shared() and request.data.contents is not None:
        concepts, task = request.question.read_columns(data.columns)
        count = sum(len(c.classes) or 1 for c in (*concepts, task) if c)
        if count > SHARED_CLASSES:
            raise InputError(
                f"The concept and the task have {count:,} classes; the limit is {SHARED_CLASSES} "
                "on a shared app. Merge the rare ones, or use the app on your own computer."
            )


class Store:
    """The jobs, files and erasers that all the tabs of one browser share.

    jobs: every stored job, with the least recently used first.
    files: uploaded files by their tags. A file stays for as long as a request names it.
    erasers: uploaded erasers by their tags.
    drawings: the values that the pages last computed in order to draw themselves.
    """

    def __init__(self) -> None:
        self.jobs: list[Job[Any]] = []
        self.files: WeakValueDictionary[str, InputFile] = WeakValueDictionary()
        self.erasers: dict[str, SavedEraser] = {}
        self.drawings = Cache()
        self.has_seen_tour = False
        self._made_files: deque[InputFile] = deque(maxlen=_MOST_MADE_FILES)
        self._lock = threading.Lock()

    def hold(self, file: InputFile) -> InputFile:
        """Keep a file that the app has made, so that Back and earlier links can still name it."""
        held = self.files.setdefault(file.tag, file)
        self._made_files.append(held)
        return held

    def find(self, request: Request) -> Job[Any] | None:
        """Return the best job for this request: running, else complete, else partial, else any.

        A stopped job counts too, so that it is not restarted unless the user asks.
        """
        matches = [job for job in reversed(self.jobs) if request in (job.request, job.made)]
        return max(
            matches, key=lambda job: (job.is_running, job.is_complete, job.parts > 0), default=None
        )

    def like(self, request: Request) -> list[Job[Any]]:
        """Return the jobs for the same study and the same data as `request`, the latest first."""
        kind = request.study, request.read
        return [job for job in reversed(self.jobs) if (job.request.study, job.request.read) == kind]

    def results(self, reading: Request) -> list[Job[Any]]:
        """Return the jobs that have a result on this data, leaving out readings and extra views."""
        studies = (job for job in self.jobs if job.parts and job.request.read == reading)
        return [
            job for job in studies if job.request.study != READ and "." not in job.request.study
        ]

    def file(self, job: Job[T]) -> Job[T]:
        """Store a job as the most recent one, and return it.

        This drops finished jobs that the new one duplicates, and the oldest results once there are
        too many of this kind.
        """
        with self._lock:
            others = [j for j in self.like(job.request) if j is not job and not j.is_running]
            duplicates = [
                j for j in others if j.made == job.made and (job.is_complete or not j.is_complete)
            ]
            with_results = [j for j in others if j.parts and j not in duplicates]
            removed = (
                job,
                *duplicates,
                *with_results[_MOST_RESULTS:],
                *[j for j in others if not j.parts][1:],
            )
            self.jobs = [*(j for j in self.jobs if j not in removed), job]
        request = job.request
        named = [request.data, request.source, *request.reading.values(), *request.own.values()]
        for file in files_among(named):
            if not (file is request.data and request.demo):
                self.files.setdefault(file.tag, file)
        return job

    def work(self, study: Study[T], request: Request, loaded: Loaded, job: Job[Any]) -> Iterable[T]:
        """Run a study and return its partial results.

        If it builds on another study, that study's result is looked up, or else computed and
        stored.
        """
        load_solvers()
        base = study.upon
        if base is None:
            data = prepared(loaded, request)
            _check_classes(data, request)
            parts = study.work(data, request, job)
            return common.shared(request, job, parts) if study.is_common else parts
        base_request = base.request(replace(request, stopped=None), request.own)
        base_job = self.find(base_request)
        if not (base_job and base_job.is_complete):
            base_job = self.file(Job(base_request).take(self.work(base, base_request, loaded, job)))
        return study.work(base_job.value, request, job)

    def close_oldest(self) -> list[Request]:
        """Drop the oldest data sets with their results, and return the requests that read them.

        The last `MOST_FILES` files are kept. Further readings of those files are kept while they
        are few and small.
        """
        readings = [j for j in self.jobs if j.request.study == READ and not j.is_running]
        failed = [job for job in readings[:-1] if not job.is_complete]
        closable = [
            j for j in readings if j.is_complete and (j.request.reading or not j.request.demo)
        ]
        files = list(dict.fromkeys(job.request.data.tag for job in reversed(closable)))[:MOST_FILES]
        sizes = {
            j: j.value.data.vectors.nbytes
            for j in closable
            if j.value and j.request.data.tag in files
        }
        while len(sizes) > MOST_FILES and (
            len(sizes) > _MOST_READINGS or sum(sizes.values()) > _READINGS_BYTES
        ):
            del sizes[max(list(sizes)[:-MOST_FILES], key=sizes.__getitem__)]
        closed = [job.request for job in closable if job not in sizes]
        tags = {request.data.tag for request in closed if not request.demo} - set(files)
        with self._lock:
            removed = [
                j for j in self.jobs if j.request.read in closed or j.request.data.tag in tags
            ]
            self.jobs = [job for job in self.jobs if job not in removed and job not in failed]
        for job in removed:
            job.cancel()
        return closed
