"""Move pictures to a class: paint again only the pixels in which the classes differ.

A map between Gaussians touches every pixel and leaves ripples. Here the target class's principal
components predict the pixels that differ from those that do not, as a Wiener filter.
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
    """Whether a few columns hold nearly all of the means' difference, unlike in an embedding."""
    means = np.array([rows[classes == code].mean(axis=0) for code in range(classes.max() + 1)])
    squares = np.sort(np.square(means - means[target]).sum(axis=0))[::-1]
    return bool(squares[: int(_LOCAL_SHARE * len(squares))].sum() >= _HELD_SHARE * squares.sum())


def inpainting_moves(rows: Array, classes: Array, target: int) -> AffineMaps:
    count, model = classes.max() + 1, rows[classes == target]
    centre, variance = model.mean(axis=0, dtype=np.float64), model.var(axis=0, dtype=np.float64)
    variances, axes = leading_components(
        model - centre.astype(rows.dtype), min(_MODEL_COMPONENTS, len(model) // 2 + 1)
    )
    loadings = axes * np.sqrt(variances)
    noise = np.maximum(variance - np.square(loadings).sum(axis=1), 0)
    noise += max(noise.mean(), 1e-6)

    reads, writes, owners = [], [], []
    shifts = np.zeros((count, rows.shape[1]))
    for code in (code for code in range(count) if code != target):
        own = rows[classes == code]
        apart = np.square(own.mean(axis=0) - centre)
        error = own.var(axis=0) / len(own) + variance / len(model)
        doubt = noise + _DISTRUST * np.maximum(apart - _STANDARD_ERRORS**2 * error, 0)
        weighed, repainted = loadings / doubt[:, None], 1 - noise / doubt
        infer = weighed @ np.linalg.inv(np.eye(len(variances)) + loadings.T @ weighed)
        edits = (((own - centre) @ infer) @ loadings.T - (own - centre)) * repainted
        patterns = leading_components(edits, max(4, _MOST_PATTERNS // (count - 1)))[1]
        masked = patterns * repainted[:, None]
        reads.append(infer @ (loadings.T @ masked) - masked)
        writes.append(patterns.T)
        owners += [code] * patterns.shape[1]
        shifts[code] = -(centre @ reads[-1]) @ patterns.T
    maps = np.array([np.diag(np.equal(owners, code)) for code in range(count)], float)
    return AffineMaps(np.hstack(reads), maps, np.vstack(writes), shifts)
