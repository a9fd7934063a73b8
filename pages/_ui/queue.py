"""On a shared server, visitors take turns. Elsewhere nobody waits."""

import math
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from pages._ui import host

_RESTING_BYTES = 300_000_000
_LOOK_UP_SECONDS = 0.2


class Queue:
    """First come, first served, `places` at a time."""

    def __init__(self, places: float, resting_bytes: float) -> None:
        self._places, self._resting_bytes = places, resting_bytes
        self._changed = threading.Condition()
        self._waiting: list[object] = []
        self._working: set[object] = set()
        self._resting: dict[object, int] = {}

    @property
    def is_busy(self) -> bool:
        return bool(self._waiting)

    def place(self, job: object) -> int | None:
        """From 1, if it is waiting."""
        with self._changed:
            return self._waiting.index(job) + 1 if job in self._waiting else None

    def enter(self, job: object, check: Callable[[], None], *, first: bool = False) -> None:
        """Returns when it is the job's turn. `check` may raise, to give up."""
        check()
        with self._changed:
            if job in self._working:
                return
            self._waiting.insert(0 if first else len(self._waiting), job)
            while self._waiting[0] is not job or len(self._working) >= self._places:
                self._changed.wait(_LOOK_UP_SECONDS)
                check()
            self.leave(job)
            self._working.add(job)

    def rest(self, job: object, held_bytes: int) -> bool:
        """Give up a paused job's place, unless too much memory is set aside already."""
        with self._changed:
            if job not in self._resting:
                if sum(self._resting.values()) + held_bytes > self._resting_bytes:
                    return False
                self.leave(job)
                self._resting[job] = held_bytes
            return True

    def leave(self, job: object) -> None:
        with self._changed:
            self._waiting = [other for other in self._waiting if other is not job]
            self._working.discard(job)
            self._resting.pop(job, None)
            self._changed.notify_all()


_CORES = max(2, os.cpu_count() or 1)
QUEUE = Queue(_CORES, _RESTING_BYTES) if host.is_shared() else Queue(math.inf, math.inf)
_drawing = threading.Semaphore(_CORES)
_has_turn = ContextVar("has_turn", default=False)


@contextmanager
def drawing_turn() -> Iterator[None]:
    """For work done while a page is drawn: thirty pictures at once would take too much memory."""
    if _has_turn.get() or not host.is_shared():
        yield
        return
    with _drawing:
        token = _has_turn.set(True)
        try:
            yield
        finally:
            _has_turn.reset(token)
