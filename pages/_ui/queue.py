"""Decide which jobs may run on a shared server, and in what order."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from erasure.utils.machine import cores, free_memory
from pages._ui import host

_TURN_SECONDS, _MOST_PUT_BACK_SECONDS, _LOOK_UP_SECONDS = 2.0, 30.0, 0.2
_CROWD, _LONG_TURNS = 15, 8
_BYTES_A_PLACE, _RESTING_BYTES = 700_000_000, 150_000_000


@dataclass(eq=False)
class Ticket:
    """One job's entry in the queue. `held_bytes` estimates its memory use while paused."""

    visitor: object
    held_bytes: int = 0
    used: float = 0.0  # seconds of work in its earlier turns
    held_back_at: float = 0.0


class Queue:
    """A scheduler that runs `places` jobs at a time, and at most one job for each visitor.

    After a turn of `turn` seconds, a job gives way to any waiting job that is due before it. The
    more time a job has used, the later it is due.

    A job can overrun its turn, because it cannot pause or is too large to keep in memory while
    paused. It then no longer blocks the others: they start beside it, up to twice the number of
    places.

    Paused ("resting") jobs hold at most `resting_bytes` of memory. Running jobs hold at most twice
    that, unless only one is running.
    """

    def __init__(self, places: float, resting_bytes: float, turn: float = _TURN_SECONDS) -> None:
        self._places, self._resting_bytes, self._turn = places, resting_bytes, turn
        self._changed = threading.Condition()
        self._waiting: dict[Ticket, float] = {}  # when each is due
        self._working: dict[Ticket, float] = {}  # when its turn began
        self._resting: set[Ticket] = set()

    @property
    def is_busy(self) -> bool:
        return bool(self._waiting)

    @property
    def is_idle(self) -> bool:
        return not (self._waiting or self._working)

    @property
    def is_crowded(self) -> bool:
        return len(self._waiting) > _CROWD

    def _in_order(self) -> list[Ticket]:
        """Return the tickets that are waiting for a place, with the earliest due first."""
        due = (ticket for ticket, time_due in self._waiting.items() if time_due < math.inf)
        return sorted(due, key=self._waiting.__getitem__)

    def place(self, ticket: Ticket) -> int | None:
        """Return the ticket's position in the queue (from 1), or None if it is not waiting."""
        with self._changed:
            line = self._in_order()
            return line.index(ticket) + 1 if ticket in line else None

    def seconds_used(self, ticket: Ticket) -> float:
        now = time.monotonic()
        return ticket.used + now - self._working.get(ticket, now)

    def _due(self, ticket: Ticket) -> float:
        """Return when the job would next be due. Jobs that have used more time are due later."""
        return time.monotonic() + min(self.seconds_used(ticket), _MOST_PUT_BACK_SECONDS)

    def _next(self, without: Ticket | None = None) -> Ticket | None:
        """Return the ticket that may run next, or None. The ticket `without` is not counted.

        A job that has already begun may resume regardless of memory, because another job may be
        waiting for its locks.
        """
        working = {other: began for other, began in self._working.items() if other is not without}
        on_time = [t for t, began in working.items() if time.monotonic() - began < 2 * self._turn]
        if len(on_time) >= self._places:
            return None
        for ticket in self._in_order():
            is_begun = ticket in self._resting
            busy_visitors = {other.visitor for other in (on_time if is_begun else working)}
            held = sum(other.held_bytes for other in (*working, ticket))
            fits = len(working) < 2 * self._places and held <= 2 * self._resting_bytes
            has_room = fits or not working
            if ticket.visitor not in busy_visitors and (is_begun or has_room):
                return ticket
        return None

    def enter(self, ticket: Ticket, check: Callable[[], None]) -> None:
        """Block until it is the ticket's turn. `check` may raise to give up waiting."""
        check()
        with self._changed:
            if ticket in self._working:
                return
            self._waiting[ticket] = self._due(ticket)
            while self._places < math.inf and self._next() is not ticket:
                self._changed.wait(_LOOK_UP_SECONDS)
                check()
            self.leave(ticket)
            self._working[ticket] = time.monotonic()

    def _hold_back(self, ticket: Ticket) -> None:
        """Pause a long job briefly while a short job is running.

        Python runs one thread at a time, so a long job slows a short one even when each has its own
        place. Beside a short job, a long one therefore works for only a tenth of the time.
        """
        began = time.monotonic()
        if began - ticket.held_back_at < self._turn / 20:
            return

        def are_all_long() -> bool:
            return all(self.seconds_used(t) > _LONG_TURNS * self._turn for t in self._working)

        with self._changed:
            self._changed.wait_for(are_all_long, self._turn / 2)
            ticket.held_back_at = time.monotonic()
            self._working[ticket] += ticket.held_back_at - began

    def make_way(self, ticket: Ticket, check: Callable[[], None]) -> None:
        """Let a waiting job run first if this job's turn is over.

        A running job calls this wherever it can pause.
        """
        if ticket in self._working and self.seconds_used(ticket) > _LONG_TURNS * self._turn:
            self._hold_back(ticket)
        if time.monotonic() - self._working.get(ticket, math.inf) < self._turn:
            return
        with self._changed:
            rival = self._next(without=ticket)
            if rival is None or self._waiting[rival] > self._due(ticket):
                ticket.used = self.seconds_used(ticket)
                self._working[ticket] = time.monotonic()
            elif self.rest(ticket):
                self.enter(ticket, check)

    def stand_aside(self, ticket: Ticket) -> None:
        """Give up the ticket's place while its job waits for something other than a turn."""
        with self._changed:
            if self._waiting.get(ticket) != math.inf:
                self.leave(ticket)
                self._waiting[ticket] = math.inf

    def rest(self, ticket: Ticket) -> bool:
        """Give up the ticket's place and return True, unless paused jobs hold too much memory."""
        with self._changed:
            if ticket not in self._resting:
                if (
                    sum(other.held_bytes for other in (*self._resting, ticket))
                    > self._resting_bytes
                ):
                    return False
                self.leave(ticket)
                self._resting.add(ticket)
            return True

    def leave(self, ticket: Ticket) -> None:
        """Remove the ticket from the queue, and record the time that it has used."""
        with self._changed:
            ticket.used = self.seconds_used(ticket)
            self._waiting.pop(ticket, None)
            self._working.pop(ticket, None)
            self._resting.discard(ticket)
            self._changed.notify_all()


_PLACES = max(2, min(cores(), free_memory() // _BYTES_A_PLACE))
QUEUE = (
    Queue(_PLACES, _PLACES * _RESTING_BYTES)
    if host.is_shared()
    else Queue(math.inf, math.inf, math.inf)
)
_drawing = threading.Semaphore(_PLACES)
_has_turn = ContextVar("has_turn", default=False)


@contextmanager
def drawing_turn() -> Iterator[None]:
    """Limit how many pages compute their plots at once on a shared app.

    Without this, thirty visitors' plots at once would take too much memory.
    """
    if _has_turn.get() or not host.is_shared():
        yield
        return
    with _drawing:
        token = _has_turn.set(True)
        try:
            yield
        finally:
            _has_turn.reset(token)
