"""On a shared app, visitors who ask the same question of a demo get one and the same result."""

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
_at_work: WeakSet[Job[Any]] = WeakSet()
_lock = threading.Lock()


class _Known(Exception):
    pass


def _find(request: Request) -> Any:
    return PROCESS_CACHE.peek("result", request)


def _end_if_known(request: Request) -> None:
    """For a fit that was run only to be watched."""
    if value := _find(request):
        raise _Known(value)


def _is_watched(request: Request, pace: str) -> bool:
    """Whether the visitor is to see the fit's rounds, and there is time for that."""
    is_iterative = isinstance(request.source, MethodChoice) and request.source.info.iterative
    return is_iterative and pace != FULL_SPEED and (pace != WATCH or not QUEUE.is_busy)


def ready(request: Request, pace: str) -> Any:
    return None if _is_watched(request, pace) else _find(request)


def _is_common(request: Request) -> bool:
    """Nothing that a visitor brought or typed is kept here."""
    is_own = request.words or request.own.get("after") or request.stopped
    is_demo = reading.is_held(request.read) and isinstance(request.source, MethodChoice)
    return host.is_shared() and is_demo and not is_own


def _is_anothers(request: Request, job: Job[Any]) -> bool:
    """Otherwise it is now this job's to work out."""
    with _lock:
        others = [other for other in _at_work if other.request == request and other is not job]
        if not (is_taken := any(other.is_running and not other.is_paused for other in others)):
            _at_work.add(job)
        return is_taken


def shared(request: Request, job: Job[Any], parts: Iterable[Any]) -> Iterator[Any]:
    if not _is_common(request):
        yield from parts
        return
    if not (is_watched := _is_watched(request, job.pace)):
        job.stage("Another visitor has asked the same, and the result is on its way")
        job.stand_aside(lambda: not _find(request) and _is_anothers(request, job))
    job.on_last_round = partial(_end_if_known, request)
    try:
        if not is_watched:
            _end_if_known(request)
        for value in parts:
            yield value
    except _Known as known:
        yield known.args[0]
    else:
        if not job.is_cut_short:
            PROCESS_CACHE.get("result", request, lambda: value, _MOST_RESULTS)
