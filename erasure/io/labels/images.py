"""Labels for images: from their folders, their files' names, or a table."""

import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from itertools import product

import numpy as np
import pandas as pd
import pyarrow as pa

from erasure.errors import InputError, counted, listed, quoted
from erasure.io.formats.images import IMAGE_NAME, ImageSet
from erasure.io.labels.join import named_pair, rows_at
from erasure.io.labels.keys import NO_MATCH
from erasure.io.reading import JoinChoice, Reading
from erasure.io.tables.cells import label_column, parse_numbers, text_column
from erasure.utils.arrays import Array

_SNIFFED_ROWS = 3000
_MOST_CANDIDATES = 5000
_PATH, BARE_NAME = "file", "name"
_SPLIT_WORD = re.compile(
    r"(?<![a-z])(?:train(?:ing)?|val(?:id|idation)?|dev|test(?:ing)?)(?![a-z])"
)


def folder_columns(names: list[str], notes: list[str]) -> pd.DataFrame:
    """Make a table with each image's path in `file`, and with labels from its folders.

    The innermost folder becomes the column `label`, and the folders above it become `folder`. Each
    of the two is added only if it varies.
    """
    parents = [posixpath.dirname(name) for name in names]
    shared = len(posixpath.commonpath(parents))
    levels = [posixpath.split(parent[shared:].lstrip("/")) for parent in parents]
    # Beside train/a, a folder test/ without subfolders names a split and not a class.
    if _split_names(above.lower() for above, _ in levels):
        levels = [
            (innermost, "")
            if not above and _split_names([innermost.lower()])
            else (above, innermost)
            for above, innermost in levels
        ]
    columns = {"file": text_column([*names])}
    for title, level in (("label", 1), ("folder", 0)):
        values = {pair[level] for pair in levels} - {""}
        if len(values) > 1:
            columns[title] = text_column([pair[level] for pair in levels])
            notes.append(f"Took the folders {listed(sorted(values))} as {quoted(title)}.")
    if "label" in columns:
        loose = columns["file"][columns["label"].isna()]
        if len(loose):
            notes.append(
                f"Kept {counted(len(loose), 'image')} outside the class folders as unlabelled: "
                f"{listed(list(loose), 20)}."
            )
    return pd.DataFrame(columns)


def _parts(path: object) -> list[str]:
    """Split a path into its folders and its file name, in lower case."""
    text = unicodedata.normalize("NFC", str(path).strip()).replace("\\", "/").lower()
    if "://" in text:  # the folders in a URL are the server's, and say nothing about ours
        text = text.rpartition("/")[2]
    return [part for part in text.split("/") if part not in ("", ".", "..")] or [""]


def _stem(name: str) -> str:
    """Return a file name without its image suffix, and without leading zeros if it is a number."""
    stem = name.rpartition(".")[0] if IMAGE_NAME.fullmatch(name) else name.removesuffix(".0")
    return stem.lstrip("0") or stem[:1] if stem.isdigit() else stem


def _split_names(folders: Iterable[str]) -> set[str]:
    """Return the splits that the folders' names mention, as "tra", "val", "dev" or "tes"."""
    return {word[:3] for folder in folders for word in _SPLIT_WORD.findall(folder)}


class FileMatcher:
    """A lookup from a file name or path in a table to the image that it names.

    The folders of the two paths must agree as far as both paths have folders. With `by_name=True`,
    folders are ignored.
    """

    def __init__(self, images: ImageSet, *, by_name: bool = False) -> None:
        self.names, self._by_name = [file.name for file in images.files], by_name
        self._above = [part.lower() for part in images.above]
        root = [images.folder.lower()] if images.folder else []
        self._folders = [[*root, *_parts(name)[:-1]] for name in self.names]
        # Index by the last folder too, because thousands of folders may each hold a 1.jpg.
        self._images: dict[tuple[str | None, str], list[int]] = defaultdict(list)
        for position, (name, folders) in enumerate(zip(self.names, self._folders, strict=True)):
            file = _parts(name)[-1]
            for key in product((None, "".join(folders[-1:])), {file, _stem(file)}):
                self._images[key].append(position)

    def _agrees(self, folders: list[str], position: int) -> bool:
        """Return True if the folders in a table's cell could be those of this image.

        Files often get moved, so folders above the image set count as a conflict only if they name
        different splits, such as train and val.
        """
        image_folders = self._folders[position]
        if any(a != b for a, b in zip(folders[::-1], image_folders[::-1], strict=False)):
            return False
        further = folders[: max(0, len(folders) - len(image_folders))]
        table_splits, image_splits = _split_names(further[-1:]), _split_names(self._above[-1:])
        return not (table_splits and image_splits and table_splits != image_splits)

    def _candidates(self, cell: object, *, by_name: bool = False) -> list[int]:
        """Return the positions of all the images that a cell could name."""
        *folders, file = _parts(cell)
        folders = [] if by_name or self._by_name else folders
        for name in (file, _stem(file)):
            keys = [(folders[-1], name), ("", name)] if folders else [(None, name)]
            candidates = [i for key in keys for i in self._images.get(key, ())[:_MOST_CANDIDATES]]
            if folders:
                candidates = [i for i in candidates if self._agrees(folders, i)]
            if candidates:
                return candidates
        return []

    def file_column(self, table: pd.DataFrame) -> str | None:
        """Return the column that names the most images, or None if no column names any.

        A numeric column is considered only if it has a name such as `id`.
        """
        scores: dict[str, tuple[int, int]] = {}
        for name, column in table.items():
            is_number = pd.api.types.is_numeric_dtype(column)
            if not is_number or any(
                word in name.lower() for word in ("id", "file", "image", "name")
            ):
                cells = column.dropna().unique()
                cells = cells[:: 1 + len(cells) // max(_SNIFFED_ROWS, 300_000 // len(self.names))]
                named = [cell for cell in cells if self._candidates(cell, by_name=True)]
                # A column of paths outranks a number that happens to be a file's name too.
                has_paths = any(len(_parts(cell)) > 1 for cell in named[:1])
                if named:
                    scores[name] = len(named), has_paths
        most = max((count for count, _ in scores.values()), default=0)
        likely = [name for name, (count, _) in scores.items() if 2 * count >= most]
        return max(likely, key=lambda name: scores[name][::-1], default=None)

    def positions(self, column: pd.Series, table_name: str) -> Array:
        """Return the position of each cell's image, or NO_MATCH."""
        positions = np.full(len(column), NO_MATCH)
        for row, cell in enumerate(column):
            candidates = [] if pd.isna(cell) else self._candidates(cell)
            if len(candidates) > 1:
                raise InputError(
                    f"{quoted(cell)} in {table_name} could be "
                    f"{listed([self.names[i] for i in candidates], 3)}. Give each file's name with "
                    "its folder and suffix."
                )
            positions[row] = candidates[0] if candidates else NO_MATCH
        if (positions == NO_MATCH).all():
            cell = _parts(next(iter(column.dropna()), ""))
            alike = self._candidates("/".join(cell[-2:])) or self._candidates(cell[-1]) or [0]
            file = _parts(self.names[alike[0]])[-1]
            where = "/".join([*self._above[-1:], *self._folders[alike[0]], file])
            raise InputError(
                f"{table_name} names other files, or files in another folder: "
                f"{listed(list(column.dropna()[:2].astype('str')))} against {quoted(where, 80)}. "
                "Give the table that belongs to these images. If their folder was only renamed, "
                "give it its old name, or join the labels on the file names without folders.",
                join=f"{BARE_NAME}={column.name}",
            )
        return positions


def _parse_join(table: pd.DataFrame, name: str, join_options: tuple[str, ...]) -> tuple[str, str]:
    """Parse the join option into the images' side (path or bare name) and the table's column."""
    image_side, table_column = named_pair(join_options[0], (_PATH, BARE_NAME))
    image_side = image_side if "=" in join_options[0] else _PATH
    if len(join_options) > 1 or image_side not in (_PATH, BARE_NAME) or table_column not in table:
        raise InputError(
            f"Images join on the one column of {name} that names their files, and never by "
            f"order. Choose from {listed(list(table), 20)}."
        )
    return image_side, table_column


def joined_on_files(
    image_columns: pd.DataFrame, images: ImageSet, table: pd.DataFrame, name: str, reading: Reading
) -> tuple[pd.DataFrame, Array]:
    """Return the images' columns with the table's, and each image's row in the table or NO_MATCH.

    The two are never joined by order.
    """
    choice = reading.menus.join = JoinChoice([_PATH, BARE_NAME], list(table), may_go_by_order=False)
    join_options, files = reading.options.join, image_columns[_PATH].tolist()
    image_side, key = _parse_join(table, name, join_options) if join_options else (_PATH, None)
    matcher = FileMatcher(images, by_name=image_side == BARE_NAME)
    key = key or matcher.file_column(table)
    if key is None:
        raise InputError(
            f"No column of {name} names the images ({listed(files, 3)}). Add one with each "
            "row's file name."
        )
    positions = matcher.positions(table[key], name)
    rows = table.drop(columns=key).set_axis(positions)[positions != NO_MATCH]
    is_first = ~rows.reset_index(names=f"{key} position").duplicated().to_numpy()
    rows, numbers = rows[is_first], np.flatnonzero(positions != NO_MATCH)[is_first]
    if not rows.index.is_unique:
        repeated = files[rows.index[rows.index.duplicated()][0]]
        raise InputError(f"{name} has different rows for {quoted(repeated, 80)}. Keep one of them.")
    places = rows.index.get_indexer(range(len(files)))
    has_row = places != NO_MATCH
    note = (
        f"Joined {name} on the file names in {quoted(key)}: {has_row.sum():,} of "
        f"{counted(len(files), 'image')} matched."
    )
    if lacking := image_columns[_PATH][~has_row].tolist():
        note += (
            f" The table has no row for {counted(len(lacking), 'image')}: {listed(lacking, 20)}."
        )
    if unmatched := table[key][positions == NO_MATCH].dropna().astype("str").tolist():
        note += (
            f" Skipped {counted(len(unmatched), 'row')} without an image: {listed(unmatched, 3)}."
        )
    folders = dict.fromkeys("/".join(_parts(c)[-2:-1]) for c in table[key][positions != NO_MATCH])
    if any(folders) and (image_side == BARE_NAME or not (images.folder or "/" in files[0])):
        folder_names = [folder for folder in folders if folder]
        note += f" The table's folders ({listed(folder_names, 3)}) were not compared."
    choice.made = ((image_side, key),)
    reading.notes.append(note)
    added = rows_at(rows.drop(columns=_PATH, errors="ignore"), places)
    columns = pd.concat([image_columns.drop(columns=list(added), errors="ignore"), added], axis=1)
    return columns, np.append(numbers, NO_MATCH)[places]


def images_of_rows(columns: pd.DataFrame, rows: int, images: ImageSet, notes: list[str]) -> Array:
    """Return each row's image or NO_MATCH, for vectors that were computed elsewhere."""
    matcher = FileMatcher(images)
    key, names = matcher.file_column(columns), matcher.names
    if key is None:
        if rows != len(names):
            raise InputError(
                f"There are {rows:,} vectors and {len(names):,} images, and no column names the "
                "files. Add a column of file names to the labels."
            )
        notes.append(
            f"No column names the files, so the images were paired in order: {listed(names, 3)}."
        )
        return np.arange(rows)
    positions = matcher.positions(columns[key], "The data")
    note = (
        f"Paired the images by the file names in {quoted(key)}: {(positions != NO_MATCH).sum():,} "
        f"of {counted(rows, 'row')} matched."
    )
    if lacking := columns[key][positions == NO_MATCH].astype("str").tolist():
        note += f" There is no image for {counted(len(lacking), 'row')}: {listed(lacking, 20)}."
    notes.append(note)
    return positions


_EXAMPLE = "as in '{age}_{gender}_*'"
_MOST_STARS = 3  # each star multiplies the regular expression's backtracking
_LONGEST_NAME = 255
_SNIFFED_NAMES = 200


def _compiled(pattern: str) -> tuple[re.Pattern[str], list[str]]:
    """Compile a name pattern to a regular expression, and return it with the fields' names.

    A field ends at the first occurrence of the character that follows it in the pattern.
    """
    pieces = re.split(r"\{([^{}]+)\}", re.sub(r"\*+", "*", pattern))
    texts, fields = pieces[::2], [field.strip() for field in pieces[1::2]]
    problems = {
        "names no column in braces": not fields,
        "has a stray brace": any(brace in text for text in texts for brace in "{}"),
        "names a column twice": len(set(fields)) < len(fields),
        "has nothing between two fields": not all(text.strip("*") for text in texts[1:-1]),
        f"has over {_MOST_STARS} stars": "".join(texts).count("*") > _MOST_STARS,
    }
    for problem, applies in problems.items():
        if applies:
            raise InputError(f"The name pattern {quoted(pattern)} {problem}. Write it {_EXAMPLE}.")

    def literal(text: str) -> str:
        return "[^/]*?".join(map(re.escape, text.split("*")))

    def field(after: str) -> str:
        return f"([^/{re.escape(after.lstrip('*')[:1])}]++)" if after.strip("*") else "([^/]+?)"

    parts = literal(texts[0]) + "".join(field(text) + literal(text) for text in texts[1:])
    return re.compile(rf"(?:.*/)?{parts}(?:\.[A-Za-z]\w{{1,4}})?"), fields


def with_name_labels(columns: pd.DataFrame, pattern: str, notes: list[str]) -> pd.DataFrame:
    """Add a column for each field of the pattern, from the column of names that it fits best."""
    expression, fields = _compiled(pattern)

    def parsed(names: pd.Series) -> list[re.Match[str] | None]:
        paths = names.fillna("").str.replace("\\", "/").str[-_LONGEST_NAME:]
        return [expression.fullmatch(path) for path in paths]

    texts = [name for name in columns if pd.api.types.is_string_dtype(columns[name])]
    step = 1 + len(columns) // _SNIFFED_NAMES
    fits = {name: sum(map(bool, parsed(columns[name][::step]))) for name in texts}
    if not any(fits.values()):
        first = next((f", such as {quoted(columns[name].iloc[0])}" for name in texts), "")
        raise InputError(
            f"The name pattern {quoted(pattern)} fits none of the names{first}. Put each label's "
            f"column in braces and a star for the rest, {_EXAMPLE}."
        )
    source = max(fits, key=fits.__getitem__)
    for name in set(fields) & set(columns):
        raise InputError(f"There is a column {quoted(name)} already. Rename it in the pattern.")
    matches = parsed(columns[source])
    note = (
        f"Took {listed(fields)} from the names in {quoted(source)}: {sum(map(bool, matches)):,} of "
        f"{counted(len(matches), 'name')} fit."
    )
    if others := [str(n) for n, match in zip(columns[source], matches, strict=True) if not match]:
        note += f" The others are unlabelled: {listed(others, 20)}."
    notes.append(note)
    added = {}
    for place, name in enumerate(fields, start=1):
        values = [match[place] if match else "" for match in matches]
        # In a name, 07 is the number 7.
        cells = pa.array([re.sub(r"^0+(?=\d{1,15}$)", "", value) for value in values], pa.string())
        added[name] = label_column(name, cells, parse_numbers(cells), notes).set_axis(columns.index)
    return columns.assign(**added)
