"""The squared MMD between each class and all the rows, with its gradient."""

import numpy as np

from erasure.utils.arrays import Array

_KERNELS = 5  # of bandwidths 4, 2, 1, 1/2 and 1/4 of the mean squared distance
_FAR = 4  # a squared length, in bandwidths, beyond which the narrowest kernel can underflow
_BLOCK_VALUES = 100_000  # three such blocks stay in a core's cache


def mmd_and_gradient(points: Array, classes: Array) -> tuple[float, Array]:
    """`points` are sorted by class. The gradient follows the bandwidth, so shrinking gains nothing.

    The value is the classes' mean, by their shares, of the squared MMD to all the rows.
    """
    rows, counts = len(points), np.bincount(classes)
    centred = points - points.mean(axis=0)
    bandwidth = float(np.sqrt(2 * np.square(centred).sum() / rows)) or 1.0
    scaled = centred / bandwidth
    lengths, ones = np.square(scaled).sum(axis=1, keepdims=True), np.ones_like(scaled[:, :1])
    # One product then gives minus a quarter of each squared distance.
    first = np.hstack([scaled / 2, -lengths / 4, ones])
    second = np.hstack([scaled, ones, -lengths / 4]).T.copy()
    with_ones = np.hstack([scaled, ones])
    overall = 1 / rows**2

    has_far_pairs = lengths.max() > _FAR

    value = _KERNELS * (np.count_nonzero(counts) - 1) / rows  # from each row paired with itself
    pulled = np.zeros_like(with_ones)
    block_rows = max(16, _BLOCK_VALUES // rows)
    for code, end in enumerate(np.cumsum(counts)):
        weights = ((classes == code) / (rows * max(1, counts[code])) - overall).astype(points.dtype)
        for start in range(end - counts[code], end, block_rows):
            # Each pair once: the block's rows against the rows that follow them.
            block = slice(start, min(end, start + block_rows))
            kernel = np.exp(first[block] @ second[:, start:])
            kernel[:, : len(kernel)] = np.triu(kernel[:, : len(kernel)], 1)
            values, slopes = kernel.copy(), kernel.copy()
            for _ in range(_KERNELS - 1):
                if has_far_pairs:
                    kernel[kernel < 1e-15] = 0  # subnormal numbers are very slow
                kernel *= kernel
                values += kernel
                slopes *= 0.5  # by Horner's rule: each kernel's slope is twice the last one's
                slopes += kernel
            value += 2 * float((values @ weights[start:]).sum())
            slopes *= weights[start:]
            pulled[block] += slopes @ with_ones[start:]
            pulled[start:] += slopes.T @ with_ones[block]
    gradient = pulled[:, :-1] - pulled[:, -1:] * scaled
    gradient *= 2 ** (_KERNELS - 1) / _KERNELS
    gradient -= scaled * (2 * float((gradient * scaled).sum()) / rows)
    return value / _KERNELS, gradient / bandwidth
