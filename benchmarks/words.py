"""Time the loading and the searching of a large vocabulary."""

import tempfile
import tracemalloc
from collections.abc import Iterator
from pathlib import Path

from benchmarks import word_file
from benchmarks.measuring import Figure, embeddings, seconds
from erasure import LEACE
from erasure.metrics.words.space import Space


def word_vectors() -> Iterator[Figure]:
    """Time the loading of 400,000 word vectors against gensim, and measure its memory."""
    words, dimensions = 400_000, 300
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "words.vec"
        word_file.write(path, words, dimensions)
        runs = [[word_file.measure(name, path) for name in ("erasure", "gensim")] for _ in range(5)]
    ours, theirs = sorted(runs, key=lambda run: run[1].seconds / run[0].seconds)[2]
    faster, share = theirs.seconds / ours.seconds, ours.peak_bytes / (4 * words * dimensions)
    yield Figure(
        "Loading 400,000 x 300 word vectors from text, against gensim",
        f"{faster:.1f} times faster ({ours.seconds:.1f} s against {theirs.seconds:.1f} s)",
        "at least 3, with the same result",
        faster >= 3 and ours.digest == theirs.digest,
    )
    measured = f"{share:.2f} of the array ({ours.peak_bytes / 1e6:.0f} MB)"
    yield Figure("The process's peak memory while loading them", measured, "at most 2", share <= 2)


def neighbours() -> Iterator[Figure]:
    """Time the search for a word's nearest neighbours before and after erasure."""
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
