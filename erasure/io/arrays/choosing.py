"""Choose which of a file's arrays is the vectors, and which are labels."""

import math
import re
from collections.abc import Collection
from dataclasses import replace
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa

from erasure.dataset.original import Original, Template
from erasure.dataset.pictures import Canvas
from erasure.errors import Advice, InputError, listed, quoted
from erasure.io.arrays.arrays import ONLY_ARRAY, Arrays, Entry
from erasure.io.arrays.layers import ask_for_layer, chosen_layer, layer_axis, one_layer
from erasure.io.arrays.parts import VECTOR_NAMES, with_batches_joined, with_splits_joined
from erasure.io.contents import Contents, Labels
from erasure.io.numbers import FLOAT_BYTES, HALF_TYPES, as_integers, from_integers, rounded_to
from erasure.io.reading import Reading
from erasure.io.tables.typed_table import labels_of
from erasure.utils.arrays import Array
from erasure.utils.limits import MAX_DIMENSIONS, check_total, check_values

_LEAST_DIMENSIONS = 8  # for a matrix that was not chosen to count as another set of vectors


def _numbered(entries: dict[str, Entry], key: str) -> dict[int, str]:
    """The matrices of one shape whose names differ from `key` in their last number alone."""
    if not (parts := re.fullmatch(r"(.*?)\d{1,7}(\D*)", key[:200])):
        return {}
    pattern = re.compile(rf"{re.escape(parts[1])}(\d{{1,7}}){re.escape(parts[2])}")
    found = {
        int(match[1]): name
        for name, entry in entries.items()
        if entry.shape == entries[key].shape and (match := pattern.fullmatch(name))
    }
    return dict(sorted(found.items()))


def _among_layers(
    name: str, entries: dict[str, Entry], key: str, labelled_rows: int | None, reading: Reading
) -> str:
    """A tuple of hidden states, or layer_0, layer_1 and so on. The others leave the `entries`."""
    family = _numbered(entries, key)
    if len(family) < 2 and (not family or reading.options.layer is None):
        reading.notes.append(f"Took {quoted(key)} as the vectors.")
        return key
    members = [entries.pop(member) for member in family.values()]
    if len(members) == labelled_rows != members[0].shape[0]:  # one for each row
        shape = (len(members), *members[0].shape)
        entries[key] = Entry(
            shape,
            True,
            lambda: np.stack([member.load() for member in members]),
            unjoin=lambda array: dict(zip(family.values(), array, strict=True)),
        )
        return key
    if (layer := chosen_layer(list(family), name, reading)) is not None:
        key = family[layer]
    note = f"Took {quoted(key)} as the vectors."
    if layer is None:
        note = Advice(
            f"{note} If its {len(family)} like arrays are layers, choose one.", layer=None
        )
    reading.notes.append(note)
    entries[key] = members[list(family.values()).index(key)]
    return key


def _vector_key(
    arrays: Arrays, entries: dict[str, Entry], labelled_rows: int | None, reading: Reading
) -> str:
    name = arrays.name
    matrices = [key for key, entry in entries.items() if entry.is_matrix]
    if list(entries) == [ONLY_ARRAY]:
        return ONLY_ARRAY
    if not matrices:
        raise InputError(
            f"{name} has no rows x dimensions array of numbers (it has "
            f"{listed(list(entries)) or 'nothing'}). Save one under the name 'vectors'."
        )
    if matrices == [ONLY_ARRAY]:
        return ONLY_ARRAY
    reading.menus.vector_sets = matrices
    if wanted := reading.options.vector_columns:
        if len(wanted) > 1 or wanted[0] not in matrices:
            raise InputError(
                f"Cannot take {listed(list(wanted))} as the vectors of {name}. Choose one of "
                f"{listed(matrices)}."
            )
        return wanted[0]
    if arrays.usual in matrices:
        if len(matrices) > 1:
            others = listed([key for key in matrices if key != arrays.usual])
            note = f"Took {quoted(arrays.usual)} as the vectors. The file also has {others}."
            reading.notes.append(Advice(note, vector_columns=None))
        return arrays.usual
    for known in VECTOR_NAMES:
        for key in matrices:
            if key.lower() == known:
                return key
    largest = max(matrices, key=lambda key: math.prod(entries[key].shape))
    return _among_layers(name, entries, largest, labelled_rows, reading)


def _sides(shape: tuple[int, ...]) -> tuple[int, ...] | None:
    """Of each row, if it could be an image. A long, thin row is more likely a row of vectors."""
    if len(shape) == 3 and (shape[2] in (1, 3) or shape[0] in (1, 3)):
        shape = shape[:2] if shape[2] in (1, 3) else shape[1:]
    return shape if len(shape) == 2 and min(shape) >= 8 and max(shape) <= 2 * min(shape) else None


def _look_like_images(array: Array, sides: tuple[int, ...]) -> bool:
    """Neighbouring pixels are alike, and a hidden state's neighbouring dimensions are not."""
    if array.dtype.kind != "f" or array.ndim == 4:
        return True
    some = array[: 1 + 200_000 // array[0].size].astype(float)
    has_256_shades = np.abs(255 * some - np.round(255 * some)).max() < 0.01
    some = some - some.mean(axis=2, keepdims=True)
    is_smooth = (some[..., 1:] * some[..., :-1]).sum() > 0.2 * np.square(some).sum()
    return bool(is_smooth or ((sides[0] == sides[1] or has_256_shades) and array.min() >= 0))


def _canvas(array: Array) -> Canvas | None:
    shape = array.shape[1:]
    if not (array.size and (sides := _sides(shape)) and _look_like_images(array, sides)):
        return None
    low, high = float(array.min()), float(array.max())
    if low >= 0 and (high <= 1 or 128 <= high <= 255):
        low, high = 0, 1 if high <= 1 else 255
    return Canvas(sides if 1 in shape else shape, low, high if high > low else low + 1)


def _of_many_axes(
    entry: Entry, row_counts: list[int], name: str, reading: Reading
) -> tuple[Array, Canvas | None]:
    """Images, or one layer of hidden states, or each row flattened."""
    shape, options = entry.shape, reading.options
    axis = layer_axis(shape, row_counts, name, reading)
    is_chosen = (options.layer is not None and not reading.menus.layers) or shape[axis] == 1
    rows, width = shape[1 - axis], math.prod(shape[2:])
    check_values(rows, width)
    check_total(math.prod(shape))
    may_be_images = options.layer is None and options.layer_axis is None and _sides(shape[1:])
    if may_be_images and not (axis == 0 and shape[1] in row_counts):
        check_values(shape[0], math.prod(shape[1:]))
        if canvas := _canvas(array := entry.load()):
            reading.menus.layers = list(range(shape[1]))
            reading.notes.append(
                Advice(
                    f"Took each row's {shape[1:]} values as an image. If they are hidden states "
                    "instead, choose a layer.",
                    layer=None,
                )
            )
            return array.reshape(len(array), -1), canvas
        entry = Entry.of_array(array)
    if not is_chosen and (axis == 0 or shape[1] * width > MAX_DIMENSIONS):
        raise ask_for_layer(shape, axis, name, reading)
    return one_layer(entry.load(), axis, name, reading), None


def _vectors(
    entry: Entry, row_counts: list[int], name: str, reading: Reading
) -> tuple[Array, Canvas | None]:
    if len(entry.shape) > 2 and entry.is_numeric and min(entry.shape) > 0:
        return _of_many_axes(entry, row_counts, name, reading)
    check_values(math.prod(entry.shape[:1]), math.prod(entry.shape[1:]))
    array = entry.load()
    return array.reshape(1) if array.ndim == 0 else array, None


def _upright(entry: Entry, key: str, row_counts: list[int], name: str, notes: list[str]) -> Entry:
    if len(entry.shape) != 2 or entry.shape[0] in row_counts or entry.shape[1] not in row_counts:
        return entry
    notes.append(
        f"Took each column of {quoted(key or name)} as a vector, as the labels' number says."
    )
    return replace(
        entry,
        shape=entry.shape[::-1],
        load=lambda: np.ascontiguousarray(entry.load().T),
        unjoin=lambda array: entry.replacements(key, np.ascontiguousarray(array.T)),
    )


def _cells(entry: Entry) -> pa.Array:
    if entry.cells:
        return entry.cells()
    array = entry.load().ravel()
    if array.dtype.kind in "biuf" and array.dtype.itemsize <= 8:
        return pa.array(array.astype(array.dtype.newbyteorder("=")))
    if array.dtype.kind == "S":
        array = np.char.decode(array, "utf-8", "replace")
    texts = [str(value).encode(errors="replace").decode() for value in array.tolist()]
    return pa.array([text or None for text in texts], pa.large_string())


def _columns(
    entries: dict[str, Entry], rows: int, notes: list[str], unnoted: Collection[str] = ()
) -> tuple[pd.DataFrame, Original]:
    """Return the arrays with one value for each row, as labels and as they are stored."""
    cells = {}
    for key, entry in entries.items():
        if entry.is_column and entry.shape[0] == rows:
            cells[key or "label"] = _cells(entry)
        elif key not in unnoted:
            notes.append(
                f"Skipped {quoted(key)}: its shape is {entry.shape}, but there are {rows:,} "
                "vectors. A column needs one value for each."
            )
    columns = pd.DataFrame({name: labels_of(column) for name, column in cells.items()})
    return columns, Original(np.arange(rows), cells)


def _template(
    arrays: Arrays, key: str, entry: Entry, stored: Array, number_type: str | None
) -> Template | None:
    """`stored` holds the vectors in the file's own type, which `number_type` may reinterpret."""
    if (rewrite := arrays.rewrite) is None:
        return None
    is_float, is_raw = stored.dtype.kind == "f", number_type in FLOAT_BYTES
    if is_float:
        number_type = entry.number_type or stored.dtype.name

    def write(rows: Array, vectors: Array, file: IO[bytes]) -> None:
        if is_float and number_type in HALF_TYPES:
            vectors = rounded_to(vectors, number_type)
        if is_float:
            vectors = vectors.astype(stored.dtype, copy=False)
        elif is_raw and number_type:
            vectors = as_integers(vectors, number_type, stored)
        if vectors.size == math.prod(entry.shape):
            vectors = vectors.reshape(entry.shape)
        rewrite(entry.replacements(key, vectors), file)

    notes = []
    if not (is_float or is_raw):
        notes.append("The vectors were whole numbers, and the erased ones are floats.")
    rounding = number_type if number_type in HALF_TYPES else None
    return Template(arrays.suffixes, write, len(stored), rounding, tuple(notes))


def array_contents(arrays: Arrays, reading: Reading, labelled_rows: int | None) -> Contents:
    """Choose the vectors. `labelled_rows` is about how many rows a labels file has, if any."""
    name, options, notes = arrays.name, reading.options, reading.notes
    in_labels_file = [] if labelled_rows is None else [labelled_rows]
    entries = dict(arrays.entries)
    if arrays.usual is None:
        entries = with_batches_joined(entries, in_labels_file, name, reading)
        entries = with_splits_joined(entries, reading)
    key = _vector_key(arrays, entries, labelled_rows, reading)
    reading.chosen.vector_columns = [key] if key else []
    entry = entries.pop(key)
    lengths = {other: column.shape[0] for other, column in entries.items() if column.is_column}
    row_counts = [*lengths.values(), *in_labels_file]
    if len(entry.shape) == 2 and entry.shape[0] not in row_counts:
        told = [count for other, count in lengths.items() if other in options.label_columns]
        if labelled_rows is not None and not options.join:
            told += [labelled_rows, labelled_rows - 1]  # less a header
        # Labels may be a row or two off, and another array may name the dimensions.
        if abs(entry.shape[0] - entry.shape[1]) <= 2:
            told = []
        if arrays.may_be_turned:
            told += row_counts
        entry = _upright(entry, key, told, name, notes)
    stored, canvas = _vectors(entry, row_counts, name, reading)
    vectors, rows = stored, len(stored)
    if canvas is None and stored.ndim == 2 and stored.size and stored.dtype.kind in "iu":
        vectors = from_integers(stored, options.number_type, name)
    elif options.number_type:
        raise InputError(f"{name} says what type its numbers have. Choose none.", number_type=None)
    for label in reading.resolve_labels(lengths):
        if lengths.get(label, rows) != rows:
            raise InputError(
                f"{name} has {rows:,} vectors but {lengths[label]:,} labels in {quoted(label)}. "
                "Save one label for each vector."
            )
    matrices = [other for other in arrays.entries if other in entries and entries[other].is_matrix]
    columns, original = _columns(entries, rows, notes, matrices if arrays.usual else ())
    notes += arrays.notes
    # One layer of several, or an array of images, cannot go back where it came from.
    is_whole = entry.shape[:1] == (rows,) and stored.size == math.prod(entry.shape)
    if is_whole and canvas is None and options.layer is None:
        other_vectors = [
            other
            for other, matrix in arrays.entries.items()
            if matrix.is_matrix and math.prod(matrix.shape[1:]) >= _LEAST_DIMENSIONS
            if other in entries or not (entry.unjoin or other == key)
        ]
        template = _template(arrays, key, entry, stored, options.number_type)
        if template and arrays.keeps_vectors:
            note = (
                f"The erased file keeps {listed([key, *other_vectors])} beside the erased vectors."
            )
            template, other_vectors = replace(template, notes=(note,)), []
        original = replace(original, template=template, other_vectors=tuple(other_vectors))
    original = replace(original, vectors_name="" if entry.unjoin else key)
    skipped = [other for other in entries if other not in columns]
    if skipped:
        original = replace(original, structure=(f"the arrays {listed(skipped)}",))
    suffix = next(iter(arrays.suffixes), "")
    return Contents(vectors, columns, original, arrays.encoder, suffix=suffix, canvas=canvas)


def array_labels(arrays: Arrays, rows: int) -> Labels:
    """Read a file of arrays as the labels of so many rows."""
    lengths = [entry.shape[0] for entry in arrays.entries.values() if entry.is_column]
    if not lengths:
        raise InputError(
            f"The labels file {arrays.name} has no array with one value a row. Save the labels "
            "with shape (rows,); for one-hot labels, save labels.argmax(1)."
        )
    length = rows if rows in lengths else max(lengths)
    check_values(length, 1)
    return Labels(*_columns(arrays.entries, length, arrays.notes), arrays.notes)
