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
    """How to read the data again: `erasure.load(path, **options)`. `suffix` names its format.

    `defined` maps a column that was made from words to the options that make it.
    """

    path: str = ""
    options: dict[str, Any] = field(default_factory=dict)
    suffix: str = ""
    defined: dict[str, dict[str, Any]] = field(default_factory=dict)
    layout: Layout | None = None
    spec: EncoderSpec | None = None  # if the vectors were made here
    original: Original | None = field(default=None, repr=False, compare=False)

    def __getstate__(self) -> dict[str, Any]:
        """Leave the way back to the file out of a pickle, which outlives that file."""
        return {name: value for name, value in vars(self).items() if name != "original"}

    @property
    def text_column(self) -> str | None:
        """Return the column whose texts were encoded. Several are stacked into one."""
        text = self.options.get("text")
        return text if text is None or isinstance(text, str) else STACKED_TEXT

    @property
    def encoding(self) -> TableEncoding | None:
        return self.layout.encoding if self.layout else None


@dataclass(frozen=True, eq=False)
class Dataset:
    """Vectors with the table that describes them, as `load` gives them.

    vectors: (n, d), which becomes read-only.
    columns: n rows of labels, names and texts.
    notes: what was guessed, skipped or repaired while reading.
    name, encoder: what the data is called, and what made its vectors.
    dimension_names: the vectors' columns, if they came from a table.
    origin, pictures: set by `load`, to read the data again and to show its rows as images.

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
        """How to draw a vector, if the vectors are pixels."""
        return self.pictures.canvas if self.pictures else None

    def column(self, name: str) -> pd.Series:
        layout = self.origin.layout
        if layout and name in layout.vector_columns and name not in self.columns:
            raise InputError(
                f"{quoted(name)} is part of the vectors. To use it as a label, keep it out.",
                label_columns=[name],
            )
        return named_column(self.columns, name)


def named_column(columns: pd.DataFrame, name: str) -> pd.Series:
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
    """What `erasure inspect --json` prints."""
    return {
        "rows": data.vectors.shape[0],
        "dimensions": data.vectors.shape[1],
        "encoder": data.encoder or None,
        "columns": {name: describe_column(data.columns[name]) for name in data.columns},
        "notes": list(map(with_flags, data.notes)),
    }


def row_captions(data: Dataset) -> pd.Series | None:
    """The column that best names a row: the text with the most distinct values."""
    texts = [c for _, c in data.columns.items() if not pd.api.types.is_numeric_dtype(c)]
    return max(texts, key=lambda column: column.nunique(), default=None)
