"""Detect, read and write floats that are stored as raw bytes or as integers."""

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
                f"An erased value is too large for {number_type}, the file's own number type. "
                "Save the erased vectors in another format."
            )
        return rounded.tobytes()
    bits = np.ascontiguousarray(values, "<f4").view("<u4")
    return ((bits + 0x7FFF + ((bits >> 16) & 1)) >> 16).astype("<u2").tobytes()


def rounded_to(values: Array, number_type: str) -> Array:
    """Round the values to the precision of `number_type`, and keep their dtype."""
    stored = from_bytes(to_bytes(values, number_type), number_type)
    return stored.reshape(values.shape).astype(values.dtype)


def _are_plausible(values: Array, least: float, spread: float) -> bool:
    """Return True if the values have the magnitudes of an embedding's values.

    Other bytes, such as hashes or counts, decode to floats of very different magnitudes.

    least: the lower quartile of the magnitudes must be above this.
    spread: the upper quartile must be less than this many times the lower quartile.
    """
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
        # The upper half of a float32 is a valid bfloat16, so test odd and even positions apart.
        halves = (values[0::2], values[1::2])
        least = 2e-4 if number_type == "float16" else 1e-6
        if all(_are_plausible(half, least, spread) for half in halves):
            types.append(number_type)
    # Two half-precision numbers always look like one wider number, but not the reverse.
    return [name for name in types if name in HALF_TYPES] or types[:1]


def ask_for_type(place: str, holds: str, types: Sequence[str]) -> InputError:
    """Return an error that asks the user which of these number types the data has.

    place: where the values are, such as a file's name.
    holds: how the values are stored, such as "whole numbers".
    """
    choices = f"{', '.join(types[:-1])} or {types[-1]}"
    return InputError(
        f"{place} holds {holds} that could be {choices}. The file does not record which, so choose "
        "the number type that they were saved with.",
        number_type=AnyOf(types),
    )


def _are_packed_bits(values: Array) -> bool:
    """Return True if the bytes look like binary embeddings, with each bit set half of the time."""
    bits = np.unpackbits(values.view(np.uint8).reshape(-1, 1), axis=1)
    return bool(np.abs(bits.mean(axis=0) - 0.5).max() < 0.1 and 66 < values.std() < 82)


def _little_endian(integers: Array) -> Array:
    return np.ascontiguousarray(integers, integers.dtype.newbyteorder("<"))


def _narrowest(integers: Array) -> Array:
    """Return the integers as little-endian, and narrow 64-bit ones to 8 or 16 bits if they fit.

    Integers from JSON or text are always read with 64 bits, whatever their original type was.
    """
    if integers.dtype.itemsize == 8 and integers.size:
        for kind in map(np.dtype, ("u1", "i1", "<u2", "<i2")):
            if np.iinfo(kind).min <= integers.min() and integers.max() <= np.iinfo(kind).max:
                return integers.astype(kind)
    return _little_endian(integers)


def _possible_raw_types(integers: Array) -> list[str]:
    """Return the number types whose raw bytes these integers may be, such as float16 or bits."""
    sample = _narrowest(integers[: 1 + _SNIFFED_VALUES // integers.shape[1]])
    size = sample.dtype.itemsize
    if sample.size < _LEAST_INTEGERS or size == 8:
        return []
    types = plausible_types([row.tobytes() for row in sample], spread=30)
    types = [name for name in types if size in (1, FLOAT_BYTES[name])]
    # Counts of similar size also decode to plausible floats, but those floats are all positive.
    types = [
        name for name in types if 0.05 < (from_bytes(sample.tobytes(), name) < 0).mean() < 0.95
    ]
    if not types and size == 1 and _are_packed_bits(sample):
        return [BITS]
    return types


def from_integers(integers: Array, number_type: str | None, place: str) -> Array:
    """Interpret a matrix of integers as the raw bytes of `number_type`.

    Without a `number_type`, return the integers unchanged, or raise an error that asks for the type
    if they look like raw bytes. `place` names the data in errors.
    """
    if number_type is None:
        types = _possible_raw_types(integers)
        if types:
            raise ask_for_type(place, "whole numbers", [*types, INTEGERS])
    if number_type in (None, INTEGERS):
        return integers
    stored = _narrowest(integers)
    row_bytes = stored.shape[1] * stored.dtype.itemsize
    if number_type == BITS:
        # sentence-transformers and Cohere subtract 128 to get signed bytes, so add it back.
        shifted = stored.view(np.uint8) ^ np.uint8(128 if stored.dtype == np.int8 else 0)
        return np.unpackbits(shifted, axis=1)
    assert number_type is not None
    if row_bytes % FLOAT_BYTES[number_type]:
        raise InputError(
            f"{place} has {row_bytes:,} bytes in each vector, which cannot be divided evenly into "
            f"{number_type} values. Choose another number type.",
            number_type=None,
        )
    return from_bytes(stored.tobytes(), number_type).reshape(len(stored), -1)


def as_integers(vectors: Array, number_type: str, like: Array) -> Array:
    """Undo `from_integers` for a float type. `like` holds the integers that were read."""
    raw = to_bytes(vectors, number_type)
    return np.frombuffer(raw, _narrowest(like).dtype).astype(like.dtype).reshape(len(vectors), -1)
