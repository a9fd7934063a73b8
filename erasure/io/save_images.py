"""Pixels as a zip archive of PNG files, with their labels."""

import re
import zipfile
from pathlib import PurePosixPath
from typing import IO

from erasure.dataset import Dataset
from erasure.dataset.pictures import image_bytes
from erasure.errors import InputError
from erasure.io.tables.writing import csv_bytes


def _safe_path(source: str) -> str:
    """With its folders and without its suffix, and never leading out of the archive."""
    path = PurePosixPath(source.replace("\\", "/"))
    parts = (re.sub(r"[^\w .()-]|^\.", "_", part[:80]) for part in (*path.parent.parts, path.stem))
    return "/".join(filter(None, (part.strip("_ .") for part in parts)))


def write_images(data: Dataset, file: IO[bytes]) -> None:
    """Values past black or white are clipped, which can bring a trace of the concept back."""
    if data.pictures is None or data.pictures.canvas is None:
        raise InputError("These vectors are not pixels, so they cannot be drawn. Choose NPZ.")
    sources = data.columns["file"].astype("str").fillna("") if "file" in data.columns else None
    names: dict[str, str] = {}  # by their lower case, which is all that some disks tell apart
    with zipfile.ZipFile(file, "w") as archive:
        for row, vector in enumerate(data.vectors):
            name = _safe_path("" if sources is None else sources[row]) or f"images/{row:06}"
            while f"{name}.png".lower() in names:
                name += f"-{row}"
            names[f"{name}.png".lower()] = f"{name}.png"
            archive.writestr(f"{name}.png", image_bytes(data.pictures.canvas.draw(vector)))
        table = data.columns.rename(columns={"file": "original file"})
        table.insert(0, "file", list(names.values()))
        archive.writestr("labels.csv", csv_bytes(table.loc[:, ~table.columns.duplicated()]))
