"""An in-memory cache that is safe to use from several threads.

There is one for the process, one for each visitor of the app, and one for each data set or result,
which is freed together with it.
"""

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

T = TypeVar("T")


@dataclass(eq=False)
class _Entry:
    key: Any
    value: Any = None
    is_ready: bool = False
    lock: threading.RLock = field(default_factory=threading.RLock)


class Cache:
    """A cache of the most recently used values of each kind. Keys need not be hashable."""

    def __init__(self) -> None:
        self._entries: dict[Hashable, list[_Entry]] = {}  # by kind, the latest last
        self._lock = threading.Lock()

    def _find(self, kind: Hashable, key: Any) -> _Entry | None:
        return next((entry for entry in self._entries.get(kind, ()) if entry.key == key), None)

    def get(self, kind: Hashable, key: Any, compute: Callable[[], T], most: int = 1) -> T:
        """Return the cached value, computing it only once however many threads ask for it.

        The cache keeps the `most` latest values of this kind.
        """
        with self._lock:
            entry = self._find(kind, key) or _Entry(key)
            others = [other for other in self._entries.get(kind, ()) if other is not entry]
            self._entries[kind] = [*others, entry][-most:]
        with entry.lock:
            if not entry.is_ready:
                entry.value, entry.is_ready = compute(), True
        value: T = entry.value
        return value

    def peek(self, kind: Hashable, key: Any) -> Any:
        """Return the value if it is ready, and None otherwise."""
        with self._lock:
            entry = self._find(kind, key)
        return entry.value if entry else None

    def discard(self, kind: Hashable) -> None:
        with self._lock:
            self._entries.pop(kind, None)


PROCESS_CACHE = Cache()

_caches: WeakKeyDictionary[object, Cache] = WeakKeyDictionary()
_caches_lock = threading.Lock()


def cache_of(owner: object) -> Cache:
    """Return the cache that is freed with its owner. No value in it may refer to the owner."""
    with _caches_lock:
        return _caches.setdefault(owner, Cache())


def remembered(owner: object, key: Any, compute: Callable[[], T], most: int = 12) -> T:
    """Return a value from the owner's cache, which keeps the `most` recently used."""
    return cache_of(owner).get(None, key, compute, most)
