"""Define the interface that every file format provides."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from erasure.io.arrays.arrays import Arrays
from erasure.io.contents import Labels
from erasure.io.source import Source
from erasure.io.tables.table import Table


@dataclass(frozen=True)
class Format:
    """The functions that recognise and read one file format. The vectors are chosen later.

    labels: reads a labels file, in a format where that can be done in several ways. It takes the
        number of vectors, and returns the possible interpretations with the simplest one first.
    sheets: returns the names of the parts that can be read, and the name of the most likely one.
    streams: whether the reader passes through the file only once, so that a compressed file does
        not need to be held in memory.
    """

    suffixes: tuple[str, ...]
    matches: Callable[[Source], bool]
    read: Callable[[Source], Table | Arrays]
    labels: Callable[[Source, int], Iterable[Labels]] | None = None
    sheets: Callable[[Source], tuple[list[str], str]] | None = None
    streams: bool = False
