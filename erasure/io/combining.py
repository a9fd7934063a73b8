"""Concatenate rows from the parts of one file, from several files, or from several text columns."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePath

import numpy as np
import pandas as pd
import pyarrow as pa

from erasure.dataset import STACKED_TEXT
from erasure.dataset.original import Original
from erasure.errors import InputError, listed, quoted
from erasure.io.carrying import as_text
from erasure.io.contents import Contents
from erasure.io.labels.keys import as_keys
from erasure.utils.arrays import Array
from erasure.utils.limits import check_values

SOURCE, ROW = "source", "row"


def _joined_cells(columns: list[pa.Array | None], sizes: list[int]) -> pa.Array:
    """Concatenate one column across the parts. If its types are incompatible, convert it to text.

    A part that lacks the column is given as None, and contributes missing values.
    """
    present = [cells for cells in columns if cells is not None]
    try:
        schemas = [pa.schema({"cells": cells.type}) for cells in present]
        kind = pa.unify_schemas(schemas, promote_options="permissive").field(0).type
        parts = [None if cells is None else cells.cast(kind) for cells in columns]
    except pa.ArrowException:
        kind, parts = pa.large_string(), [None if c is None else as_text(c) for c in columns]
    pairs = zip(parts, sizes, strict=True)
    return pa.concat_arrays(
        [pa.nulls(size, kind) if part is None else part for part, size in pairs]
    )


def _joined_originals(parts: Sequence[Original]) -> Original:
    """Concatenate the parts' columns as their files store them."""
    sizes = [len(part.rows) for part in parts]
    names = dict.fromkeys(name for part in parts for name in part.cells)
    return Original(
        np.arange(sum(sizes)),
        {name: _joined_cells([part.cells.get(name) for part in parts], sizes) for name in names},
        frozenset(name for part in parts for name in part.untyped),
        tuple(dict.fromkeys(name for part in parts for name in part.other_vectors)),
        tuple(dict.fromkeys(what for part in parts for what in part.structure)),
    )


def _joined_columns(parts: Sequence[Contents]) -> pd.DataFrame:
    """Concatenate the parts' columns of labels."""
    tables = [part.columns.reset_index(drop=True).reindex(range(part.rows)) for part in parts]
    joined = pd.concat(tables, ignore_index=True)
    # A column gets the object type when it holds numbers in one part and text in another.
    is_mixed = joined.dtypes.map(pd.api.types.is_object_dtype).to_numpy(bool)
    for name in joined.columns[is_mixed]:
        texts = (as_keys(t[name]) if name in t else pd.Series([None] * len(t)) for t in tables)
        joined[name] = pd.concat(texts, ignore_index=True).astype("str")
    return joined


def _aligned_vectors(first: Contents, part: Contents, names: tuple[str, str]) -> Array:
    """Return a part's vectors with their dimensions in the same order as the first part's.

    Raise if the two parts have different dimensions. `names` names both parts for that error.
    """
    assert first.vectors is not None
    assert part.vectors is not None
    part_names, first_names = part.dimension_names, first.dimension_names
    if part.vectors.shape[1:] != first.vectors.shape[1:] or (
        part_names and first_names and {*part_names} != {*first_names}
    ):
        descriptions = [listed(c.dimension_names, 3) or "unnamed" for c in (first, part)]
        raise InputError(
            f"{names[0]} has vectors of shape {first.vectors.shape[1:]} ({descriptions[0]}), and "
            f"{names[1]} of shape {part.vectors.shape[1:]} ({descriptions[1]}). Give files with "
            "the same dimensions, or name the vectors' columns.",
            vector_columns=None,
        )
    if part_names and first_names and part_names != first_names:
        return part.vectors[:, [part_names.index(name) for name in first_names]]
    return part.vectors


def end_to_end(parts: Sequence[Contents], names: Sequence[str]) -> Contents:
    """Concatenate the parts' rows. A column that a part lacks is empty in that part's rows."""
    first = parts[0]
    if len(parts) == 1:
        return first
    for part, name in zip(parts, names, strict=True):
        if part.holds != first.holds or bool(part.canvas) != bool(first.canvas):
            raise InputError(
                f"{names[0]} holds {first.holds}, and {name} holds {part.holds}. "
                "Give files of one kind."
            )
        if part.encoder and first.encoder and part.encoder != first.encoder:
            raise InputError(
                f"{names[0]} was encoded with {first.encoder}, and {name} with {part.encoder}. "
                "Give vectors from one encoder."
            )
    rows, vectors = sum(part.rows for part in parts), None
    check_values(rows, 1 if first.vectors is None else first.vectors[:1].size)
    if first.vectors is not None:
        pairs = zip(parts, names, strict=True)
        vectors = np.concatenate(
            [_aligned_vectors(first, part, (names[0], name)) for part, name in pairs]
        )
    has_vector = [np.ones(p.rows, bool) if p.has_vector is None else p.has_vector for p in parts]
    return replace(
        first,
        vectors=vectors,
        columns=_joined_columns(parts),
        original=_joined_originals([part.original for part in parts]),
        images=tuple(image for part in parts for image in part.images),
        has_vector=None if vectors is None else np.concatenate(has_vector),
    )


def with_columns_renamed(contents: Contents, names: dict[str, str | None]) -> Contents:
    """Rename columns, and drop those whose new name is None."""
    original = contents.original
    renamed = {old: names.get(old, old) for old in original.cells}
    remaining = {old: new for old, new in renamed.items() if new is not None}
    emptied = replace(original, cells={}, untyped=frozenset())
    columns = contents.columns.drop(columns=[old for old, new in names.items() if new is None])
    return replace(
        contents,
        columns=columns.rename(columns=names),
        original=emptied.with_cells(original, remaining),
    )


def _free_column_names(contents: Contents, reserved: Sequence[str], notes: list[str]) -> Contents:
    """Rename each column that has one of the reserved names to "original NAME", and add a note."""
    names: dict[str, str | None] = {n: f"original {n}" for n in reserved if n in contents.columns}
    for old, new in names.items():
        note = (
            f"The column {quoted(old)} is now {quoted(new)}, because a new column named "
            f"{quoted(old)} was added."
        )
        if note not in notes:
            notes.append(note)
    return with_columns_renamed(contents, names)


def text_sides(contents: Contents, columns: Sequence[str], notes: list[str]) -> dict[str, Contents]:
    """Return a copy of the rows for each text column, with that column renamed to STACKED_TEXT.

    Each copy leaves out the other text columns, so that the copies can be concatenated.
    """
    sides = {}
    for column in columns:
        names: dict[str, str | None] = dict.fromkeys(columns)
        side = with_columns_renamed(contents, names | {column: "\0"})
        side = _free_column_names(side, [STACKED_TEXT], notes)
        sides[column] = with_columns_renamed(side, {"\0": STACKED_TEXT})
    return sides


def source_names(paths: Sequence[str]) -> list[str]:
    """Return the shortest names that tell the files apart."""
    files = [PurePath(path) for path in paths]
    for names in (
        [file.name.split(".")[0] for file in files],
        [file.stem for file in files],
        [file.name for file in files],
        [file.parent.name for file in files],
        list(paths),
    ):
        if all(names) and len(set(names)) == len(names):
            return names
    raise InputError(f"A file is given twice among {listed(paths)}. Give each file only once.")


def with_sources(parts: dict[str, Contents], notes: list[str]) -> Contents:
    """Concatenate the parts, and add columns for each row's source and its position in it."""
    sizes = [part.rows for part in parts.values()]
    joined = end_to_end(
        [_free_column_names(p, [SOURCE, ROW], notes) for p in parts.values()], list(parts)
    )
    added = {
        SOURCE: pd.Series(np.repeat(list(parts), sizes), dtype="str"),
        ROW: np.concatenate([np.arange(size) for size in sizes]),
    }
    notes.append(
        f"Read {listed(list(parts))} as one data set. The new column {quoted(SOURCE)} names each "
        f"row's source. The new column {quoted(ROW)} numbers the rows within each source, from 0."
    )
    if len(set(sizes)) > 1:
        notes.append(
            f"The sources have different numbers of rows ({listed(sizes)}), so rows with the same "
            f"{quoted(ROW)} may not belong together."
        )
    return replace(joined, columns=joined.columns.assign(**added))
