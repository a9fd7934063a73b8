"""Open a file without holding its vectors."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from erasure.dataset import Dataset
from erasure.io.contents import ReadState
from erasure.io.formats.streams import Stream
from erasure.io.load import Files, as_dataset, start_reading
from erasure.io.read import read_stream
from erasure.io.source import Source
from erasure.utils.arrays import Array

_STREAMED_OPTIONS = {"labels", "label_columns", "vector_columns", "keep_case", "join"}
_STREAMED_OPTIONS |= {"default_encoder", "like", "like_eraser", "optional_labels"}


@dataclass(frozen=True, eq=False)
class LargeData:
    """A data set whose columns are in memory, and whose vectors stay in their file."""

    stream: Stream
    reading: ReadState
    files: Files

    @property
    def columns(self) -> pd.DataFrame:
        return self.stream.contents.columns

    @property
    def rows(self) -> int:
        return len(self.columns)

    def batches(self) -> Iterator[tuple[Array, Array]]:
        """Row numbers, and their vectors."""
        done = 0
        for vectors in self.stream.batches():
            yield np.arange(done, done + len(vectors)), vectors
            done += len(vectors)

    def holding(self, rows: Array, vectors: Array) -> Dataset:
        contents = replace(self.stream.contents, vectors=vectors, columns=self.columns.iloc[rows])
        return as_dataset(contents, self.reading, self.files, {})


@contextmanager
def open_large(path: str, how: dict[str, Any]) -> Iterator[LargeData | None]:
    """`how` holds arguments of `erasure.load`. None if the file should simply be loaded."""
    if how.keys() - _STREAMED_OPTIONS or not Path(path).is_file():
        yield None
        return
    files = Files.at(path, how)
    reading = start_reading(how)
    with files.opened() as (source, labels):
        stream = read_stream(source, labels, reading) if isinstance(source, Source) else None
        yield LargeData(stream, reading, files) if stream else None
