"""Pixel vectors as a zip archive of PNG files, with their labels."""

import re
import zipfile
from pathlib import PurePosixPath
from typing import IO

from erasure.dataset import Dataset
from erasure.errors import InputError
from erasure.export.cells import csv_bytes
from erasure.pictures import image_bytes


def write_images(data: Dataset, file: IO[bytes]) -> None:
    """Values past black or white are clipped, which can bring a trace of the concept back."""
    if data.pictures is None or data.pictures.canvas is None:
        raise InputError("These vectors are not pixels, so they cannot be drawn. Choose NPZ.")
    sources = data.columns["file"].astype("str").fillna("") if "file" in data.columns else None
    names = []
    with zipfile.ZipFile(file, "w") as archive:
        for row, vector in enumerate(data.vectors):
            # Numbered and flat, so that no name repeats or leads out of its folder.
            stem = "" if sources is None else PurePosixPath(sources[row]).stem[:80]
            names.append(re.sub(r"[^\w-]", "_", f"{row:06}-{stem}").rstrip("-") + ".png")
            archive.writestr(f"images/{names[-1]}", image_bytes(data.pictures.canvas.draw(vector)))
        table = data.columns.rename(columns={"file": "original file"})
        table.insert(0, "file", names)
        archive.writestr("labels.csv", csv_bytes(table.loc[:, ~table.columns.duplicated()]))
