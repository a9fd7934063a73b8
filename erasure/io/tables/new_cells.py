"""Put new vectors into cells in the notation and type of the cells that they replace."""

import base64
import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from erasure.io.numbers import FLOAT_BYTES, as_integers, rounded_to, to_bytes
from erasure.io.tables.cells import NUMBER
from erasure.io.tables.list_cells import (
    as_stored_integers,
    is_list_type,
    is_raw,
    is_text_type,
    list_items,
    packed_type,
)
from erasure.io.tables.sparse_cells import SparseColumns, spelled_like
from erasure.io.tables.table import Table
from erasure.utils.arrays import Array, row_chunks

# This does not match the 32 in np.float32(...), or the 0 in device='cuda:0'.
_NUMBER_IN_A_LIST = re.compile(rf"(?<![\w.:]){NUMBER}")


def spelled_rows(vectors: Array) -> Iterator[list[str]]:
    """Yield each vector's numbers as the shortest decimals that read back the same."""
    for rows in row_chunks(*vectors.shape):
        texts = pa.array(vectors[rows].ravel()).cast(pa.large_string())
        if vectors.dtype.kind == "f" and (vectors[rows] % 1 == 0).any():
            texts = pc.replace_substring_regex(texts, r"^(-?\d+)$", r"\1.0")
        yield from texts.to_numpy(zero_copy_only=False).reshape(-1, vectors.shape[1]).tolist()


def with_numbers(text: str, numbers: list[str]) -> str:
    """Replace the numbers in a list that is written as text, and keep all that is around them."""
    around = _NUMBER_IN_A_LIST.split(text)
    if len(around) != len(numbers) + 1:
        return f"[{', '.join(numbers)}]"
    pieces = [""] * (len(around) + len(numbers))
    pieces[0::2], pieces[1::2] = around, numbers
    return "".join(pieces)


def floats_like(kind: pa.DataType, values: Array) -> pa.Array:
    """Return the values in a column's type, or as floats if that type cannot hold fractions."""
    if is_text_type(kind):
        return pa.array(values).cast(kind)
    if pa.types.is_float16(kind):
        values = rounded_to(values, "float16")
    return pa.array(values.astype(kind.to_pandas_dtype()) if pa.types.is_floating(kind) else values)


def lists_of(items: pa.Array, lengths: Array, like: pa.DataType) -> pa.Array:
    """Cut the items into lists of the same kind as the list type `like`."""
    field = like.value_field.with_type(items.type)
    if pa.types.is_fixed_size_list(like):
        return pa.FixedSizeListArray.from_arrays(items, type=pa.list_(field, int(lengths[0])))
    offsets = np.r_[0, np.cumsum(lengths)]
    if pa.types.is_large_list(like):
        return pa.LargeListArray.from_arrays(offsets, items, type=pa.large_list(field))
    return pa.ListArray.from_arrays(offsets.astype(np.int32), items, type=pa.list_(field))


def _nested_like(old: pa.Array, items: pa.Array) -> pa.Array:
    """Arrange the items in lists that are nested in the same way as the `old` cells."""
    if not is_list_type(old.type):
        return items
    lengths = np.asarray(pc.list_value_length(old))
    return lists_of(_nested_like(old.flatten(), items), lengths, old.type)


def _dense_cells(old: pa.Array, vectors: Array, number_type: str | None) -> pa.Array:
    """Return cells that hold the vectors in the notation and type of the `old` cells."""
    if packed := packed_type(old, number_type, ""):
        raw = [to_bytes(vector, packed) for vector in vectors]
        return pa.array(raw if is_raw(old.type) else map(base64.b64encode, raw)).cast(old.type)
    if number_type in FLOAT_BYTES:
        items = list_items(old)[0]
        integers = as_stored_integers(np.asarray(items.cast(pa.int64())), items)
        vectors = as_integers(vectors, number_type, integers)
    if is_text_type(old.type):
        return pa.array(map(with_numbers, old.to_pylist(), spelled_rows(vectors)), old.type)
    old_items = list_items(old)[0]
    items = floats_like(old_items.type, vectors.ravel())
    if len(items) == len(old_items):
        return _nested_like(old, items)
    return lists_of(items, np.full(len(old), vectors.shape[1]), old.type)


def _sparse_cells(
    table: Table, columns: SparseColumns, rows: Array, vectors: Array
) -> dict[int, pa.Array]:
    """Return new sparse cells by column. They list every index, because erasure leaves no zeros."""
    old, (count, width) = table.cells(columns.values).take(rows), vectors.shape
    lengths, every_index = np.full(count, width), np.tile(np.arange(width), count)
    if pa.types.is_map(old.type):
        keys = pa.array(every_index).cast(old.type.key_type)
        items = floats_like(old.type.item_type, vectors.ravel())
        offsets = np.arange(count + 1, dtype=np.int32) * width
        return {columns.values: pa.MapArray.from_arrays(offsets, keys, items, old.type)}
    if columns.indices is None:
        texts = map(spelled_like, old.to_pylist(), spelled_rows(vectors))
        return {columns.values: pa.array(texts, old.type)}
    old_indices = table.cells(columns.indices).take(rows)
    if is_text_type(old.type):
        values = pa.array((f"[{', '.join(row)}]" for row in spelled_rows(vectors)), old.type)
        indices = pa.array([str(list(range(width)))] * count, old_indices.type)
        is_dense = pc.equal(old_indices.fill_null(""), "")
    else:
        values = lists_of(floats_like(old.type.value_type, vectors.ravel()), lengths, old.type)
        index_type = old_indices.type.value_type
        indices = lists_of(pa.array(every_index).cast(index_type), lengths, old_indices.type)
        is_dense = old_indices.is_null()
    places = pa.array(np.arange(count), mask=np.asarray(is_dense))
    return {columns.values: values, columns.indices: indices.take(places)}


def new_cells(
    table: Table,
    position: int,
    sparse: SparseColumns | None,
    rows: Array,
    vectors: Array,
    number_type: str | None,
) -> dict[int, pa.Array]:
    """Return the new cells of these rows, for each column that holds a part of their vectors."""
    if sparse:
        return _sparse_cells(table, sparse, rows, vectors)
    return {position: _dense_cells(table.cells(position).take(rows), vectors, number_type)}
