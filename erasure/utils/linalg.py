"""Small pieces of linear algebra, in NumPy alone so that they load quickly."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import numpy as np
from threadpoolctl import OpenBLASController, ThreadpoolController

from erasure.utils.arrays import Array

_EXACT_UP_TO = 600
_POWER_ROUNDS = 12
_limits_lock, _active_limits = threading.Lock(), list[Any]()


@lru_cache(maxsize=1)
def _find_thread_pools(modules_loaded: int) -> ThreadpoolController:
    return ThreadpoolController()


def _thread_pools() -> ThreadpoolController:
    """Return the libraries' thread pools. Finding them is slow, and only an import can add one."""
    return _find_thread_pools(len(sys.modules))


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Limit BLAS to one thread, for small products where more threads cost more than they save."""
    # The limit is process-wide, so the first user sets it and the last restores it. They may be
    # different threads, and threadpoolctl silently ignores all but the one that it has on record.
    with _limits_lock:
        if _active_limits:
            _active_limits.append(_active_limits[0])
        else:
            OpenBLASController.clear_controlling_thread(force=True)
            _active_limits.append(_thread_pools().select(user_api="blas").limit(limits=1))
    try:
        yield
    finally:
        with _limits_lock:
            limit = _active_limits.pop()
            if not _active_limits:
                OpenBLASController.clear_controlling_thread(force=True)
                limit.restore_original_limits()
                OpenBLASController.clear_controlling_thread()


@contextmanager
def one_openmp_thread() -> Iterator[None]:
    """Limit OpenMP to one thread in the calling thread, which shares the cores with others."""
    with _thread_pools().select(user_api="openmp").limit(limits=1):
        yield


def fix_signs(columns: Array) -> Array:
    """Flip each column so that its largest entry is positive, which keeps plots from flipping."""
    largest = np.abs(columns).argmax(axis=0)
    return columns * np.where(columns[largest, np.arange(columns.shape[1])] < 0, -1, 1)


def orthonormal(columns: Array) -> Array:
    """Return an orthonormal basis whose first j columns span the first j given columns."""
    return np.linalg.qr(columns)[0]


def complement(basis: Array) -> Array:
    """Return an orthonormal basis of the orthogonal complement of `basis`."""
    return np.linalg.qr(basis, mode="complete")[0][:, basis.shape[1] :]


def leading_directions(columns: Array, count: int) -> Array:
    """Return the top `count` left singular vectors, as columns."""
    return fix_signs(np.linalg.svd(columns, full_matrices=False)[0][:, :count])


def without(columns: Array, basis: Array) -> Array:
    """Return `columns` minus their projection onto an orthonormal basis."""
    return columns - basis @ (basis.T @ columns)


def principal_axes(centred: Array, count: int) -> Array:
    """Return the top `count` principal components, as columns.

    Wide data uses subspace iteration with a fixed seed, instead of an exact decomposition.
    """
    dimensions = centred.shape[1]
    # Rescale first, because the squares could overflow in float32.
    centred = centred / (max(centred.max(), -centred.min()) or 1)
    if dimensions <= _EXACT_UP_TO:
        return fix_signs(np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, :count])
    basis = np.random.default_rng(0).standard_normal((dimensions, count + 14)).astype(centred.dtype)
    for _ in range(_POWER_ROUNDS):
        basis = orthonormal(centred.T @ (centred @ basis))
    scores = centred @ basis
    return fix_signs(basis @ np.linalg.eigh(scores.T @ scores)[1][:, ::-1][:, :count])


def quietest_directions(centred: Array, taken: Array, count: int, seed: int) -> Array:
    """Return the `count` lowest-variance directions orthogonal to the orthonormal basis `taken`."""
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
