"""What a format provides."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from erasure.io.arrays.arrays import Arrays
from erasure.io.contents import Labels
from erasure.io.source import Source
from erasure.io.tables.table import Table


@dataclass(frozen=True)
class Format:
    """A way to recognise a file and to read it. Which part is the vectors is decided later.

    labels: for a format in which a labels file can be read in several ways. It gets the number
        of vectors, and gives its readings with the plainest first.
    sheets: lists the parts that can be read, and names the likeliest.
    streams: the reader goes through the file once, so a packed file need not be held in memory.
    """

    suffixes: tuple[str, ...]
    matches: Callable[[Source], bool]
    read: Callable[[Source], Table | Arrays]
    labels: Callable[[Source, int], Iterable[Labels]] | None = None
    sheets: Callable[[Source], tuple[list[str], str]] | None = None
    streams: bool = False
