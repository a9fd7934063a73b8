"""What a piece of code takes from the machine, wherever and in whichever library it does so."""

import os
import re
import sys
import tracemalloc
from contextlib import contextmanager
from pathlib import Path

from tests.conftest import unavailable

_write_logs = []


def _log_writes(event, arguments):
    if _write_logs and event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR):
        _write_logs[-1].append(str(arguments[0]))


sys.addaudithook(_log_writes)


@contextmanager
def nothing_written():
    _write_logs.append(written := [])
    try:
        yield
    finally:
        _write_logs.pop()
    assert [path for path in written if "__pycache__" not in path] == []


def _most_resident():
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])


@contextmanager
def memory_below(limit):
    """tracemalloc sees arrays that are never touched; the kernel sees torch's and Arrow's."""
    if not (reset := Path("/proc/self/clear_refs")).exists():
        unavailable("This system cannot reset a process's peak memory")
    reset.write_text("5")
    before = _most_resident()
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < limit
    finally:
        tracemalloc.stop()
    assert _most_resident() - before < limit
