"""Work that is done once for a data set, whoever asks, and is freed with it."""

import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

T = TypeVar("T")

_shelves: WeakKeyDictionary[object, tuple[threading.RLock, dict[Hashable, Any]]] = (
    WeakKeyDictionary()
)
_shelving = threading.Lock()


def remembered(owner: object, key: Hashable, compute: Callable[[], T], most: int = 12) -> T:
    """Keeps the latest few. A value must not refer to its owner, or neither is ever freed."""
    with _shelving:
        lock, kept = _shelves.setdefault(owner, (threading.RLock(), {}))
    with lock:
        kept[key] = value = kept.pop(key) if key in kept else compute()
        if len(kept) > most:
            del kept[next(iter(kept))]
        return value
