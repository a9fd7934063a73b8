"""Move images to a class by repainting only the pixels in which the classes differ.

A map between Gaussians changes every pixel and leaves ripples. Here, a Wiener filter built from the
target class's principal components predicts the pixels that differ from those that do not.
"""

import numpy as np

from erasure.methods.distributions.frame import leading_components
from erasure.methods.distributions.moves import AffineMaps
from erasure.utils.arrays import Array

_STANDARD_ERRORS = 3.5  # by which the means must differ for a pixel to be painted again
_DISTRUST = 1000.0  # a squared difference counts as this much noise in the pixel
_MODEL_COMPONENTS, _MOST_PATTERNS = 100, 96
_LOCAL_SHARE, _HELD_SHARE = 0.3, 0.9


def differs_locally(rows: Array, classes: Array, target: int) -> bool:
    """Return True if a few columns hold nearly all of the difference between the class means.

    That is typical of pixels, and not of embeddings.
    """
    means = np.array([rows[classes == code].mean(axis=0) for code in range(classes.max() + 1)])
    squares = np.sort(np.square(means - means[target]).sum(axis=0))[::-1]
    return bool(squares[: int(_LOCAL_SHARE * len(squares))].sum() >= _HELD_SHARE * squares.sum())


def inpainting_moves(rows: Array, classes: Array, target: int) -> AffineMaps:
    """Return, for each class, the affine map that repaints its images as the target class."""
    count, target_rows = classes.max() + 1, rows[classes == target]
    centre, variance = (
        target_rows.mean(axis=0, dtype=np.float64),
        target_rows.var(axis=0, dtype=np.float64),
    )
    variances, axes = leading_components(
        target_rows - centre.astype(rows.dtype), min(_MODEL_COMPONENTS, len(target_rows) // 2 + 1)
    )
    loadings = axes * np.sqrt(variances)
    noise = np.maximum(variance - np.square(loadings).sum(axis=1), 0)
    noise += max(noise.mean(), 1e-6)

    reads, writes, owners = [], [], []
    shifts = np.zeros((count, rows.shape[1]))
    for code in range(count):
        if code == target:
            continue
        class_rows = rows[classes == code]
        squared_gap = np.square(class_rows.mean(axis=0) - centre)
        error = class_rows.var(axis=0) / len(class_rows) + variance / len(target_rows)
        pixel_noise = noise + _DISTRUST * np.maximum(squared_gap - _STANDARD_ERRORS**2 * error, 0)
        weighed, repainted = loadings / pixel_noise[:, None], 1 - noise / pixel_noise
        infer = weighed @ np.linalg.inv(np.eye(len(variances)) + loadings.T @ weighed)
        edits = (((class_rows - centre) @ infer) @ loadings.T - (class_rows - centre)) * repainted
        patterns = leading_components(edits, max(4, _MOST_PATTERNS // (count - 1)))[1]
        masked = patterns * repainted[:, None]
        reads.append(infer @ (loadings.T @ masked) - masked)
        writes.append(patterns.T)
        owners += [code] * patterns.shape[1]
        shifts[code] = -(centre @ reads[-1]) @ patterns.T
    maps = np.array([np.diag(np.equal(owners, code)) for code in range(count)], float)
    return AffineMaps(np.hstack(reads), maps, np.vstack(writes), shifts)
