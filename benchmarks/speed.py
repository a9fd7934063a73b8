"""Speed and memory targets, as ratios within one run. Exits with 1 if one is missed.

python -m benchmarks.speed
"""

import statistics
import sys
import time
import tracemalloc
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from erasure import RLACE
from erasure.arrays import Array


class Figure(NamedTuple):
    name: str
    measured: str
    target: str
    met: bool


def seconds(work: Callable[[], object], repeats: int = 7) -> float:
    """The median, after a warm-up and a pause in which other libraries' threads fall asleep."""
    work()
    time.sleep(0.3)
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def embeddings(rows: int, dimensions: int, dtype: type = np.float32) -> tuple[Array, Array]:
    """Two classes in vectors with a decaying spectrum, like an encoder's."""
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=rows)
    vectors = rng.standard_normal((rows, dimensions), dtype=np.float32)
    vectors += np.outer(labels, rng.standard_normal(dimensions) * 0.3)
    return (vectors * np.arange(1, dimensions + 1) ** -0.4).astype(dtype), labels


def passes() -> Iterator[Figure]:
    vectors, labels = embeddings(7000, 768)
    one_pass = seconds(lambda: vectors @ vectors[0], repeats=301)
    fit = seconds(lambda: RLACE(device="cpu").fit(vectors, labels))
    measured = f"{fit / one_pass:.0f} passes ({fit:.3f} s; a pass takes {one_pass * 1e3:.2f} ms)"
    yield Figure("R-LACE, 7,000 x 768", measured, "at most 600", fit / one_pass <= 600)


def memory() -> Iterator[Figure]:
    dimensions = 10_000
    vectors, labels = embeddings(500, dimensions)
    for rank in (1, 3):
        # tracemalloc sees NumPy's arrays, and the profiler sees torch's.
        tracemalloc.start()
        with torch.profiler.profile(profile_memory=True) as profile:
            RLACE(rank, device="cpu").fit(vectors, labels)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        peak += max(event.cpu_memory_usage for event in profile.events())
        share = peak / (4 * dimensions**2)
        measured = f"{share:.2f} of a float32 D x D array ({peak / 1e6:.0f} MB)"
        yield Figure(f"R-LACE's memory, 500 x 10,000, rank {rank}", measured, "under 1", share < 1)


BENCHMARKS = (passes, memory)


def main() -> int:
    threads = torch.get_num_threads()
    print(f"{threads} threads, for NumPy and torch alike")
    missed = 0
    with threadpool_limits(threads):
        for benchmark in BENCHMARKS:
            for figure in benchmark():
                missed += not figure.met
                outcome = "met" if figure.met else "MISSED"
                print(f"{figure.name}: {figure.measured}; target {figure.target}: {outcome}")
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main())
