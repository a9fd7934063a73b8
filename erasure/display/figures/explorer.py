"""What the browser needs for the before and after pair, on a page or in a file."""

import hashlib
import math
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

HEIGHT = "clamp(220px, 100vh - 468px, 34vw)"  # what a screen has left under the three answers
_MOST_NEAR = 20_000
_MOST_PICTURED, _TILE = 3000, 48
_NEAREST, _BLOCK, _MOST_PRODUCTS = 8, 512, 1e11
_LONGEST_CAPTION, _MOST_CHARACTERS = 150, 4_000_000


def _sheet(data: Dataset, rows: Array) -> dict[str, Any] | None:
    """The first `count` rows' pictures in one image: in order, or at the rows' own `places`."""
    if (pictures := data.pictures) is None:
        return None
    if (ready := pictures.sheet) and 2 * len(rows) > len(data.vectors):
        found = {"url": ready.url, "across": ready.across, "places": True}
        return found | {"side": ready.side, "count": len(rows)}
    rows = rows[:_MOST_PICTURED]
    across = math.ceil(math.sqrt(len(rows)))
    sheet = Image.new("RGB", (across * _TILE,) * 2)
    for position, row in enumerate(rows.tolist()):
        down, along = divmod(position, across)
        thumbnail = pictures.of(row, data.vectors).resize((_TILE,) * 2)
        sheet.paste(thumbnail, (along * _TILE, down * _TILE))
    url = data_url(sheet, "WEBP", 60) if ready else data_url(sheet, "JPEG")  # which is quicker
    return {"url": url, "across": across, "side": _TILE, "count": len(rows)}


def _rows_id(data: Dataset, rows: Array) -> str:
    return hashlib.sha256(data.vectors[rows[:20]].tobytes() + rows.tobytes()).hexdigest()[:16]


def describe_neighbours(data: Dataset, erasure: Erasure, rows: Array) -> list[str] | None:
    """Before and after: each drawn row's nearest among them by cosine, as places in `rows` that
    are packed in 16 bits. None where that would take long."""
    if (
        not _NEAREST < len(rows) <= _MOST_NEAR
        or len(rows) ** 2 * data.vectors.shape[1] > _MOST_PRODUCTS
    ):
        return None
    found = []
    for own in (None, erasure):
        units = rows_after(own, data.vectors, rows)
        units = (units / row_norms(units)[:, None]).astype(np.float32, copy=False)
        nearest = np.empty((len(rows), _NEAREST), "<u2")
        for start in range(0, len(rows), _BLOCK):
            distances = -units[start : start + _BLOCK] @ units.T
            np.fill_diagonal(distances[:, start:], np.inf)
            near = distances.argpartition(_NEAREST)[:, :_NEAREST]
            order = np.take_along_axis(distances, near, 1).argsort()
            nearest[start : start + _BLOCK] = np.take_along_axis(near, order, 1)
        found.append(b64encode(nearest.tobytes()).decode())
    return found


def describe_rows(data: Dataset, rows: Array, *, bare: bool = False) -> dict[str, Any]:
    """The drawn rows' numbers, and unless `bare` their captions and pictures."""
    if bare:
        return {"id": _rows_id(data, rows), "rows": rows.tolist()}
    most, captions = min(_LONGEST_CAPTION, _MOST_CHARACTERS // len(rows)), row_captions(data)
    texts = (
        None if captions is None else [one_line(t, most) for t in captions.iloc[rows].fillna("")]
    )
    found = {"rows": rows.tolist(), "captions": texts, "sheet": _sheet(data, rows)}
    return {"id": _rows_id(data, rows), **found}


def describe_pair(
    data: Dataset,
    view: View,
    colours: Colouring,
    waiting: str = "",
    *,
    names_regions: bool = True,
    **more: Any,
) -> str:
    view, regions = view.magnified(), []
    captions: pd.Series | None = None if data.pictures else row_captions(data)
    if captions is not None and names_regions:
        panels = filter(None, (view.before, view.after))
        regions = [region_labels(panel.points, captions.iloc[view.rows]) for panel in panels]
    return layout.describe(
        before_and_after(view, colours, waiting),
        height=HEIGHT,
        min_width=260,
        legend=colours.legend,
        rows=_rows_id(data, view.rows),
        regions=regions,
        large=True,
        **more,
    )
