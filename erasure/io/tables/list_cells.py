"""A vector in each cell: as a list, as raw bytes, or in base64."""

import base64
import binascii
import re
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from erasure.errors import InputError, quoted
from erasure.io.tables.cells import NUMBER, matches
from erasure.utils.arrays import Array
from erasure.utils.limits import check_values

_BASE64 = r"[A-Za-z0-9+/]{11,}={0,2}"
_SNIFFED_PACKED, _ENOUGH_VALUES = 20, 16


def _is_raw(cells: pa.Array) -> bool:
    types = pa.types
    return any(
        f(cells.type) for f in (types.is_binary, types.is_large_binary, types.is_fixed_size_binary)
    )


def _sample(cells: pa.Array) -> list[bytes]:
    """Empty unless the first cells hold bytes, equally many in each."""
    sample = cells[:1000].drop_null()[:_SNIFFED_PACKED]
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


_WRAPPER = r"(?:(?:np\.|numpy\.|torch\.)?(?:array|tensor|float\d+)\()"
_START = rf"{_WRAPPER}?[\[({{][\[\s]*{_WRAPPER}?"
LIST = rf"(?s){_START}(?:{NUMBER}|nan)\)?[,;\s].*[\])}}]|{NUMBER}(?:,? +{NUMBER}){{2,}}"
_AROUND_NUMBERS = rf",\s*(?:dtype|device|grad_fn|requires_grad)=.*|{_WRAPPER}|[\[\](){{}},;]"
_SNIFFED_CELLS = 5
_BATCH_ROWS = 4096

Place = Callable[[int], str]


def is_list_type(kind: pa.DataType) -> bool:
    types = pa.types
    return bool(types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind))


def is_text_type(kind: pa.DataType) -> bool:
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind))


def is_number_type(kind: pa.DataType) -> bool:
    return bool(pa.types.is_floating(kind) or pa.types.is_integer(kind))


def holds_fractions_as_text(cells: pa.Array) -> bool:
    sample = cells[:1000].drop_null()
    if not is_text_type(cells.type) or not matches(sample, NUMBER).all():
        return False
    return bool(matches(sample, r".*\..*").any())


def _items(cells: pa.Array) -> tuple[pa.Array, Array]:
    """Every cell's items end to end, and how many each cell has."""
    if is_text_type(cells.type):
        bare = pc.replace_substring_regex(cells, f"(?s){_AROUND_NUMBERS}", " ")
        bare = pc.utf8_trim_whitespace(bare)
        cells = pc.utf8_split_whitespace(pc.if_else(pc.equal(bare, ""), None, bare))
    lengths = np.asarray(pc.list_value_length(cells).fill_null(0))
    items = cells.flatten()
    if is_list_type(items.type):  # such as a batch of one, [[0.1, 0.2]]
        items, inner = _items(items)
        lengths = np.diff(np.r_[0, np.cumsum(inner)][np.r_[0, np.cumsum(lengths)]])
    return items, lengths


def is_filled(cells: pa.Array) -> Array:
    """False for a cell that holds nothing, as a failed request leaves it."""
    if is_list_type(cells.type):
        return np.asarray(pc.list_value_length(cells).fill_null(0)) > 0
    if is_text_type(cells.type):
        return ~matches(cells.fill_null(""), r"(?i)\s*(?:\[\s*\]|none|null|nan?)?\s*")
    return ~np.asarray(cells.is_null(nan_is_null=True))


def list_rank(cells: pa.Array) -> tuple[bool, int]:
    """Whether a column's lists hold fractions, and their length; 0 if it has no such lists."""
    if packed := packed_type(cells):
        return True, packed[1]
    sample = cells[:1000].drop_null()
    if is_text_type(cells.type):
        sample = sample.filter(pc.not_equal(sample, ""))[:_SNIFFED_CELLS]
        is_list = matches(sample, LIST)
        if 2 * is_list.sum() < max(1, len(sample)):
            return False, 0
        items, lengths = _items(sample.filter(is_list))
        if matches(items, rf"(?i){NUMBER}|\.\.\.|-?inf|nan").mean() < 0.75:
            return False, 0
        return not matches(items, r"[-+]?\d+").all(), int(lengths.max())
    if not is_list_type(cells.type):
        return False, 0
    items, lengths = _items(sample[:_SNIFFED_CELLS])
    if holds_fractions_as_text(items):
        return True, int(lengths.max())
    if not is_number_type(items.type):
        return False, 0
    return bool(pa.types.is_floating(items.type)), int(lengths.max(initial=0))


def inner_lists(cells: pa.Array) -> int:
    """How many lists the first cell holds, as one with a vector for each layer does."""
    first = cells[0].as_py()
    if isinstance(first, str):
        return len(re.findall(r"\[[^][]*\]", first))
    while isinstance(first, list) and len(first) == 1:
        first = first[0]
    return len(first) if isinstance(first, list) and isinstance(first[0], list) else 0


def _numbers(items: pa.Array, lengths: Array, start: int, place: Place) -> Array:
    if not is_text_type(items.type):
        return items.to_numpy(zero_copy_only=False)
    readable = matches(items, NUMBER)
    if not readable.all():
        bad = int(np.argmin(readable))
        row = start + int(np.searchsorted(np.cumsum(lengths), bad, side="right"))
        if "..." in str(items[bad]):
            raise InputError(
                f"{place(row)} has a vector that was shortened with '...'. Save each one with "
                ".tolist()."
            )
        raise InputError(
            f"{place(row)} has {quoted(items[bad])} in its vector, where a finite number "
            "is needed. Correct it or drop that row."
        )
    return np.asarray(items.cast(pa.float64()))


def vectors_in(cells: pa.Array, place: Place) -> Array:
    vectors, packed = None, packed_type(cells)
    for start in range(0, len(cells), _BATCH_ROWS):
        batch = cells[start : start + _BATCH_ROWS]
        if packed:
            items, lengths = unpacked(batch, packed[0], lambda row, at=start: place(at + row))  # type: ignore[misc]
        else:
            items, lengths = _items(batch)
        numbers = _numbers(items, lengths, start, place)
        width = int(np.bincount(lengths).argmax()) if vectors is None else vectors.shape[1]
        if len(odd := np.flatnonzero((lengths != width) | (lengths == 0))):
            raise InputError(
                f"{place(start + int(odd[0]))} has a vector of {lengths[odd[0]]} numbers where "
                f"the others have {width or 'more'}. Complete it or drop that row."
            )
        if vectors is None:
            check_values(len(cells), width)
            wide = items.type == pa.float64() or is_text_type(items.type)
            vectors = np.empty((len(cells), width), np.float64 if wide else np.float32)
        block = vectors[start : start + _BATCH_ROWS]
        block[:] = numbers.reshape(-1, width)
        if len(bad := np.flatnonzero(~np.isfinite(block).all(axis=1))):
            raise InputError(
                f"{place(start + int(bad[0]))} has a missing, NaN or infinite value in its vector. "
                "Fill it in or drop that row."
            )
    assert vectors is not None
    return vectors
