"""Work in a thread, so that a click or a change of page does not end it."""

import logging
import threading
from collections.abc import Callable
from functools import cache
from importlib import import_module

from erasure.dataset import Dataset
from erasure.errors import ConnectionTrouble, InputError
from erasure.experiment.callbacks import Callbacks, Cancelled
from erasure.methods.registry import METHODS
from pages._ui.session.queue import QUEUE

_log = logging.getLogger(__name__)
_DRAWING_SECONDS = 1.5
_importing = threading.Lock()


def _import_the_slow_modules() -> None:
    with _importing:  # `cache` lets two first callers through
        import_module("erasure.experiment.live")
        import_module("erasure.experiment.compare")
        for info in METHODS.values():
            info.load()


@cache
def warm_up_soon() -> threading.Thread:
    """Once the browser has drawn the first picture, for which it needs the processor too."""
    timer = threading.Timer(_DRAWING_SECONDS, warm_up)
    timer.daemon = True
    timer.start()
    return timer


@cache
def warm_up() -> threading.Thread:
    """Load torch and scikit-learn behind the first picture.

    Join it before importing either: two threads importing at once can see half a module.
    """
    thread = threading.Thread(target=_import_the_slow_modules, daemon=True)
    thread.start()
    return thread


class Job(Callbacks):
    """The worker writes `status`, `progress` and `error`; the page polls them."""

    needs_solver = True

    def __init__(self) -> None:
        self._status = "Loading the solver"
        self.progress = 0.0
        self.error: str | None = None
        self.may_retry = True  # False if the same request would fail in the same way
        self.running = False
        self.was_cancelled = False

    @property
    def status(self) -> str:
        place = QUEUE.place(self)
        return (
            f"The server is busy. You are number {place} in the queue." if place else self._status
        )

    @status.setter
    def status(self, text: str) -> None:
        self._status = text

    def start(self, work: Callable[[], object]) -> None:
        self.running = True
        threading.Thread(target=self._run, args=(work,), daemon=True).start()

    def _run(self, work: Callable[[], object]) -> None:
        try:
            QUEUE.enter(self, self.check)
            if self.needs_solver:
                warm_up().join()
            work()
        except Cancelled:
            pass
        except InputError as error:
            self.may_retry = isinstance(error, ConnectionTrouble)
            self.error = str(error)
        except Exception as error:
            _log.exception("A job failed")
            self.error = f"Something went wrong ({error!r}). The server's log has the details."
        finally:
            QUEUE.leave(self)
            self.running = False

    def take_head_start(self, data: Dataset) -> None:
        """Between the click and the page's next drawing."""

    def milestone(self) -> object:
        """When this changes, the whole page is drawn again."""
        return None

    def cancel(self) -> None:
        self.was_cancelled = True

    def check(self) -> None:
        if self.was_cancelled:
            raise Cancelled

    def stage(self, text: str) -> None:
        self.check()
        self.status = text

    def advance(self, text: str, done: float) -> None:
        self.stage(text)
        self.progress = min(1.0, done)
