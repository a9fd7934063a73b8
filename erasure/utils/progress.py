"""Progress of reading and encoding, with an estimate of the time left."""

import threading
import time
from collections.abc import Callable

# Gets a line of text and the share done. It may raise, to stop the work.
ProgressCallback = Callable[[str, float], None]

_STEADY_SECONDS = 1.0
# Set by the command line and the app, which report for themselves. In a user's own program, other
# libraries' logs and progress bars stay as that program has them.
OWNS_PROCESS = threading.Event()


def silent(text: str, done: float) -> None:
    """Report to nobody."""


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def with_time_left(progress: ProgressCallback) -> ProgressCallback:
    """The clock starts now."""
    start = time.monotonic()

    def timed(text: str, done: float) -> None:
        spent = time.monotonic() - start
        if spent >= _STEADY_SECONDS and 0 < done < 1:
            text += f", about {duration(spent * (1 - done) / done)} left"
        progress(text, done)

    return timed
