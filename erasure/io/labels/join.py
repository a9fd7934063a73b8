"""Put a labels file beside the vectors, and say how."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import chain

import pandas as pd

from erasure.errors import AnyOf, InputError, counted, listed, quoted
from erasure.io.contents import Contents, Labels
from erasure.io.labels.keys import (
    NO_MATCH,
    NUMBERED,
    ROW_NUMBERS,
    Key,
    as_keys,
    as_option,
    find_key,
    first_number,
    is_identifier,
    key_column,
    names_rows,
)
from erasure.io.labels.order import Doubt, doubts_about_order
from erasure.io.reading import BY_ORDER, JoinChoice, Reading
from erasure.utils.arrays import Array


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


def _is_doubtful(key: Key) -> Doubt | None:
    if len(key.wanted) != len(key.given) or key.is_in_order:
        return None
    if {first_number(key.wanted), first_number(key.given)} == {0, 1}:
        return f"one file counts {key.title} from 0 and the other from 1", key
    if key.share < 0.5 and key.matched and key.given.is_unique and not key.wanted.is_unique:
        return f"{key.title} repeats in the data, and names few of the labels' rows", key
    # Unnamed row numbers may have been made afresh after that file's rows were shuffled.
    for names, counts in zip(zip(*key.pairs, strict=True), key.counts, strict=True):
        is_unnamed = names[0] in ROW_NUMBERS or NUMBERED.fullmatch(names[0])
        other_is_named = any(map(names_rows, key.pairs[0]))
        if counts and is_unnamed and other_is_named and key.matched == len(key.given):
            return f"one side of {key.title} only numbers its rows, in another order", key
    return None


def _refuse_doubts(own: pd.DataFrame, labels: pd.DataFrame, key: Key | None, name: str) -> None:
    """Ask the user if anything speaks against the key, or without a key against the order."""
    doubt = _is_doubtful(key) if key else None
    if key and not doubt:
        return
    doubts = [doubt] if doubt else []
    doubts += doubts_about_order(own, labels, name)
    if not doubts:
        return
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


def _added_names(own: pd.DataFrame, added: pd.DataFrame, name: str) -> dict[str, str]:
    """Map each of the labels' columns to its name beside the data's own, unless it repeats one."""
    names = {}
    for column in added:
        if column not in own:
            names[column] = column
        elif not as_keys(own[column]).equals(as_keys(added[column])):
            names[column] = f"{column} ({name})"
    return names


def join_labels(
    contents: Contents, readings: Iterable[Labels], name: str, reading: Reading
) -> Contents:
    """Add a labels file's columns to those that came with the vectors."""
    own, wishes, readings = contents.columns, reading.options.join, iter(readings)
    if not own.shape[1] and len(own) != contents.rows:
        own = pd.DataFrame(index=range(contents.rows))
    labels = next(readings)
    offer = reading.menus.join = JoinChoice([*own, *ROW_NUMBERS], [*labels.columns, *ROW_NUMBERS])
    key, reason = None, "as asked"
    if wishes and wishes != (BY_ORDER,):
        key = _chosen_key(own, labels.columns, wishes, name)
    elif not wishes:
        key = find_key(own, labels.columns)
    if key is None:
        labels = _of_length(chain([labels], readings), contents.rows, name)
    if not wishes:
        _refuse_doubts(own, labels.columns, key, name)
        reason = "" if key else "as the files share no identifier"
    added, stored = labels.columns.reset_index(drop=True), labels.original
    if key:
        _check(key, added, name)
        # A key that only numbers the rows leaves the data without that column.
        repeated = [theirs for mine, theirs in key.pairs if mine in own]
        added = rows_at(added.drop(columns=repeated, errors="ignore"), key.rows)
        stored = stored.take(key.rows)
    offer.made = key.pairs if key else ()
    reading.notes.extend([*labels.notes, _account(key, reason, contents.rows, name)])
    names = _added_names(own, added, name)
    original = contents.original.with_cells(stored, names)
    # A labels file may correct the data's labels for the audit, but never its ids or texts.
    corrected = [
        column
        for column, new in names.items()
        if new != column and column != reading.chosen.text
        if not (is_identifier(column) or NUMBERED.fullmatch(column))
    ]
    if corrected:
        reading.notes.append(
            f"Both files have {listed(corrected)}. The audit uses those of {name}, and the erased "
            "files keep the data's own."
        )
    if kept := [
        column for column, new in names.items() if new != column and column not in corrected
    ]:
        reading.notes.append(f"Both files have {listed(kept)}, with other values. Kept the data's.")
    names |= {column: column for column in corrected}
    columns = [
        own.drop(columns=corrected).reset_index(drop=True),
        added[list(names)].rename(columns=names),
    ]
    return replace(contents, columns=pd.concat(columns, axis=1), original=original)
