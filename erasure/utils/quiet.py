"""Hide other libraries' warnings while we call them, and leave the user's filters as they were."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

_lock, _saved_filters = threading.Lock(), ExitStack()
_users = 0


@contextmanager
def without_warnings() -> Iterator[None]:
    """Ignore warnings inside the block.

    Python's own `catch_warnings` restores the wrong filters if two threads overlap. So the first
    thread to enter saves them, and the last to leave restores them.
    """
    global _users
    with _lock:
        if _users == 0:
            _saved_filters.enter_context(warnings.catch_warnings(action="ignore"))
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if _users == 0:
                _saved_filters.close()
