"""Whole numbers that are probably the bits of something else."""

import numpy as np

from erasure.utils.arrays import Array

_SNIFFED_VALUES, _LEAST_VALUES = 100_000, 64
BFLOAT16 = "(array.view('uint16').astype('uint32') << 16).view('float32')"


def _is_embedding(floats: Array, least: float) -> bool:
    """Counts and token ids, read as floats, are tiny or of wildly different sizes."""
    sizes = np.abs(floats[floats != 0]).astype(float)
    if len(sizes) < _LEAST_VALUES or not np.isfinite(sizes).all():
        return False
    low, high = np.quantile(sizes, [0.25, 0.75])
    return bool(least < low < high < min(1e3, 30 * low))


def _is_packed_bits(values: Array) -> bool:
    bits = np.unpackbits(values.view(np.uint8)[:, None], axis=1)
    return bool(np.abs(bits.mean(axis=0) - 0.5).max() < 0.1 and 66 < values.std() < 82)


def bit_pattern_note(vectors: Array) -> str | None:
    kind = vectors.dtype
    if kind.kind not in "iu" or vectors.ndim != 2 or vectors.size < _LEAST_VALUES:
        return None
    values = (
        vectors[: 1 + _SNIFFED_VALUES // vectors.shape[1]].astype(kind.newbyteorder("=")).ravel()
    )
    guesses = []
    if kind.itemsize == 1 and _is_packed_bits(values):
        shift = "(array + 128.0).astype('uint8')" if kind.kind == "i" else "array"
        guesses = [("eight bits packed into each", f"np.unpackbits({shift}, axis=1)")]
    elif kind.itemsize == 2:
        if _is_embedding((values.view(np.uint16).astype(np.uint32) << 16).view(np.float32), 1e-6):
            guesses = [("the bits of bfloat16", BFLOAT16)]
        if _is_embedding(values.view(np.float16), 2e-4):
            guesses += [("the bits of float16", "array.view('float16')")]
    elif kind.itemsize == 4 and _is_embedding(values.view(np.float32), 1e-6):
        guesses = [("the bits of float32", "array.view('float32')")]
    if not guesses:
        return None
    ways = "; or ".join(f"{what}, which {line} converts" for what, line in guesses)
    return f"The {kind.name} values were read as whole numbers, but may be {ways}."
