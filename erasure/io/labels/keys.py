"""Find the key on which to join two tables: the columns that identify the same rows in both."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
import pandas as pd

from erasure.errors import InputError, listed, quoted
from erasure.io.tables.cells import ID_NAME
from erasure.io.tables.table import ROW_NAMES
from erasure.utils.arrays import Array

NO_MATCH = -1
# A row's number, counted from 0 or from 1, serves as a column that every table has.
ROW_NUMBERS = ("row0", "row1")
NUMBERED = re.compile(r"column \d+|Unnamed: .*|__index_level_.*|value")
_KEY_NAME = re.compile(r"(?i)word|token|name|file(?:_?name)?|path|image|row[_ .]?names?|rn")
_INDEX_NAME = re.compile(r"column 1|Unnamed: 0|__index_level_0__")
_MOST_CANDIDATES = 8
_LEAST_ROWS_FOR_ID = 5


def names_rows(name: str) -> bool:
    """Return True if a column's name suggests that it identifies rows, as `id` and `word` do."""
    return any(pattern.fullmatch(name) for pattern in (ID_NAME, _KEY_NAME))


def is_identifier(name: str) -> bool:
    """Return True for a name that `names_rows`, or that stands for row numbers or an index."""
    return names_rows(name) or name in ROW_NUMBERS or bool(_INDEX_NAME.fullmatch(name))


def as_keys(column: pd.Series) -> pd.Series:
    """Convert a column to normalised text, so that 7, 7.0 and "7" compare equal."""
    text = column.astype("str").reset_index(drop=True)
    if pd.api.types.is_numeric_dtype(column):
        return text.str.removesuffix(".0")
    trimmed = text.str.strip()
    return trimmed.where(trimmed != "", text).str.normalize("NFC")


def _tidied(keys: pd.Series, other: pd.Series) -> pd.Series:
    """Normalise the keys' case, punctuation, suffixes and leading zeros.

    Folders are removed only if the `other` side has none, because val/1.jpg is not train/1.jpg.
    """
    if not other.str.contains(r"[/\\]").any():
        keys = keys.str.replace(r".*[/\\]", "", regex=True)
    keys = keys.str.lower().str.replace(r"\.[a-z][a-z0-9]{1,3}$|^[./\\]+", "", regex=True)
    keys = keys.str.replace(r"[-_. /\\]+", " ", regex=True)
    return keys.str.replace(r"(^|\D)0+(\d)", r"\1\2", regex=True)


def _number_in(keys: pd.Series, other: pd.Series | None = None) -> pd.Series:
    """Extract each key's number, if the keys differ only in it, as item-15 and item-16 do.

    Otherwise return only missing values.
    """
    pattern = r"^(\D*)0*(\d{1,15})(\D*|\.mp[34])$"
    if keys[:20].str.fullmatch(pattern).all():
        around = keys.str.replace(pattern, r"\1#\3", regex=True)
        if around.nunique(dropna=False) == 1:
            return keys.str.replace(pattern, r"\2", regex=True)
    return keys.mask(np.ones(len(keys), bool))


def first_number(keys: pd.Series) -> int | None:
    """Return 0 or 1 if the keys number the rows from there, in any order, or else None."""
    numbers = _number_in(keys)
    if numbers.isna().any() or len(keys) < 2:
        return None
    ordered = np.sort(numbers.astype("int64").to_numpy())
    return int(ordered[0]) if ordered[0] < 2 and (np.diff(ordered) == 1).all() else None


def key_column(table: pd.DataFrame, name: str, file: str = "") -> pd.Series:
    """Return a column as keys. The names in ROW_NUMBERS give the rows' numbers."""
    if name in table:
        return as_keys(table[name])
    if name in ROW_NUMBERS:
        return as_keys(pd.Series(np.arange(len(table)) + ROW_NUMBERS.index(name)))
    raise InputError(
        f"Cannot join on {quoted(name)}, which is no column of {file}. Choose from "
        f"{listed([*table, *ROW_NUMBERS], 20)}."
    )


@dataclass(frozen=True, eq=False)
class Key:
    """A way to join the data to another table.

    pairs: the names of the columns to match, each as (the data's, the other table's).
    data_keys, other_keys: the values of those columns in each table, as text.
    how: a phrase for messages that says how the values were normalised, if they were.
    """

    pairs: tuple[tuple[str, str], ...]
    data_keys: pd.Series
    other_keys: pd.Series
    how: str = ""

    @classmethod
    def of(cls, data: pd.DataFrame, other: pd.DataFrame, *pairs: tuple[str, str]) -> "Key":
        def side(table: pd.DataFrame, names: tuple[str, ...]) -> pd.Series:
            first, *rest = (key_column(table, name) for name in names)
            return first.str.cat(rest, sep=", ") if rest else first

        data_columns, other_columns = zip(*pairs, strict=True)
        return cls(pairs, side(data, data_columns), side(other, other_columns))

    @cached_property
    def rows(self) -> Array:
        """For each row of the data, its row in the other table, or NO_MATCH."""
        if self.is_in_order:
            return np.arange(len(self.data_keys))
        firsts = self.other_keys.dropna().drop_duplicates()
        positions = pd.Index(firsts).get_indexer(self.data_keys)
        return np.append(firsts.index.to_numpy(), NO_MATCH)[positions]

    @cached_property
    def is_in_order(self) -> bool:
        return self.data_keys.equals(self.other_keys)

    @cached_property
    def matched(self) -> int:
        return int((self.rows != NO_MATCH).sum())

    @cached_property
    def share(self) -> float:
        """The share of rows that have a match, in whichever of the two tables it is higher.

        The data's share counts only if its keys are unique.
        """
        other_share = self.other_keys.isin(self.data_keys.dropna()).mean()
        return float(
            max(other_share, self.matched / len(self.data_keys) * self.data_keys.is_unique)
        )

    @cached_property
    def is_one_to_one(self) -> bool:
        return self.data_keys.dropna().is_unique and self.other_keys.dropna().is_unique

    @cached_property
    def counts(self) -> tuple[bool, bool]:
        """For each table, whether its keys are only the row numbers in order."""
        return _counts_rows(self.data_keys), _counts_rows(self.other_keys)

    @property
    def is_named(self) -> bool:
        """Whether both columns of the first pair are named like identifiers."""
        return all(map(is_identifier, self.pairs[0]))

    @property
    def title(self) -> str:
        """The key's columns, as a phrase for messages."""
        names = (
            quoted(other_column)
            if data_column == other_column
            else f"{quoted(data_column)} with {quoted(other_column)}"
            for data_column, other_column in self.pairs
        )
        return " and ".join(names) + self.how

    def loosened(self, *, to_numbers: bool = False) -> "Key":
        """Return a key with normalised values, if this one matches under half of the rows.

        The new key must match at least half, and must keep distinct values distinct. Otherwise this
        key is returned. With `to_numbers`, also try matching only the numbers in the values.
        """
        ways: list[tuple[Callable[[pd.Series, pd.Series], pd.Series], str]] = [
            (_tidied, ", apart from case, punctuation and suffixes")
        ]
        if to_numbers:
            ways.append((_number_in, ", by the numbers in them"))
        for tidy, how in ways if self.share < 0.5 else ():
            key = Key(
                self.pairs,
                tidy(self.data_keys, self.other_keys),
                tidy(self.other_keys, self.data_keys),
                how,
            )
            sides = zip(
                (key.data_keys, key.other_keys), (self.data_keys, self.other_keys), strict=True
            )
            if all(new.nunique() == old.nunique() for new, old in sides) and key.share >= 0.5:
                return key
        return self


def _counts_rows(keys: pd.Series) -> bool:
    """Return True if the keys count the rows in order, from 0 or from 1."""
    if keys.iloc[0] not in ("0", "1"):
        return False
    return keys.equals(as_keys(pd.Series(np.arange(len(keys)) + int(keys.iloc[0]))))


def identifiers(table: pd.DataFrame) -> list[str]:
    """Return the columns that could identify rows, with the likeliest first."""

    def tells_rows_apart(name: str, column: pd.Series) -> bool:
        if not pd.api.types.is_numeric_dtype(column):
            return names_rows(name) or 2 * column.nunique() > len(column)
        is_long = is_identifier(name) or len(column) >= _LEAST_ROWS_FOR_ID
        return is_long and (column[:100].dropna() % 1 == 0).all() and column.dropna().is_unique

    candidates = [
        str(name) for name, column in table.items() if tells_rows_apart(str(name), column)
    ]
    candidates = sorted(candidates, key=lambda name: not is_identifier(name))[:_MOST_CANDIDATES]
    return candidates + ([ROW_NUMBERS[table.index[0]]] if table.index.name == ROW_NAMES else [])


def _is_text(table: pd.DataFrame, name: str) -> bool:
    return name in table and not pd.api.types.is_numeric_dtype(table[name])


def other_pairs(data: pd.DataFrame, other: pd.DataFrame) -> Iterator[Key]:
    """Yield a key for every pair of the two tables' identifiers, normalised where that helps."""
    data_ids, other_ids = ({n: key_column(t, n) for n in identifiers(t)} for t in (data, other))
    for a, b in product(data_ids, other_ids):
        key, kinds = (
            Key(((a, b),), data_ids[a], other_ids[b]),
            (_is_text(data, a), _is_text(other, b)),
        )
        yield key.loosened(to_numbers=not all(kinds)) if any(kinds) else key


def _by_values(data: pd.DataFrame, other: pd.DataFrame) -> Iterator[Key]:
    """Yield the keys whose values match well enough, whether or not their names are equal."""
    for key in other_pairs(data, other):
        if all(key.counts):
            continue
        if any(key.counts):
            # Row numbers match any column of small integers, so both columns must be named like
            # ids. If the files are equally long, every row must match too. A partial match means
            # that the other file was filtered and then renumbered.
            is_complete = len(key.data_keys) != len(key.other_keys) or key.matched == len(
                key.data_keys
            )
            if key.is_named and is_complete and key.share > 0.9:
                yield key
        # Columns of words overlap by chance, so without a name like an id's nearly all must match.
        elif key.share > (0.5 if key.is_named or names_rows(key.pairs[0][0]) else 0.9):
            yield key


def _by_names(data: pd.DataFrame, other: pd.DataFrame) -> list[Key]:
    """Return the possible keys among the columns that have the same name in both tables."""
    by_lower = {name.lower(): name for name in other if not NUMBERED.fullmatch(name)}
    shared = [(name, by_lower[name.lower()]) for name in data if name.lower() in by_lower]
    keys = [
        Key.of(data, other, (data_column, other_column)).loosened()
        for data_column, other_column in shared
        if names_rows(data_column)
        or (
            data[data_column].is_unique
            and other[other_column].is_unique
            and data[data_column].dtype.kind not in "fb"
        )
    ]
    parts = [pair for pair in shared if data[pair[0]].dtype.kind != "f"][:_MOST_CANDIDATES]
    if len(parts) > 1 and not any(key.is_one_to_one for key in keys):
        together = Key.of(data, other, *parts)  # such as a subject and a trial
        if together.is_one_to_one and together.share > 0.9:
            return [together]
    return keys


def as_option(pairs: Iterable[tuple[str, str]]) -> tuple[str, ...]:
    """Write a key's pairs of columns as values for the option `join`."""
    return tuple(
        data_column if data_column == other_column else f"{data_column}={other_column}"
        for data_column, other_column in pairs
    )


def _best_consistent_key(keys: list[Key]) -> Key:
    """Return the key that matches the most rows. Raise InputError if another one contradicts it."""
    fullest = max(keys, key=lambda key: key.matched)
    for key in keys:
        if ((key.rows != fullest.rows) & (key.rows != NO_MATCH)).any():
            raise InputError(
                "The files could be joined in several ways that disagree: "
                f"{', or '.join(key.title for key in keys)}. Choose one.",
                join=as_option(keys[0].pairs),
            )
    return fullest


def find_key(data: pd.DataFrame, other: pd.DataFrame) -> Key | None:
    """Return the best key for joining the two tables, or None if there is none.

    Columns with the same name are preferred. Row names and lists of words have no column name, so
    they are matched by their values.
    """
    named = _by_names(data, other)
    informative = [key for key in named if key.share >= 0.5 and not all(key.counts)]
    by_values = list(_by_values(data, other))
    if exact := [key for key in informative if key.is_one_to_one]:
        exact = [key for key in exact if key.is_named] or exact
        used = {name.lower() for key in named for name, _ in key.pairs}
        rivals = [
            key
            for key in by_values
            if key.share == 1 and _is_text(data, key.pairs[0][0])
            if not used & {name.lower() for name in key.pairs[0]}
        ]
        chosen = _best_consistent_key(exact)
        return _best_consistent_key([chosen, *rivals]) if any(chosen.counts) else chosen
    # Row numbers are often regenerated when a file is saved, so other identifiers are preferred.
    by_values = [key for key in by_values if not any(key.counts)] or by_values
    if one_to_one := [key for key in by_values if key.is_one_to_one]:
        return _best_consistent_key(one_to_one)
    if by_values and not informative:
        return _best_consistent_key(by_values)
    return max(informative or named, key=lambda key: key.data_keys.nunique(), default=None)
