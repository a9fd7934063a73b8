"""Progress of reading and encoding, with an estimate of the time left."""

import threading
import time
from collections.abc import Callable

# A function that takes a line of text and the fraction of the work done.
# It may raise an exception to stop the work.
ProgressCallback = Callable[[str, float], None]

_STEADY_SECONDS = 1.0
# The command line and the app set this, because they report progress themselves. Without it, as
# in a user's own program, other libraries' logs and progress bars are left as they are.
OWNS_PROCESS = threading.Event()


def silent(text: str, done: float) -> None:
    """Ignore a progress report."""


def duration(seconds: float) -> str:
    """Format a duration in seconds, minutes or hours, whichever suits its length."""
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def with_time_left(progress: ProgressCallback) -> ProgressCallback:
    """Wrap a callback so that its text ends with the estimated time left, timed from this call."""
    start = time.monotonic()

    def timed(text: str, done: float) -> None:
        spent = time.monotonic() - start
        if spent >= _STEADY_SECONDS and 0 < done < 1:
            text += f", about {duration(spent * (1 - done) / done)} left"
        progress(text, done)

    return timed
