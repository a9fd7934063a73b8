"""Score an erasure with scikit-learn's stock probes on held-out rows.

The other authors' methods in docs/results.md were scored in the same way.
"""

from typing import Any, NamedTuple

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC

from erasure.utils.arrays import Array

_KERNEL_ROWS, _NEIGHBOUR_ROWS = 2500, 2000


class Judged(NamedTuple):
    """Four probes' accuracies, the nearest neighbours kept and the task's accuracy, in per cent."""

    kernel: float
    mlp: float
    neighbours: float
    trees: float
    kept: float
    task: float

    @property
    def strongest(self) -> float:
        return max(self.kernel, self.mlp, self.neighbours)


def fit_probe_and_test_rows(rows: int, seed: int) -> list[Array]:
    """Split the rows at random: 50% for the eraser, 25% for the probes and 25% for testing."""
    return np.split(np.random.default_rng(seed).permutation(rows), [rows // 2, 3 * rows // 4])


def _neighbours_kept(before: Array, after: Array) -> float:
    """Return the percentage of each row's 10 nearest neighbours that are still among them."""
    finder = NearestNeighbors(n_neighbors=10, metric="cosine")
    old, new = (finder.fit(v).kneighbors(return_distance=False) for v in (before, after))
    return 100 * float((old[:, :, None] == new[:, None, :]).any(axis=2).mean())


def judge(before: Array, after: Array, labels: Array, task: Array | None, seed: int) -> Judged:
    """Train the stock probes on the erased vectors, and return their scores on the test rows."""
    _, probe, test = fit_probe_and_test_rows(len(before), seed)
    scaled = after / after[probe].std()

    def score(model: Any, truth: Array = labels, rows: Array = probe) -> float:
        return 100 * float(model.fit(scaled[rows], truth[rows]).score(scaled[test], truth[test]))

    return Judged(
        score(SVC(), rows=probe[:_KERNEL_ROWS]),
        score(MLPClassifier((128,), early_stopping=True, random_state=seed)),
        score(KNeighborsClassifier(15, metric="cosine")),
        score(HistGradientBoostingClassifier(random_state=seed)),
        _neighbours_kept(before[test[:_NEIGHBOUR_ROWS]], after[test[:_NEIGHBOUR_ROWS]]),
        np.nan if task is None else score(LogisticRegression(C=0.01, max_iter=1000), task),
    )
