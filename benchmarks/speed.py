"""Speed and memory targets, as ratios within one run. Exits with 1 if one is missed.

python -m benchmarks.speed [NAME ...]
"""

import sys
import tempfile
import tracemalloc
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import torch
from concept_erasure import LeaceEraser
from threadpoolctl import threadpool_limits

from benchmarks import real_data, word_file
from benchmarks.images import photographs, pixels
from benchmarks.measuring import Figure, embeddings, seconds
from erasure import LEACE, RLACE
from erasure.errors import counted
from erasure.methods.game.paper import STEPS_A_ROUND
from erasure.words.space import Space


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


def leace() -> Iterator[Figure]:
    for rows, dimensions, target in ((10_000, 768, 2), (2_000, 2_500, 8)):
        for dtype in (np.float32, np.float64):
            vectors, labels = embeddings(rows, dimensions, dtype)
            ours = seconds(partial(LEACE().fit, vectors, labels))
            tensors = torch.from_numpy(vectors), torch.from_numpy(labels)
            theirs = seconds(partial(LeaceEraser.fit, *tensors), repeats=3)
            yield Figure(
                f"LEACE against concept-erasure, {rows:,} x {dimensions:,}, {dtype.__name__}",
                f"{theirs / ours:.1f} times faster ({ours:.2f} s against {theirs:.2f} s)",
                f"at least {target}",
                theirs / ours >= target,
            )


def solvers() -> Iterator[Figure]:
    data = real_data.glove()
    vectors, labels = data.vectors[::2], data.columns["gender"][::2]
    fast, paper = RLACE(tol=0.02, device="cpu"), RLACE(solver="paper", tol=0.02, device="cpu")
    ours = seconds(partial(fast.fit, vectors, labels), repeats=101)
    in_full = seconds(partial(RLACE(device="cpu").fit, vectors, labels))
    theirs = seconds(partial(paper.fit, vectors, labels), repeats=3)
    yield Figure(
        "R-LACE against solver='paper', GloVe 7,500 x 100, to a gap_left of 0.02",
        f"{theirs / ours:.0f} times faster ({ours:.3f} s for {counted(fast.n_rounds_, 'round')} "
        f"against {theirs:.1f} s for {paper.n_rounds_ * STEPS_A_ROUND:,} steps; going on to "
        f"1e-6 takes it {in_full:.3f} s)",
        "at least 100",
        theirs / ours >= 100 and fast.stop_reason_ == paper.stop_reason_ == "converged",
    )


def word_vectors() -> Iterator[Figure]:
    words, dimensions = 400_000, 300
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "words.vec"
        word_file.write(path, words, dimensions)
        ours, theirs = (word_file.measure(loader, path) for loader in ("erasure", "gensim"))
    faster, share = theirs.seconds / ours.seconds, ours.peak_bytes / (4 * words * dimensions)
    yield Figure(
        "Loading 400,000 x 300 word vectors from text, against gensim",
        f"{faster:.1f} times faster ({ours.seconds:.1f} s against {theirs.seconds:.1f} s)",
        "at least 3, with the same result",
        faster >= 3 and ours.digest == theirs.digest,
    )
    measured = f"{share:.2f} of the array ({ours.peak_bytes / 1e6:.0f} MB)"
    yield Figure("The whole process's peak memory for that", measured, "at most 2", share <= 2)


def neighbours() -> Iterator[Figure]:
    vectors, labels = embeddings(400_000, 300)
    eraser = LEACE().fit(vectors[:5000], labels[:5000]).eraser_
    tracemalloc.start()
    space = Space(vectors, eraser)
    space.neighbours(0)
    share = tracemalloc.get_traced_memory()[1] / vectors.nbytes
    tracemalloc.stop()
    one_pass = seconds(lambda: vectors @ vectors[0], repeats=21)
    search = seconds(lambda: space.neighbours(0), repeats=21)
    yield Figure(
        "A word's neighbours before and after, among 400,000 x 300",
        f"{search / one_pass:.2f} passes ({search * 1e3:.0f} ms), in {share:.0%} more memory",
        "at most 1.5 passes, and no copy",
        search / one_pass <= 1.5 and share < 0.25,
    )


BENCHMARKS = (passes, memory, leace, solvers, word_vectors, neighbours, pixels, photographs)


def main(names: list[str]) -> int:
    if unknown := set(names) - {benchmark.__name__ for benchmark in BENCHMARKS}:
        sys.exit(f"No benchmark is called {unknown.pop()}.")
    threads = torch.get_num_threads()
    print(f"{threads} threads, for NumPy and torch alike")
    missed = 0
    with threadpool_limits(threads):
        for benchmark in [b for b in BENCHMARKS if b.__name__ in names] if names else BENCHMARKS:
            for figure in benchmark():
                missed += not figure.met
                outcome = "met" if figure.met else "MISSED"
                print(f"{figure.name}: {figure.measured}; target {figure.target}: {outcome}")
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
