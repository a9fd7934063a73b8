"""Files of named arrays: which one is the vectors, and which are labels."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from erasure.dataset.pictures import Canvas
from erasure.errors import Advice, InputError, listed, quoted
from erasure.io.contents import Contents, Format, Labels, ReadState
from erasure.io.formats.refusals import bit_pattern_note
from erasure.io.layers import ask_for_layer, chosen_layer, layer_axis, one_layer
from erasure.io.source import Source
from erasure.io.tables.cells import text_column
from erasure.utils.arrays import Array
from erasure.utils.limits import MAX_DIMENSIONS, check_total, check_values
from erasure.utils.names import free_name

_VECTOR_NAMES = ("vectors", "embeddings", "features", "x")
_SPLIT = "(train|test|val(?:id|idation)?|dev)"
_OF_A_SPLIT = re.compile(rf"(?i)(.+?)[_ .-]?{_SPLIT}|{_SPLIT}[_ .-]?(.+)")
ONLY_ARRAY = ""


@dataclass(frozen=True)
class Entry:
    """An array whose size is known, and which is loaded only if it is needed."""

    shape: tuple[int, ...]
    is_numeric: bool
    load: Callable[[], Array]

    @classmethod
    def of_list(cls, values: list[Any]) -> "Entry":
        """Labels, or rows of numbers, from a Python list."""
        rows = [row for row in values if isinstance(row, list)] or [values]
        is_numeric = all(isinstance(value, int | float) for row in rows for value in row)
        if is_numeric and len({len(row) for row in rows}) == 1:
            array = np.array(values)
        else:
            array = np.array(
                [v if isinstance(v, str | int | float) else "" for v in values], object
            )
        return cls(array.shape, array.dtype.kind in "biuf", lambda: array)

    @property
    def is_matrix(self) -> bool:
        return self.is_numeric and len(self.shape) > 1 and math.prod(self.shape[1:]) > 0

    @property
    def is_column(self) -> bool:
        return len(self.shape) > 0 and self.shape[1:] in ((), (1,))


@dataclass(frozen=True)
class Arrays:
    entries: dict[str, Entry]
    encoder: str = ""
    notes: list[str] = field(default_factory=list)
    may_be_turned: bool = False  # with a column for each vector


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


def _among_layers(name: str, entries: dict[str, Entry], key: str, reading: ReadState) -> str:
    """A tuple of hidden states, or layer_0, layer_1 and so on. The others leave the `entries`."""
    family = _numbered(entries, key)
    if len(family) < 2 and (not family or reading.options.layer is None):
        reading.notes.append(f"Took {quoted(key)} as the vectors.")
        return key
    members = [entries.pop(member) for member in family.values()]
    if len(members) == reading.labelled_rows() != members[0].shape[0]:  # one for each row
        shape = (len(members), *members[0].shape)
        entries[key] = Entry(shape, True, lambda: np.stack([member.load() for member in members]))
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


def _stacked(parts: list[Entry | None], sizes: list[int]) -> Entry:
    """A split that lacks this array gets missing values."""
    first = next(filter(None, parts))
    shape, blank = first.shape[1:], np.nan if first.is_numeric else ""

    def load() -> Array:
        pairs = zip(parts, sizes, strict=True)
        return np.concatenate([p.load() if p else np.full((n, *shape), blank) for p, n in pairs])

    return Entry((sum(sizes), *shape), first.is_numeric, load)


def _with_splits_joined(entries: dict[str, Entry], reading: ReadState) -> dict[str, Entry]:
    """X_train and X_test become X, beside a column that names each row's split."""
    stems: dict[str, dict[str, str]] = defaultdict(dict)
    for key in entries:
        if match := _OF_A_SPLIT.fullmatch(key):
            stems[match[1] or match[4]][(match[2] or match[3]).lower()] = key
    wanted = reading.options.vector_columns
    for split in {s for keys in stems.values() for s, key in keys.items() if key in wanted}:
        others = {key for keys in stems.values() for s, key in keys.items() if s != split}
        return {key: entry for key, entry in entries.items() if key not in others}
    matrices = [
        keys
        for keys in stems.values()
        if len(keys) > 1 and all(entries[key].is_matrix for key in keys.values())
        if len({entries[key].shape[1:] for key in keys.values()}) == 1
    ]
    if not matrices or any(key.lower() in _VECTOR_NAMES or key in wanted for key in entries):
        return entries
    sizes = {split: entries[key].shape[0] for split, key in matrices[0].items()}
    joined = dict(entries)
    for stem, keys in stems.items():
        shapes = {entries[key].shape[1:] for key in keys.values()}
        fits = all(entries[key].shape[:1] == (sizes.get(s),) for s, key in keys.items())
        if fits and len(shapes) == 1:
            parts = [joined.pop(keys[split]) if split in keys else None for split in sizes]
            joined[free_name(stem, joined)] = _stacked(parts, list(sizes.values()))
    name, load = free_name("split", joined), lambda: np.repeat([*sizes], [*sizes.values()])
    reading.notes.append(f"Joined the arrays of {listed([*sizes])}, as {quoted(name)} records.")
    return joined | {name: Entry((sum(sizes.values()),), False, load)}


def _vector_key(name: str, entries: dict[str, Entry], reading: ReadState) -> str:
    matrices = [key for key, entry in entries.items() if entry.is_matrix]
    if list(entries) == [ONLY_ARRAY]:
        return ONLY_ARRAY
    if not matrices:
        raise InputError(
            f"{name} has no rows x dimensions array of numbers (it has "
            f"{listed(list(entries)) or 'nothing'}). Save one under the name 'vectors'."
        )
    reading.vector_sets = matrices
    if wanted := reading.options.vector_columns:
        if len(wanted) > 1 or wanted[0] not in matrices:
            raise InputError(
                f"Cannot take {listed(list(wanted))} as the vectors of {name}. Choose one of "
                f"{listed(matrices)}."
            )
        return wanted[0]
    for known in _VECTOR_NAMES:
        for key in matrices:
            if key.lower() == known:
                return key
    largest = max(matrices, key=lambda key: math.prod(entries[key].shape))
    return _among_layers(name, entries, largest, reading)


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
    entry: Entry, row_counts: list[int], name: str, reading: ReadState
) -> tuple[Array, Canvas | None]:
    """Images, or one layer of hidden states, or each row flattened."""
    shape, options = entry.shape, reading.options
    axis = layer_axis(shape, row_counts, name, reading)
    is_chosen = (options.layer is not None and not reading.layers) or shape[axis] == 1
    rows, width = shape[1 - axis], math.prod(shape[2:])
    check_values(rows, width)
    check_total(math.prod(shape))
    may_be_images = options.layer is None and options.layer_axis is None and _sides(shape[1:])
    if may_be_images and not (axis == 0 and shape[1] in row_counts):
        check_values(shape[0], math.prod(shape[1:]))
        if canvas := _canvas(array := entry.load()):
            reading.layers = list(range(shape[1]))
            reading.notes.append(
                Advice(
                    f"Took each row's {shape[1:]} values as an image. If they are hidden states "
                    "instead, choose a layer.",
                    layer=None,
                )
            )
            return array.reshape(len(array), -1), canvas
        entry = Entry(shape, True, lambda: array)
    if not is_chosen and (axis == 0 or shape[1] * width > MAX_DIMENSIONS):
        raise ask_for_layer(shape, axis, name, reading)
    return one_layer(entry.load(), axis, name, reading), None


def _vectors(
    entry: Entry, row_counts: list[int], name: str, reading: ReadState
) -> tuple[Array, Canvas | None]:
    if len(entry.shape) > 2 and entry.is_numeric and min(entry.shape) > 0:
        return _of_many_axes(entry, row_counts, name, reading)
    check_values(math.prod(entry.shape[:1]), math.prod(entry.shape[1:]))
    array = entry.load()
    return array.reshape(1) if array.ndim == 0 else array, None


def _upright(entry: Entry, row_counts: list[int], key: str, notes: list[str]) -> Entry:
    if len(entry.shape) != 2 or entry.shape[0] in row_counts or entry.shape[1] not in row_counts:
        return entry
    notes.append(f"Took each column of {quoted(key)} as a vector, as the labels' number says.")
    return Entry(entry.shape[::-1], True, lambda: np.ascontiguousarray(entry.load().T))


def _column(array: Array) -> pd.Series:
    array = array.ravel()
    if array.dtype.kind == "S":
        array = np.char.decode(array, "utf-8", "replace")
    if array.dtype.kind == "f":
        return pd.Series(array.astype(float))
    if array.dtype.kind in "biu":
        return pd.Series(array.astype(array.dtype.newbyteorder("=")))
    return text_column([str(value).encode(errors="replace").decode() for value in array.tolist()])


def _columns(entries: dict[str, Entry], rows: int, notes: list[str]) -> pd.DataFrame:
    columns = {}
    for key, entry in entries.items():
        if entry.is_column and entry.shape[0] == rows:
            columns[key or "label"] = _column(entry.load())
        else:
            notes.append(
                f"Skipped {quoted(key)}: its shape is {entry.shape}, but there are {rows:,} "
                "vectors. A column needs one value for each."
            )
    return pd.DataFrame(columns)


def arrays_format(
    suffixes: tuple[str, ...],
    matches: Callable[[Source], bool],
    open_arrays: Callable[[Source], AbstractContextManager[Arrays]],
    *,
    is_written: bool = True,
) -> Format:
    def read(source: Source, reading: ReadState) -> Contents:
        with open_arrays(source) as arrays:
            entries = dict(arrays.entries)
            entries = _with_splits_joined(entries, reading)
            key = _vector_key(source.name, entries, reading)
            reading.vector_columns = [key] if key else []
            entry = entries.pop(key)
            lengths = {key: entry.shape[0] for key, entry in entries.items() if entry.is_column}
            row_counts = list(lengths.values())
            told = [n for name, n in lengths.items() if name in reading.options.label_columns]
            if reading.has_labels_file:
                row_counts.append(count := reading.labelled_rows())
                told += [] if reading.options.join else [count, count - 1]  # less a header
            if len(entry.shape) == 2 and entry.shape[0] not in row_counts:
                # Labels may be a row or two off, and another array may name the dimensions.
                told *= abs(entry.shape[0] - entry.shape[1]) > 2
                told += row_counts * arrays.may_be_turned
                entry = _upright(entry, told, key or source.name, reading.notes)
            vectors, canvas = _vectors(entry, row_counts, source.name, reading)
            reading.resolve_labels(lengths)
            for name in reading.options.label_columns:
                if lengths.get(name, len(vectors)) != len(vectors):
                    raise InputError(
                        f"{source.name} has {len(vectors):,} vectors but {lengths[name]:,} labels "
                        f"in {quoted(name)}. Save one label for each vector."
                    )
            columns = _columns(entries, len(vectors), reading.notes)
        reading.notes += arrays.notes
        if canvas is None and (note := bit_pattern_note(vectors)):
            reading.notes.append(note)
        suffix = f".{suffixes[0]}" if is_written else ""
        return Contents(vectors, columns, arrays.encoder, suffix=suffix, canvas=canvas)

    def labels(source: Source, rows: int) -> Iterator[Labels]:
        with open_arrays(source) as arrays:
            lengths = [entry.shape[0] for entry in arrays.entries.values() if entry.is_column]
            if not lengths:
                raise InputError(
                    f"The labels file {source.name} has no array with one value a row. Save the "
                    "labels with shape (rows,); for one-hot labels, save labels.argmax(1)."
                )
            length = rows if rows in lengths else max(lengths)
            check_values(length, 1)
            found = Labels(_columns(arrays.entries, length, arrays.notes), arrays.notes)
        yield found

    return Format(suffixes, matches, read, labels)


def arrays_to_write(columns: pd.DataFrame, **vectors: Array) -> dict[str, Array | list[str]]:
    """Text is a list of strings, in which an empty one is missing."""
    arrays: dict[str, Array | list[str]] = {**vectors}
    for name, column in columns.items():
        is_number = pd.api.types.is_numeric_dtype(column)
        values = column.to_numpy() if is_number else column.astype("str").fillna("").tolist()
        arrays[free_name(name, {*arrays, "vectors", "encoder", "__metadata__"})] = values
    return arrays


def encoder_entry(name: str) -> dict[str, str]:
    return {"encoder": name} if name else {}
