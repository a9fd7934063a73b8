"""Pixels as a zip archive of PNG files, with their labels."""

import re
import zipfile
import zlib
from pathlib import PurePosixPath
from typing import IO

from erasure.dataset import Dataset
from erasure.dataset.pictures import image_bytes
from erasure.errors import InputError
from erasure.io.tables.writing import csv_bytes

# What some disks forbid, hide or drop, and a % that would pass for one of those.
_UNSAFE = re.compile(r'[\x00-\x1f<>:"|?*]|^\.|[. ]$|%(?=[0-9A-F]{2})')
_LONGEST_NAME = 230  # bytes, which leaves room for a row's number and the suffix


def _safe_name(name: str) -> str:
    """Names that differ stay different."""
    safe = _UNSAFE.sub(lambda found: f"%{ord(found[0]):02X}", name).encode(errors="replace")
    if len(safe) > _LONGEST_NAME:
        safe = safe[: _LONGEST_NAME - 9] + b"-%08x" % zlib.crc32(safe)
    return safe.decode(errors="ignore")


def _safe_path(source: str) -> str:
    """With its folders and without its suffix, and never leading out of the archive."""
    path = PurePosixPath(source.replace("\\", "/").lstrip("/"))
    return "/".join(map(_safe_name, (*path.parent.parts, path.stem)))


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
