"""Least squares on whitened rows, to which a quiet direction is as plain as a loud one."""

from collections.abc import Callable

import numpy as np

from erasure.dataset.concept import Concept
from erasure.utils.arrays import Array, row_chunks

# A spread under the precision to this power is taken for rounding: 1e-6, or in float64 2e-14.
_USABLE_DIGITS = 0.87


def whitener(rows: Array) -> Callable[[Array], Array]:
    """Gives these rows a variance of 1 in every direction that their precision carries."""
    centre, peak = rows.mean(axis=0, dtype=np.float64), np.abs(rows).max(axis=0).astype(np.float64)
    peak[peak == 0] = 1
    # QR, because a Gram matrix would square the quiet directions out of reach.
    factor, is_single = np.empty((0, len(centre) + 1)), True
    for chunk in row_chunks(len(rows), len(centre), least=4 * len(centre)):
        block = (rows[chunk] - centre) / peak
        # The column of ones takes up what rounding left of the mean.
        stacked = np.vstack([factor, np.c_[np.ones(len(block)), block]])
        factor = np.asarray(np.linalg.qr(stacked, mode="r"))
        with np.errstate(over="ignore"):
            is_single &= bool((rows[chunk].astype(np.float32) == rows[chunk]).all())
    factor = factor[1:, 1:] / np.sqrt(len(rows))
    # A column's rounding error grows with its size, not with its spread.
    size = np.hypot(np.linalg.norm(factor, axis=0), centre / peak)
    size[size == 0] = 1
    _, spreads, axes = np.linalg.svd(factor / size, full_matrices=False)
    kept = spreads > np.finfo(np.float32 if is_single else np.float64).eps ** _USABLE_DIGITS
    weights = axes[kept].T / spreads[kept] / (size * peak)[:, None]

    def whiten(new: Array) -> Array:
        chunks = row_chunks(len(new), len(centre), least=128)
        return np.vstack([((new[c] - centre) @ weights).astype(np.float32) for c in chunks])

    return whiten


def least_squares(white: Array, concept: Concept, test: Array) -> Array:
    values = concept.values
    targets = np.column_stack([values == code for code in range(len(concept.classes))] or [values])
    mean, spread = targets.mean(axis=0), targets.std() or 1
    weights = white.T @ ((targets - mean) / spread / len(white)).astype(np.float32)
    return np.asarray((test @ weights).astype(float) * spread + mean)
