"""Share results on a shared app, so that identical requests on a demo are computed only once."""

import threading
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any
from weakref import WeakSet

from erasure.experiment.source import MethodChoice
from erasure.request.request import Request
from erasure.utils.cache import PROCESS_CACHE
from pages._ui import host, reading
from pages._ui.jobs import FULL_SPEED, WATCH, Job
from pages._ui.queue import QUEUE

_MOST_RESULTS = 16
_claiming_jobs: WeakSet[Job[Any]] = WeakSet()
_lock = threading.Lock()


class _AlreadyComputed(Exception):
    """Ends a job early. Its argument is the cached result."""


def _cached_result(request: Request) -> Any:
    return PROCESS_CACHE.peek("result", request)


def _end_if_cached(request: Request) -> None:
    """End the job if its result is cached, as when a fit was run only to be watched."""
    if value := _cached_result(request):
        raise _AlreadyComputed(value)


def _is_watched(request: Request, pace: str) -> bool:
    """Return True if the visitor wants to watch the fit's rounds, and the server has time."""
    is_iterative = isinstance(request.source, MethodChoice) and request.source.info.iterative
    return is_iterative and pace != FULL_SPEED and (pace != WATCH or not QUEUE.is_busy)


def ready(request: Request, pace: str) -> Any:
    """Return the cached result, or None if there is none or the visitor is to watch the fit."""
    return None if _is_watched(request, pace) else _cached_result(request)


def _is_shareable(request: Request) -> bool:
    """Return True if the result may be shared: it uses nothing that a visitor uploaded or typed."""
    is_personal = request.words or request.added or request.own.get("after") or request.stopped
    is_demo = reading.is_held(request.read) and isinstance(request.source, MethodChoice)
    return host.is_shared() and is_demo and not is_personal


def _is_claimed_by_another(request: Request, job: Job[Any]) -> bool:
    """Return True if another job is running this request. Otherwise, claim it for this job."""
    with _lock:
        others = [
            other for other in _claiming_jobs if other.request == request and other is not job
        ]
        is_taken = any(other.is_running and not other.is_paused for other in others)
        if not is_taken:
            _claiming_jobs.add(job)
        return is_taken


def shared(request: Request, job: Job[Any], parts: Iterable[Any]) -> Iterator[Any]:
    """Yield a job's `parts` and cache the last one, or yield another visitor's identical result.

    If another job is already computing the same request, wait for that job.
    """
    if not _is_shareable(request):
        yield from parts
        return
    is_watched = _is_watched(request, job.pace)
    if not is_watched:
        job.stage("Waiting for the result of another visitor, who chose the same settings")
        job.stand_aside(
            lambda: not _cached_result(request) and _is_claimed_by_another(request, job)
        )
    job.on_last_round = partial(_end_if_cached, request)
    try:
        if not is_watched:
            _end_if_cached(request)
        for value in parts:
            yield value
    except _AlreadyComputed as cached:
        yield cached.args[0]
    else:
        if not job.is_cut_short:
            PROCESS_CACHE.get("result", request, lambda: value, _MOST_RESULTS)
