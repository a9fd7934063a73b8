"""Timing, and what a benchmark reports."""

import re
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from erasure.utils.arrays import Array


class Figure(NamedTuple):
    name: str
    measured: str
    target: str
    met: bool


def seconds(work: Callable[[], object], repeats: int = 5) -> float:
    """The median, after a warm-up and a pause in which other libraries' threads fall asleep."""
    work()
    time.sleep(0.3)
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def median_of_five(run: Callable[[], tuple[float, float]]) -> tuple[float, float, float]:
    """Of runs that each time two things in turn: the ratio of the first to the second, and each."""
    runs = np.array([run() for _ in range(5)])
    first, second = np.median(runs, axis=0)
    return float(np.median(runs[:, 0] / runs[:, 1])), float(first), float(second)


def memory_of(field: str, process: int | str = "self") -> int:
    """In bytes, on Linux: VmRSS is now, VmHWM the peak, and RssAnon leaves out mapped files."""
    (kilobytes,) = re.findall(rf"{field}:\s*(\d+)", Path(f"/proc/{process}/status").read_text())
    return 1024 * int(kilobytes)


def embeddings(rows: int, dimensions: int, dtype: type = np.float32) -> tuple[Array, Array]:
    """Two classes in vectors with a decaying spectrum, like an encoder's."""
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=rows)
    vectors = rng.standard_normal((rows, dimensions), dtype=np.float32)
    vectors[labels == 1] += rng.standard_normal(dimensions) * 0.3
    vectors *= np.arange(1, dimensions + 1) ** -0.4
    return vectors.astype(dtype, copy=False), labels
