"""Read the table of a Parquet or Arrow file, and replace the vectors in it."""

import json
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from erasure.dataset import Dataset
from erasure.io.carrying import Columns, arrow_holds, carried
from erasure.io.source import Source
from erasure.io.tables.new_cells import floats_like, lists_of
from erasure.io.tables.table import Edit
from erasure.io.tables.typed_table import TypedTable
from erasure.io.tables.writing import in_input_order, list_name, wide_columns
from erasure.utils.arrays import Array
from erasure.utils.limits import check_unpacked
from erasure.utils.names import free_name

ENCODER_KEY = b"encoder"
ARROW_ERRORS = (pa.ArrowException, OSError, ValueError, KeyError)
_KNOWN_METADATA_KEYS = {ENCODER_KEY, b"ARROW:schema", b"pandas"}

Path = tuple[int, ...]  # a column's position, followed by a field's position in each struct


def _one_array(column: pa.ChunkedArray) -> pa.Array:
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def _leaves(
    name: str, column: pa.ChunkedArray, path: Path
) -> Iterator[tuple[str, pa.ChunkedArray, Path]]:
    """Yield the name, the values and the path of a column, or of each field if it is a struct."""
    if not pa.types.is_struct(column.type):
        yield name, column, path
        return
    for position, (field, child) in enumerate(zip(column.type, column.flatten(), strict=True)):
        yield from _leaves(f"{name}.{field.name}", child, (*path, position))


def _expanded(column: pa.ChunkedArray, source: Source) -> pa.Array:
    """Return a column as one plain array, with dictionaries and string views expanded.

    A dictionary can repeat one long text millions of times, so the expanded size is checked first.
    """
    if pa.types.is_dictionary(column.type):
        kind = column.type.value_type
        if kind in (pa.string(), pa.binary(), pa.large_string(), pa.large_binary()):
            lengths = (pc.binary_length(c.dictionary).take(c.indices) for c in column.chunks)
            size = sum(pc.sum(chunk).as_py() or 0 for chunk in lengths)
            check_unpacked(source.name, source.stored.size, size)
        column = column.cast(pa.large_string() if kind == pa.string() else kind)
    if pa.types.is_string_view(column.type) or pa.types.is_binary_view(column.type):
        is_text = pa.types.is_string_view(column.type)
        column = column.cast(pa.large_string() if is_text else pa.large_binary())
    array = _one_array(column)
    array.validate(full=True)
    return array


def _with_row_names(stored: pa.Table) -> pa.Table:
    """Add the pandas index as a column, if the file stores it only as a range in its metadata.

    pandas stores any evenly spaced index in that way, even one that runs backwards. The default
    index, which is unnamed and counts from 0, is not added.
    """
    with suppress(ValueError, TypeError, KeyError, AttributeError, OverflowError):
        (index,) = stored.schema.pandas_metadata["index_columns"]
        rows = range(index["start"], index["stop"], index["step"])
        if len(rows) == len(stored) and (index["name"] or rows != range(len(rows))):
            name = str(index["name"] or "__index_level_0__")
            return stored.append_column(name, [np.arange(rows.start, rows.stop, rows.step)])
    return stored


def _with_rows_replaced(old: pa.Array, rows: Array, new: pa.Array) -> pa.Array:
    """Return the column `old` with the values `new` at the positions `rows`."""
    if isinstance(old, pa.ExtensionArray):
        storage = _with_rows_replaced(old.storage, rows, new)
        is_same = storage.type == old.type.storage_type
        return pa.ExtensionArray.from_storage(old.type, storage) if is_same else storage
    if not pa.types.is_nested(new.type) and not pa.types.is_floating(new.type):
        new = new.cast(old.type)  # text and bytes were read in their widest type
    if len(rows) == len(old):
        return new
    # Any other row either has no vector or is about to be dropped.
    others = old.cast(new.type) if old.type == new.type else pa.nulls(len(old), new.type)
    places = np.arange(len(old))
    places[rows] = len(old) + np.arange(len(rows))
    return pa.concat_arrays([others, new]).take(places)


def _with_leaf_replaced(old: pa.Array, path: Path, rows: Array, new: pa.Array) -> pa.Array:
    """Replace some rows of the field that `path` leads to inside a struct column."""
    if not path:
        return _with_rows_replaced(old, rows, new)
    children, fields = [old.field(i) for i in range(old.type.num_fields)], list(old.type)
    children[path[0]] = child = _with_leaf_replaced(children[path[0]], path[1:], rows, new)
    fields[path[0]] = fields[path[0]].with_type(child.type)
    return pa.StructArray.from_arrays(children, fields=fields, mask=old.is_null())


def _without_stale_types(table: pa.Table, before: pa.Schema) -> pa.Table:
    """Remove pandas' metadata for each column whose type has changed.

    Otherwise, pandas would cast erased floats back to integers when it reads the file.
    """
    changed = {
        new.name for new, old in zip(table.schema, before, strict=False) if new.type != old.type
    }
    if not changed:
        return table
    with suppress(ValueError, TypeError, KeyError):
        pandas_metadata = table.schema.pandas_metadata
        pandas_metadata["columns"] = [
            c for c in pandas_metadata["columns"] if c["field_name"] not in changed
        ]
        return table.replace_schema_metadata(
            table.schema.metadata | {b"pandas": json.dumps(pandas_metadata)}
        )
    return table


class ArrowTable(TypedTable):
    """A table in which each field of a struct is a column, named as in `image.path`."""

    def __init__(self, stored: pa.Table, source: Source) -> None:
        named = _with_row_names(stored)
        leaves = [
            leaf
            for position, (name, column) in enumerate(
                zip(named.column_names, named.columns, strict=True)
            )
            for leaf in _leaves(name, column, (position,))
        ]
        columns = [_expanded(column, source) for _, column, _ in leaves]
        super().__init__(source.name, [name for name, _, _ in leaves], columns)
        self._paths = [path for _, _, path in leaves]
        metadata = stored.schema.metadata or {}
        self.encoder = metadata.get(ENCODER_KEY, b"").decode()
        if any(len(path) > 1 for path in self._paths):
            self.structure += ("the nesting of the columns",)
        if metadata.keys() - _KNOWN_METADATA_KEYS:
            self.structure += ("the schema's metadata",)

    def edited(self, stored: pa.Table, edit: Edit) -> pa.Table:
        """Apply the edit to `stored`, which is this table with the file's own schema."""
        if len(edit.dropped):  # an index that is stored as a range cannot skip rows
            stored = _with_row_names(stored)
        fields, columns = list(stored.schema), list(stored.columns)
        cells = dict(edit.cells)
        for position, values in zip(edit.positions, edit.vectors.T, strict=False):
            cells[position] = floats_like(self.stored(position).type, np.ascontiguousarray(values))
        for position, new in cells.items():
            top, *inner = self._paths[position]
            column = _with_leaf_replaced(_one_array(columns[top]), tuple(inner), edit.rows, new)
            fields[top], columns[top] = (
                fields[top].with_type(column.type),
                pa.chunked_array([column]),
            )
        if edit.adds_vectors:
            lengths = np.full(len(edit.rows), edit.vectors.shape[1])
            new = lists_of(pa.array(edit.vectors.ravel()), lengths, pa.list_(pa.float32()))
            fields.append(pa.field(free_name("embedding", stored.column_names), new.type))
            columns.append(_with_rows_replaced(pa.nulls(len(stored), new.type), edit.rows, new))
        table = pa.Table.from_arrays(columns, schema=pa.schema(fields, stored.schema.metadata))
        table = _without_stale_types(table, stored.schema)
        if len(edit.dropped):
            ends = np.r_[-1, edit.dropped, len(table)]
            runs = (
                table[start + 1 : end] for start, end in pairwise(ends.tolist()) if end > start + 1
            )
            return pa.concat_tables(runs).combine_chunks()
        return table


def new_arrow_table(data: Dataset, columns: Columns | None = None) -> pa.Table:
    """Build a new Arrow table from the data's vectors and its other columns.

    If `columns` is given, it is used in place of the data's non-vector columns.
    """
    columns = carried(data, arrow_holds) if columns is None else dict(columns)
    if data.dimension_names:
        columns = wide_columns(data, columns)
    else:
        flat = pa.array(np.ascontiguousarray(data.vectors).ravel())
        key = list_name(data, columns) or free_name("embedding", columns)
        order = in_input_order(data, columns, [key])
        columns[key] = pa.FixedSizeListArray.from_arrays(flat, data.vectors.shape[1])
        columns = {name: columns[name] for name in order}
    return pa.table(columns, metadata={ENCODER_KEY: data.encoder})
