"""NumPy makes the game's passes on a CPU, and torch's idle threads would spin against its own."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch

_lock = threading.Lock()
_usual: list[int] = []  # once for each user, so that one's limit is not another's usual number


@contextmanager
def one_torch_thread() -> Iterator[None]:
    with _lock:
        own = torch.get_num_threads()
        _usual.append(_usual[0] if _usual else own)
        torch.set_num_threads(1)
    try:
        yield
    finally:
        with _lock:
            torch.set_num_threads(_usual.pop())
