"""Columns that follow from the items themselves: a text's length and an image's brightness."""

import io
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd
from PIL import Image

from erasure.dataset import Dataset
from erasure.utils.arrays import Array, row_chunks
from erasure.utils.cache import remembered

LENGTH, BRIGHTNESS = "length", "brightness"
_TEXT_NAMES = ("text", "sentence", "word")
_LEAST_SPACES = 3  # in a typical cell, for a column of any other name to count as texts


def _text_column(data: Dataset) -> str | None:
    """Return the column of texts that were encoded, or else the first that looks like texts."""
    if data.origin.text_column in data.columns:
        return data.origin.text_column
    for name, column in data.columns.head(200).items():
        cells = [cell for cell in column if isinstance(cell, str)]
        if len(set(cells)) <= len(column) / 2:
            continue
        spaces = np.median([cell.count(" ") for cell in cells])
        if str(name).lower() in _TEXT_NAMES or spaces >= _LEAST_SPACES:
            return str(name)
    return None


def derived_names(data: Dataset) -> list[str]:
    """Return the names of the derived columns, without computing them.

    A column that the data already has under the same name takes precedence.
    """
    if data.pictures:
        names = [BRIGHTNESS]
    else:
        names = [LENGTH] if remembered(data, "texts", lambda: _text_column(data)) else []
    return [name for name in names if name not in data.columns]


def _brightness(data: Dataset) -> Array:
    """Return each image's mean pixel value, from 0 for black to 1 for white, or NaN for none."""
    pictures, values = data.pictures, np.full(len(data.vectors), np.nan)
    assert pictures is not None
    if canvas := pictures.canvas:
        for chunk in row_chunks(*data.vectors.shape):
            values[chunk] = data.vectors[chunk].mean(axis=1, dtype=np.float64)
        return (values - canvas.black) / (canvas.white - canvas.black)
    if sheet := pictures.sheet:
        with Image.open(io.BytesIO(sheet.contents)) as image:
            one_pixel_each = image.reduce(sheet.side).convert("RGB")
        return np.asarray(np.mean(np.asarray(one_pixel_each), axis=2).ravel()[: len(values)] / 255)
    for row, thumbnail in enumerate(pictures.thumbnails):
        if thumbnail:
            values[row] = np.asarray(pictures.of(row, data.vectors).convert("RGB")).mean() / 255
    return values


def derived_columns(data: Dataset) -> pd.DataFrame:
    """Return the derived columns, which are quantities. A length is a number of characters."""

    def compute() -> pd.DataFrame:
        columns = pd.DataFrame(index=data.columns.index)
        if BRIGHTNESS in derived_names(data):
            columns[BRIGHTNESS] = _brightness(data)
        if LENGTH in derived_names(data):
            texts = data.columns[_text_column(data)]
            columns[LENGTH] = texts.astype("str").str.len().astype(float)
        return columns

    return remembered(data, "derived", compute)


def with_derived(data: Dataset, wanted: Collection[str]) -> Dataset:
    """Return the data with those of its derived columns that are `wanted`, as ordinary columns."""
    missing = [name for name in wanted if name not in data.columns]
    names = tuple(name for name in derived_names(data) if name in missing) if missing else ()
    if not names:
        return data

    def add() -> Dataset:
        columns = pd.concat([data.columns, derived_columns(data)[list(names)]], axis=1)
        return replace(data, columns=columns, origin=replace(data.origin, derived=names))

    return remembered(data, ("with", names), add)
