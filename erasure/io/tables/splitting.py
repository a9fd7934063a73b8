"""A table -> its vectors and its other columns."""

from dataclasses import replace

import numpy as np

from erasure.dataset.layout import Layout
from erasure.errors import Advice, InputError, listed, quoted
from erasure.io.contents import Contents, ReadState
from erasure.io.layers import one_layer
from erasure.io.tables.list_cells import inner_lists, is_filled, looks_packed, vectors_in
from erasure.io.tables.table import Table
from erasure.io.tables.vector_columns import VECTOR_NAME, Survey, is_id
from erasure.utils.arrays import Array
from erasure.utils.by_name import only_count
from erasure.utils.limits import check_values


def _from_columns(table: Table, positions: list[int]) -> tuple[Array, Array]:
    """The vectors, and which rows have one."""
    check_values(table.rows, len(positions))
    vectors = table.numbers(positions)
    is_bad, has_vector = ~np.isfinite(vectors), np.ones(table.rows, bool)
    if len(blank := np.flatnonzero(is_bad.all(axis=1))) and len(blank) < table.rows:
        filled = [is_filled(table.cells(i).take(blank)) for i in positions]
        has_vector[blank] = np.any(filled, axis=0)
        vectors[~has_vector] = is_bad[~has_vector] = 0
    if is_bad.any():
        row, column = divmod(int(is_bad.argmax()), len(positions))
        cell = table.cells(positions[column])[row].as_py()
        found = "an empty cell" if cell in ("", None) else quoted(cell)
        raise InputError(
            f"{table.place(row)} has {found} in column {quoted(table.names[positions[column]])}, "
            "where a vector needs a finite number (NaN, infinite or unreadable cells: "
            f"{is_bad.sum():,}). Fill them in, drop those rows, choose other columns, "
            "or use all columns, which allows gaps.",
            vector_columns=None,
            all_columns=None,
        )
    return vectors, has_vector


def _from_lists(table: Table, position: int, reading: ReadState) -> tuple[Array, Array]:
    rows = np.flatnonzero(has_vector := is_filled(cells := table.cells(position)))
    cells = cells if has_vector.all() else cells.take(rows)
    vectors = vectors_in(cells, lambda row: table.place(int(rows[row])))
    if (layers := inner_lists(cells)) > 1 and not vectors.shape[1] % layers:
        vectors = one_layer(vectors.reshape(len(vectors), layers, -1), 1, table.name, reading)
    if not has_vector.all():
        check_values(table.rows, vectors.shape[1])
        gaps = np.flatnonzero(~has_vector)
        vectors = np.insert(vectors, gaps - np.arange(len(gaps)), 0, axis=0)
    return vectors, has_vector


def _fitted_columns(table: Table, guess: list[int], reading: ReadState) -> list[int]:
    """A saved eraser's own columns, if the table has them all. The first few of a wider
    embedding's, and places in a table without a header, only happen to have their names."""
    if not reading.fitted or reading.options.vector_columns or not table.has_header:
        return guess
    own, guessed = reading.fitted.columns, [table.names[i] for i in guess]
    usable = set(table.names) - set(reading.options.label_columns)
    if not own or not usable >= set(own) or set(own) == set(guessed):
        return guess
    if set(own) < set(guessed) and only_count(guessed):
        return guess
    reading.follows_fitted, wanted = True, set(own)
    return [i for i, name in enumerate(table.names) if name in wanted]


def _to_be_encoded(table: Table, survey: Survey, reading: ReadState, found: Contents) -> Contents:
    """Which columns become features is settled once the rows are."""
    assert found.layout is not None
    options = reading.options
    if whole := [table.names[i] for i in sorted(survey.embeddings)]:
        raise InputError(
            f"{table.name} has whole vectors in {listed(whole)}, and only numbers "
            "and categories can be made into features. Do not use all columns.",
            all_columns=None,
        )
    reading.follows_fitted = bool(reading.fitted and reading.fitted.encoding)
    reading.vector_columns = [n for n in table.names if n not in options.label_columns]
    if options.vector_columns:
        raise InputError("All columns and some columns were both asked for. Give one of them.")
    layout = replace(found.layout, vector_columns=tuple(reading.vector_columns))
    columns = table.labels(range(len(table.names)), reading.notes)
    return replace(found, columns=columns, layout=layout)


def _refuse_packed(table: Table, survey: Survey) -> None:
    for i, name in enumerate(table.names):
        if i not in survey.lists and VECTOR_NAME.fullmatch(name) and looks_packed(table.cells(i)):
            raise InputError(
                f"{quoted(name)} in {table.name} holds packed vectors, but not of little-endian "
                "float32 or float64. Convert each with their type, as in np.frombuffer("
                "base64.b64decode(cell), 'int8').tolist(), or ask the service for floats."
            )


def table_contents(table: Table, reading: ReadState, suffix: str) -> Contents:
    reading.resolve_labels(table.names)
    names, notes, options = table.names, reading.notes, reading.options
    survey = Survey(table, reading)
    reading.is_table = not survey.embeddings
    reading.number_columns = [
        name for i, name in enumerate(names) if table.is_numeric[i] and not is_id(table, i)
    ]
    reading.vector_sets = [names[i] for i in survey.lists]
    reading.text_columns = [names[i] for i in survey.words]
    layout = Layout(tuple(names), (), table.has_header, table.separator, table.decimal)
    found = Contents(None, encoder=table.encoder, suffix=suffix, layout=layout)
    if reading.encodes_table:
        return _to_be_encoded(table, survey, reading, found)
    positions = _fitted_columns(table, survey.vectors(), reading) if options.text is None else []
    chosen = reading.vector_columns = [names[i] for i in positions]
    vectors, has_vector, dimension_names = None, None, tuple(chosen)
    if not (survey.embeddings or options.vector_columns or options.text):
        _refuse_packed(table, survey)

    if len(positions) == 1 and positions[0] in survey.lists:
        notes.append(f"Took the lists in {quoted(chosen[0])} as the vectors.")
        (vectors, has_vector), dimension_names = _from_lists(table, positions[0], reading), ()
    elif len(positions) > 1:
        vectors, has_vector = _from_columns(table, positions)
        notes.append(
            f"Took {len(chosen):,} columns, {quoted(chosen[0])} to {quoted(chosen[-1])}, as the "
            f"vectors{', like the eraser' * reading.follows_fitted}."
        )
    elif options.vector_columns:
        raise InputError(
            f"The vectors need a column of lists or at least 2 columns of numbers, and "
            f"{listed(chosen) or 'nothing'} is left once the labels are kept out. Choose more."
        )
    else:
        reading.text = names[survey.text()]
    if rivals := [names[i] for i in sorted(survey.embeddings) if i not in positions]:
        text = f"Left out the lists in {listed(rivals)}. To keep such a column as it is, name it."
        notes.append(Advice(text, label_columns=None))
    rest = sorted(set(range(len(names))) - set(positions) - survey.embeddings)
    return replace(
        found,
        vectors=vectors,
        has_vector=has_vector,
        columns=table.labels(rest, notes),
        dimension_names=dimension_names,
        layout=replace(layout, vector_columns=tuple(chosen)),
    )
