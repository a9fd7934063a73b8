"""Open a file without holding its vectors."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from erasure.dataset import Dataset, Origin, named_column
from erasure.io.contents import ReadOptions, ReadState
from erasure.io.formats.streams import Stream
from erasure.io.load import InputFile
from erasure.io.read import read_stream
from erasure.utils.arrays import Array

_STREAMED_OPTIONS = {"labels", "label_columns", "vector_columns", "keep_case", "default_encoder"}


@dataclass(frozen=True, eq=False)
class LargeData:
    """A data set whose columns are in memory, and whose vectors stay in their file."""

    stream: Stream
    notes: list[str]
    origin: Origin

    @property
    def columns(self) -> pd.DataFrame:
        return self.stream.contents.columns

    @property
    def rows(self) -> int:
        return len(self.columns)

    @property
    def dimensions(self) -> int:
        return self.stream.dimensions

    def column(self, name: str) -> pd.Series:
        return named_column(self.columns, name)

    def batches(self) -> Iterator[tuple[Array, Array]]:
        """Row numbers, and their vectors."""
        done = 0
        for vectors in self.stream.batches():
            yield np.arange(done, done + len(vectors)), vectors
            done += len(vectors)

    def holding(self, rows: Array, vectors: Array) -> Dataset:
        contents = self.stream.contents
        return Dataset(
            vectors,
            self.columns.iloc[rows],
            self.notes,
            Path(self.origin.path).name,
            contents.encoder,
            contents.dimension_names,
            self.origin,
        )

    def take(self, wanted: Array) -> Dataset:
        """The rows must ascend."""
        parts = [vectors[np.isin(rows, wanted)] for rows, vectors in self.batches()]
        return self.holding(wanted, np.concatenate(parts))


@contextmanager
def open_large(path: str, how: dict[str, Any]) -> Iterator[LargeData | None]:
    """`how` holds arguments of `erasure.load`. None if the file should simply be loaded."""
    if how.keys() - _STREAMED_OPTIONS or not Path(path).is_file():
        yield None
        return
    lists = {name: tuple(how.get(name, ())) for name in ("label_columns", "vector_columns")}
    reading = ReadState(ReadOptions(keep_case=bool(how.get("keep_case")), **lists))  # type: ignore[arg-type]
    labels = str(how["labels"]) if how.get("labels") else None
    with InputFile(path).opened() as source, ExitStack() as stack:
        beside = stack.enter_context(InputFile(labels).opened()) if labels else None
        stream = read_stream(source, beside, reading)
        options = {k: v for k, v in (asdict(reading.options) | {"labels": labels}).items() if v}
        origin = Origin(path, options, stream.contents.suffix if stream else "")
        yield LargeData(stream, reading.notes, origin) if stream else None
