"""A file's rows once its vectors have been chosen, and a labels file's rows."""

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
    """`vectors` is None while `images`, or else a column of texts, wait to be encoded."""

    vectors: Array | None
    columns: pd.DataFrame
    original: Original
    encoder: str = ""
    dimension_names: tuple[str, ...] = ()
    suffix: str = ""  # of the format to give back
    images: tuple[ImageFile, ...] = ()
    canvas: Canvas | None = None  # if the vectors are an array of images
    layout: Layout | None = None  # if they come from a table
    spec: EncoderSpec | None = None  # if the vectors were made here
    has_vector: Array | None = None  # the other rows hold zeros until their labels are joined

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
    """One way to read a labels file. `doubt` adds to the message if its length is wrong."""

    columns: pd.DataFrame
    original: Original
    notes: list[str] = field(default_factory=list)
    doubt: str = ""
