"""Run independent pieces of work on several cores."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from typing import TypeVar

from erasure.utils.limits import is_visitor
from erasure.utils.linalg import one_blas_thread, one_openmp_thread
from erasure.utils.machine import cores
from erasure.utils.quiet import without_warnings

T = TypeVar("T")

_MOST_THREADS = 8  # each needs memory for its own copy of the rows
_is_beside_other_work = ContextVar("is_beside_other_work", default=False)


def usable_threads() -> int:
    """Return the number of threads that the calling work may use.

    A visitor of a shared app gets one, and so does work that already runs beside other work.
    """
    if is_visitor() or _is_beside_other_work.get():
        return 1
    return min(cores(), _MOST_THREADS)


def _run_on_one_core(work: Callable[[], T]) -> T:
    _is_beside_other_work.set(True)
    with one_blas_thread(), one_openmp_thread():
        return work()


def _submit(pool: ThreadPoolExecutor, work: Callable[[], T]) -> Future[T]:
    return pool.submit(copy_context().run, _run_on_one_core, work)


def in_background(work: Callable[[], T]) -> Future[T]:
    """Start the work in a thread of its own, where it uses one core."""
    pool = ThreadPoolExecutor(1)
    future = _submit(pool, work)
    pool.shutdown(wait=False)
    return future


@contextmanager
def side_by_side(
    pieces: Sequence[Callable[[], T]], threads: int
) -> Iterator[list[Callable[[], T]]]:
    """Start the pieces in order, and yield for each a function that waits for its result.

    Leaving the block cancels the pieces that have not begun, and waits for the others.
    """
    pool = ThreadPoolExecutor(threads)
    # scikit-learn saves and restores the warning filters, which is not safe across threads. They
    # are therefore set once for all the threads, and restored when the last has ended.
    with one_blas_thread(), one_openmp_thread(), without_warnings():
        try:
            yield [_submit(pool, piece).result for piece in pieces]
        finally:
            pool.shutdown(cancel_futures=True)


@contextmanager
def computed_ahead(pieces: Sequence[Callable[[], object]], threads: int) -> Iterator[None]:
    """Let spare threads compute cached values that the block will ask for, in the order given.

    The spare threads start from the last piece, so they meet the block midway. A piece that fails
    stores nothing, and so fails again when the block asks for it.
    """
    if threads == 1:
        yield
        return
    with side_by_side(pieces[::-1], threads - 1):
        yield
