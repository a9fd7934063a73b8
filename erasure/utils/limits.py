"""The size limits on input, and their checks. docs/formats.md lists the limits."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from erasure.errors import InputError, remedy_of

MAX_ROWS = 5_000_000
MAX_DIMENSIONS = 65_536
MAX_VALUES = 2_000_000_000
# Arrays, Parquet and word vectors are read in place or in blocks.
MAX_ARRAY_BYTES = 8_000_000_000
# CSV, JSON and xlsx take several times their size in memory.
MAX_TEXT_BYTES = 1_000_000_000
# A compressed file may always unpack to this size. Beyond it, MAX_UNPACK_RATIO applies.
FREE_UNPACKED_BYTES = 256_000_000
MAX_UNPACK_RATIO = 100
MAX_LINE_BYTES = 10_000_000
MAX_IMAGE_PIXELS = 80_000_000
MAX_IMAGE_BYTES = 200_000_000
MAX_CLASSES = 200
# With more classes than this, a model for each class or each pair of classes costs too much.
MANY_CLASSES = 30
MOST_SEEDS = 100
# Scrubbing keeps one layer's hidden states for all tokens in memory. A sweep over the layers keeps
# one vector for each text and layer.
MAX_TOKENS = 200_000
MAX_LAYER_VALUES = 500_000_000
# Integers with more distinct values than this could be a quantity, such as age, or classes.
MAX_OBVIOUS_CLASSES = 30

# The limits for each visitor of a shared app.
SHARED_UPLOAD_MEGABYTES = 25
SHARED_VALUES = 10_000_000
SHARED_ROWS, SHARED_CLASSES, SHARED_RUNS = 50_000, 32, 30
SHARED_TOKENS = 30_000
SHARED_SECONDS = 300
# `as_visitor` sets these during a visitor's work. A visitor's vectors are never cached on disk.
most_values = ContextVar("most_values", default=MAX_VALUES)
may_cache = ContextVar("may_cache", default=True)

_IN_PARTS = "Fit on a sample of the rows, then apply the eraser to the rest in parts."


@contextmanager
def as_visitor(is_visitor: bool) -> Iterator[None]:
    """Apply a shared app's lower limits and turn off the disk cache, if `is_visitor` is True."""
    limit, caching = (
        most_values.set(SHARED_VALUES if is_visitor else MAX_VALUES),
        may_cache.set(not is_visitor),
    )
    try:
        yield
    finally:
        most_values.reset(limit)
        may_cache.reset(caching)


def is_visitor() -> bool:
    return most_values.get() < MAX_VALUES


def check_runs(runs: int) -> None:
    if is_visitor() and runs > SHARED_RUNS:
        raise InputError(
            f"That is {runs:,} runs; the limit is {SHARED_RUNS} on a shared app. Choose fewer "
            "methods or ranks."
        )


def check_values(rows: int, dimensions: int, remedy: str = _IN_PARTS) -> None:
    """Raise InputError if there are too many rows, dimensions or values in all."""
    where = " on a shared app" if is_visitor() else ""
    most_rows = SHARED_ROWS if where else MAX_ROWS
    if rows > most_rows:
        raise InputError(
            f"The data has {rows:,} rows; the limit is {most_rows:,}{where}. {remedy}",
            **remedy_of(remedy),
        )
    if dimensions > MAX_DIMENSIONS:
        raise InputError(
            f"The data has {dimensions:,} dimensions; the limit is {MAX_DIMENSIONS:,}. Check "
            "that each row is one vector, or reduce the dimensions first, for example with PCA."
        )
    limit = most_values.get()
    if rows * dimensions > limit:
        raise InputError(
            f"The data has {rows:,} x {dimensions:,} values; the limit is {limit:,}{where}. "
            f"{remedy}",
            **remedy_of(remedy),
        )


def check_total(values: int) -> None:
    """Raise InputError if an array is too large, even if only a part of it becomes the vectors."""
    limit = most_values.get()
    if values > limit:
        raise InputError(
            f"The array has {values:,} values; the limit is {limit:,}. Save one layer."
        )


def _check_for_texts(amount: int, what: str, limit: int, shared_limit: int) -> None:
    where = ""
    if is_visitor():
        limit, where = shared_limit, " on a shared app"
    if amount > limit:
        raise InputError(
            f"The texts have {amount:,} {what}; the limit is {limit:,}{where}. "
            "Take a random sample of about "
            f"{limit * 90 // amount}% of them, or fewer.",
            sample=None,
        )


def check_tokens(tokens: int) -> None:
    _check_for_texts(tokens, "tokens", MAX_TOKENS, SHARED_TOKENS)


def check_layer_values(rows: int, values_a_row: int) -> None:
    _check_for_texts(rows * values_a_row, "values in all layers", MAX_LAYER_VALUES, SHARED_VALUES)


def check_bytes(name: str, size: int, limit: int) -> None:
    if size > limit:
        raise InputError(
            f"{name} holds {size / 1e6:,.0f} MB; the limit for its format is "
            f"{limit / 1e6:,.0f} MB. Save a sample of the rows, as float32 in an .npy file."
        )


def check_unpacked(name: str, packed: int, unpacked: int) -> None:
    """Raise InputError if a compressed file unpacks to too many bytes.

    `unpacked` is the size that a header declares, or the number of bytes unpacked so far.
    """
    if unpacked > max(FREE_UNPACKED_BYTES, MAX_UNPACK_RATIO * packed):
        raise InputError(
            f"{name} unpacks to more than {MAX_UNPACK_RATIO} times its size, which is the limit "
            f"above {FREE_UNPACKED_BYTES / 1e6:,.0f} MB. If you trust the file, save it "
            "uncompressed."
        )
    check_bytes(name, unpacked, MAX_ARRAY_BYTES)


# With more than WIDE dimensions, the non-linear methods work in COMPONENTS principal components.
WIDE, COMPONENTS = 1024, 300
MOST_QUIET_DIMENSIONS = 4096
