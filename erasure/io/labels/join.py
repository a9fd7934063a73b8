"""Join a labels file to the vectors, and add a note on how the rows were matched."""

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


def named_pair(option: str, data_columns: Iterable[str]) -> tuple[str, str]:
    """Parse `COLUMN` or `DATA=LABELS` into the data's column and the labels file's column.

    A column's name may itself contain "=", so a reading that names one of `data_columns` is
    preferred.
    """
    splits = [(option[:i], option[i + 1 :]) for i, sign in enumerate(option) if sign == "="]
    known = [pair for pair in [(option, option), *splits] if pair[0] in data_columns]
    return next(iter([*known, *splits]), (option, option))


def _chosen_key(
    data: pd.DataFrame, labels: pd.DataFrame, join_options: Iterable[str], name: str
) -> Key:
    """Build the key that the user asked for. Raise InputError if a column does not exist."""
    pairs = [named_pair(option, list(data)) for option in join_options]
    for data_column, labels_column in pairs:
        key_column(data[:1], data_column, "the data")
        key_column(labels[:1], labels_column, name)
    return Key.of(data, labels, *pairs).loosened(to_numbers=True)


def _check_key(key: Key, labels: pd.DataFrame, name: str) -> None:
    """Raise InputError if the key matches no row, or gives a row conflicting labels."""
    remedy = "join the files on other columns or by order"
    if not key.matched:
        raise InputError(
            f"Both files have {key.title}, but no value in common: "
            f"{listed(list(key.data_keys[:3]))} against {listed(list(key.other_keys[:3]))}. "
            f"Make them match, or {remedy}.",
            join=BY_ORDER,
        )
    if key.is_in_order or key.other_keys.dropna().is_unique:
        return
    different = key.other_keys[key.other_keys.notna() & ~labels.duplicated().to_numpy()]
    repeated = different[different.duplicated()]
    if len(repeated):
        raise InputError(
            f"{name} has different rows for the {key.title} {quoted(repeated.iloc[0])}, so it is "
            f"unclear which labels are meant. Keep one row for each, or {remedy}.",
            join=BY_ORDER,
        )


def _reading_with_length(readings: Iterable[Labels], rows: int, name: str) -> Labels:
    """Return the first way of reading the labels file that gives the right number of rows."""
    first_reading = None
    for labels in readings:
        if len(labels.columns) == rows:
            return labels
        first_reading = first_reading or labels
    assert first_reading is not None
    raise InputError(
        f"There are {rows:,} vectors, but {name} has {len(first_reading.columns):,} rows of labels."
        f"{first_reading.doubt} Give one row for each vector in the same order, or an id column in "
        "both files."
    )


def _doubt_about_key(key: Key) -> Doubt | None:
    """Return a reason to distrust a key that was guessed, or None if there is none."""
    if len(key.data_keys) != len(key.other_keys) or key.is_in_order:
        return None
    if {first_number(key.data_keys), first_number(key.other_keys)} == {0, 1}:
        return f"one file counts {key.title} from 0 and the other from 1", key
    if key.share < 0.5 and key.matched and key.other_keys.is_unique and not key.data_keys.is_unique:
        return f"{key.title} repeats in the data, and names few of the labels' rows", key
    # Unnamed row numbers may have been regenerated after that file's rows were shuffled.
    for names, counts in zip(zip(*key.pairs, strict=True), key.counts, strict=True):
        is_unnamed = names[0] in ROW_NUMBERS or NUMBERED.fullmatch(names[0])
        other_is_named = any(map(names_rows, key.pairs[0]))
        if counts and is_unnamed and other_is_named and key.matched == len(key.other_keys):
            return f"one side of {key.title} only numbers its rows, in another order", key
    return None


def _refuse_doubts(data: pd.DataFrame, labels: pd.DataFrame, key: Key | None, name: str) -> None:
    """Raise an InputError that asks how to join, if there is evidence against the guessed join.

    The guess is the key, or the order of the rows if there is no key.
    """
    doubt = _doubt_about_key(key) if key else None
    if key and not doubt:
        return
    doubts = [doubt] if doubt else []
    doubts += doubts_about_order(data, labels, name)
    if not doubts:
        return
    choices = dict.fromkeys(
        [*(as_option(suggestion.pairs) for _, suggestion in doubts if suggestion), BY_ORDER]
    )
    raise InputError(
        f"It is unclear which rows of {name} belong to which vectors: {doubts[0][0]}. Choose how "
        "to join them, or give both files an id column.",
        join=AnyOf(choices),
    )


def rows_at(table: pd.DataFrame, rows: Array) -> pd.DataFrame:
    """Return the table's rows at these positions, with an empty row for each NO_MATCH."""
    if (rows == NO_MATCH).any():  # booleans cannot hold a gap
        table = table.astype({column: "str" for column in table if table[column].dtype == bool})
    return table.reset_index(drop=True).reindex(rows).reset_index(drop=True)


def _join_note(key: Key | None, reason: str, rows: int, name: str) -> str:
    """Write the note that says how the files were joined and how many rows matched."""
    how = f"on {key.title}" if key else "by order"
    if reason:
        how += f", {reason}"
    matched = key.matched if key else rows
    note = f"Joined {name} {how}: {matched:,} of {counted(rows, 'row')} matched."
    if matched < rows:
        note += (
            f" The labels file has no row for {counted(rows - matched, 'vector')}, kept as "
            "unlabelled."
        )
    extra = key.other_keys[~key.other_keys.isin(key.data_keys)].nunique() if key else 0
    if extra:
        note += f" Skipped {counted(extra, 'row')} of labels without a vector."
    return note


def _added_names(data: pd.DataFrame, added: pd.DataFrame, name: str) -> dict[str, str]:
    """Map each column of the labels file to its name in the joined table.

    A column that duplicates one of the data's is left out. One that has the same name but other
    values gets the file's name added to its own.
    """
    names = {}
    for column in added:
        if column not in data:
            names[column] = column
        elif not as_keys(data[column]).equals(as_keys(added[column])):
            names[column] = f"{column} ({name})"
    return names


def join_labels(
    contents: Contents, readings: Iterable[Labels], name: str, reading: Reading
) -> Contents:
    """Add a labels file's columns to those that came with the vectors."""
    data, join_options, readings = contents.columns, reading.options.join, iter(readings)
    if not data.shape[1] and len(data) != contents.rows:
        data = pd.DataFrame(index=range(contents.rows))
    labels = next(readings)
    choice = reading.menus.join = JoinChoice([*data, *ROW_NUMBERS], [*labels.columns, *ROW_NUMBERS])
    key, reason = None, "as asked"
    if join_options and join_options != (BY_ORDER,):
        key = _chosen_key(data, labels.columns, join_options, name)
    elif not join_options:
        key = find_key(data, labels.columns)
    if key is None:
        labels = _reading_with_length(chain([labels], readings), contents.rows, name)
    if not join_options:
        _refuse_doubts(data, labels.columns, key, name)
        reason = "" if key else "as the files share no identifier"
    added, stored = labels.columns.reset_index(drop=True), labels.original
    if key:
        _check_key(key, added, name)
        # Drop the labels' copy of the key, unless the data was matched only by its row numbers.
        repeated = [
            labels_column for data_column, labels_column in key.pairs if data_column in data
        ]
        added = rows_at(added.drop(columns=repeated, errors="ignore"), key.rows)
        stored = stored.take(key.rows)
    choice.made = key.pairs if key else ()
    reading.notes.extend([*labels.notes, _join_note(key, reason, contents.rows, name)])
    names = _added_names(data, added, name)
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
            f"Both files have {listed(corrected)}. The audit uses the values in {name}, and the "
            "erased files keep the data's own."
        )
    conflicting = [
        column for column, new in names.items() if new != column and column not in corrected
    ]
    if conflicting:
        reading.notes.append(
            f"Both files have {listed(conflicting)}, with different values. Kept the data's values."
        )
    names |= {column: column for column in corrected}
    columns = [
        data.drop(columns=corrected).reset_index(drop=True),
        added[list(names)].rename(columns=names),
    ]
    return replace(contents, columns=pd.concat(columns, axis=1), original=original)
