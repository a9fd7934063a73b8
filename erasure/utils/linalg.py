"""Small pieces of linear algebra, in NumPy alone so that they load quickly."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from erasure.utils.arrays import Array

_EXACT_UP_TO = 600
_POWER_ROUNDS = 12
_thread_pools = cache(ThreadpoolController)
_counting, _limiting = threading.Lock(), list[Any]()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """For small products, where waking other threads costs more than they save."""
    # The limit is process-wide, so the first user sets it and the last restores it.
    with _counting:
        _limiting.append(
            _limiting[0] if _limiting else _thread_pools().limit(limits=1, user_api="blas")
        )
    try:
        yield
    finally:
        with _counting:
            limit = _limiting.pop()
            if not _limiting:
                limit.restore_original_limits()


def one_openmp_thread() -> None:
    """For the thread that calls it, as one of several that share the cores."""
    _thread_pools().limit(limits=1, user_api="openmp")


def fix_signs(columns: Array) -> Array:
    """Make each column's largest entry positive, so that plots hold still."""
    largest = np.abs(columns).argmax(axis=0)
    return columns * np.where(columns[largest, np.arange(columns.shape[1])] < 0, -1, 1)


def orthonormal(columns: Array) -> Array:
    """An orthonormal basis whose first j columns span the first j given."""
    return np.linalg.qr(columns)[0]


def complement(basis: Array) -> Array:
    """An orthonormal basis of what is at right angles to `basis`."""
    return np.linalg.qr(basis, mode="complete")[0][:, basis.shape[1] :]


def leading_directions(columns: Array, count: int) -> Array:
    """The top left singular vectors."""
    return fix_signs(np.linalg.svd(columns, full_matrices=False)[0][:, :count])


def without(columns: Array, basis: Array) -> Array:
    """`columns` less their part in an orthonormal basis."""
    return columns - basis @ (basis.T @ columns)


def principal_axes(centred: Array, count: int) -> Array:
    """The top principal components, as columns; by seeded subspace iteration for wide data."""
    dimensions = centred.shape[1]
    centred = centred / (
        max(centred.max(), -centred.min()) or 1
    )  # or float32 squares could overflow
    if dimensions <= _EXACT_UP_TO:
        return fix_signs(np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, :count])
    basis = np.random.default_rng(0).standard_normal((dimensions, count + 14)).astype(centred.dtype)
    for _ in range(_POWER_ROUNDS):
        basis = orthonormal(centred.T @ (centred @ basis))
    scores = centred @ basis
    return fix_signs(basis @ np.linalg.eigh(scores.T @ scores)[1][:, ::-1][:, :count])


def quietest_directions(centred: Array, taken: Array, count: int, seed: int) -> Array:
    """The directions of least variance at right angles to the orthonormal `taken`."""
    rows, dimensions = centred.shape
    centred = centred.astype(np.float64)
    if rows + count <= dimensions:
        # Enough directions hold no data at all, and finding them needs no d x d matrix.
        occupied = orthonormal(np.hstack([taken, centred[1:].T - centred[:1].T]))
        noise = np.random.default_rng(seed).standard_normal((dimensions, count))
        if occupied.shape[1] + count <= dimensions:
            return orthonormal(without(noise, occupied))
    free = complement(taken)
    covariance = free.T @ (centred.T @ centred) @ free
    return fix_signs(free @ np.linalg.eigh(covariance)[1][:, :count])
