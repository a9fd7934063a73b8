"""Limit torch to one thread while the game runs.

On a CPU, NumPy makes the passes over the data, and torch's idle threads would compete with it.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch

_lock = threading.Lock()
# The original thread count, once for each active caller. A caller that starts while the limit is
# in force must restore the original count, and not the limit.
_usual: list[int] = []


@contextmanager
def one_torch_thread() -> Iterator[None]:
    with _lock:
        current = torch.get_num_threads()
        _usual.append(_usual[0] if _usual else current)
        torch.set_num_threads(1)
    try:
        yield
    finally:
        with _lock:
            torch.set_num_threads(_usual.pop())
