"""Find near duplicates, which a probe could memorise if they lay on both sides of a split."""

import copy

import numpy as np

from erasure.dataset.split import row_digests
from erasure.probes.scaler import Scaler
from erasure.utils.arrays import Array, row_chunks, sampled_rows

MOST_ROWS = 30_000  # the search takes time in proportion to the square of the number of rows
_DIMENSIONS, _NEIGHBOURS, _SCREENED = 64, 32, 150
_SCALING_VALUES = 500_000
_LEAST_SHARE = 0.04  # fewer copies than this move no score past the margin
_BY_CHANCE = 0.2  # if shuffled columns give this share of the copies, they are coincidences


def _shuffled(vectors: Array) -> Array:
    """Shuffle each column independently, so that no row is a copy of another."""
    return np.random.default_rng(0).permuted(vectors, axis=0)


def equal_by_chance(vectors: Array, digests: Array) -> bool:
    """Return True if the columns take so few values that unrelated rows are often equal."""
    values, counts = np.unique(digests, return_counts=True)
    rows = np.flatnonzero(digests != values[counts.argmax()])  # the commonest may be a placeholder
    rows = rows[sampled_rows(len(rows), max(100, 10 * _SCALING_VALUES // vectors.shape[1]))]
    duplicates, by_chance = (
        len(rows) - len(np.unique(keys))
        for keys in (digests[rows], row_digests(_shuffled(vectors[rows])))
    )
    return by_chance > _BY_CHANCE * duplicates


class Copies:
    """Searches for near duplicates in a random projection of the standardised `rows`.

    A row's copies are its nearest neighbours up to a clear jump in distance. They must also be
    close compared with the distance between two random rows, and the first neighbour after the jump
    must not be.
    """

    def __init__(self, vectors: Array, rows: Array, groups: Array) -> None:
        width, self._rows, self._groups = vectors.shape[1], rows, groups[rows]
        sample = sampled_rows(len(rows), max(100, _SCALING_VALUES // width))
        scaler = Scaler.of(vectors, rows[sample])
        if width <= _DIMENSIONS:
            projection = np.diag(scaler.factor)
        else:
            projection = np.random.default_rng(0).standard_normal((width, _DIMENSIONS))
            projection *= scaler.factor[:, None]
        projection, centre = projection.astype(vectors.dtype), scaler.mean.astype(vectors.dtype)
        chunks = row_chunks(len(rows), width, least=128)
        parts = [(vectors[rows[chunk]] - centre) @ projection for chunk in chunks]
        self._set_points(np.vstack(parts, dtype=np.float64))
        # In so few dimensions, many rows lie close together without being copies.
        self._is_low_dimensional = width < 4

    def _set_points(self, points: Array) -> None:
        self._points, self._squares = points, np.einsum("ij,ij->i", points, points)
        self._typical_distance = np.sqrt(2 * np.median(self._squares))

    def _links(self, queries: Array) -> Array:
        """Return pairs of indices, each of a query row and one of its copies in another group."""
        count = min(_NEIGHBOURS, len(self._points) // 4)
        squares = self._squares - 2 * self._points[queries] @ self._points.T
        squares[np.arange(len(queries)), queries] = np.inf
        nearest = np.argpartition(squares, count, axis=1)[:, : count + 1]
        squares = np.take_along_axis(squares, nearest, axis=1) + self._squares[queries, None]
        order = squares.argsort(axis=1)
        nearest = np.take_along_axis(nearest, order, axis=1)[:, :-1]
        unit = self._typical_distance or 1
        distances = np.sqrt(np.take_along_axis(squares, order, axis=1).clip(0)) / unit
        near, next_distances = distances[:, :-1], distances[:, 1:]
        gap = (near < 0.01 * next_distances) | (
            (near < 0.5 * np.minimum(next_distances, 0.8)) & (next_distances > 0.4)
        )
        is_copy = np.logical_or.accumulate(gap[:, ::-1], axis=1)[:, ::-1]
        is_copy |= (near < 1e-3) & (not self._is_low_dimensional)
        is_copy &= self._groups[nearest] != self._groups[queries, None]
        return np.column_stack([queries[is_copy.nonzero()[0]], nearest[is_copy]])

    def _all_links(self, queries: Array) -> Array:
        """Run `_links` in batches, to limit memory."""
        step = max(1, 2_000_000 // len(self._points))
        return np.vstack(
            [self._links(queries[at : at + step]) for at in range(0, len(queries), step)]
        )

    def _share(self) -> float:
        """Return the share of a sample of the rows that have a copy in another group."""
        queries = sampled_rows(len(self._rows), _SCREENED)
        return len(np.unique(self._all_links(queries)[:, 0])) / len(queries)

    def share(self) -> float:
        """Estimate the share of rows that have a copy in another group.

        Return 0 if there are too few to matter. Also return 0 if shuffled columns give about as
        many, as they do in a census, whose columns take few values.
        """
        share = self._share()
        if share < _LEAST_SHARE:
            return 0.0
        unrelated = copy.copy(self)
        unrelated._set_points(_shuffled(self._points))
        return share if share - unrelated._share() >= max(_LEAST_SHARE, share / 2) else 0.0

    def pairs(self) -> Array:
        """Return the row numbers of every pair of near duplicates in different groups."""
        return self._rows[self._all_links(np.arange(len(self._rows)))]
