"""Compare erasure within clusters with Harmony, on synthetic batches with unequal mixtures.

python -m benchmarks.batches
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
from sklearn.neighbors import NearestNeighbors

from benchmarks.measuring import Figure, seconds
from erasure import LEACE
from erasure.utils.arrays import Array

DIMENSIONS = 50
# The number of rows, and each batch's mixture of the types.
CASES = {
    "2 types in 3 batches": (3000, [[1, 0], [0, 1], [1, 1]]),
    "5 types in 3 batches": (10_000, [[8, 4, 1, 1, 1], [1, 1, 8, 4, 1], [1, 2, 1, 2, 8]]),
    "10 types in 4 batches": (
        20_000,
        [np.roll([8, 6, 4, 2, 1, 1, 1, 1, 1, 1], 3 * b) for b in range(4)],
    ),
}
MOST_POINTS_BEHIND, LEAST_SPEED_UP = 2, 5


def synthetic_batches(rows: int, mixtures: Array, seed: int = 0) -> tuple[Array, Array, Array]:
    """Return vectors, batches and types. Each batch adds an offset, and the noise is uneven."""
    rng = np.random.default_rng(seed)
    shares = mixtures / mixtures.sum(axis=1, keepdims=True)
    batches = rng.integers(len(shares), size=rows)
    types = (rng.random((rows, 1)) > shares.cumsum(axis=1)[batches, :-1]).sum(axis=1)
    centres = rng.normal(size=(shares.shape[1], DIMENSIONS))
    offsets = 0.6 * rng.normal(size=(len(shares), DIMENSIONS))
    noise = rng.normal(size=(rows, DIMENSIONS)) * np.geomspace(1.5, 0.6, DIMENSIONS)
    return centres[types] + offsets[batches] + noise, batches, types


def neighbour_shares(vectors: Array, batches: Array, types: Array) -> tuple[float, float]:
    """Return the percentages of the 10 nearest neighbours with the same batch and the same type."""
    nearest = NearestNeighbors(n_neighbors=11).fit(vectors).kneighbors(vectors[:3000])[1][:, 1:]
    same_batch, same_type = (100 * np.mean(y[nearest] == y[:3000, None]) for y in (batches, types))
    return same_batch, same_type


def harmony(vectors: Array, batches: Array) -> Array:
    import harmonypy

    labels = {"batch": batches.astype(str)}
    return np.asarray(harmonypy.run_harmony(vectors, labels, "batch", verbose=False).Z_corr)


def within_clusters(vectors: Array, batches: Array) -> Array:
    return LEACE().fit(vectors, batches, within="clusters").transform(vectors)


def batch_removal() -> Iterator[Figure]:
    for title, (rows, mixtures) in CASES.items():
        vectors, batches, types = synthetic_batches(rows, np.array(mixtures))
        runs = [partial(method, vectors, batches) for method in (within_clusters, harmony)]
        outputs = [*(run() for run in runs), LEACE().fit_transform(vectors, batches), vectors]
        shares = np.array([neighbour_shares(output, batches, types) for output in outputs])
        for name, sign, (ours, theirs, plain, before) in zip(
            ("batch", "type"), (1, -1), shares.T, strict=True
        ):
            yield Figure(
                f"Within clusters, {title}: neighbours of the same {name}",
                f"{ours:.1f}% (Harmony {theirs:.1f}%, plain {plain:.1f}%, before {before:.1f}%)",
                f"at most {MOST_POINTS_BEHIND} points worse than Harmony",
                sign * (ours - theirs) <= MOST_POINTS_BEHIND,
            )
        ours, theirs = (seconds(run, repeats=3) for run in runs)
        yield Figure(
            f"Within clusters, {title}: time for {rows:,} rows",
            f"{ours:.3f} s (Harmony {theirs:.3f} s), {theirs / ours:.1f} times as fast",
            f"at least {LEAST_SPEED_UP} times as fast",
            theirs >= LEAST_SPEED_UP * ours,
        )


if __name__ == "__main__":
    for figure in batch_removal():
        print(f"{figure.name}: {figure.measured}. {'Met' if figure.met else 'MISSED'}.")
