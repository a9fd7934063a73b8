"""Concatenate arrays that were saved in parts, with one part for each split or each batch."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping

import numpy as np

from erasure.errors import AnyOf, InputError, listed, quoted
from erasure.io.arrays.arrays import Entry
from erasure.io.reading import Reading
from erasure.utils.arrays import Array
from erasure.utils.names import free_name

VECTOR_NAMES = ("vectors", "embeddings", "features", "x")
SPLIT = "(train|test|val(?:id|idation)?|dev)"
_NAME_WITH_SPLIT = re.compile(rf"(?i)(.+?)[_ .-]?{SPLIT}|{SPLIT}[_ .-]?(.+)")
_NUMBERED = re.compile(r"(.*?)(\d{1,7})(\D*)")
_PART_NAME = re.compile(r"(?i)batch|part|chunk|shard")
# Numbered arrays or files with such a name are versions of the same rows, and not further rows.
SAME_ROWS_NAME = re.compile(r"(?i)layer|hidden|block|epoch|step|seed|checkpoint|ckpt|model")


def _stacked(parts: Mapping[str, Entry | None], sizes: list[int]) -> Entry:
    """Concatenate the parts' rows into one entry. A part that is None becomes missing values."""
    first = next(part for part in parts.values() if part)
    shape, blank = first.shape[1:], np.nan if first.is_numeric else ""

    def load() -> Array:
        pairs = zip(parts.values(), sizes, strict=True)
        return np.concatenate([p.load() if p else np.full((n, *shape), blank) for p, n in pairs])

    def unjoin(array: Array) -> dict[str, Array]:
        return dict(zip(parts, np.split(array, np.cumsum(sizes)[:-1]), strict=True))

    return Entry((sum(sizes), *shape), first.is_numeric, load, None, unjoin, first.number_type)


def with_splits_joined(entries: dict[str, Entry], reading: Reading) -> dict[str, Entry]:
    """Join arrays such as X_train and X_test into X, and add a column that names each row's split.

    If the user chose the vectors of one split, keep that split and drop the others instead.
    """
    stems: dict[str, dict[str, str]] = defaultdict(dict)
    for key in entries:
        if match := _NAME_WITH_SPLIT.fullmatch(key):
            stems[match[1] or match[4]][(match[2] or match[3]).lower()] = key
    requested = reading.options.vector_columns
    for split in {s for keys in stems.values() for s, key in keys.items() if key in requested}:
        others = {key for keys in stems.values() for s, key in keys.items() if s != split}
        return {key: entry for key, entry in entries.items() if key not in others}
    matrices = [
        keys
        for keys in stems.values()
        if len(keys) > 1 and all(entries[key].is_matrix for key in keys.values())
        if len({entries[key].shape[1:] for key in keys.values()}) == 1
    ]
    if not matrices or any(key.lower() in VECTOR_NAMES or key in requested for key in entries):
        return entries
    sizes = {split: entries[key].shape[0] for split, key in matrices[0].items()}
    joined = dict(entries)
    for stem, keys in stems.items():
        shapes = {entries[key].shape[1:] for key in keys.values()}
        fits = all(entries[key].shape[:1] == (sizes.get(s),) for s, key in keys.items())
        if fits and len(shapes) == 1:
            parts = {keys.get(s, s): joined.pop(keys[s]) if s in keys else None for s in sizes}
            joined[free_name(stem, joined)] = _stacked(parts, list(sizes.values()))
    name = free_name("split", joined)
    reading.notes.append(
        f"Joined the arrays of {listed([*sizes])} into one data set. The new column "
        f"{quoted(name)} says which of them each row came from."
    )
    splits = Entry((sum(sizes.values()),), False, lambda: np.repeat([*sizes], [*sizes.values()]))
    return joined | {name: splits}


def _families(entries: Mapping[str, Entry]) -> dict[str, list[str]]:
    """Group the names that differ only in their last number, under a wildcard such as `emb_*`."""
    numbered: dict[str, dict[int, str]] = defaultdict(dict)
    for key, entry in entries.items():
        match = _NUMBERED.fullmatch(key[:200])
        if entry.shape and match:
            numbered[f"{match[1]}*{match[3]}"][int(match[2])] = key
    families = {pattern: [keys[n] for n in sorted(keys)] for pattern, keys in numbered.items()}
    return {
        pattern: keys
        for pattern, keys in families.items()
        if len(keys) > 1 and len({entries[key].shape[1:] for key in keys}) == 1
    }


def _are_batches(
    pattern: str, sizes: list[int], row_counts: Collection[int], name: str, reading: Reading
) -> bool:
    """Return True if numbered matrices are batches of rows, and False if they are, say, layers.

    If neither their names nor their sizes decide it, raise an error that asks the user.
    """
    options = reading.options
    if options.vector_columns or options.layer is not None:
        return pattern in options.vector_columns
    if sum(sizes) in row_counts or len(set(sizes)) > 1 or _PART_NAME.search(pattern):
        return True
    is_near_labels = any(abs(count - size) <= 1 for count in row_counts for size in sizes[:1])
    if is_near_labels or len(sizes) in row_counts or SAME_ROWS_NAME.search(pattern):
        return False
    reading.menus.vector_sets, reading.menus.layers = [pattern], list(range(len(sizes)))
    raise InputError(
        f"{name} holds {len(sizes):,} numbered arrays of {sizes[0]:,} rows each. They could be "
        "batches of one data set, or layers for the same rows. Join them all, or choose a layer.",
        vector_columns=AnyOf([pattern]),
        layer=-1,
    )


def with_batches_joined(
    entries: dict[str, Entry], labelled_rows: Collection[int], name: str, reading: Reading
) -> dict[str, Entry]:
    """Join batches such as emb_0 and emb_1 into one array, and join their labels likewise."""
    families = _families(entries)
    sizes_of = {p: [entries[key].shape[0] for key in keys] for p, keys in families.items()}
    matrices = [pattern for pattern, keys in families.items() if entries[keys[0]].is_matrix]
    matrices = [pattern for pattern in matrices if not entries[families[pattern][0]].is_column]
    if not matrices or any(key.lower() in VECTOR_NAMES for key in entries):
        return entries
    widest = max(matrices, key=lambda pattern: np.prod(entries[families[pattern][0]].shape))
    sizes, row_counts = sizes_of[widest], list(labelled_rows)
    in_families = {key for keys in families.values() for key in keys}
    row_counts += [e.shape[0] for k, e in entries.items() if e.is_column and k not in in_families]
    if any(sizes_of[p] == sizes and entries[keys[0]].is_column for p, keys in families.items()):
        row_counts.append(sum(sizes))
    if not _are_batches(widest, sizes, row_counts, name, reading):
        return entries
    joined = dict(entries)
    for pattern, keys in families.items():
        if sizes_of[pattern] == sizes:
            stacked = _stacked({key: joined.pop(key) for key in keys}, sizes)
            stem = pattern.replace("*", "").strip("_.- ") or "label"
            joined[free_name(stem, joined) if stacked.is_column else pattern] = stacked
    reading.notes.append(
        f"Joined {len(sizes):,} arrays in {name} end to end: {listed(families[widest], 3)}."
    )
    return joined
