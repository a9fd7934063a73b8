"""On a shared app, visitors who ask the same question of a demo get one and the same result."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

from erasure.experiment.source import MethodChoice
from erasure.request.request import Request
from pages._ui import host, reading
from pages._ui.jobs import FULL_SPEED, WATCH, Job
from pages._ui.queue import QUEUE

_results: deque[tuple[Request, Any]] = deque(maxlen=16)


class _Known(Exception):
    pass


def _find(request: Request) -> Any:
    return next((value for known, value in list(_results) if known == request), None)


def end_if_known(request: Request) -> None:
    """For a fit that was run only to be watched."""
    if value := _find(request):
        raise _Known(value)


def ready(request: Request, pace: str) -> Any:
    """None if there is none, or if the visitor is to watch the fit and there is time for that."""
    is_iterative = isinstance(request.source, MethodChoice) and request.source.info.iterative
    is_watched = pace != FULL_SPEED and is_iterative and (pace != WATCH or not QUEUE.is_busy)
    return None if is_watched else _find(request)


def shared(request: Request, job: Job[Any], parts: Iterable[Any]) -> Iterator[Any]:
    """Nothing that a visitor brought or typed is kept here."""
    if value := ready(request, job.pace):
        yield value
        return
    try:
        for value in parts:
            yield value
    except _Known as known:
        yield known.args[0]
        return
    is_own = request.words or request.own.get("after") or request.stopped or job.is_cut_short
    is_demo = reading.is_held(request.read) and isinstance(request.source, MethodChoice)
    if host.is_shared() and is_demo and not (is_own or _find(request)):
        _results.append((request, value))
