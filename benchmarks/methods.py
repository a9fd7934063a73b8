"""Measure the speed and the memory of R-LACE and LEACE."""

import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import torch
from concept_erasure import LeaceEraser
from sklearn.linear_model import LogisticRegression

from benchmarks import real_data
from benchmarks.measuring import Figure, embeddings, median_of_five, seconds
from erasure import LEACE, RLACE
from erasure.errors import counted
from erasure.methods.game.paper import STEPS_A_ROUND


def passes() -> Iterator[Figure]:
    """Time R-LACE in units of one matrix-vector product over the same data."""
    vectors, labels = embeddings(7000, 768)
    # Time the two alternately, because a pass takes three times longer when other programs compete
    # for the processor's cache.
    fit, one_pass = partial(RLACE(device="cpu").fit, vectors, labels), lambda: vectors @ vectors[0]
    ratio, ours, theirs = median_of_five(lambda: (seconds(fit), seconds(one_pass, 201)))
    yield Figure(
        "R-LACE, two classes, 7,000 x 768, in NumPy matrix-vector passes",
        f"{ratio:.0f} ({ours:.3f} s against {theirs * 1e3:.2f} ms)",
        "at most 200",
        ratio <= 200,
    )


def classes() -> Iterator[Figure]:
    """Time R-LACE on 28 classes against one logistic regression."""
    data = real_data.biographies()
    vectors, labels = data.vectors, data.columns["profession"]
    method, peer = RLACE(tol=1e-5, device="cpu"), LogisticRegression(max_iter=5000)
    ours, theirs = (seconds(partial(m.fit, vectors, labels)) for m in (method, peer))
    yield Figure(
        "R-LACE, 28 classes, 14,000 x 384, to 1e-5, against one LogisticRegression",
        f"{ours / theirs:.2f} of its time ({ours:.2f} s against {theirs:.2f} s)",
        "under 1",
        ours < theirs and method.gap_left_ <= 1e-5 and peer.n_iter_.max() < peer.max_iter,
    )


def peak_bytes(work: Callable[[], object]) -> int:
    """Return the peak memory of `work`, counting both NumPy's arrays and torch's tensors."""
    tracemalloc.start()
    with torch.profiler.profile(profile_memory=True) as profile:
        work()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    return peak + max((event.cpu_memory_usage for event in profile.events()), default=0)


def growth() -> Iterator[Figure]:
    """Measure R-LACE's time and memory with ten times the rows, and ten times the dimensions."""
    fit = RLACE(device="cpu").fit
    base = seconds(partial(fit, *embeddings(7000, 768)))
    for rows, dimensions in ((70_000, 768), (7000, 7680)):
        vectors, labels = embeddings(rows, dimensions)
        longer = seconds(partial(fit, vectors, labels)) / base
        share = peak_bytes(partial(fit, vectors, labels)) / vectors.nbytes
        yield Figure(
            f"R-LACE, from 7,000 x 768 to {rows:,} x {dimensions:,}",
            f"{longer:.1f} times the time ({longer * base:.2f} s), with extra memory of "
            f"{share:.2f} times the data",
            "at most 15 and 1.5",
            longer <= 15 and share <= 1.5,
        )


def memory() -> Iterator[Figure]:
    """Check that R-LACE needs less memory than one D x D array on wide data."""
    dimensions = 10_000
    vectors, labels = embeddings(500, dimensions)
    for rank in (1, 3):
        peak = peak_bytes(partial(RLACE(rank, device="cpu").fit, vectors, labels))
        share = peak / (4 * dimensions**2)
        measured = f"{share:.2f} of a float32 D x D array ({peak / 1e6:.0f} MB)"
        yield Figure(f"R-LACE's memory, 500 x 10,000, rank {rank}", measured, "under 1", share < 1)


def _in_turn(slow: Callable[[], object], quick: Callable[[], object]) -> tuple[float, float]:
    return seconds(slow, 1), seconds(quick)


def leace() -> Iterator[Figure]:
    """Time LEACE against the concept-erasure package."""
    for rows, dimensions, target in ((10_000, 768, 2), (2_000, 2_500, 8)):
        for dtype in (np.float32, np.float64):
            vectors, labels = embeddings(rows, dimensions, dtype)
            tensors = torch.from_numpy(vectors), torch.from_numpy(labels)
            fits = partial(LeaceEraser.fit, *tensors), partial(LEACE().fit, vectors, labels)
            ratio, theirs, ours = median_of_five(partial(_in_turn, *fits))
            yield Figure(
                f"LEACE against concept-erasure, {rows:,} x {dimensions:,}, {dtype.__name__}",
                f"{ratio:.1f} times faster ({ours:.2f} s against {theirs:.2f} s)",
                f"at least {target}",
                ratio >= target,
            )


def solvers() -> Iterator[Figure]:
    """Time R-LACE's fast solver against the paper's, to the same tolerance."""
    data = real_data.glove()
    vectors, labels = data.vectors[::2], data.columns["gender"][::2]
    fast, paper = RLACE(tol=0.02, device="cpu"), RLACE(solver="paper", tol=0.02, device="cpu")
    ours = seconds(partial(fast.fit, vectors, labels), repeats=101)
    in_full = seconds(partial(RLACE(device="cpu").fit, vectors, labels))
    theirs = seconds(partial(paper.fit, vectors, labels))
    yield Figure(
        "R-LACE against solver='paper', GloVe 7,500 x 100, until 2% of the difference between "
        "the class means remains",
        f"{theirs / ours:.0f} times faster ({ours:.3f} s for {counted(fast.n_rounds_, 'round')} "
        f"against {theirs:.1f} s for {paper.n_rounds_ * STEPS_A_ROUND:,} steps; going on to "
        f"1e-6 takes it {in_full:.3f} s)",
        "at least 100",
        theirs / ours >= 100 and fast.stop_reason_ == paper.stop_reason_ == "converged",
    )
