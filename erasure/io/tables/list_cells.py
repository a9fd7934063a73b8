"""Read a vector from each cell: a list, a list as text, raw bytes or base64."""

import base64
import binascii
import re
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from erasure.errors import InputError, quoted
from erasure.io.numbers import FLOAT_BYTES, ask_for_type, from_bytes, from_integers, plausible_types
from erasure.io.tables.cells import NUMBER, matches, plain_numbers
from erasure.utils.arrays import Array, as_floats
from erasure.utils.limits import check_values

_BASE64 = r"[A-Za-z0-9+/]{11,}={0,2}"
_SNIFFED_PACKED = 20


def is_raw(kind: pa.DataType) -> bool:
    types = pa.types
    return any(
        f(kind) for f in (types.is_binary, types.is_large_binary, types.is_fixed_size_binary)
    )


def _sample_bytes(cells: pa.Array) -> list[bytes]:
    """Return the distinct byte strings in the first cells, which may be raw or base64.

    Return an empty list unless all those cells hold the same number of bytes.
    """
    sample = cells[:1000].drop_null()[:_SNIFFED_PACKED]
    if is_raw(cells.type):
        byte_strings = sample.to_pylist()
    elif cells.type in (pa.string(), pa.large_string()) and matches(sample, _BASE64).all():
        byte_strings = [base64.b64decode(text) for text in sample.to_pylist() if len(text) % 4 == 0]
    else:
        return []
    are_equally_long = len(byte_strings) == len(sample) and len(set(map(len, byte_strings))) == 1
    return list(dict.fromkeys(byte_strings)) if are_equally_long else []


def looks_packed(cells: pa.Array) -> bool:
    """Return True if the cells could hold vectors as raw bytes or base64."""
    return any(len(raw) >= 8 for raw in _sample_bytes(cells))


def packed_type(cells: pa.Array, number_type: str | None, place: str) -> str | None:
    """Return the type of the floats in cells of bytes, or None if they hold something else."""
    sample = _sample_bytes(cells)
    if sample and number_type in FLOAT_BYTES:
        return number_type
    types = plausible_types(sample) if sample else []
    if len(types) > 1:
        raise ask_for_type(place, "vectors of raw bytes", types)
    return next(iter(types), None)


def unpacked(
    cells: pa.Array, number_type: str, place: Callable[[int], str]
) -> tuple[pa.Array, Array]:
    """Decode the cells' bytes, and return all their floats in one array with each cell's count.

    `place` describes a row's location for an error message.
    """
    parts = []
    for row, cell in enumerate(cells.to_pylist()):
        try:
            raw = base64.b64decode(cell, validate=True) if isinstance(cell, str) else cell or b""
            parts.append(from_bytes(raw, number_type))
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


def list_items(cells: pa.Array) -> tuple[pa.Array, Array]:
    """Return the items of all the cells' lists in one array, and each cell's number of items."""
    if is_text_type(cells.type):
        bare = pc.replace_substring_regex(cells, f"(?s){_AROUND_NUMBERS}", " ")
        bare = pc.utf8_trim_whitespace(bare)
        cells = pc.utf8_split_whitespace(pc.if_else(pc.equal(bare, ""), None, bare))
    lengths = np.asarray(pc.list_value_length(cells).fill_null(0))
    items = cells.flatten()
    if is_list_type(items.type):  # such as a batch of one, [[0.1, 0.2]]
        items, inner = list_items(items)
        lengths = np.diff(np.r_[0, np.cumsum(inner)][np.r_[0, np.cumsum(lengths)]])
    return items, lengths


def is_filled(cells: pa.Array) -> Array:
    """Return a mask that is False for empty cells, such as a failed embedding request leaves."""
    if is_list_type(cells.type):
        return np.asarray(pc.list_value_length(cells).fill_null(0)) > 0
    if is_text_type(cells.type):
        return ~matches(cells.fill_null(""), r"(?i)\s*(?:\[\s*\]|none|null|nan?)?\s*")
    return ~np.asarray(cells.is_null(nan_is_null=True))


def list_rank(cells: pa.Array) -> tuple[bool, int]:
    """Return whether a column's lists hold fractions, and their length, judging by a sample.

    The length is 0 if the column does not hold lists of numbers.
    """
    packed = _sample_bytes(cells)
    for number_type in plausible_types(packed) if packed else ():
        return True, len(packed[0]) // FLOAT_BYTES[number_type]
    sample = cells[:1000].drop_null()
    if is_text_type(cells.type):
        sample = sample.filter(pc.not_equal(sample, ""))[:_SNIFFED_CELLS]
        is_list = matches(sample, LIST)
        if 2 * is_list.sum() < max(1, len(sample)):
            return False, 0
        items, lengths = list_items(sample.filter(is_list))
        if matches(items, rf"(?i){NUMBER}|\.\.\.|-?inf|nan").mean() < 0.75:
            return False, 0
        return not matches(items, r"[-+]?\d+").all(), int(lengths.max())
    if not is_list_type(cells.type):
        return False, 0
    items, lengths = list_items(sample[:_SNIFFED_CELLS])
    if holds_fractions_as_text(items):
        return True, int(lengths.max())
    if not is_number_type(items.type):
        return False, 0
    return bool(pa.types.is_floating(items.type)), int(lengths.max(initial=0))


def inner_lists(cells: pa.Array) -> int:
    """Count the lists inside the first cell, which may hold one vector for each layer."""
    first = cells[0].as_py()
    if isinstance(first, str):
        return len(re.findall(r"\[[^][]*\]", first))
    while isinstance(first, list) and len(first) == 1:
        first = first[0]
    return len(first) if isinstance(first, list) and isinstance(first[0], list) else 0


def _numbers(items: pa.Array, lengths: Array, start: int, place: Place) -> Array:
    """Convert a batch's items to numbers. An error names the row, counted from `start`."""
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


def _plain_lists(cells: pa.Array) -> tuple[pa.Array, Array] | None:
    """Read lists such as [0.5, 1.5] quickly, or return None if any is written otherwise."""
    if not is_text_type(cells.type) or cells.null_count or "." not in cells[0].as_py():
        return None
    lists = pc.split_pattern(pc.ascii_trim(cells, "[]{} "), ",")
    numbers = plain_numbers(pc.ascii_ltrim(lists.flatten(), " "))
    if numbers is None:
        return None
    return pa.array(numbers), np.asarray(pc.list_value_length(lists))


def vectors_in(cells: pa.Array, place: Place, number_type: str | None = None) -> Array:
    """Return the vector in each cell, as the rows of one array.

    `place` describes a row's location for an error message. `number_type` says what raw bytes or
    integers stand for.
    """
    vectors, packed = None, packed_type(cells, number_type, place(0))
    are_integers = not packed
    for start in range(0, len(cells), _BATCH_ROWS):
        batch = cells[start : start + _BATCH_ROWS]
        if packed:
            items, lengths = unpacked(batch, packed, lambda row, at=start: place(at + row))  # type: ignore[misc]
        else:
            items, lengths = _plain_lists(batch) or list_items(batch)
        are_integers = are_integers and _are_integers(items)
        numbers = _numbers(items, lengths, start, place)
        width = int(np.bincount(lengths).argmax()) if vectors is None else vectors.shape[1]
        wrong_length = np.flatnonzero((lengths != width) | (lengths == 0))
        if len(wrong_length):
            first_wrong = int(wrong_length[0])
            raise InputError(
                f"{place(start + first_wrong)} has a vector of {lengths[first_wrong]} numbers "
                f"where the others have {width or 'more'}. Complete it or drop that row."
            )
        if vectors is None:
            check_values(len(cells), width)
            wide = items.type not in (pa.float16(), pa.float32(), pa.int8(), pa.uint8())
            vectors = np.empty((len(cells), width), np.float64 if wide else np.float32)
        block = vectors[start : start + _BATCH_ROWS]
        block[:] = numbers.reshape(-1, width)
        bad = np.flatnonzero(~np.isfinite(block).all(axis=1))
        if len(bad):
            raise InputError(
                f"{place(start + int(bad[0]))} has a missing, NaN or infinite value in its vector. "
                "Fill it in or drop that row."
            )
    assert vectors is not None
    if are_integers:
        return as_floats(from_integers(as_stored_integers(vectors, items), number_type, place(0)))
    if number_type and not packed:
        raise InputError(
            f"{place(0)} holds plain numbers, so it needs no number type. Leave the type out.",
            number_type=None,
        )
    return vectors


def _are_integers(items: pa.Array) -> bool:
    if is_text_type(items.type):
        return all(matches(some, r"[-+]?\d{1,15}").all() for some in (items[:100], items))
    return bool(pa.types.is_integer(items.type))


def as_stored_integers(numbers: Array, items: pa.Array) -> Array:
    """Return whole numbers in the integer type of the `items` that they were read from."""
    return numbers.astype(np.int64 if is_text_type(items.type) else items.type.to_pandas_dtype())
