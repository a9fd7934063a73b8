"""Put a labels file beside the vectors, and say how."""

from collections.abc import Iterable
from itertools import chain

import numpy as np
import pandas as pd

from erasure.errors import AnyOf, InputError, counted, listed, quoted
from erasure.io.contents import BY_ORDER, Contents, JoinChoice, Labels, ReadState
from erasure.io.labels.keys import (
    NO_MATCH,
    NUMBERED,
    ROW_NUMBERS,
    Key,
    as_option,
    find_key,
    first_number,
    key_column,
)
from erasure.io.labels.order import Doubt, doubts_about_order, support
from erasure.utils.arrays import Array

_BORNE_OUT = "the one way in which the labels go with the vectors"


def named_pair(wish: str, own: Iterable[str]) -> tuple[str, str]:
    """From `COLUMN` or `DATA=LABELS`, where a column's name may hold the sign too."""
    splits = [(wish[:i], wish[i + 1 :]) for i, sign in enumerate(wish) if sign == "="]
    known = [pair for pair in [(wish, wish), *splits] if pair[0] in own]
    return next(iter([*known, *splits]), (wish, wish))


def _chosen_key(own: pd.DataFrame, labels: pd.DataFrame, wishes: Iterable[str], name: str) -> Key:
    pairs = [named_pair(wish, list(own)) for wish in wishes]
    for mine, theirs in pairs:
        key_column(own[:1], mine, "the data")
        key_column(labels[:1], theirs, name)
    return Key.of(own, labels, *pairs).loosened(to_numbers=True)


def _check(key: Key, labels: pd.DataFrame, name: str) -> None:
    remedy = "choose other columns or the order"
    if not key.matched:
        raise InputError(
            f"Both files have {key.title}, but no value in common: "
            f"{listed(list(key.wanted[:3]))} against {listed(list(key.given[:3]))}. Make them "
            f"match, or {remedy}.",
            join=BY_ORDER,
        )
    if key.is_in_order or key.given.dropna().is_unique:
        return
    different = key.given[key.given.notna() & ~labels.duplicated().to_numpy()]
    if len(twice := different[different.duplicated()]):
        raise InputError(
            f"{name} has different rows for the {key.title} {quoted(twice.iloc[0])}, so it is "
            f"unclear which labels are meant. Keep one row for each, or {remedy}.",
            join=BY_ORDER,
        )


def _of_length(readings: Iterable[Labels], rows: int, name: str) -> Labels:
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


def _borne_out(vectors: Array | None, labels: pd.DataFrame, keys: list[Key]) -> list[Key | None]:
    """The one way, if any, under which the labels plainly go with the vectors. None is by order."""
    if vectors is None or vectors.ndim != 2 or vectors.dtype.kind not in "biuf":
        return []
    ways: list[Key | None] = [None, *{key.rows.tobytes(): key for key in keys[::-1]}.values()]
    found = [support(vectors, labels, way.rows if way else np.arange(len(labels))) for way in ways]
    return [ways[int(np.argmax(found))]] if max(found) > 3 * sorted([0, *found])[-2] else []


def _is_doubtful(key: Key) -> Doubt | None:
    if len(key.wanted) != len(key.given) or key.is_in_order:
        return None
    if {first_number(key.wanted), first_number(key.given)} == {0, 1}:
        return f"one file counts {key.title} from 0 and the other from 1", key
    if key.share < 0.5 and key.matched and key.given.is_unique and not key.wanted.is_unique:
        return f"{key.title} repeats in the data, and names few of the labels' rows", key
    return None


def _decide(
    contents: Contents, labels: pd.DataFrame, key: Key | None, name: str
) -> tuple[Key | None, str]:
    """The key, or None for the order, and the reason if there was a doubt."""
    doubt = _is_doubtful(key) if key else None
    if key and not doubt:
        # A file's own row numbers may have been made afresh after its rows were shuffled.
        is_numbering = any(key.counts) and not key.is_in_order and key.matched == len(labels)
        if not (is_numbering and len(labels) == contents.rows):
            return key, ""
        if _borne_out(contents.vectors, labels, [key]) != [None]:
            return key, ""
        return None, f"{_BORNE_OUT} (and not on {key.title})"
    doubts = [*filter(None, [doubt]), *doubts_about_order(contents.columns, labels, name)]
    if not doubts:
        return None, "as the files share no identifier"
    keys = [way for _, way in doubts if way and way.is_one_to_one]
    if ways := _borne_out(contents.vectors, labels, keys):
        return ways[0], f"{_BORNE_OUT} ({doubts[0][0]})"
    choices = dict.fromkeys([*(as_option(way.pairs) for _, way in doubts if way), BY_ORDER])
    raise InputError(
        f"It is unclear which rows of {name} belong to which vectors: {doubts[0][0]}. Choose how "
        "to join them, or give both files an id column.",
        join=AnyOf(choices),
    )


def rows_at(table: pd.DataFrame, rows: Array) -> pd.DataFrame:
    """With an empty row for each NO_MATCH."""
    if (rows == NO_MATCH).any():  # booleans cannot hold a gap
        table = table.astype({column: "str" for column in table if table[column].dtype == bool})
    return table.reset_index(drop=True).reindex(rows).reset_index(drop=True)


def _account(key: Key | None, reason: str, rows: int, name: str) -> str:
    how = ", ".join(filter(None, [f"on {key.title}" if key else "by order", reason]))
    matched = key.matched if key else rows
    note = f"Joined {name} {how}: {matched:,} of {counted(rows, 'row')} matched."
    if matched < rows:
        note += f" It has no row for {counted(rows - matched, 'vector')}, kept as unlabelled."
    if key and (spare := key.given[~key.given.isin(key.wanted)].nunique()):
        note += f" Skipped {counted(spare, 'row')} of it that no vector has."
    return note


def join_labels(
    contents: Contents, readings: Iterable[Labels], name: str, reading: ReadState
) -> pd.DataFrame:
    """The columns that came with the vectors, and those of the labels."""
    own, wishes, readings = contents.columns, reading.options.join, iter(readings)
    if not own.shape[1] and len(own) != contents.rows:
        own = pd.DataFrame(index=range(contents.rows))
    contents, labels = Contents(contents.vectors, own), next(readings)
    offer = reading.join = JoinChoice([*own, *ROW_NUMBERS], [*labels.columns, *ROW_NUMBERS])
    key, reason = None, "as asked"
    if wishes and wishes != (BY_ORDER,):
        key = _chosen_key(own, labels.columns, wishes, name)
    elif not wishes:
        key = find_key(own, labels.columns)
    if key is None:
        labels = _of_length(chain([labels], readings), contents.rows, name)
    if not wishes:
        key, reason = _decide(contents, labels.columns, key, name)
    added = labels.columns.reset_index(drop=True)
    if key:
        _check(key, added, name)
        # A key that only numbers the rows leaves the data without that column.
        repeated = [theirs for mine, theirs in key.pairs if mine in own]
        added = rows_at(added.drop(columns=repeated, errors="ignore"), key.rows)
    offer.made = key.pairs if key else ()
    reading.notes += labels.notes
    # Numbered columns only happen to have one name.
    added = added.rename(
        columns={c: f"{c} ({name})" for c in added if c in own and NUMBERED.fullmatch(c)}
    )
    offer.note = _account(key, reason, contents.rows, name)
    reading.notes.append(offer.note)
    if shared := [column for column in added if column in own]:
        reading.notes.append(f"Both files have {listed(shared)}; took those of {name}.")
    return pd.concat([own.drop(columns=shared).reset_index(drop=True), added], axis=1)
