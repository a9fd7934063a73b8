"""Put rows end to end: the parts of one file, several files, or several columns of text."""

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
    """Put one column's cells end to end. Types that do not go together become text."""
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
    tables = [part.columns.reset_index(drop=True).reindex(range(part.rows)) for part in parts]
    joined = pd.concat(tables, ignore_index=True)
    for name in joined.columns[
        joined.dtypes.map(pd.api.types.is_object_dtype).to_numpy(bool)
    ]:  # numbers in one part, and text in another
        spelled = (as_keys(t[name]) if name in t else pd.Series([None] * len(t)) for t in tables)
        joined[name] = pd.concat(spelled, ignore_index=True).astype("str")
    return joined


def _in_order_of(first: Contents, part: Contents, names: tuple[str, str]) -> Array:
    """Return a part's vectors with the first part's dimensions, or refuse them."""
    assert first.vectors is not None
    assert part.vectors is not None
    theirs, ours = part.dimension_names, first.dimension_names
    if part.vectors.shape[1:] != first.vectors.shape[1:] or (
        theirs and ours and {*theirs} != {*ours}
    ):
        spelled = [listed(c.dimension_names, 3) or "unnamed" for c in (first, part)]
        raise InputError(
            f"{names[0]} has vectors of shape {first.vectors.shape[1:]} ({spelled[0]}), and "
            f"{names[1]} of shape {part.vectors.shape[1:]} ({spelled[1]}). Give files with the "
            "same dimensions, or name the vectors' columns.",
            vector_columns=None,
        )
    if theirs and ours and theirs != ours:
        return part.vectors[:, [theirs.index(name) for name in ours]]
    return part.vectors


def end_to_end(parts: Sequence[Contents], names: Sequence[str]) -> Contents:
    """Join the parts' rows. A column that a part lacks is empty there."""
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
            [_in_order_of(first, part, (names[0], name)) for part, name in pairs]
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
    kept = {old: new for old in original.cells if (new := names.get(old, old)) is not None}
    emptied = replace(original, cells={}, untyped=frozenset())
    columns = contents.columns.drop(columns=[old for old, new in names.items() if new is None])
    return replace(
        contents, columns=columns.rename(columns=names), original=emptied.with_cells(original, kept)
    )


def _making_room(contents: Contents, wanted: Sequence[str], notes: list[str]) -> Contents:
    names: dict[str, str | None] = {n: f"original {n}" for n in wanted if n in contents.columns}
    for old, new in names.items():
        note = f"The column {quoted(old)} is now {quoted(new)}, because {quoted(old)} is added."
        if note not in notes:
            notes.append(note)
    return with_columns_renamed(contents, names)


def text_sides(contents: Contents, columns: Sequence[str], notes: list[str]) -> dict[str, Contents]:
    """Return the rows once for each column of text, with that column under one shared name."""
    sides = {}
    for column in columns:
        names: dict[str, str | None] = dict.fromkeys(columns)
        side = with_columns_renamed(contents, names | {column: "\0"})
        side = _making_room(side, [STACKED_TEXT], notes)
        sides[column] = with_columns_renamed(side, {"\0": STACKED_TEXT})
    return sides


def source_names(paths: Sequence[str]) -> list[str]:
    """Name each file as briefly as tells it from the others."""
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
    raise InputError(f"A file is given twice among {listed(paths)}. Give each once.")


def with_sources(parts: dict[str, Contents], notes: list[str]) -> Contents:
    """Join the parts, and add columns for each row's part and for its number in that part."""
    sizes = [part.rows for part in parts.values()]
    joined = end_to_end(
        [_making_room(p, [SOURCE, ROW], notes) for p in parts.values()], list(parts)
    )
    added = {
        SOURCE: pd.Series(np.repeat(list(parts), sizes), dtype="str"),
        ROW: np.concatenate([np.arange(size) for size in sizes]),
    }
    notes.append(
        f"Read {listed(list(parts))} as one data set. {quoted(SOURCE)} names each row's source, "
        f"and {quoted(ROW)} is its number there, from 0."
    )
    if len(set(sizes)) > 1:
        notes.append(
            f"The sources have different numbers of rows ({listed(sizes)}), so rows with the same "
            f"{quoted(ROW)} may not belong together."
        )
    return replace(joined, columns=joined.columns.assign(**added))
