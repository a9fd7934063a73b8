"""Labels for images: from their folders, or from a table joined on the file's name."""

import posixpath
import unicodedata
from collections import Counter

import numpy as np
import pandas as pd

from erasure.errors import InputError, counted, listed, quoted
from erasure.io.formats.images import IMAGE_NAME
from erasure.io.tables.cells import text_column
from erasure.utils.arrays import Array

_SNIFFED_ROWS = 3000
NO_MATCH = -1


def folder_columns(names: list[str], notes: list[str]) -> pd.DataFrame:
    """The innermost folder is `label`, and any above it `folder`, where those vary."""
    parents = [posixpath.dirname(name) for name in names]
    shared = len(posixpath.commonpath(parents))
    splits = [posixpath.split(parent[shared:].lstrip("/")) for parent in parents]
    columns = {"file": text_column([*names])}
    for title, level in (("label", 1), ("folder", 0)):
        if len(values := {split[level] for split in splits} - {""}) > 1:
            columns[title] = text_column([split[level] for split in splits])
            notes.append(f"Took the folders {listed(sorted(values))} as {quoted(title)}.")
    if "label" in columns and len(loose := columns["file"][columns["label"].isna()]):
        notes.append(
            f"Kept {counted(len(loose), 'image')} in no folder as unlabelled: "
            f"{listed(list(loose), 20)}."
        )
    return pd.DataFrame(columns)


def _keys(path: object) -> list[str]:
    """From the whole path down to the bare name, without suffix, case or leading zeros."""
    text = unicodedata.normalize("NFC", str(path).strip()).replace("\\", "/").lower()
    exact = [part for part in text.split("/") if part not in ("", ".")] or [""]
    stem = (
        exact[-1].rpartition(".")[0] if IMAGE_NAME.fullmatch(text) else exact[-1].removesuffix(".0")
    )
    loose = [*exact[:-1], stem.lstrip("0") or stem[:1] if stem.isdigit() else stem]
    return ["/".join(parts[start:]) for start in range(len(exact)) for parts in (exact, loose)]


class FileMatcher:
    """Finds the image that a table's cell names, by the longest ending that they share."""

    def __init__(self, names: list[str]) -> None:
        self._names = names
        self._in_one_folder = len({posixpath.dirname(name) for name in names}) == 1
        self._images: dict[str, list[int]] = {}
        for position, name in enumerate(names):
            for key in dict.fromkeys(_keys(name)):
                self._images.setdefault(key, []).append(position)

    def _candidates(self, cell: object) -> list[int]:
        for looseness, key in enumerate(_keys(cell)):
            # Where the images' folders matter, "cats/1.jpg" is not "dogs/1.jpg".
            if key in self._images and (looseness < 2 or "/" in key or self._in_one_folder):
                return self._images[key]
        return []

    def file_column(self, table: pd.DataFrame) -> str | None:
        """The column that names most images. Numbers count only under a name such as `id`."""
        scores = Counter[str]()
        for name, column in table.items():
            is_number = pd.api.types.is_numeric_dtype(column)
            if not is_number or any(
                word in name.lower() for word in ("id", "file", "image", "name")
            ):
                cells = column.dropna().unique()
                cells = cells[:: 1 + len(cells) // max(_SNIFFED_ROWS, 300_000 // len(self._names))]
                scores[name] = sum(bool(self._candidates(cell)) for cell in cells)
        return max(+scores, key=scores.__getitem__, default=None)

    def positions(self, column: pd.Series, table_name: str) -> Array:
        """For each cell, its image or NO_MATCH."""
        positions = np.full(len(column), NO_MATCH)
        for row, cell in enumerate(column):
            found = [] if pd.isna(cell) else self._candidates(cell)
            if len(found) > 1:
                raise InputError(
                    f"{quoted(cell)} in {table_name} could be "
                    f"{listed([self._names[i] for i in found], 3)}. Give each file's name with "
                    "its folder and suffix."
                )
            positions[row] = found[0] if found else NO_MATCH
        return positions


def joined_on_files(
    own: pd.DataFrame, table: pd.DataFrame, name: str, notes: list[str]
) -> tuple[pd.DataFrame, Array]:
    """The images' columns with the table's, and which images it has. Never by order."""
    files = own["file"].tolist()
    matcher = FileMatcher(files)
    key = matcher.file_column(table)
    if key is None:
        raise InputError(
            f"No column of {name} names the images ({listed(files, 3)}). Add one with each "
            "row's file name."
        )
    positions = matcher.positions(table[key], name)
    rows = table.drop(columns=key).set_axis(positions)[positions != NO_MATCH]
    rows = rows[~rows.reset_index(names=f"{key} position").duplicated().to_numpy()]
    if not rows.index.is_unique:
        twice = files[rows.index[rows.index.duplicated()][0]]
        raise InputError(f"{name} has different rows for {quoted(twice, 80)}. Keep one of them.")
    has_row = np.isin(np.arange(len(files)), rows.index)
    notes.append(f"Joined {name} on the file names in {quoted(key)}.")
    if lacking := own["file"][~has_row].tolist():
        notes.append(
            f"{name} has no row for {counted(len(lacking), 'image')}: {listed(lacking, 20)}."
        )
        rows = rows.astype({column: "str" for column in rows if rows[column].dtype == bool})
    if spare := table[key][positions == NO_MATCH].dropna().astype("str").tolist():
        notes.append(f"Skipped {counted(len(spare), 'row')} without an image: {listed(spare, 3)}.")
    added = rows.drop(columns="file", errors="ignore").reindex(range(len(files)))
    return pd.concat([own.drop(columns=list(added), errors="ignore"), added], axis=1), has_row


def images_of_rows(columns: pd.DataFrame, rows: int, names: list[str], notes: list[str]) -> Array:
    """For vectors that were computed elsewhere: each row's image, or NO_MATCH."""
    matcher = FileMatcher(names)
    key = matcher.file_column(columns)
    if key is None:
        if rows != len(names):
            raise InputError(
                f"There are {rows:,} vectors and {len(names):,} images, and no column names the "
                "files. Add one to the labels."
            )
        notes.append(
            f"No column names the files, so the images were paired in order: {listed(names, 3)}."
        )
        return np.arange(rows)
    positions = matcher.positions(columns[key], "the data")
    notes.append(f"Paired the images by the file names in {quoted(key)}.")
    if lacking := columns[key][positions == NO_MATCH].astype("str").tolist():
        notes.append(
            f"There is no image for {counted(len(lacking), 'row')}: {listed(lacking, 20)}."
        )
    return positions
