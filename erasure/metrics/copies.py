"""Rows that are nearly the same, which a probe could learn by heart across a split."""

import copy

import numpy as np

from erasure.dataset.split import row_digests
from erasure.probes.scaler import Scaler
from erasure.utils.arrays import Array, row_chunks, sampled_rows

MOST_ROWS = 30_000  # the search grows with their square
_DIMENSIONS, _NEIGHBOURS, _SCREENED = 64, 32, 150
_SCALING_VALUES = 500_000
_LEAST_SHARE = 0.04  # fewer copies than this move no score past the margin
_BY_CHANCE = 0.2  # if shuffled columns give this share of the copies, they are coincidences


def _shuffled(vectors: Array) -> Array:
    """Each column on its own, so that no row is a copy of another."""
    return np.random.default_rng(0).permuted(vectors, axis=0)


def equal_by_chance(vectors: Array, digests: Array) -> bool:
    """Whether the columns take so few values that unrelated rows often come out equal."""
    values, counts = np.unique(digests, return_counts=True)
    rows = np.flatnonzero(digests != values[counts.argmax()])  # that one may be a filler
    rows = rows[sampled_rows(len(rows), max(100, 10 * _SCALING_VALUES // vectors.shape[1]))]
    seen, by_chance = (
        len(rows) - len(np.unique(keys))
        for keys in (digests[rows], row_digests(_shuffled(vectors[rows])))
    )
    return by_chance > _BY_CHANCE * seen


class Copies:
    """Searches a random projection of the standardised `rows`.

    A row's copies are its nearest neighbours up to a clear gap. They must also be near by the
    measure of two rows picked at random, and the first neighbour past the gap must not be.
    """

    def __init__(self, vectors: Array, rows: Array, groups: Array) -> None:
        width, self._rows, self._groups = vectors.shape[1], rows, groups[rows]
        sample = sampled_rows(len(rows), max(100, _SCALING_VALUES // width))
        scaler = Scaler.of(vectors, rows[sample])
        if width <= _DIMENSIONS:
            onto = np.diag(scaler.factor)
        else:
            onto = np.random.default_rng(0).standard_normal((width, _DIMENSIONS))
            onto *= scaler.factor[:, None]
        onto, centre = onto.astype(vectors.dtype), scaler.mean.astype(vectors.dtype)
        parts = [(vectors[rows[c]] - centre) @ onto for c in row_chunks(len(rows), width)]
        self._search(np.vstack(parts, dtype=np.float64))
        self._is_flat = width < 4  # where many rows lie close without being copies

    def _search(self, points: Array) -> None:
        self._points, self._squares = points, np.einsum("ij,ij->i", points, points)
        self._usual = np.sqrt(2 * np.median(self._squares))

    def _links(self, asked: Array) -> Array:
        """Pairs of places, of a row and its copy in another group."""
        count = min(_NEIGHBOURS, len(self._points) // 4)
        squares = self._squares - 2 * self._points[asked] @ self._points.T
        squares[np.arange(len(asked)), asked] = np.inf
        nearest = np.argpartition(squares, count, axis=1)[:, : count + 1]
        squares = np.take_along_axis(squares, nearest, axis=1) + self._squares[asked, None]
        order = squares.argsort(axis=1)
        nearest = np.take_along_axis(nearest, order, axis=1)[:, :-1]
        reach = np.sqrt(np.take_along_axis(squares, order, axis=1).clip(0)) / (self._usual or 1)
        near, next_reach = reach[:, :-1], reach[:, 1:]
        gap = (near < 0.01 * next_reach) | (
            (near < 0.5 * np.minimum(next_reach, 0.8)) & (next_reach > 0.4)
        )
        is_copy = np.logical_or.accumulate(gap[:, ::-1], axis=1)[:, ::-1]
        is_copy |= (near < 1e-3) & (not self._is_flat)
        is_copy &= self._groups[nearest] != self._groups[asked, None]
        return np.column_stack([asked[is_copy.nonzero()[0]], nearest[is_copy]])

    def _all_links(self, asked: Array) -> Array:
        step = max(1, 2_000_000 // len(self._points))
        return np.vstack([self._links(asked[at : at + step]) for at in range(0, len(asked), step)])

    def _share(self) -> float:
        asked = sampled_rows(len(self._rows), _SCREENED)
        return len(np.unique(self._all_links(asked)[:, 0])) / len(asked)

    def share(self) -> float:
        """Of rows with a copy in another group, from a sample. It is 0 if they are too few to
        matter, or lie no closer than rows do whose columns take few values, as in a census."""
        if (share := self._share()) < _LEAST_SHARE:
            return 0.0
        unrelated = copy.copy(self)
        unrelated._search(_shuffled(self._points))
        return share if share - unrelated._share() >= max(_LEAST_SHARE, share / 2) else 0.0

    def pairs(self) -> Array:
        return self._rows[self._all_links(np.arange(len(self._rows)))]
