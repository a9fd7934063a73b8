"""Sizes past which input is refused. docs/data.md lists them."""

from erasure.errors import InputError

MAX_VALUES = 250_000_000
MAX_TEXT_BYTES = 500_000_000
MAX_ARRAY_BYTES = 2_000_000_000
MAX_CLASSES = 200
# Whole numbers with more distinct values than this may be ages as well as classes.
MAX_OBVIOUS_CLASSES = 30


def check_values(rows: int, dimensions: int) -> None:
    if rows * dimensions > MAX_VALUES:
        raise InputError(
            f"The data has {rows:,} x {dimensions:,} values; the limit is {MAX_VALUES:,}. "
            "Fit on a sample of the rows, then apply the eraser to the rest in parts."
        )


def check_bytes(name: str, size: int, limit: int) -> None:
    if size > limit:
        raise InputError(
            f"{name} holds {size / 1e6:,.0f} MB; the limit for its format is "
            f"{limit / 1e6:,.0f} MB. Save a sample of the rows, as float32 in an .npy file."
        )
