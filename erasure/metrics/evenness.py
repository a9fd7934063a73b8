"""Check whether an edit changes dark images most, as a plain projection does to dark faces."""

import numpy as np

from erasure.dataset.pictures import Canvas
from erasure.metrics.warning import AuditWarning
from erasure.utils.arrays import Array

_LEAST_IMAGES, _UNEVEN = 40, 1.5


def darkness_ratio(canvas: Canvas, before: Array, after: Array) -> float:
    """Return how many times more the edit changes the darkest tenth of the images than the rest.

    The change is the mean length of the edit. An image's darkness is measured on the central half
    of its height and width.
    """
    planes = canvas.planes(before)
    height, width = planes.shape[2:]
    centres = planes[:, :, height // 4 : height - height // 4, width // 4 : width - width // 4]
    darkest_first = centres.mean(axis=(1, 2, 3)).argsort()
    lengths, tenth = np.linalg.norm(after - before, axis=1)[darkest_first], len(before) // 10
    return float(lengths[:tenth].mean() / (lengths[tenth:].mean() or 1))


def uneven_edit(canvas: Canvas, before: Array, after: Array) -> AuditWarning | None:
    """Warn if the edit changes the darkest images much more than the others."""
    if len(before) < _LEAST_IMAGES:
        return None
    ratio = darkness_ratio(canvas, before, after)
    if ratio < _UNEVEN:
        return None
    return AuditWarning(
        "uneven-edit",
        f"This method changes the darkest tenth of the images {ratio:.1f} times as much as the "
        "others, because it mistakes darkness for the concept. On faces, the result can look like "
        "a racist caricature. Look at the darkest images before you show any of the results, or "
        "use LEACE or Whitened R-LACE.",
        method="leace",
    )
