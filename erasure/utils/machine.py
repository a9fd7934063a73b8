"""The cores and memory that this process may use.

A container, systemd or Slurm can each limit them, in this process's own control group or in any
group above it.
"""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

import psutil
from joblib import cpu_count

_CGROUP, _MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
# For each version of cgroups: the file with the limit, the file with the current use, and a
# pattern for the lines of memory.stat that count reclaimable cache.
_MEMORY_FILES = (
    ("memory.max", "memory.current", "(?:in)?active_file|slab_reclaimable"),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_(?:in)?active_file"),
)
_CPU_FILES = (("cpu.max",), ("cpu.cfs_quota_us", "cpu.cfs_period_us"))


def _groups(controller: str) -> Iterator[Path]:
    """Yield the folders of this process's control group and of every group above it."""
    with suppress(OSError):  # not Linux
        for line in _MEMBERSHIP.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                group = PurePosixPath(path.lstrip("/"))
                yield from (_CGROUP / controllers / each for each in (group, *group.parents))


def cores() -> int:
    """Return the number of cores that this process may use."""
    count = int(cpu_count())
    for group in _groups("cpu"):
        for names in _CPU_FILES:
            with suppress(OSError, ValueError):  # no such limit, or a limit of "max"
                quota, period = map(int, " ".join((group / n).read_text() for n in names).split())
                if quota > 0:
                    count = min(count, math.ceil(quota / period))
    return count


def free_memory() -> int:
    """Return the bytes that are free, or that hold a cache which the system would give up."""
    free = int(psutil.virtual_memory().available)
    for group in _groups("memory"):
        for *names, cached in _MEMORY_FILES:
            with suppress(OSError, ValueError):
                limit, used = (int((group / name).read_text()) for name in names)
                lines = (group / "memory.stat").read_text()
                cache = sum(map(int, re.findall(rf"^(?:{cached}) (\d+)", lines, re.MULTILINE)))
                free = min(free, limit - used + cache)
    return free
