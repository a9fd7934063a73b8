"""Floats that are stored as raw bytes or as integers: tell their type, read them and write them."""

from collections.abc import Sequence

import numpy as np

from erasure.errors import AnyOf, InputError
from erasure.utils.arrays import Array

FLOAT_BYTES = {"float16": 2, "bfloat16": 2, "float32": 4, "float64": 8}
HALF_TYPES = ("float16", "bfloat16")
BITS, INTEGERS = "bits", "integers"
NUMBER_TYPES = (*FLOAT_BYTES, BITS, INTEGERS)
_SNIFFED_VALUES, _LEAST_INTEGERS, _LEAST_FLOATS = 100_000, 64, 16


def from_bytes(raw: bytes | Array, number_type: str) -> Array:
    """Read little-endian floats. A bfloat16, which NumPy lacks, is the upper half of a float32."""
    if number_type == "bfloat16":
        return (np.frombuffer(raw, "<u2").astype("<u4") << 16).view("<f4")
    return np.frombuffer(raw, f"<f{FLOAT_BYTES[number_type]}")


def to_bytes(values: Array, number_type: str) -> bytes:
    """Write little-endian floats, each rounded to the nearest value of that type."""
    if number_type != "bfloat16":
        with np.errstate(over="ignore"):
            rounded = values.astype(f"<f{FLOAT_BYTES[number_type]}")
        if not np.isfinite(rounded).all():
            raise InputError(
                f"An erased value is too large for {number_type}, the file's own type. Write "
                "another format."
            )
        return rounded.tobytes()
    bits = np.ascontiguousarray(values, "<f4").view("<u4")
    return ((bits + 0x7FFF + ((bits >> 16) & 1)) >> 16).astype("<u2").tobytes()


def rounded_to(values: Array, number_type: str) -> Array:
    """Return the values that a file of this number type gives back."""
    stored = from_bytes(to_bytes(values, number_type), number_type)
    return stored.reshape(values.shape).astype(values.dtype)


def _are_plausible(values: Array, least: float, spread: float) -> bool:
    """Other bytes, such as a hash's or a count's, read as floats of wildly different sizes."""
    with np.errstate(all="ignore"):
        sizes = np.abs(values[values != 0]).astype(float)
    if len(sizes) < _LEAST_FLOATS / 2 or not np.isfinite(sizes).all():
        return False
    low, high = np.quantile(sizes, [0.25, 0.75])
    return bool(least < low < high < spread * low and sizes.max() < 1e6)


def plausible_types(cells: Sequence[bytes], spread: float = 100) -> list[str]:
    """Return the float types under which these equally long cells look like vectors."""
    types = []
    for number_type, size in FLOAT_BYTES.items():
        if len(cells[0]) % size or len(cells[0]) < 2 * size:
            continue
        values = from_bytes(b"".join(cells), number_type)
        # Every second half of a float32 is a fine bfloat16, so both halves must pass.
        halves = (values[0::2], values[1::2])
        least = 2e-4 if number_type == "float16" else 1e-6
        if all(_are_plausible(half, least, spread) for half in halves):
            types.append(number_type)
    # Two half-precision numbers always look like one wider number, but not the reverse.
    return [name for name in types if name in HALF_TYPES] or types[:1]


def ask_for_type(place: str, holds: str, types: Sequence[str]) -> InputError:
    choices = f"{', '.join(types[:-1])} or {types[-1]}"
    return InputError(
        f"{place} holds {holds} that could be {choices}. Say which they are.",
        number_type=AnyOf(types),
    )


def _are_packed_bits(values: Array) -> bool:
    bits = np.unpackbits(values.view(np.uint8).reshape(-1, 1), axis=1)
    return bool(np.abs(bits.mean(axis=0) - 0.5).max() < 0.1 and 66 < values.std() < 82)


def _little_endian(integers: Array) -> Array:
    return np.ascontiguousarray(integers, integers.dtype.newbyteorder("<"))


def _narrowest(integers: Array) -> Array:
    """JSON and text give every integer 64 bits, whatever it was stored in."""
    if integers.dtype.itemsize == 8 and integers.size:
        for kind in map(np.dtype, ("u1", "i1", "<u2", "<i2")):
            if np.iinfo(kind).min <= integers.min() and integers.max() <= np.iinfo(kind).max:
                return integers.astype(kind)
    return _little_endian(integers)


def _hidden_types(integers: Array) -> list[str]:
    """Return what these integers may stand for, other than themselves."""
    sample = _narrowest(integers[: 1 + _SNIFFED_VALUES // integers.shape[1]])
    size = sample.dtype.itemsize
    if sample.size < _LEAST_INTEGERS or size == 8:
        return []
    types = plausible_types([row.tobytes() for row in sample], spread=30)
    types = [name for name in types if size in (1, FLOAT_BYTES[name])]
    # Counts of about one size also read as floats, but then all as positive ones.
    types = [
        name for name in types if 0.05 < (from_bytes(sample.tobytes(), name) < 0).mean() < 0.95
    ]
    if not types and size == 1 and _are_packed_bits(sample):
        return [BITS]
    return types


def from_integers(integers: Array, number_type: str | None, place: str) -> Array:
    """Read a matrix of integers as the `number_type`. Without one, ask if they may be raw bits."""
    if number_type is None and (types := _hidden_types(integers)):
        raise ask_for_type(place, "whole numbers", [*types, INTEGERS])
    if number_type in (None, INTEGERS):
        return integers
    stored = _narrowest(integers)
    row_bytes = stored.shape[1] * stored.dtype.itemsize
    if number_type == BITS:
        # Signed bytes have had 128 taken off, as in sentence-transformers and Cohere.
        shifted = stored.view(np.uint8) ^ np.uint8(128 if stored.dtype == np.int8 else 0)
        return np.unpackbits(shifted, axis=1)
    assert number_type is not None
    if row_bytes % FLOAT_BYTES[number_type]:
        raise InputError(
            f"{place} has {row_bytes:,} bytes in each vector, which is no whole number of "
            f"{number_type} values. Choose another type.",
            number_type=None,
        )
    return from_bytes(stored.tobytes(), number_type).reshape(len(stored), -1)


def as_integers(vectors: Array, number_type: str, like: Array) -> Array:
    """Undo `from_integers` for a float type. `like` holds the integers that were read."""
    raw = to_bytes(vectors, number_type)
    return np.frombuffer(raw, _narrowest(like).dtype).astype(like.dtype).reshape(len(vectors), -1)
