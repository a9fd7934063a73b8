"""Split a table into its vectors and its other columns."""

from dataclasses import dataclass, replace
from typing import IO

import numpy as np
import pyarrow as pa

from erasure.dataset.layout import Layout
from erasure.dataset.original import Template
from erasure.errors import Advice, AnyOf, InputError, listed, quoted
from erasure.io.arrays.layers import one_layer
from erasure.io.contents import Contents
from erasure.io.numbers import FLOAT_BYTES, HALF_TYPES
from erasure.io.reading import Reading
from erasure.io.tables.list_cells import (
    inner_lists,
    is_filled,
    is_list_type,
    looks_packed,
    packed_type,
    vectors_in,
)
from erasure.io.tables.new_cells import new_cells
from erasure.io.tables.sparse_cells import SparseColumns, dense_vectors
from erasure.io.tables.table import Edit, Table
from erasure.io.tables.vector_columns import VECTOR_NAME, ColumnRoles, is_id
from erasure.utils.arrays import Array
from erasure.utils.by_name import only_count
from erasure.utils.limits import check_values


@dataclass(frozen=True)
class VectorColumns:
    """The columns that hold a table's vectors: one column of lists, many columns, or none."""

    positions: list[int]
    sparse: SparseColumns | None = None
    number_type: str | None = None

    def edit(self, table: Table, rows: Array, vectors: Array, dropped: Array) -> Edit:
        """Return the edit that puts new vectors into these rows and drops the `dropped` ones."""
        if len(self.positions) != 1:
            return Edit(rows, vectors, dropped, self.positions)
        cells = new_cells(table, self.positions[0], self.sparse, rows, vectors, self.number_type)
        return Edit(rows, vectors, dropped, cells=cells)


def _from_columns(table: Table, positions: list[int]) -> tuple[Array, Array]:
    """Read one dimension from each column. Return the vectors and a mask of rows that have one."""
    check_values(table.rows, len(positions))
    vectors = table.numbers(positions)
    is_bad, has_vector = ~np.isfinite(vectors), np.ones(table.rows, bool)
    blank = np.flatnonzero(is_bad.all(axis=1))
    if 0 < len(blank) < table.rows:
        filled = [is_filled(table.cells(i).take(blank)) for i in positions]
        has_vector[blank] = np.any(filled, axis=0)
        vectors[~has_vector] = is_bad[~has_vector] = 0
    if is_bad.any():
        row, column = divmod(int(is_bad.argmax()), len(positions))
        cell = table.cells(positions[column])[row].as_py()
        description = "an empty cell" if cell in ("", None) else quoted(cell)
        name = table.names[positions[column]]
        raise InputError(
            f"{table.place(row)} has {description} in column {quoted(name)}, "
            "where a vector needs a finite number (NaN, infinite or unreadable cells: "
            f"{is_bad.sum():,}). Fill them in, drop those rows, choose other columns, "
            "or use all columns, which allows missing values.",
            vector_columns=None,
            all_columns=None,
        )
    return vectors, has_vector


def _from_lists(table: Table, position: int, reading: Reading) -> tuple[Array, Array]:
    """Read a column of lists. Return the vectors and a mask of the rows that have one."""
    cells = table.cells(position)
    has_vector = is_filled(cells)
    rows = np.flatnonzero(has_vector)
    if not len(rows):
        raise InputError(f"{quoted(table.names[position])} in {table.name} is empty. Fill it in.")
    cells = cells if has_vector.all() else cells.take(rows)
    vectors = vectors_in(
        cells, lambda row: table.place(int(rows[row])), reading.options.number_type
    )
    layers = inner_lists(cells)
    if layers > 1 and not vectors.shape[1] % layers:
        vectors = one_layer(vectors.reshape(len(vectors), layers, -1), 1, table.name, reading)
    if not has_vector.all():
        check_values(table.rows, vectors.shape[1])
        gaps = np.flatnonzero(~has_vector)
        vectors = np.insert(vectors, gaps - np.arange(len(gaps)), 0, axis=0)
    return vectors, has_vector


def _erasers_columns(table: Table, guess: list[int], reading: Reading) -> list[int]:
    """Return the columns that a saved eraser was fitted on if the table has all, or else `guess`.

    The guess is also kept where the names match only by coincidence: in the first columns of a
    wider embedding, and in a table without a header.
    """
    schema = reading.options.eraser_schema
    if not schema or reading.options.vector_columns or not table.has_header:
        return guess
    fitted, guessed = set(schema.columns), [table.names[i] for i in guess]
    usable = set(table.names) - set(reading.chosen.label_columns)
    if not fitted or not usable >= fitted or fitted == set(guessed):
        return guess
    if fitted < set(guessed) and only_count(guessed):
        return guess
    reading.chosen.follows_eraser = True
    return [i for i, name in enumerate(table.names) if name in fitted]


def _to_be_encoded(
    table: Table, column_roles: ColumnRoles, reading: Reading, layout: Layout
) -> Contents:
    """Read every column as a label, for `all_columns`. They are turned into features later."""
    options, chosen = reading.options, reading.chosen
    if embedding_names := [table.names[i] for i in sorted(column_roles.embeddings)]:
        raise InputError(
            f"{table.name} has complete vectors in {listed(embedding_names)}, and only numbers "
            "and categories can be made into features. Do not use all columns.",
            all_columns=None,
        )
    chosen.follows_eraser = bool(options.eraser_schema and options.eraser_schema.encoding)
    chosen.vector_columns = [name for name in table.names if name not in chosen.label_columns]
    if options.vector_columns:
        raise InputError(
            "You asked both for all columns and for particular vector columns. Choose one of "
            "the two."
        )
    layout = replace(layout, vector_columns=tuple(chosen.vector_columns))
    columns, original = table.labels(range(len(table.names)), reading.notes)
    return Contents(None, columns, original, suffix=_suffix(table), layout=layout)


def _suffix(table: Table) -> str:
    return table.usual_suffix or next(iter(table.suffixes), "")


def _packed_columns(table: Table, column_roles: ColumnRoles) -> list[int]:
    """Return the columns that are named like vectors, but hold bytes of no recognised type."""
    named = (i for i, name in enumerate(table.names) if VECTOR_NAME.fullmatch(name))
    return [i for i in named if i not in column_roles.lists and looks_packed(table.cells(i))]


def _positions(table: Table, column_roles: ColumnRoles, reading: Reading) -> list[int]:
    """Return the columns of the vectors, or none if the table has text to encode."""
    options = reading.options
    if options.text:
        return []
    if not (column_roles.embeddings or options.vector_columns):
        for position in _packed_columns(table, column_roles):
            if options.number_type in FLOAT_BYTES:
                return [position]
            raise InputError(
                f"{quoted(table.names[position])} in {table.name} holds packed vectors, and their "
                "bytes do not show the type of the numbers. If they are little-endian floats, "
                "name the type. Otherwise convert each cell, as in "
                "np.frombuffer(base64.b64decode(cell), 'int8').tolist(), or ask the service for "
                "floats.",
                number_type=AnyOf(FLOAT_BYTES),
            )
    positions = _erasers_columns(table, column_roles.vectors(), reading)
    is_one_column = len(positions) == 1 and (
        positions[0] in column_roles.lists
        or (options.number_type in FLOAT_BYTES and looks_packed(table.cells(positions[0])))
    )
    if len(positions) > 1 or is_one_column:
        return positions
    if options.vector_columns:
        names = listed([table.names[i] for i in positions]) or "nothing"
        raise InputError(
            f"The vectors need a column of lists or at least 2 columns of numbers, and {names} "
            "is left once the labels are kept out. Choose more columns."
        )
    return []


def _item_type(kind: pa.DataType) -> pa.DataType:
    return _item_type(kind.value_type) if is_list_type(kind) else kind


def _template(
    table: Table, vector_columns: VectorColumns, has_vector: Array, reading: Reading
) -> Template | None:
    """Return a template that rewrites the table with new vectors, or None if that is impossible."""
    is_one_layer = bool(reading.menus.layers) and reading.options.layer is not None
    if (
        not table.suffixes
        or is_one_layer
        or not (vector_columns.positions or table.can_add_vectors)
    ):
        return None
    # A row without a vector has nothing to erase, so it stays, unless only a part was asked for.
    is_part = reading.options.first is not None or reading.options.sample is not None
    must_be_erased = np.ones(table.rows, bool) if is_part else has_vector

    def write(rows: Array, vectors: Array, file: IO[bytes]) -> None:
        dropped = np.setdiff1d(np.flatnonzero(must_be_erased), rows)
        table.rewrite(vector_columns.edit(table, rows, vectors, dropped), file)

    types = {
        _item_type(table.stored(i).type)
        for i in vector_columns.positions
        if not table.is_untyped(i)
    }
    rounding = "float16" if pa.float16() in types else vector_columns.number_type
    if len(vector_columns.positions) == 1 and not vector_columns.sparse:
        rounding = (
            packed_type(table.cells(vector_columns.positions[0]), vector_columns.number_type, "")
            or rounding
        )
    is_rounded = any(pa.types.is_integer(kind) or pa.types.is_decimal(kind) for kind in types)
    notes = []
    if is_rounded and vector_columns.number_type not in FLOAT_BYTES:
        notes.append(
            "The vectors were integers or fixed-point numbers. The erased ones are floats."
        )
    return Template(
        table.suffixes,
        write,
        None if table.can_drop_rows else int(must_be_erased.sum()),
        rounding if rounding in HALF_TYPES else None,
        tuple(notes),
    )


def split_table(
    table: Table, reading: Reading, has_labels_file: bool
) -> tuple[Contents, VectorColumns]:
    """Choose the table's vectors or its text to encode. Return the contents and those columns."""
    names, notes, options, menus = table.names, reading.notes, reading.options, reading.menus
    notes += table.notes
    reading.resolve_labels(names)
    column_roles = ColumnRoles(table, reading, has_labels_file)
    menus.is_table = not column_roles.embeddings
    menus.number_columns = [
        name for i, name in enumerate(names) if table.is_numeric[i] and not is_id(table, i)
    ]
    menus.vector_sets = [names[i] for i in column_roles.lists]
    menus.text_columns = [names[i] for i in column_roles.words]
    layout = Layout(tuple(names), (), table.has_header, table.separator, table.decimal)
    if options.encodes_table:
        return _to_be_encoded(table, column_roles, reading, layout), VectorColumns([])
    positions = _positions(table, column_roles, reading)
    chosen = reading.chosen.vector_columns = [names[i] for i in positions]
    sparse = column_roles.sparse.get(positions[0]) if len(positions) == 1 else None
    vector_columns = VectorColumns(positions, sparse, options.number_type)
    if options.number_type and (sparse or len(positions) != 1):
        raise InputError(
            f"{table.name} holds plain numbers, so it needs no number type. Leave the type out.",
            number_type=None,
        )

    vectors: Array | None = None
    if sparse:
        reading.note_choice(f"Took the vectors in {quoted(chosen[0])}, with any zeros filled in.")
        vectors, has_vector = dense_vectors(table, sparse, notes)
    elif len(positions) == 1:
        reading.note_choice(f"Took the lists in {quoted(chosen[0])} as the vectors.")
        vectors, has_vector = _from_lists(table, positions[0], reading)
    elif positions:
        vectors, has_vector = _from_columns(table, positions)
        how = ", like the eraser" if reading.chosen.follows_eraser else ""
        reading.note_choice(
            f"Took {len(chosen):,} columns, {quoted(chosen[0])} to {quoted(chosen[-1])}, as the "
            f"vectors{how}."
        )
    else:
        text = column_roles.text()
        reading.chosen.text = names[text]
        has_vector = table.column(text, []).astype("str").fillna("").str.strip().ne("").to_numpy()

    other_vectors = [names[i] for i in sorted(column_roles.embeddings) if i not in positions]
    if other_vectors:
        note = (
            f"The lists in {listed(other_vectors)} are not erased. They stay in an output file "
            "of the same format. To keep such a column in other formats too, name it as a label "
            "column."
        )
        reading.note_choice(Advice(note, label_columns=None))
    rest = sorted(
        set(range(len(names))) - set(positions) - column_roles.embeddings - column_roles.of_sparse
    )
    columns, original = table.labels(rest, notes)
    template = _template(table, vector_columns, has_vector, reading)
    contents = Contents(
        vectors,
        columns,
        replace(original, other_vectors=tuple(other_vectors), template=template),
        table.encoder,
        tuple(chosen) if len(chosen) > 1 else (),
        _suffix(table),
        layout=replace(layout, vector_columns=tuple(chosen)),
        has_vector=None if vectors is None else has_vector,
    )
    return contents, vector_columns
