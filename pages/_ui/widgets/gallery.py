"""Grids of images with captions, and tables with thumbnails."""

from collections.abc import Mapping, Sequence
from html import escape

import pandas as pd
import streamlit as st
from PIL.Image import Image

from erasure.dataset import Dataset
from erasure.dataset.pictures import data_url
from erasure.utils.names import free_name

_MOST_THUMBNAILS = 300


def _image(image: Image, title: str) -> str:
    return f'<img src="{data_url(image)}" alt="{escape(title)}">'


def _grid(cells: Sequence[str], columns: str) -> None:
    st.html(
        f'<div class="lab-gallery" style="grid-template-columns: {columns}">{"".join(cells)}</div>'
    )


def tiles(images: Mapping[str, Image] | Sequence[tuple[str, Image]], across: int) -> None:
    """Draw each image above its caption. Give them as pairs if captions may repeat."""
    pairs = images.items() if isinstance(images, Mapping) else images
    cells = [f"<div>{_image(image, t)}<small>{escape(t)}</small></div>" for t, image in pairs]
    _grid(cells, f"repeat({max(across, 1)}, minmax(0, 1fr))")


def columns(strips: Sequence[tuple[str, Mapping[str, Image]]], across: int) -> None:
    """Draw a grid with a column for each titled strip, and a row for each image in the strips."""
    blanks = ["<i></i>"] * (across - len(strips))
    cells = ["<i></i>", *(f"<small>{escape(title)}</small>" for title, _ in strips), *blanks]
    for name in strips[0][1] if strips else ():
        images = (_image(strip[name], f"{name}: {title}") for title, strip in strips)
        cells += [f"<b>{escape(name)}</b>", *images, *blanks]
    _grid(cells, f"4.2rem repeat({across}, minmax(0, 1fr))")


def show_rows(data: Dataset, table: pd.DataFrame, *, height: int, alt: str) -> None:
    """Show a table that is indexed by row, with a column of thumbnails if there are images."""
    config = {}
    if pictures := data.pictures:
        name = free_name("image", table.columns)
        shown = table.index[:_MOST_THUMBNAILS]
        urls = pd.Series([data_url(pictures.of(row, data.vectors), "JPEG") for row in shown], shown)
        table = pd.concat([urls.rename(name), table], axis=1)
        config[name] = st.column_config.ImageColumn(width=60)
    st.dataframe(
        table.rename_axis("row"),
        height=height,
        row_height=56 if pictures else None,
        column_config=config,
        placeholder="",
        alt=alt,
    )
