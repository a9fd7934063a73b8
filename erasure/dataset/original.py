"""What a data set remembers of its file, so that an erased copy changes only the vectors."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import IO, Self

import pyarrow as pa

from erasure.utils.arrays import Array


@dataclass(frozen=True, eq=False)
class Template:
    """A way to write a copy of the user's file with new vectors.

    suffixes: the suffixes of the file's format, with the usual one first.
    write: a function that takes some rows' numbers in the file, their new vectors, and the file to
        write to. It is None for a streamed file, which writes itself batch by batch.
    needed_rows: how many rows must be given, if the format cannot leave any out.
    number_type: "float16" or "bfloat16" if the file rounds its vectors to that type.
    notes: what else changes, such as a column of integers that must now hold fractions.
    """

    suffixes: tuple[str, ...]
    write: Callable[[Array, Array, IO[bytes]], None] | None
    needed_rows: int | None = None
    number_type: str | None = None
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Original:
    """A data set's rows as they are stored, before any label was parsed or merged.

    rows: each row's number in the file.
    cells: the columns other than the vectors.
    untyped: the columns that came from a text file, whose cells are all text.
    other_vectors: columns or arrays of vectors that were not chosen, and so are not erased.
    structure: what the file holds besides its cells, which another format would lose.
    template: how to write a copy of the file, if that is possible.
    vectors_name: the name of the vectors in a file of named arrays.
    """

    rows: Array
    cells: Mapping[str, pa.Array] = field(default_factory=dict)
    untyped: frozenset[str] = frozenset()
    other_vectors: tuple[str, ...] = ()
    structure: tuple[str, ...] = ()
    template: Template | None = None
    vectors_name: str = ""

    def take(self, rows: Array) -> Self:
        """Keep the rows at these positions. A position of -1 gives a row of empty cells."""
        places = pa.array(rows, mask=rows < 0)
        cells = {name: column.take(places) for name, column in self.cells.items()}
        return replace(self, rows=self.rows[rows], cells=cells)

    def with_cells(self, other: "Original", names: Mapping[str, str]) -> Self:
        """Add columns from `other`. `names` maps each column to add to its new name."""
        added = {new: other.cells[old] for old, new in names.items() if old in other.cells}
        untyped = {new for old, new in names.items() if old in other.untyped}
        return replace(self, cells={**self.cells, **added}, untyped=self.untyped | untyped)
