"""Whose turn it is on a shared server."""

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
    """One job's claim. `held_bytes` is about what it keeps in memory while it is set aside."""

    visitor: object
    held_bytes: int = 0
    used: float = 0.0  # seconds, in its earlier turns
    held_back_at: float = 0.0


class Queue:
    """`places` jobs work at a time, and one of each visitor.

    After a turn, a job makes way for any that is due before it, and the more it has used, the
    later it is due. One that overstays, as it cannot stop or is too large to set aside, no longer
    holds the others up: they start beside it, up to twice the places. Jobs at work hold at most
    twice the `resting_bytes`, unless one is alone.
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
    def is_crowded(self) -> bool:
        return len(self._waiting) > _CROWD

    def _in_order(self) -> list[Ticket]:
        due = (ticket for ticket, time_due in self._waiting.items() if time_due < math.inf)
        return sorted(due, key=self._waiting.__getitem__)

    def place(self, ticket: Ticket) -> int | None:
        """From 1, if it is waiting."""
        with self._changed:
            line = self._in_order()
            return line.index(ticket) + 1 if ticket in line else None

    def seconds_used(self, ticket: Ticket) -> float:
        now = time.monotonic()
        return ticket.used + now - self._working.get(ticket, now)

    def _due(self, ticket: Ticket) -> float:
        return time.monotonic() + min(self.seconds_used(ticket), _MOST_PUT_BACK_SECONDS)

    def _next(self, without: Ticket | None = None) -> Ticket | None:
        """A job that has begun may always go on, as another may be waiting for its locks."""
        working = {own: began for own, began in self._working.items() if own is not without}
        on_time = [t for t, began in working.items() if time.monotonic() - began < 2 * self._turn]
        if len(on_time) >= self._places:
            return None
        for ticket in self._in_order():
            is_begun = ticket in self._resting
            served = {own.visitor for own in (on_time if is_begun else working)}
            held = sum(own.held_bytes for own in (*working, ticket))
            fits = len(working) < 2 * self._places and held <= 2 * self._resting_bytes
            has_room = fits or not working
            if ticket.visitor not in served and (is_begun or has_room):
                return ticket
        return None

    def enter(self, ticket: Ticket, check: Callable[[], None]) -> None:
        """Returns when it is its turn. `check` may raise, to give up."""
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
        """Python runs one thread at a time, so a long job slows a short one even from its own
        place. Beside one, it therefore works for a tenth of the time."""
        if (began := time.monotonic()) - ticket.held_back_at < self._turn / 20:
            return

        def is_alone() -> bool:
            return all(self.seconds_used(t) > _LONG_TURNS * self._turn for t in self._working)

        with self._changed:
            self._changed.wait_for(is_alone, self._turn / 2)
            ticket.held_back_at = time.monotonic()
            self._working[ticket] += ticket.held_back_at - began

    def make_way(self, ticket: Ticket, check: Callable[[], None]) -> None:
        """For a working job to call wherever it can pause."""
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
        """It waits for something other than a place."""
        with self._changed:
            if self._waiting.get(ticket) != math.inf:
                self.leave(ticket)
                self._waiting[ticket] = math.inf

    def rest(self, ticket: Ticket) -> bool:
        """Give up its place, unless too much memory is set aside already."""
        with self._changed:
            if ticket not in self._resting:
                if sum(own.held_bytes for own in (*self._resting, ticket)) > self._resting_bytes:
                    return False
                self.leave(ticket)
                self._resting.add(ticket)
            return True

    def leave(self, ticket: Ticket) -> None:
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
