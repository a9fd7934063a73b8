"""Helpers that time work, measure memory and draw synthetic data for the benchmarks."""

import re
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from erasure.utils.arrays import Array


class Figure(NamedTuple):
    """One row of the benchmark table, with a measurement, its target and whether that was met."""

    name: str
    measured: str
    target: str
    met: bool


def seconds(work: Callable[[], object], repeats: int = 5) -> float:
    """Return the median time that `work` takes.

    The timing starts after one warm-up call, and a pause in which other libraries' threads go idle.
    """
    work()
    time.sleep(0.3)
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def median_of_five(run: Callable[[], tuple[float, float]]) -> tuple[float, float, float]:
    """Call `run` five times, and return the median ratio of its two timings and each median."""
    runs = np.array([run() for _ in range(5)])
    first, second = np.median(runs, axis=0)
    return float(np.median(runs[:, 0] / runs[:, 1])), float(first), float(second)


def memory_of(field: str, process: int | str = "self") -> int:
    """Return a process's memory in bytes, from Linux's /proc.

    The field VmRSS is the current size, VmHWM is the peak, and RssAnon leaves out mapped files.
    """
    (kilobytes,) = re.findall(rf"{field}:\s*(\d+)", Path(f"/proc/{process}/status").read_text())
    return 1024 * int(kilobytes)


def embeddings(rows: int, dimensions: int, dtype: type = np.float32) -> tuple[Array, Array]:
    """Draw vectors and labels of two classes, with a decaying spectrum like that of an encoder."""
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=rows)
    vectors = rng.standard_normal((rows, dimensions), dtype=np.float32)
    vectors[labels == 1] += rng.standard_normal(dimensions) * 0.3
    vectors *= np.arange(1, dimensions + 1) ** -0.4
    return vectors.astype(dtype, copy=False), labels
