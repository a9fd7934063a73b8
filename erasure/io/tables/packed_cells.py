"""A vector's bytes in each cell: raw, or in base64 as embedding services send them."""

import base64
import binascii
from collections.abc import Callable

import numpy as np
import pyarrow as pa

from erasure.errors import InputError
from erasure.io.tables.cells import matches
from erasure.utils.arrays import Array

_BASE64 = r"[A-Za-z0-9+/]{11,}={0,2}"
_SNIFFED_CELLS, _ENOUGH_VALUES = 20, 16


def _is_raw(cells: pa.Array) -> bool:
    types = pa.types
    return any(
        f(cells.type) for f in (types.is_binary, types.is_large_binary, types.is_fixed_size_binary)
    )


def _sample(cells: pa.Array) -> list[bytes]:
    """Empty unless the first cells hold bytes, equally many in each."""
    sample = cells[:1000].drop_null()[:_SNIFFED_CELLS]
    if _is_raw(cells):
        found = sample.to_pylist()
    elif cells.type in (pa.string(), pa.large_string()) and matches(sample, _BASE64).all():
        found = [base64.b64decode(text) for text in sample.to_pylist() if len(text) % 4 == 0]
    else:
        return []
    is_even = len(found) == len(sample) and len(set(map(len, found))) == 1
    return list(dict.fromkeys(found)) if is_even else []


def looks_packed(cells: pa.Array) -> bool:
    return any(len(raw) >= 8 for raw in _sample(cells))


def _are_plausible(values: Array) -> bool:
    """Other bytes, such as a hash's, read as floats of wildly different sizes."""
    sizes = np.abs(values[values != 0])
    if len(sizes) < _ENOUGH_VALUES or not np.isfinite(sizes).all():
        return False
    low, high = np.quantile(sizes.astype(float), [0.25, 0.75])
    return bool(1e-6 < low < high < 100 * low and sizes.max() < 1e6)


def packed_type(cells: pa.Array) -> tuple[np.dtype, int] | None:
    """The floats' type and their number in a cell, if that is what the cells hold."""
    sample = _sample(cells)
    for kind in map(np.dtype, ("<f4", "<f8")) if sample else ():
        count, rest = divmod(len(sample[0]), kind.itemsize)
        if count > 1 and not rest and _are_plausible(np.frombuffer(b"".join(sample), kind)):
            return kind, count
    return None


def unpacked(
    cells: pa.Array, kind: np.dtype, place: Callable[[int], str]
) -> tuple[pa.Array, Array]:
    """Every cell's floats end to end, and how many each cell has."""
    parts = []
    for row, cell in enumerate(cells.to_pylist()):
        try:
            raw = base64.b64decode(cell, validate=True) if isinstance(cell, str) else cell or b""
            parts.append(np.frombuffer(raw, kind))
        except (binascii.Error, ValueError) as error:
            raise InputError(
                f"{place(row)} has a packed vector that is damaged or cut short. Correct it or "
                "drop that row."
            ) from error
    return pa.array(np.concatenate(parts)), np.array([len(part) for part in parts])
