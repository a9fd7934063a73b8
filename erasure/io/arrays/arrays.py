"""What every file of named arrays offers, whichever format it came in."""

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
    """An array whose size is known, and which is loaded only if it is needed.

    cells: gives a column with its gaps and types, where a NumPy array cannot hold them.
    unjoin: for an array that was put together from several, maps a replacement back onto those.
    number_type: "bfloat16" if it is stored so, which the loaded array does not show.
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
        """Make an entry of labels, or of rows of numbers, from a Python list."""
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
        """Return the file's arrays to replace, if this entry is `key` and becomes `array`."""
        return self.unjoin(array) if self.unjoin else {key: array}


@dataclass(frozen=True)
class Arrays:
    """A file of named arrays.

    suffixes: the names of its format, or none if that format cannot be written.
    rewrite: writes the file again, with the named arrays replaced.
    usual: the array that is the vectors by the format's own convention.
    may_be_turned: the format often has a column for each vector, instead of a row.
    keeps_vectors: by the format's convention, the erased vectors are added beside the others.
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
