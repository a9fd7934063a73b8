"""Open a large file without loading its vectors into memory."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from erasure.dataset import Dataset
from erasure.dataset.pictures import Pictures
from erasure.io.files import InputFile
from erasure.io.formats.streams import Stream
from erasure.io.options import LoadOptions
from erasure.io.read import read_stream
from erasure.io.reading import Reading
from erasure.io.to_dataset import to_dataset
from erasure.utils.arrays import Array

_STREAMED_OPTIONS = {"labels", "label_columns", "vector_columns", "keep_case", "join", "like"}


@dataclass(frozen=True, eq=False)
class LargeData:
    """A data set whose columns are in memory, and whose vectors stay in their file."""

    stream: Stream
    reading: Reading
    file: InputFile

    @property
    def columns(self) -> pd.DataFrame:
        return self.stream.contents.columns

    @property
    def rows(self) -> int:
        return len(self.columns)

    def batches(self) -> Iterator[tuple[Array, Array]]:
        """Yield the row numbers and the vectors of each batch."""
        done = 0
        for vectors in self.stream.batches():
            yield np.arange(done, done + len(vectors)), vectors
            done += len(vectors)

    def holding(self, rows: Array, vectors: Array) -> Dataset:
        """Return these rows as a data set, with the given vectors."""
        contents = replace(self.stream.contents.take(rows), vectors=vectors)
        pictures = Pictures(contents.canvas) if contents.canvas else None
        return to_dataset(contents, self.reading, self.file, pictures)

    def without_vectors(self) -> Dataset:
        """Return a data set of all the rows, with one column of zeros in place of the vectors."""
        return self.holding(np.arange(self.rows), np.zeros((self.rows, 1), np.float32))


@contextmanager
def open_large(path: str, options: LoadOptions) -> Iterator[LargeData | None]:
    """Open a large file for reading in batches, or yield None if it should be loaded at once."""
    if options.given().keys() - _STREAMED_OPTIONS or not Path(path).is_file():
        yield None
        return
    file, reading = InputFile(path), Reading(options)
    with (
        file.opened() as source,
        options.labels.opened() if options.labels else nullcontext() as labels,
    ):
        stream = read_stream(source, labels, reading)
        yield LargeData(stream, reading, file) if stream else None
