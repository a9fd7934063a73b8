"""Run slow work in a background thread. All background work in the app is a `Job`."""

import logging
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from importlib import import_module
from typing import Any, Generic, TypeVar

from erasure.display.text.rounds import round_headline
from erasure.eraser.base import Erasure
from erasure.errors import Advice, ConnectionTrouble, InputError
from erasure.experiment.callbacks import AFTERWARDS, EVERY_ROUND, SOME_ROUNDS, Callbacks, Cancelled
from erasure.experiment.curves import Curves
from erasure.experiment.source import MethodChoice
from erasure.io.reading import Reading
from erasure.methods.problem import Step
from erasure.methods.registry import METHODS
from erasure.metrics.measurements import ConceptAudit
from erasure.request.request import Request
from erasure.utils.limits import SHARED_SECONDS, as_visitor
from pages._ui import host
from pages._ui.queue import QUEUE, Ticket

T = TypeVar("T")

WATCH, FULL_SPEED, BY_HAND = PACES = ("Watch", "Full speed", "By hand")
_DRAWING_SECONDS, _WATCHED_ROUND_SECONDS = 1.5, 0.35
# A round with short steps is shown for this share of a watched round's time. The first one stays
# longer, because the browser is still drawing the page.
_SHORT_ROUND_SHARE, _FIRST_ROUND_SHARE = 0.36, 2.0
_MOST_LATE_SECONDS = 1.0
_log = logging.getLogger(__name__)
_importing = threading.Lock()


def load_solvers() -> None:
    """Import the methods, and with them torch and scikit-learn, under a lock.

    Call this before any other import of those libraries. If two threads import them at once, one
    thread can see a half-initialised module.
    """
    with _importing:
        import_module("erasure.experiment.watching")
        import_module("erasure.studies.compare")
        for info in METHODS.values():
            info.load()


@cache
def load_solvers_soon() -> "Job[None]":
    """Start importing the methods in the background, after a short delay.

    The delay leaves the processor to the browser while it draws the first plot.
    """

    def work(job: Job[None]) -> list[None]:
        time.sleep(_DRAWING_SECONDS)
        load_solvers()
        return []

    return Job[None]().start(work)


def with_short_steps(request: Request) -> Request:
    """Return the request with the short steps of a watched game, if its method has them."""
    if isinstance(request.source, MethodChoice) and request.source.info.relaxed:
        return replace(request, source=request.source.with_short_steps())
    return request


@dataclass(frozen=True, eq=False)
class Preview:
    """The part of a result that can be shown while the fit or the slower probes still run."""

    curves: Curves | None = None
    erasure: Erasure | None = None
    audits: tuple[ConceptAudit, ...] = ()


class Job(Callbacks, Generic[T]):
    """The background work for one request. A job is running, stopped, failed or complete.

    The work yields a series of partial results, each of which replaces the last. `value` is the
    latest of them, and `parts` counts them. The page polls the other attributes. An iterative fit
    goes round by round at the job's `pace`, and leaves a `preview` for the page to draw.
    """

    def __init__(self, request: Any = None, pace: str = FULL_SPEED) -> None:
        self.request: Request = request
        self.value: T | None = None
        self.earlier_value: T | None = None  # the value of a stopped job that this one continues
        self.preview = Preview()
        self.reading: Reading | None = None  # the reader's choices, kept if reading fails
        self.on_last_round: Callable[[], object] = bool
        self.on_expected: Callable[[Erasure], object] = bool  # prepares the page for the result
        self.stop_reason = ""  # empty if the user stopped the job
        self.parts, self.progress, self.status = 0, 0.0, "Loading the solver"
        self.error: str | None = None
        self.may_retry = True  # False if the same request would fail in the same way
        self.pace, self.is_paused = pace, pace == BY_HAND
        self.is_alive = self.is_cancelled = self.is_fitting = self._is_done = False
        self._last_round: int | None = None  # set only if the fit was ended early
        self._round = self._granted_round = 0
        self._round_began = time.monotonic()
        self._changed = threading.Condition()
        self.ticket = Ticket(None)

    @property
    def is_running(self) -> bool:
        return self.is_alive and not self.is_cancelled

    @property
    def is_complete(self) -> bool:
        return self._is_done and not self.is_cut_short

    @property
    def is_cut_short(self) -> bool:
        return bool(self._last_round)

    @property
    def made(self) -> Request:
        """The request that reproduces the current value, including where the job stopped."""
        if self.is_running or self.is_complete or not self.parts:
            return self.request
        stopped = replace(self.request, stopped=self._last_round or self.parts)
        return with_short_steps(stopped) if self._has_short_steps else stopped

    @property
    def _has_short_steps(self) -> bool:
        return bool(self.preview.curves and self.preview.curves.has_short_steps)

    def answers(self, asked: Request) -> bool:
        """Return True if the job was started for this request, wherever it was to stop.

        The link to a watched game that was stopped also names its short steps.
        """
        uninterrupted = replace(self.request, stopped=None)
        if self.request.stopped and uninterrupted == with_short_steps(asked):
            return True
        return uninterrupted == asked

    @property
    def status_text(self) -> str:
        place = QUEUE.place(self.ticket)
        return f"The server is busy. You are number {place} in the queue." if place else self.status

    def start(self, work: "Callable[[Job[T]], Iterable[T]]", visitor: object = None) -> "Job[T]":
        """Start the work in a new thread. Jobs with the same `visitor` take turns in the queue."""
        self.is_alive, self.ticket.visitor = True, id(visitor or self)
        threading.Thread(target=self._run, args=(work,), daemon=True).start()
        return self

    def _run(self, work: "Callable[[Job[T]], Iterable[T]]") -> None:
        try:
            with suppress(Cancelled), as_visitor(host.is_shared()):
                QUEUE.enter(self.ticket, self._raise_if_cancelled)
                self.take(work(self))
        except InputError as error:
            self.error = Advice(str(error), **error.remedy)
            self.may_retry = isinstance(error, ConnectionTrouble)
        except Exception as error:
            _log.exception("A job failed")
            self.error = f"Something went wrong ({error!r}). The server's log has the details."
        finally:
            QUEUE.leave(self.ticket)
            with self._changed:
                self.is_alive = False
                self._changed.notify_all()

    def take(self, parts: Iterable[T]) -> "Job[T]":
        """Store each partial result as it arrives, until the work ends or is due to stop."""
        for value in parts:
            with self._changed:
                self._raise_if_cancelled()
                self.value, self.parts = value, self.parts + 1
            if self.request and self.parts == self.request.stopped:
                return self
        with self._changed:
            self._raise_if_cancelled()
            self._is_done = True
        return self

    def wait(self, seconds: float | None) -> None:
        """Wait up to `seconds` until the job ends or the queue is busy.

        For quick work, waiting takes less time than drawing a progress bar in the browser.
        """
        with self._changed:
            self._changed.wait_for(lambda: not self.is_running or QUEUE.is_busy, seconds)

    def _raise_if_cancelled(self) -> None:
        if self.is_cancelled:
            raise Cancelled

    def check(self) -> None:
        """Raise Cancelled if the job was stopped or is out of time. Else let waiting jobs run."""
        self._raise_if_cancelled()
        if host.is_shared() and QUEUE.seconds_used(self.ticket) > SHARED_SECONDS:
            self.error = (
                f"This needs over {SHARED_SECONDS // 60} minutes of work, the limit on a shared "
                "app. Ask for fewer rounds, runs or rows, or use the app on your own computer."
            )
            raise Cancelled
        QUEUE.make_way(self.ticket, self._raise_if_cancelled)

    def stand_aside(self, is_waiting: Callable[[], bool]) -> None:
        """Give up the job's place while `is_waiting()` is true, and then queue again."""
        while is_waiting():
            QUEUE.stand_aside(self.ticket)
            time.sleep(1)
            self._raise_if_cancelled()
        QUEUE.enter(self.ticket, self._raise_if_cancelled)

    def stage(self, text: str) -> None:
        self.check()
        self.status = text

    def advance(self, text: str, done: float) -> None:
        self.stage(text)
        self.progress = min(1.0, done)

    def update(self, **changes: Any) -> None:
        """Set attributes, and wake any thread that is waiting for the job to change."""
        with self._changed:
            vars(self).update(changes)
            self._changed.notify_all()

    def cancel(self, reason: str = "") -> None:
        """Stop the work, and keep its latest partial result."""
        if self.is_running:
            self.stop_reason = reason
        self.update(is_cancelled=not self._is_done, is_fitting=False)

    def curve_detail(self) -> str:
        """Return how often the fit should report its training curves at the current pace."""
        if self.is_paused:
            return EVERY_ROUND
        return AFTERWARDS if self.pace == FULL_SPEED else SOME_ROUNDS

    def may_work_ahead(self) -> bool:
        """Allow a second thread, except on a shared app, whose queue gives a job one core."""
        return not host.is_shared()

    def expect(self, erasure: Erasure) -> None:
        self.on_expected(erasure)

    def curves(self, curves: Curves) -> None:
        if self.preview.curves is None:
            self.is_fitting = True
        self.update(preview=Preview(curves))

    def step(self, step: Step) -> bool:
        """Report one round of the fit, and return True if the fit should continue."""
        curves = self.preview.curves
        if curves is None:  # the method has no rounds to watch
            return super().step(step)
        self.stage(round_headline(curves, curves.points[-1]))
        if step.stop_reason:
            self.is_fitting = False
            self.on_last_round()
            return False
        return self.after_round(step.round, self.request.stopped)

    def early(self, erasure: Erasure, audits: Sequence[ConceptAudit]) -> None:
        """Add the eraser and the first scores to the preview, before the audit is complete."""
        self.update(preview=Preview(self.preview.curves, erasure, tuple(audits)))

    def step_once(self) -> None:
        """Let the fit run one more round and then pause. A round in progress counts."""
        self.update(is_paused=True, _granted_round=max(self._granted_round, self._round) + 1)

    def after_round(self, round: int, limit: int | None) -> bool:
        """Wait as long as the job's pace requires, and return True if the fit should continue."""
        seconds = _WATCHED_ROUND_SECONDS
        if self._has_short_steps:
            seconds *= _FIRST_ROUND_SHARE if round == 1 else _SHORT_ROUND_SHARE
        with self._changed:
            self._round = round
            self.is_fitting &= round != limit
            while self.is_fitting and round >= self._granted_round:
                remaining = self._round_began + seconds - time.monotonic()
                if not self.is_paused and (
                    self.pace == FULL_SPEED or remaining <= 0 or QUEUE.is_busy
                ):
                    break
                if self.is_paused and not QUEUE.rest(self.ticket) and QUEUE.is_busy:
                    self.is_paused = False  # too large to stay paused while others wait
                    break
                self._changed.wait(_WATCHED_ROUND_SECONDS if self.is_paused else remaining)
            should_continue = self.is_fitting
            if not should_continue:
                self._last_round = round
        QUEUE.enter(self.ticket, self._raise_if_cancelled)
        # A round that was late is made up for by the next ones, so that the game keeps its length.
        now, due = time.monotonic(), self._round_began + seconds
        self._round_began = due if round > 1 and 0 < now - due < _MOST_LATE_SECONDS else now
        return should_continue
