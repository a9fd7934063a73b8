"""The map that Repaint produces, which fills a part of each image from other images.

The images that supply the fill are called donors.
"""

import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields
from functools import cache, cached_property
from typing import Any, NamedTuple, NoReturn

import numpy as np

from erasure.dataset.pictures import Canvas
from erasure.eraser.alignment import Aligner, inverse, is_plausible, warped
from erasure.eraser.base import BaseEraser
from erasure.errors import InputError
from erasure.utils.arrays import Array, row_chunks

NO_FILE = (
    "Repaint gives edited images but no eraser file, because that file would contain other "
    "people's photographs."
)
_CANDIDATES, BLENDED = 16, 5
REPAINTED, IN_TARGET, NO_MATCH = "repainted", "in the target class", "no good match"
_MOST_SHARPENED = 1.6
# The largest brightening of a donor's pixel, relative to the median. Without this limit, a donor's
# dark background would leave a bright patch.
_MOST_GAIN = 1.2
# The donors' colours are toned down if the image's brightness is below this share of theirs.
_DARKER = 0.85
_LIPS = 0.95  # the quantile of redness that is taken as the colour of the lips
_MOST_REDDENING, _LEAST_TINT = 1.2, 0.4
_DARKEST = 0.1  # added before a ratio is taken, so that shadows are not blown up


@cache
def _kernel(length: int, width: float) -> Array:
    """Return the matrix that blurs one axis, using a Gaussian with faint long tails.

    The tails carry the surrounding brightness into the middle of a large masked area.
    """
    squares = np.square(np.subtract.outer(*[np.arange(length)] * 2) / width)
    kernel = np.exp(-squares / 2) + 1e-4 / (1 + squares) ** 2
    return (kernel / kernel.sum(axis=1, keepdims=True)).astype(np.float32)


def blurred(planes: Array, parts: float) -> Array:
    """Blur the images, with a standard deviation of their side divided by `parts`."""
    width = np.sqrt(np.prod(planes.shape[-2:])) / parts
    return _kernel(planes.shape[-2], width) @ planes @ _kernel(planes.shape[-1], width).T


def detail(planes: Array, parts: float) -> Array:
    """Return the fine detail of the images, by subtracting a blurred copy."""
    return planes - blurred(planes, parts)


def shifted(planes: Array, by: Array) -> Array:
    """Shift the images `by` (rows, columns), repeating the pixels at the edges."""
    down, along = (
        np.clip(np.arange(n) - s, 0, n - 1) for n, s in zip(planes.shape[-2:], by, strict=True)
    )
    return planes.take(down, -2).take(along, -1)


def pattern(planes: Array, weights: Array) -> Array:
    """Return each image's weighted pixels as a vector of length 1."""
    is_used = weights > 0.05
    weighted = (planes[..., is_used] * np.sqrt(weights[is_used])).reshape(len(planes), -1)
    return weighted / np.linalg.norm(weighted, axis=1, keepdims=True).clip(1e-9)


def fingerprint(canvas: Canvas, vector: Array) -> int:
    """Return a checksum of an image's pixels, by which the image can be recognised later."""
    return zlib.crc32(canvas.pixels(vector).tobytes())


def _no_more_colourful(fill: Array, image: Array, mask: Array) -> Array:
    """Tone down the colours of the fill to the range that the image itself has under the mask.

    Donors with light skin would otherwise paint pink lips on a dark face.
    """
    if len(fill) == 1:
        return fill

    def tints(planes: Array) -> tuple[Array, Array]:
        logs = np.log(np.maximum(planes, _DARKEST))
        hues = logs - logs.mean(axis=0)
        usual = np.median(hues[:, mask > 0.5], axis=1)[:, None, None]
        return hues - usual, np.quantile((hues - usual)[0, mask > 0.5], _LIPS)

    (fill_tints, fill_redness), (_, image_redness) = tints(fill), tints(image)
    tint_scale = np.clip(
        _MOST_REDDENING * image_redness / np.maximum(fill_redness, 1e-6), _LEAST_TINT, 1
    )
    return np.asarray(fill * np.exp((tint_scale - 1) * fill_tints))


def match_quality(likeness: Array) -> float:
    """Return the mean likeness of the few donors that fit an image best."""
    return float(np.sort(likeness[np.isfinite(likeness)])[-BLENDED:].mean())


class _Plan(NamedTuple):
    """What to do with one image. Only `outcome` is set unless the image is to be repainted."""

    outcome: str
    aligned: Array | None = None
    pose: Array | None = None
    likeness: Array | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Repainting(BaseEraser):
    """An edit that repaints the same area of every image from similar donor images.

    `mask` is the area that is repainted. `ring` weights the pixels around it, on which an image is
    matched with the `donors`. `shifts` holds the shift that aligns each donor's detail with the
    others', and `agreement` holds the similarity of each pair of donors after that shift. `kin`
    maps an image's fingerprint to the donors that it may not use.

    An image is left unchanged if it is already in the target class. For labelled images,
    `is_in_target` records this by fingerprint. An unlabelled image counts as in the target class if
    its `probe` score is below `bar`. An image is also left unchanged if the quality of its best
    matches is below `least_match`.

    With an `aligner`, the mask and the donors lie in the set's common frame. Each image is aligned
    with that frame, and the edit is mapped back.
    """

    has_file = False

    canvas: Canvas
    mask: Array
    ring: Array
    donors: Array
    shifts: Array
    agreement: Array
    kin: Mapping[int, Array]
    probe: Array
    bar: float
    metadata: Mapping[str, Any] = field(default_factory=dict)
    aligner: Aligner | None = None
    least_match: float = -np.inf
    is_in_target: Mapping[int, bool] = field(default_factory=dict)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(getattr(self, entry.name) for entry in fields(self))

    def __post_init__(self) -> None:
        pass

    @property
    def _arrays(self) -> dict[str, Array]:
        return {}

    @property
    def _removed(self) -> Array:
        return np.zeros((self.donors[0].size, 0))

    @cached_property
    def _surroundings(self) -> Array:
        return pattern(detail(self.donors, 8), self.ring)

    def _chosen(self, likeness: Array) -> Array:
        """Choose the most similar donors among the best matches, so that their mean is sharp."""
        near = np.argsort(-likeness)[: min(_CANDIDATES, np.isfinite(likeness).sum())]
        agreement = self.agreement[np.ix_(near, near)]
        typical = np.sort(agreement)[:, -BLENDED:].sum(axis=1).argmax()
        return near[np.argsort(-agreement[typical])[:BLENDED]]

    def _fill(self, picture: Array, chosen: Array) -> Array:
        """Blend the chosen donors, and match their lighting to the image around the mask."""
        shifts, outside = self.shifts[chosen], 1 - self.mask
        shifts = shifts - shifts.mean(axis=0).round().astype(int)
        donors = np.array([*map(shifted, self.donors[chosen], shifts)]) + _DARKEST
        gains = blurred((picture + _DARKEST) * outside, 14) / blurred(donors * outside, 14)
        usual_gains = np.median(gains[..., self.mask > 0.5], axis=-1)[..., None, None]
        donors *= np.minimum(gains, _MOST_GAIN * usual_gains)
        fine = detail(donors, 25)
        mean = fine.mean(axis=0)
        donor_energy, mean_energy = ((np.square(part) * self.mask).mean() for part in (fine, mean))
        # Restore the detail that averaging the donors removed.
        sharpening = min(np.sqrt(donor_energy / (mean_energy or 1)), _MOST_SHARPENED) - 1
        fill = np.maximum(donors.mean(axis=0) + sharpening * mean, _DARKEST)
        if usual_gains.mean() < _DARKER:
            fill = _no_more_colourful(fill, picture + _DARKEST, self.mask)
        return np.asarray(fill - _DARKEST)

    def _plan(self, vector: Array, image: Array, pose: Array | None) -> _Plan:
        """Decide whether to repaint one image, and score the donors if so."""
        key = fingerprint(self.canvas, vector)
        is_in_target = self.is_in_target.get(key)
        if is_in_target:
            return _Plan(IN_TARGET)
        if pose is not None and not is_plausible(pose[None])[0]:
            return _Plan(NO_MATCH)
        aligned = image if pose is None else warped(image, pose)
        if is_in_target is None:
            score = pattern(detail(aligned[None], 16), self.mask)[0] @ self.probe
            if score < self.bar:
                return _Plan(IN_TARGET)
        likeness = self._surroundings @ pattern(detail(aligned[None], 8), self.ring)[0]
        likeness[self.kin.get(key, [])] = -np.inf
        if match_quality(likeness) < self.least_match:
            return _Plan(NO_MATCH)
        return _Plan(REPAINTED, aligned, pose, likeness)

    def _plans(self, rows: Array) -> Iterator[tuple[Array, _Plan]]:
        images = self.canvas.planes(rows)
        poses = self.aligner.poses(images) if self.aligner else [None] * len(rows)
        for vector, image, pose in zip(rows, images, poses, strict=True):
            yield image, self._plan(vector, image, pose)

    def outcomes(self, vectors: Array) -> list[str]:
        """Return, for each image, either REPAINTED or the reason why it is left unchanged."""
        chunks = row_chunks(len(vectors), self.dimensions, least=self._least_chunk)
        return [plan.outcome for chunk in chunks for _, plan in self._plans(vectors[chunk])]

    def _patch(self, plan: _Plan) -> tuple[Array, Array]:
        """Return the mask and what fills it, in the image's own frame."""
        assert plan.aligned is not None
        assert plan.likeness is not None
        mask, fill = self.mask[None], self._fill(plan.aligned, self._chosen(plan.likeness))
        if plan.pose is not None:
            mask, fill = warped(mask, inverse(plan.pose)), warped(fill, inverse(plan.pose))
            mask = np.where(mask > 0.01, mask.clip(0, 1), 0)  # interpolation rings a little
        return mask[0], fill.clip(0, 1)

    def patch(self, vector: Array) -> tuple[Array, Array] | None:
        """Return one image's mask and fill, or None if the image stays as it is."""
        _, plan = next(self._plans(vector[None]))
        return self._patch(plan) if plan.outcome == REPAINTED else None

    def _erase(self, rows: Array) -> Array:
        after = rows.copy()
        for row, (image, plan) in enumerate(self._plans(rows)):
            if plan.outcome == REPAINTED:
                mask, fill = self._patch(plan)
                after[row] += self.canvas.vector_of(mask * (fill - image))
        return after

    def as_module(self) -> NoReturn:
        raise InputError("Repainting has no torch layer. Give the images as a NumPy array.")

    def save(self, path: Any) -> NoReturn:
        raise InputError(f"{NO_FILE} Save the repainted images instead.")
