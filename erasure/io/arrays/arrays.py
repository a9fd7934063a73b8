"""Describe a file of named arrays in the same way for every format."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import IO, Any, Self

import numpy as np
import pyarrow as pa

from erasure.utils.arrays import Array

ONLY_ARRAY = ""  # the name of the array in a file that has no names


@dataclass(frozen=True)
class Entry:
    """An array whose shape is known, and which is loaded only if it is needed.

    cells: returns the array as an Arrow column, for types and missing values that NumPy lacks.
    unjoin: if this array was assembled from several of the file's arrays, splits a replacement into
        those arrays.
    number_type: "bfloat16" if the file stores that type, which the loaded array does not show.
    """

    shape: tuple[int, ...]
    is_numeric: bool
    load: Callable[[], Array]
    cells: Callable[[], pa.Array] | None = None
    unjoin: Callable[[Array], dict[str, Array]] | None = None
    number_type: str | None = None

    @classmethod
    def of_array(cls, array: Array) -> Self:
        return cls(array.shape, array.dtype.kind in "biuf", lambda: array)

    @classmethod
    def of_list(cls, values: list[Any]) -> Self:
        """Make an entry from a Python list of labels, or from a list of rows of numbers."""
        rows = [row for row in values if isinstance(row, list)] or [values]
        is_numeric = all(isinstance(value, int | float) for row in rows for value in row)
        if is_numeric and len({len(row) for row in rows}) == 1:
            return cls.of_array(np.array(values))
        labels = [value if isinstance(value, str | int | float) else "" for value in values]
        return cls.of_array(np.array(labels, object))

    @property
    def is_matrix(self) -> bool:
        return self.is_numeric and len(self.shape) > 1 and math.prod(self.shape[1:]) > 0

    @property
    def is_column(self) -> bool:
        return len(self.shape) > 0 and self.shape[1:] in ((), (1,))

    def replacements(self, key: str, array: Array) -> dict[str, Array]:
        """Return the arrays to replace in the file, by name, when this entry becomes `array`.

        `key` is this entry's name.
        """
        return self.unjoin(array) if self.unjoin else {key: array}


@dataclass(frozen=True)
class Arrays:
    """A file of named arrays.

    suffixes: the file suffixes of its format. This is empty if the format cannot be written.
    rewrite: writes a copy of the file, with the named arrays replaced.
    usual: the name of the array that holds the vectors by the format's convention.
    may_be_turned: whether the format often stores each vector as a column, instead of a row.
    keeps_vectors: whether the format's convention is to add the erased vectors and keep the
        original ones.
    """

    name: str
    entries: dict[str, Entry]
    suffixes: tuple[str, ...] = ()
    rewrite: Callable[[Mapping[str, Array], IO[bytes]], None] | None = None
    encoder: str = ""
    notes: list[str] = field(default_factory=list)
    usual: str | None = None
    may_be_turned: bool = False
    keeps_vectors: bool = False
