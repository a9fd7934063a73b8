"""Ridge probes for any number of targets, from one decomposition of the training rows."""

from collections.abc import Callable

import numpy as np

from erasure.dataset.split import row_digests
from erasure.utils.arrays import Array, row_chunks

_PENALTIES = np.logspace(-4, 2, 13)  # times the number of rows, for standardised features
_SMALLEST_VARIANCE = 1e-7  # as a share of the largest; anything smaller is rounding error


class RidgeProbes:
    """Predicts the test rows' targets from those of the training rows.

    This is scikit-learn's RidgeCV with generalised cross-validation, except that the decomposition
    is kept. Targets can then come one column at a time, and never all need to be in memory.
    """

    def __init__(self, features: Callable[[Array], Array], train: Array, test: Array) -> None:
        """Decompose the training rows. `features` returns the scaled features of some rows."""
        width = features(train[:1]).shape[1]
        X = np.empty((len(train), width), np.float32)
        for chunk in row_chunks(len(train), width, least=128):
            X[chunk] = features(train[chunk])
        # Duplicates would pass for independent evidence that a small penalty is safe.
        self._distinct_rows = len(np.unique(row_digests(X)))
        mean = X.mean(axis=0, dtype=np.float64).astype(np.float32)
        X -= mean
        is_wide = width > len(train)
        variances, axes = np.linalg.eigh((X @ X.T if is_wide else X.T @ X).astype(np.float64))
        is_kept = variances > _SMALLEST_VARIANCE * max(variances[-1], 0)
        self._variances, axes = variances[is_kept], axes[:, is_kept].astype(np.float32)
        lengths = np.sqrt(self._variances).astype(np.float32)
        self._train = axes if is_wide else X @ axes / lengths  # its columns are orthonormal
        self._test = np.empty((len(test), len(lengths)), np.float32)
        for chunk in row_chunks(len(test), width, least=128):
            block = features(test[chunk]).astype(np.float32) - mean
            self._test[chunk] = block @ X.T @ axes if is_wide else block @ axes * lengths

    def predict(self, targets: Array) -> Array:
        """Return the predictions for one column's centred targets, which share a penalty."""
        loadings = self._train.T @ targets.astype(np.float32)
        explained = np.square(loadings, dtype=np.float64).sum(axis=1)
        penalties = _PENALTIES * len(targets)
        shares = self._variances / (self._variances + penalties[:, None])
        total = np.square(targets).sum()
        errors = max(total - explained.sum(), 1e-6 * total) + np.square(1 - shares) @ explained
        freedom = np.maximum(self._distinct_rows - 1 - shares.sum(axis=1), 1e-9)
        penalty = penalties[np.argmin(errors / freedom**2)]
        weights = loadings / (self._variances + penalty)[:, None]
        return np.asarray(self._test @ weights.astype(np.float32))
