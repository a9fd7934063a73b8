"""Check whether an edit falls harder on dark images, as a plain projection does on dark faces."""

import numpy as np

from erasure.dataset.pictures import Canvas
from erasure.metrics.warning import AuditWarning
from erasure.utils.arrays import Array

_LEAST_IMAGES, _UNEVEN = 40, 1.5


def darkness_ratio(canvas: Canvas, before: Array, after: Array) -> float:
    """Return the mean length of the edit in the darkest tenth of the images, over that in the
    others. Darkness is judged by the central half of each side."""
    planes = canvas.planes(before)
    height, width = planes.shape[2:]
    centres = planes[:, :, height // 4 : height - height // 4, width // 4 : width - width // 4]
    darkest_first = centres.mean(axis=(1, 2, 3)).argsort()
    lengths, tenth = np.linalg.norm(after - before, axis=1)[darkest_first], len(before) // 10
    return float(lengths[:tenth].mean() / (lengths[tenth:].mean() or 1))


def uneven_edit(canvas: Canvas, before: Array, after: Array) -> AuditWarning | None:
    if len(before) < _LEAST_IMAGES or (ratio := darkness_ratio(canvas, before, after)) < _UNEVEN:
        return None
    return AuditWarning(
        "uneven-edit",
        f"This method changes the darkest tenth of the images {ratio:.1f} times as much as the "
        "others, because it mistakes darkness for the concept. On faces, the result can look like "
        "a racist caricature. Look at the darkest images before you show any of the results, or "
        "use LEACE or Whitened R-LACE.",
        method="leace",
    )
