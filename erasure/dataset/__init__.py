"""Vectors with the table that describes them."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from erasure.dataset.concept import class_codes, column_kind
from erasure.dataset.encoder import EncoderSpec
from erasure.dataset.encoding import TableEncoding
from erasure.dataset.layout import Layout
from erasure.dataset.original import Original
from erasure.dataset.pictures import Canvas, Pictures
from erasure.errors import InputError, listed, quoted, with_flags
from erasure.utils.arrays import Array, as_vectors, frozen

STACKED_TEXT = "text"


@dataclass(frozen=True)
class Origin:
    """Where a data set came from. `erasure.load(path, **options)` reads it again.

    `suffix` names the file's format. `defined` maps each column that was made from lists of words
    to the options that make it. `added` names the columns that a user made in the app.
    `model_labelled` names the columns of either kind that were made from the vectors themselves.
    """

    path: str = ""
    options: dict[str, Any] = field(default_factory=dict)
    suffix: str = ""
    defined: dict[str, dict[str, Any]] = field(default_factory=dict)
    layout: Layout | None = None
    spec: EncoderSpec | None = None  # set only if Erasure Lab encoded the vectors itself
    original: Original | None = field(default=None, repr=False, compare=False)
    added: tuple[str, ...] = ()
    model_labelled: tuple[str, ...] = ()
    derived: tuple[str, ...] = ()  # added columns such as "length", which are never written

    def __getstate__(self) -> dict[str, Any]:
        """Leave `original` out of a pickle, because the file that it refers to may not last."""
        return {name: value for name, value in vars(self).items() if name != "original"}

    @property
    def text_column(self) -> str | None:
        """The name of the column whose texts were encoded. Several are stacked into one."""
        text = self.options.get("text")
        return text if text is None or isinstance(text, str) else STACKED_TEXT

    @property
    def encoding(self) -> TableEncoding | None:
        return self.layout.encoding if self.layout else None


@dataclass(frozen=True, eq=False)
class Dataset:
    """Vectors with the table that describes them, as returned by `load`.

    vectors: an array of shape (n, d), which is made read-only.
    columns: a table with n rows of labels, names and texts.
    notes: what was guessed, skipped or repaired while reading.
    name, encoder: the name of the data, and the name of the model that made its vectors.
    dimension_names: the names of the vectors' columns, if they came from a table.
    origin, pictures: set by `load`, so that the data can be read again and its rows can be shown as
        images.

    >>> Dataset(np.eye(2), pd.DataFrame({"word": ["he", "she"]}))
    Dataset('data', (2, 2), columns=['word'])
    """

    vectors: Array
    columns: pd.DataFrame = field(default_factory=pd.DataFrame)
    notes: list[str] = field(default_factory=list)
    name: str = "data"
    encoder: str = ""
    dimension_names: tuple[str, ...] = ()
    origin: Origin = field(default_factory=Origin)
    pictures: Pictures | None = None

    def __post_init__(self) -> None:
        vectors = frozen(as_vectors(self.vectors))
        columns = self.columns.rename(columns=str).reset_index(drop=True)
        if columns.shape[1] == 0:
            columns = pd.DataFrame(index=range(len(vectors)))
        if len(columns) != len(vectors):
            raise InputError(
                f"There are {len(vectors):,} vectors but {len(columns):,} rows of labels. "
                "Give one row of labels for each vector, in the same order."
            )
        object.__setattr__(self, "vectors", vectors)
        object.__setattr__(self, "columns", columns)

    def __repr__(self) -> str:
        return f"Dataset({self.name!r}, {self.vectors.shape}, columns={list(self.columns)})"

    @property
    def canvas(self) -> Canvas | None:
        """The canvas that draws a vector as an image, or None if the vectors are not pixels."""
        return self.pictures.canvas if self.pictures else None

    def column(self, name: str) -> pd.Series:
        """Return a column of labels, or raise an InputError that says why there is none."""
        layout = self.origin.layout
        if layout and name in layout.vector_columns and name not in self.columns:
            raise InputError(
                f"{quoted(name)} is part of the vectors. To use it as a label, keep it out of "
                "the vectors.",
                label_columns=[name],
            )
        return named_column(self.columns, name)


def named_column(columns: pd.DataFrame, name: str) -> pd.Series:
    """Return a column, or raise an InputError that lists the columns that exist."""
    if name in columns:
        return columns[name]
    if columns.shape[1] == 0:
        raise InputError(
            f"There is no column {quoted(name)}: the data has vectors only. Add a labels file.",
            labels=None,
        )
    raise InputError(
        f"There is no column {quoted(name)}. Choose one of {listed(list(columns), 20)}."
    )


def describe_column(column: pd.Series) -> dict[str, Any]:
    """Summarise a column: its kind, its distinct and missing values, and any classes' sizes."""
    kind = column_kind(column)
    codes, names = class_codes(column)
    summary: dict[str, Any] = {
        "kind": kind,
        "distinct": len(names),
        "missing": int((codes < 0).sum()),
    }
    if kind == "classes":
        summary["classes"] = dict(zip(names, np.bincount(codes[codes >= 0]).tolist(), strict=True))
    return summary


def describe(data: Dataset) -> dict[str, Any]:
    """Return the summary that `erasure inspect --json` prints."""
    return {
        "rows": data.vectors.shape[0],
        "dimensions": data.vectors.shape[1],
        "encoder": data.encoder or None,
        "columns": {name: describe_column(data.columns[name]) for name in data.columns},
        "notes": list(map(with_flags, data.notes)),
    }


def row_captions(data: Dataset) -> pd.Series | None:
    """Return the text column with the most distinct values, which identifies rows best."""
    texts = [c for _, c in data.columns.items() if not pd.api.types.is_numeric_dtype(c)]
    return max(texts, key=lambda column: column.nunique(), default=None)
