"""The cores and memory that this process may use, which in a container are not the machine's."""

import re
from contextlib import suppress
from pathlib import Path

import psutil
from joblib import cpu_count

_CGROUP = Path("/sys/fs/cgroup")
# A container's limit, its use, and the line for the part of that which can be taken back.
_COUNTERS = (
    ("memory.max", "memory.current", "memory.stat", "inactive_file"),
    (
        "memory/memory.limit_in_bytes",
        "memory/memory.usage_in_bytes",
        "memory/memory.stat",
        "total_inactive_file",
    ),
)


def cores() -> int:
    return int(cpu_count())


def free_memory() -> int:
    """In bytes."""
    free = int(psutil.virtual_memory().available)
    for *names, cached in _COUNTERS:
        with suppress(OSError, ValueError):  # no such container, or a limit of "max"
            limit, used, lines = ((_CGROUP / name).read_text() for name in names)
            spare = sum(map(int, re.findall(rf"^{cached} (\d+)", lines, re.MULTILINE)))
            free = min(free, int(limit) - int(used) + spare)
    return free
