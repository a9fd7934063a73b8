"""The map that Repaint produces: a part of each picture, filled from other pictures."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import cache, cached_property
from typing import Any, NoReturn

import numpy as np

from erasure.dataset.pictures import Canvas
from erasure.eraser.base import BaseEraser
from erasure.errors import InputError
from erasure.utils.arrays import Array

NO_FILE = "Repainting gives pictures and no eraser, which would hold other people's photographs."
_CANDIDATES, BLENDED = 16, 5
_MOST_SHARPENED = 1.6
_DARKEST = 0.1  # added before a ratio is taken, so that shadows are not blown up


@cache
def _kernel(length: int, width: float) -> Array:
    """A Gaussian with faint long tails, which carry the light into the middle of a large hole."""
    squares = np.square(np.subtract.outer(*[np.arange(length)] * 2) / width)
    kernel = np.exp(-squares / 2) + 1e-4 / (1 + squares) ** 2
    return (kernel / kernel.sum(axis=1, keepdims=True)).astype(np.float32)


def blurred(planes: Array, parts: float) -> Array:
    """By a deviation of one of so many `parts` of the side."""
    width = np.sqrt(np.prod(planes.shape[-2:])) / parts
    return _kernel(planes.shape[-2], width) @ planes @ _kernel(planes.shape[-1], width).T


def detail(planes: Array, parts: float) -> Array:
    return planes - blurred(planes, parts)


def shifted(planes: Array, by: Array) -> Array:
    down, along = (
        np.clip(np.arange(n) - s, 0, n - 1) for n, s in zip(planes.shape[-2:], by, strict=True)
    )
    return planes.take(down, -2).take(along, -1)


def pattern(planes: Array, weights: Array) -> Array:
    """Each picture's weighted pixels, at length 1."""
    counts = weights > 0.05
    found = (planes[..., counts] * np.sqrt(weights[counts])).reshape(len(planes), -1)
    return found / np.linalg.norm(found, axis=1, keepdims=True).clip(1e-9)


def fingerprint(canvas: Canvas, vector: Array) -> int:
    return zlib.crc32(canvas.pixels(vector).tobytes())


@dataclass(frozen=True, eq=False, repr=False)
class Repainting(BaseEraser):
    """`mask` is what is repainted, and `ring` weighs the pixels on which `donors` are matched.

    A donor's detail lines up with the others' once it is moved by its `shifts`, and then has their
    `agreement`. `kin` gives the donors that a picture may not use. A picture whose `probe` scores
    under `bar` is in the target class already.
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

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(getattr(self, own.name) for own in fields(self))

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
        """Of the best matches, the few that agree most, so that their mean stays sharp."""
        near = np.argsort(-likeness)[: min(_CANDIDATES, np.isfinite(likeness).sum())]
        agreement = self.agreement[np.ix_(near, near)]
        typical = np.sort(agreement)[:, -BLENDED:].sum(axis=1).argmax()
        return near[np.argsort(-agreement[typical])[:BLENDED]]

    def _filled(self, picture: Array, chosen: Array) -> Array:
        shifts, outside = self.shifts[chosen], 1 - self.mask
        shifts = shifts - shifts.mean(axis=0).round().astype(int)
        donors = np.array([*map(shifted, self.donors[chosen], shifts)]) + _DARKEST
        donors *= blurred((picture + _DARKEST) * outside, 14) / blurred(donors * outside, 14)
        fine = detail(donors, 25)
        mean = fine.mean(axis=0)
        own, left = ((np.square(part) * self.mask).mean() for part in (fine, mean))
        sharpening = min(np.sqrt(own / (left or 1)), _MOST_SHARPENED) - 1  # what averaging took
        fill = (donors.mean(axis=0) + sharpening * mean - _DARKEST).clip(0, 1)
        return picture + self.mask * (fill - picture)

    def _erase(self, rows: Array) -> Array:
        planes, after = self.canvas.planes(rows), rows.copy()
        scores = pattern(detail(planes, 16), self.mask) @ self.probe
        moved = np.flatnonzero(scores >= self.bar)
        if len(moved):
            likenesses = pattern(detail(planes[moved], 8), self.ring) @ self._surroundings.T
            for row, likeness in zip(moved, likenesses, strict=True):
                likeness[self.kin.get(fingerprint(self.canvas, rows[row]), [])] = -np.inf
                change = self._filled(planes[row], self._chosen(likeness)) - planes[row]
                after[row] += self.canvas.vector_of(change)
        return after

    def as_module(self) -> NoReturn:
        raise InputError("Repainting has no torch layer. Give the pictures as a NumPy array.")

    def save(self, path: Any) -> NoReturn:
        raise InputError(f"{NO_FILE} Save the repainted pictures.")
