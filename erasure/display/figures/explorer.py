"""The data that the browser needs to draw the Before and After plots, in the app or a report."""

import hashlib
import math
import weakref
from base64 import b64encode
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from erasure.dataset import Dataset, row_captions
from erasure.dataset.pictures import data_url
from erasure.display.figures import layout
from erasure.display.figures.regions import region_labels
from erasure.display.figures.scatter import Colouring, before_and_after
from erasure.display.figures.style import one_line
from erasure.display.figures.views import View
from erasure.eraser.base import Erasure, rows_after
from erasure.utils.arrays import Array, row_norms
from erasure.utils.cache import cache_of

HEIGHT = "clamp(220px, 100vh - 468px, 34vw)"  # fills the screen below the three answer cards
_MOST_NEAR = 20_000
_MOST_PICTURED, _TILE = 3000, 48
_NEAREST, _BLOCK, _MOST_PRODUCTS = 8, 512, 1e11
_LONGEST_CAPTION, _MOST_CHARACTERS = 150, 4_000_000


def _sheet(data: Dataset, rows: Array) -> dict[str, Any] | None:
    """Describe one sprite sheet that holds the rows' thumbnails, or return None without images.

    The sheet covers the first `count` of `rows`, in order. If the result has `places`, the data's
    prebuilt sheet is used instead, in which a tile's position is its row number.
    """
    pictures = data.pictures
    if pictures is None:
        return None
    prebuilt = pictures.sheet
    if prebuilt and 2 * len(rows) > len(data.vectors):
        description = {"url": prebuilt.url, "across": prebuilt.across, "places": True}
        return description | {"side": prebuilt.side, "count": len(rows)}
    rows = rows[:_MOST_PICTURED]
    across = math.ceil(math.sqrt(len(rows)))
    sheet = Image.new("RGB", (across * _TILE,) * 2)
    for position, row in enumerate(rows.tolist()):
        tile_row, tile_column = divmod(position, across)
        thumbnail = pictures.of(row, data.vectors).resize((_TILE,) * 2)
        sheet.paste(thumbnail, (tile_column * _TILE, tile_row * _TILE))
    # JPEG is the quicker of the two to encode.
    url = data_url(sheet, "WEBP", 60) if prebuilt else data_url(sheet, "JPEG")
    return {"url": url, "across": across, "side": _TILE, "count": len(rows)}


def rows_id(data: Dataset, rows: Array) -> str:
    """Return a short hash by which the browser matches a plot to its captions and images."""
    return hashlib.sha256(data.vectors[rows[:20]].tobytes() + rows.tobytes()).hexdigest()[:16]


def describe_neighbours(data: Dataset, erasure: Erasure, rows: Array) -> list[str] | None:
    """Return each drawn row's nearest neighbours by cosine, before and after erasure.

    Each of the two strings is a base64 array of 16-bit positions in `rows`. Return None if there
    are too few rows, or so many that the search would be slow.
    """
    if (
        not _NEAREST < len(rows) <= _MOST_NEAR
        or len(rows) ** 2 * data.vectors.shape[1] > _MOST_PRODUCTS
    ):
        return None
    packed = []
    for applied in (None, erasure):
        units = rows_after(applied, data.vectors, rows)
        units = (units / row_norms(units)[:, None]).astype(np.float32, copy=False)
        nearest = np.empty((len(rows), _NEAREST), "<u2")
        for start in range(0, len(rows), _BLOCK):
            distances = -units[start : start + _BLOCK] @ units.T
            np.fill_diagonal(distances[:, start:], np.inf)
            near = distances.argpartition(_NEAREST)[:, :_NEAREST]
            order = np.take_along_axis(distances, near, 1).argsort()
            nearest[start : start + _BLOCK] = np.take_along_axis(near, order, 1)
        packed.append(b64encode(nearest.tobytes()).decode())
    return packed


def describe_rows(data: Dataset, rows: Array, *, bare: bool = False) -> dict[str, Any]:
    """Return the drawn rows' numbers, with their captions and images unless `bare` is set."""
    if bare:
        return {"id": rows_id(data, rows), "rows": rows.tolist()}
    max_length, captions = min(_LONGEST_CAPTION, _MOST_CHARACTERS // len(rows)), row_captions(data)
    texts = (
        None
        if captions is None
        else [one_line(t, max_length) for t in captions.iloc[rows].fillna("")]
    )
    description = {"rows": rows.tolist(), "captions": texts, "sheet": _sheet(data, rows)}
    return {"id": rows_id(data, rows), **description}


def named_regions(data: Dataset, view: View) -> list[Any]:
    """Return the labels of each plot's regions, or none if the rows are not texts."""

    def name() -> list[Any]:
        captions: pd.Series | None = None if data.pictures else row_captions(data)
        if captions is None:
            return []
        panels = view.magnified().panels
        return [region_labels(panel.points, captions.iloc[view.rows]) for panel in panels]

    return cache_of(view).get("regions", weakref.ref(data), name)


def describe_pair(
    data: Dataset,
    view: View,
    colours: Colouring,
    waiting: str = "",
    *,
    names_regions: bool = True,
    **extra: Any,
) -> str:
    """Return the JSON from which the browser draws the Before and After plots.

    `waiting` is the text shown in place of a missing After plot. With `names_regions`, plots of
    texts get labels on their regions. `extra` is added to the JSON.
    """
    regions, view = named_regions(data, view) if names_regions else [], view.magnified()
    return layout.describe(
        before_and_after(view, colours, waiting),
        height=HEIGHT,
        min_width=260,
        legend=colours.legend,
        rows=rows_id(data, view.rows),
        regions=regions,
        large=True,
        **extra,
    )
