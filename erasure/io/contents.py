"""Hold the rows of a data file, after its vectors have been chosen, and those of a labels file."""

from dataclasses import dataclass, field, replace
from typing import Literal, Self

import numpy as np
import pandas as pd

from erasure.dataset.encoder import EncoderSpec
from erasure.dataset.layout import Layout
from erasure.dataset.original import Original
from erasure.dataset.pictures import Canvas, ImageFile
from erasure.utils.arrays import Array


@dataclass(frozen=True)
class Contents:
    """The vectors and the other columns that were read from a data file.

    vectors: None as long as the images or the texts have not been encoded.
    original: the non-vector columns as the file stores them.
    suffix: the suffix of the format in which the erased data is written by default.
    canvas: how to draw a vector, if the vectors come from an array of images.
    layout: how the columns were laid out, if the vectors come from a table.
    spec: the encoder's settings, if Erasure Lab computed the vectors.
    has_vector: which rows have a vector. The other rows hold zeros, and are dropped after their
        labels have been joined.
    """

    vectors: Array | None
    columns: pd.DataFrame
    original: Original
    encoder: str = ""
    dimension_names: tuple[str, ...] = ()
    suffix: str = ""
    images: tuple[ImageFile, ...] = ()
    canvas: Canvas | None = None
    layout: Layout | None = None
    spec: EncoderSpec | None = None
    has_vector: Array | None = None

    @property
    def rows(self) -> int:
        return len(self.original.rows)

    @property
    def holds(self) -> Literal["images", "texts", "vectors"]:
        if self.images or self.canvas:
            return "images"
        return "texts" if self.vectors is None else "vectors"

    def take(self, rows: Array) -> Self:
        """Keep the rows at these positions."""
        if len(rows) == self.rows and (np.diff(rows) == 1).all():
            return self
        has_columns = bool(self.columns.shape[1])
        return replace(
            self,
            vectors=None if self.vectors is None else self.vectors[rows],
            columns=self.columns.iloc[rows] if has_columns else pd.DataFrame(),
            original=self.original.take(rows),
            images=tuple(self.images[row] for row in rows) if self.images else (),
            has_vector=None if self.has_vector is None else self.has_vector[rows],
        )


@dataclass(frozen=True)
class Labels:
    """One possible interpretation of a labels file, such as with or without a header.

    doubt: text to add to the error message if the number of rows does not match the data.
    """

    columns: pd.DataFrame
    original: Original
    notes: list[str] = field(default_factory=list)
    doubt: str = ""
