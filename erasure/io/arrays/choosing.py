"""Choose which of a file's arrays holds the vectors, and which arrays are labels."""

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

# A matrix that was not chosen counts as another set of vectors if it has this many columns or more.
_LEAST_DIMENSIONS = 8


def _numbered_like(entries: dict[str, Entry], key: str) -> dict[int, str]:
    """Find the arrays that have `key`'s shape, and its name apart from the last number in it.

    Return their names by that number, in rising order. The result includes `key` itself.
    """
    parts = re.fullmatch(r"(.*?)\d{1,7}(\D*)", key[:200])
    if not parts:
        return {}
    pattern = re.compile(rf"{re.escape(parts[1])}(\d{{1,7}}){re.escape(parts[2])}")
    by_number = {}
    for name, entry in entries.items():
        match = pattern.fullmatch(name)
        if match and entry.shape == entries[key].shape:
            by_number[int(match[1])] = name
    return dict(sorted(by_number.items()))


def _choose_among_numbered(
    name: str, entries: dict[str, Entry], key: str, labelled_rows: int | None, reading: Reading
) -> str:
    """Return the name of the array to use, when `key` may be one of several numbered arrays.

    Such arrays are usually layers, as in a tuple of hidden states or layer_0, layer_1 and so on.
    The chosen one stays in `entries`, and the others are removed from it. If there is one array for
    each row of the labels file, they are stacked under `key` instead.
    """
    family = _numbered_like(entries, key)
    if len(family) < 2 and (not family or reading.options.layer is None):
        reading.notes.append(f"Took {quoted(key)} as the vectors.")
        return key
    members = [entries.pop(member) for member in family.values()]
    if len(members) == labelled_rows != members[0].shape[0]:  # each array is one row
        shape = (len(members), *members[0].shape)
        entries[key] = Entry(
            shape,
            True,
            lambda: np.stack([member.load() for member in members]),
            unjoin=lambda array: dict(zip(family.values(), array, strict=True)),
        )
        return key
    layer = chosen_layer(list(family), name, reading)
    if layer is not None:
        key = family[layer]
    note = f"Took {quoted(key)} as the vectors."
    if layer is None:
        note = Advice(
            f"{note} The file has {len(family)} numbered arrays of this shape. If they are a "
            "model's layers, choose one.",
            layer=None,
        )
    reading.notes.append(note)
    entries[key] = members[list(family.values()).index(key)]
    return key


def _vector_key(
    arrays: Arrays, entries: dict[str, Entry], labelled_rows: int | None, reading: Reading
) -> str:
    """Return the name of the array that holds the vectors.

    Prefer the user's choice, then the format's convention, then a common name such as "embeddings",
    and finally the largest matrix.
    """
    name = arrays.name
    matrices = [key for key, entry in entries.items() if entry.is_matrix]
    if list(entries) == [ONLY_ARRAY]:
        return ONLY_ARRAY
    if not matrices:
        raise InputError(
            f"{name} has no array of numbers with the shape (rows, dimensions). It holds "
            f"{listed(list(entries)) or 'nothing'}. Save such an array under the name 'vectors'."
        )
    if matrices == [ONLY_ARRAY]:
        return ONLY_ARRAY
    reading.menus.vector_sets = matrices
    if requested := reading.options.vector_columns:
        if len(requested) > 1 or requested[0] not in matrices:
            raise InputError(
                f"Cannot take {listed(list(requested))} as the vectors of {name}. Choose one of "
                f"{listed(matrices)}."
            )
        return requested[0]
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
    return _choose_among_numbered(name, entries, largest, labelled_rows, reading)


def _image_sides(shape: tuple[int, ...]) -> tuple[int, ...] | None:
    """Return the height and width of a row with this shape, or None if it cannot be an image.

    A long, thin shape is more likely to be a sequence of vectors than an image.
    """
    if len(shape) == 3 and (shape[2] in (1, 3) or shape[0] in (1, 3)):
        shape = shape[:2] if shape[2] in (1, 3) else shape[1:]
    return shape if len(shape) == 2 and min(shape) >= 8 and max(shape) <= 2 * min(shape) else None


def _look_like_images(array: Array, sides: tuple[int, ...]) -> bool:
    """Return True if the rows look more like images than like hidden states.

    The main sign is that neighbouring pixels have similar values, while the neighbouring dimensions
    of a hidden state do not.
    """
    if array.dtype.kind != "f" or array.ndim == 4:
        return True
    sample = array[: 1 + 200_000 // array[0].size].astype(float)
    has_256_shades = np.abs(255 * sample - np.round(255 * sample)).max() < 0.01
    sample = sample - sample.mean(axis=2, keepdims=True)
    is_smooth = (sample[..., 1:] * sample[..., :-1]).sum() > 0.2 * np.square(sample).sum()
    return bool(is_smooth or ((sides[0] == sides[1] or has_256_shades) and array.min() >= 0))


def _canvas(array: Array) -> Canvas | None:
    """Return the canvas on which to draw the rows, or None if they do not look like images."""
    shape = array.shape[1:]
    sides = _image_sides(shape)
    if not (array.size and sides and _look_like_images(array, sides)):
        return None
    low, high = float(array.min()), float(array.max())
    if low >= 0 and (high <= 1 or 128 <= high <= 255):
        low, high = 0, 1 if high <= 1 else 255
    return Canvas(sides if 1 in shape else shape, low, high if high > low else low + 1)


def _flatten_to_matrix(
    entry: Entry, row_counts: list[int], name: str, reading: Reading
) -> tuple[Array, Canvas | None]:
    """Load an array with three or more axes as a matrix with one vector in each row.

    The result is a set of flattened images, one layer of hidden states, or each row's values
    flattened. The canvas is None unless the rows are images.
    """
    shape, options = entry.shape, reading.options
    axis = layer_axis(shape, row_counts, name, reading)
    is_chosen = (options.layer is not None and not reading.menus.layers) or shape[axis] == 1
    rows, width = shape[1 - axis], math.prod(shape[2:])
    check_values(rows, width)
    check_total(math.prod(shape))
    may_be_images = options.layer is None and options.layer_axis is None and _image_sides(shape[1:])
    if may_be_images and not (axis == 0 and shape[1] in row_counts):
        check_values(shape[0], math.prod(shape[1:]))
        array = entry.load()
        if canvas := _canvas(array):
            reading.menus.layers = list(range(shape[1]))
            reading.notes.append(
                Advice(
                    f"Took each row's {shape[1:]} values as an image. If they are a model's "
                    "hidden states instead, choose a layer.",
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
    """Load the vectors, and return them with their canvas if they are images."""
    if len(entry.shape) > 2 and entry.is_numeric and min(entry.shape) > 0:
        return _flatten_to_matrix(entry, row_counts, name, reading)
    check_values(math.prod(entry.shape[:1]), math.prod(entry.shape[1:]))
    array = entry.load()
    return array.reshape(1) if array.ndim == 0 else array, None


def _transpose_if_needed(
    entry: Entry, key: str, row_counts: list[int], name: str, notes: list[str]
) -> Entry:
    """Transpose a matrix if only its number of columns matches one of the `row_counts`."""
    if len(entry.shape) != 2 or entry.shape[0] in row_counts or entry.shape[1] not in row_counts:
        return entry
    notes.append(
        f"Took each column of {quoted(key or name)} as a vector, because the number of labels "
        "matches the number of columns and not the number of rows."
    )
    return replace(
        entry,
        shape=entry.shape[::-1],
        load=lambda: np.ascontiguousarray(entry.load().T),
        unjoin=lambda array: entry.replacements(key, np.ascontiguousarray(array.T)),
    )


def _cells(entry: Entry) -> pa.Array:
    """Load an array as an Arrow column of numbers or of text."""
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
    """Return the arrays that have one value for each row, both as labels and as they are stored.

    Add a note for each other array, unless its name is in `unnoted`.
    """
    cells = {}
    for key, entry in entries.items():
        if entry.is_column and entry.shape[0] == rows:
            cells[key or "label"] = _cells(entry)
        elif key not in unnoted:
            notes.append(
                f"Skipped {quoted(key)}: its shape is {entry.shape}, but there are {rows:,} "
                "vectors. A column of labels needs one value for each vector."
            )
    columns = pd.DataFrame({name: labels_of(column) for name, column in cells.items()})
    return columns, Original(np.arange(rows), cells)


def _template(
    arrays: Arrays, key: str, entry: Entry, stored: Array, number_type: str | None
) -> Template | None:
    """Return a template that writes the file again with new vectors, or None if it cannot.

    `stored` holds the vectors in the file's own type, which `number_type` may reinterpret.
    """
    rewrite = arrays.rewrite
    if rewrite is None:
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
    """Choose the vectors and the columns of labels among a file's arrays.

    `labelled_rows` is the approximate number of rows in the labels file, or None without one.
    """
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
        label_counts = [count for other, count in lengths.items() if other in options.label_columns]
        if labelled_rows is not None and not options.join:
            label_counts += [labelled_rows, labelled_rows - 1]  # one line may be a header
        # The number of labels may be off by one or two, so it cannot orient a nearly square matrix.
        # Other arrays count only if the format is often transposed, as they may name dimensions.
        if abs(entry.shape[0] - entry.shape[1]) <= 2:
            label_counts = []
        if arrays.may_be_turned:
            label_counts += row_counts
        entry = _transpose_if_needed(entry, key, label_counts, name, notes)
    stored, canvas = _vectors(entry, row_counts, name, reading)
    vectors, rows = stored, len(stored)
    if canvas is None and stored.ndim == 2 and stored.size and stored.dtype.kind in "iu":
        vectors = from_integers(stored, options.number_type, name)
    elif options.number_type:
        raise InputError(
            f"{name} already says what type its numbers have. Do not choose a number type.",
            number_type=None,
        )
    for label in reading.resolve_labels(lengths):
        if lengths.get(label, rows) != rows:
            raise InputError(
                f"{name} has {rows:,} vectors but {lengths[label]:,} labels in {quoted(label)}. "
                "Save one label for each vector."
            )
    matrices = [other for other in arrays.entries if other in entries and entries[other].is_matrix]
    columns, original = _columns(entries, rows, notes, matrices if arrays.usual else ())
    notes += arrays.notes
    # One layer out of several, or an array of images, cannot be written back into the same file.
    is_complete_array = entry.shape[:1] == (rows,) and stored.size == math.prod(entry.shape)
    if is_complete_array and canvas is None and options.layer is None:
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
    """Read a file of arrays as labels, and prefer the arrays that have `rows` values."""
    lengths = [entry.shape[0] for entry in arrays.entries.values() if entry.is_column]
    if not lengths:
        raise InputError(
            f"The labels file {arrays.name} has no array with one value for each row. Save the "
            "labels with shape (rows,). For one-hot labels, save labels.argmax(1)."
        )
    length = rows if rows in lengths else max(lengths)
    check_values(length, 1)
    return Labels(*_columns(arrays.entries, length, arrays.notes), arrays.notes)
