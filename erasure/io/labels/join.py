"""Put a labels file beside the vectors: by a shared id where there is one, otherwise by order."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from itertools import chain, product

import pandas as pd

from erasure.errors import InputError, counted, listed, quoted
from erasure.io.contents import Labels
from erasure.io.tables.vector_columns import ID_NAME

_KEY_NAME = re.compile(r"(?i)word|token|name|file(?:_?name)?|path|image")
_NUMBERED = re.compile(r"column \d+|Unnamed: .*|__index_level_.*|value")


def as_keys(column: pd.Series) -> pd.Series:
    """As text, so that 7, 7.0 and "7" meet."""
    if pd.api.types.is_float_dtype(column):
        return column.astype("str").str.removesuffix(".0")
    return column.astype("str").map(
        lambda key: unicodedata.normalize("NFC", key.strip() or key), na_action="ignore"
    )


def _names_rows(name: str) -> bool:
    return bool(ID_NAME.fullmatch(name) or _KEY_NAME.fullmatch(name))


def _identifiers(
    table: pd.DataFrame, also: Callable[[str], bool] = lambda name: False
) -> list[str]:
    """Columns of text that tells most rows apart, and those whose name `also` qualifies."""
    return [
        str(name)
        for name, column in table.items()
        if also(str(name))
        or (not pd.api.types.is_numeric_dtype(column) and 2 * column.nunique() > len(column))
    ]


def shared_key(own: pd.DataFrame, labels: pd.DataFrame) -> tuple[str, str] | None:
    """The key's name in the data and in the labels."""
    by_lower = {name.lower(): name for name in labels if not _NUMBERED.fullmatch(name)}
    shared = [(name, by_lower[name.lower()]) for name in own if name.lower() in by_lower]
    keys = [
        (mine, theirs)
        for mine, theirs in shared
        if _names_rows(mine)
        or (own[mine].is_unique and labels[theirs].is_unique and own[mine].dtype.kind not in "fb")
    ]
    if keys:
        return max(keys, key=lambda pair: (own[pair[0]].nunique(), _names_rows(pair[0])))
    # Word vectors, mappings and R's row names do not name their key, so the values have to find it.
    found = {}
    for mine, theirs in product(_identifiers(own, _names_rows), _identifiers(labels)):
        wanted, given = as_keys(own[mine]), as_keys(labels[theirs])
        # Two columns of words overlap by chance, so one with no telling name must nearly all match.
        least = 0.5 if _names_rows(mine) else 0.9
        if given.isin(wanted.dropna()).mean() > least or (
            wanted.is_unique and wanted.isin(given.dropna()).mean() > 0.9
        ):
            found[mine, theirs] = wanted.map(dict(zip(given, range(len(given)), strict=True)))
    if len({rows.fillna(-1).to_numpy(int).tobytes() for rows in found.values()}) > 1:
        pairs = ", or ".join(f"{quoted(mine)} with {quoted(theirs)}" for mine, theirs in found)
        raise InputError(
            f"The files could be joined in several ways that disagree: {pairs}. Call the right "
            "column 'id' in both."
        )
    return next(iter(found), None)


def _by_key(
    own: pd.Series, labels: pd.DataFrame, key: str, name: str, notes: list[str]
) -> pd.DataFrame:
    wanted, keys = as_keys(own), as_keys(labels[key])
    if wanted.equals(keys):
        notes.append(f"Joined {name} on {quoted(key)}.")
        return labels.drop(columns=key)
    rows = labels.assign(**{key: keys})[keys.notna()].drop_duplicates().set_index(key)
    if not rows.index.is_unique:
        twice = quoted(rows.index[rows.index.duplicated()][0])
        raise InputError(
            f"{name} has different rows for the {quoted(key)} {twice}, so it is unclear which "
            "labels are meant. Keep one row for each, or rename that column to join by order."
        )
    found = wanted.isin(rows.index)
    if not found.any():
        raise InputError(
            f"Both files have {quoted(key)}, but no value in common: "
            f"{listed(list(wanted[:3]))} against {listed(list(keys[:3]))}. Make them match, or "
            f"rename that column in {name} to join by order."
        )
    note = f"Joined {name} on {quoted(key)}."
    if missing := int((~found).sum()):
        note += f" It has no row for {counted(missing, 'vector')}, kept as unlabelled."
    if spare := int((~rows.index.isin(wanted)).sum()):
        note += f" Skipped {counted(spare, 'row')} of it that no vector has."
    notes.append(note)
    if missing:  # booleans cannot hold a gap
        rows = rows.astype({column: "str" for column in rows if rows[column].dtype == bool})
    return rows.reindex(wanted).reset_index(drop=True)


def _by_order(readings: Iterable[Labels], rows: int, name: str) -> Labels:
    plainest = None
    for labels in readings:
        if len(labels.columns) == rows:
            return labels
        plainest = plainest or labels
    assert plainest is not None
    raise InputError(
        f"There are {rows:,} vectors, but {name} has {len(plainest.columns):,} rows of labels."
        f"{plainest.doubt} Give one row for each vector in the same order, or an id column in "
        "both files."
    )


def join_labels(
    own: pd.DataFrame, rows: int, readings: Iterable[Labels], name: str, notes: list[str]
) -> pd.DataFrame:
    """`own` holds the columns that came with the `rows` vectors."""
    readings = iter(readings)
    labels = next(readings)
    if key := shared_key(own, labels.columns):
        notes += labels.notes
        added = _by_key(own[key[0]], labels.columns, key[1], name, notes)
    else:
        labels = _by_order(chain([labels], readings), rows, name)
        notes += labels.notes
        added = labels.columns
        if any(map(_names_rows, own)):
            notes.append(f"{name} shares no id column with the vectors, so it was joined by order.")
    shared = [column for column in added if column in own]
    # Numbered columns only happen to have one name.
    added = added.rename(columns={c: f"{c} ({name})" for c in shared if _NUMBERED.fullmatch(c)})
    if shared := [column for column in added if column in own]:
        notes.append(f"Both files have {listed(shared)}; took those of {name}.")
    return pd.concat([own.drop(columns=shared), added], axis=1)
