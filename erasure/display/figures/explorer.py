"""What the browser needs for the before and after pair, on a page or in a file."""

import hashlib
import math
from typing import Any

import pandas as pd
from PIL import Image

from erasure.dataset import Dataset, row_captions
from erasure.dataset.pictures import data_url
from erasure.display.figures import layout
from erasure.display.figures.regions import region_labels
from erasure.display.figures.scatter import Colouring, before_and_after
from erasure.display.figures.style import one_line
from erasure.display.figures.views import View
from erasure.utils.arrays import Array

HEIGHT = "clamp(270px, 100vh - 412px, 34vw)"  # what a screen has left under the three answers
_MOST_PICTURED, _TILE = 3000, 48
_LONGEST_CAPTION, _MOST_CHARACTERS = 150, 4_000_000


def _sheet(data: Dataset, rows: Array) -> dict[str, Any] | None:
    """The first `count` rows' pictures in one image: in order, or at the rows' own `places`."""
    if (pictures := data.pictures) is None:
        return None
    if ready := pictures.sheet:
        found = {"url": ready.url, "across": ready.across, "places": True}
        return found | {"side": ready.side, "count": len(rows)}
    rows = rows[:_MOST_PICTURED]
    across = math.ceil(math.sqrt(len(rows)))
    sheet = Image.new("RGB", (across * _TILE,) * 2)
    for position, row in enumerate(rows.tolist()):
        down, along = divmod(position, across)
        thumbnail = pictures.of(row, data.vectors).resize((_TILE,) * 2)
        sheet.paste(thumbnail, (along * _TILE, down * _TILE))
    return {"url": data_url(sheet, "JPEG"), "across": across, "side": _TILE, "count": len(rows)}


def _rows_id(data: Dataset, rows: Array) -> str:
    return hashlib.sha256(data.vectors[rows[:20]].tobytes() + rows.tobytes()).hexdigest()[:16]


def describe_rows(data: Dataset, rows: Array) -> dict[str, Any]:
    """The drawn rows' captions and pictures."""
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
