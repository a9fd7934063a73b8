"""Files of named arrays: which one is the vectors, and which are labels."""

import math
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from erasure.dataset.pictures import Canvas
from erasure.errors import InputError, listed, quoted
from erasure.io.contents import Contents, Format, Labels, ReadState
from erasure.io.source import Source
from erasure.io.tables.cells import text_column
from erasure.utils.arrays import Array
from erasure.utils.limits import check_values
from erasure.utils.names import free_name

_VECTOR_NAMES = ("vectors", "embeddings", "features", "x")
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
    key = max(matrices, key=lambda key: math.prod(entries[key].shape))
    reading.notes.append(f"Took {quoted(key)} as the vectors.")
    return key


def _canvas(shape: tuple[int, ...], vectors: Array) -> Canvas | None:
    """If each row could be an image. A long, thin row is more likely a sequence of vectors."""
    sides = shape
    if len(shape) == 3 and (shape[2] in (1, 3) or shape[0] in (1, 3)):
        sides = shape[:2] if shape[2] in (1, 3) else shape[1:]
    if len(sides) != 2 or min(sides) < 8 or max(sides) > 2 * min(sides) or not vectors.size:
        return None
    low, high = float(vectors.min()), float(vectors.max())
    if low >= 0 and (high <= 1 or 128 <= high <= 255):
        low, high = 0, 1 if high <= 1 else 255
    return Canvas(sides if 1 in shape else shape, low, high if high > low else low + 1)


def _vectors(entry: Entry, notes: list[str]) -> Array:
    check_values(math.prod(entry.shape[:1]), math.prod(entry.shape[1:]))
    array = entry.load()
    if array.ndim > 2 and array.size:
        notes.append(f"Flattened each row's {array.shape[1:]} values into one vector.")
        return array.reshape(len(array), -1)
    if array.ndim == 0:
        return array.reshape(1)
    return array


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
) -> Format:
    def read(source: Source, reading: ReadState) -> Contents:
        with open_arrays(source) as arrays:
            entries = dict(arrays.entries)
            key = _vector_key(source.name, entries, reading)
            reading.vector_columns = [key] if key else []
            entry = entries.pop(key)
            vectors = _vectors(entry, reading.notes)
            lengths = {key: entry.shape[0] for key, entry in entries.items() if entry.is_column}
            for name in reading.options.label_columns:
                if lengths.get(name, len(vectors)) != len(vectors):
                    raise InputError(
                        f"{source.name} has {len(vectors):,} vectors but {lengths[name]:,} labels "
                        f"in {quoted(name)}. Save one label for each vector."
                    )
            columns = _columns(entries, len(vectors), reading.notes)
        reading.notes += arrays.notes
        canvas = _canvas(entry.shape[1:], vectors) if entry.is_numeric else None
        return Contents(vectors, columns, arrays.encoder, suffix=f".{suffixes[0]}", canvas=canvas)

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
