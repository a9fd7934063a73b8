"""Find the columns by which two tables name the same rows."""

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
_TELLING_ROWS = 5


def names_rows(name: str) -> bool:
    return any(pattern.fullmatch(name) for pattern in (ID_NAME, _KEY_NAME))


def is_identifier(name: str) -> bool:
    return names_rows(name) or name in ROW_NUMBERS or bool(_INDEX_NAME.fullmatch(name))


def as_keys(column: pd.Series) -> pd.Series:
    """As text, so that 7, 7.0 and "7" meet."""
    text = column.astype("str").reset_index(drop=True)
    if pd.api.types.is_numeric_dtype(column):
        return text.str.removesuffix(".0")
    trimmed = text.str.strip()
    return trimmed.where(trimmed != "", text).str.normalize("NFC")


def _tidied(keys: pd.Series, other: pd.Series) -> pd.Series:
    """Folders stay where both sides have some: val/1.jpg is not train/1.jpg."""
    if not other.str.contains(r"[/\\]").any():
        keys = keys.str.replace(r".*[/\\]", "", regex=True)
    keys = keys.str.lower().str.replace(r"\.[a-z][a-z0-9]{1,3}$|^[./\\]+", "", regex=True)
    keys = keys.str.replace(r"[-_. /\\]+", " ", regex=True)
    return keys.str.replace(r"(^|\D)0+(\d)", r"\1\2", regex=True)


def _number_in(keys: pd.Series, other: pd.Series | None = None) -> pd.Series:
    """Where all keys are one text with another number in it, as in item-15."""
    pattern = r"^(\D*)0*(\d{1,15})(\D*|\.mp[34])$"
    if keys[:20].str.fullmatch(pattern).all():
        around = keys.str.replace(pattern, r"\1#\3", regex=True)
        if around.nunique(dropna=False) == 1:
            return keys.str.replace(pattern, r"\2", regex=True)
    return keys.mask(np.ones(len(keys), bool))


def first_number(keys: pd.Series) -> int | None:
    """0 or 1, if the keys hold every row's number once, in any order."""
    numbers = _number_in(keys)
    if numbers.isna().any() or len(keys) < 2:
        return None
    ordered = np.sort(numbers.astype("int64").to_numpy())
    return int(ordered[0]) if ordered[0] < 2 and (np.diff(ordered) == 1).all() else None


def key_column(table: pd.DataFrame, name: str, file: str = "") -> pd.Series:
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
    """`pairs` names columns of the data and of the other table; the series hold their values."""

    pairs: tuple[tuple[str, str], ...]
    wanted: pd.Series
    given: pd.Series
    how: str = ""

    @classmethod
    def of(cls, own: pd.DataFrame, other: pd.DataFrame, *pairs: tuple[str, str]) -> "Key":
        def side(table: pd.DataFrame, names: tuple[str, ...]) -> pd.Series:
            first, *rest = (key_column(table, name) for name in names)
            return first.str.cat(rest, sep=", ") if rest else first

        mine, theirs = zip(*pairs, strict=True)
        return cls(pairs, side(own, mine), side(other, theirs))

    @cached_property
    def rows(self) -> Array:
        """For each row of the data, its row in the other table, or NO_MATCH."""
        if self.is_in_order:
            return np.arange(len(self.wanted))
        firsts = self.given.dropna().drop_duplicates()
        found = pd.Index(firsts).get_indexer(self.wanted)
        return np.append(firsts.index.to_numpy(), NO_MATCH)[found]

    @cached_property
    def is_in_order(self) -> bool:
        return self.wanted.equals(self.given)

    @cached_property
    def matched(self) -> int:
        return int((self.rows != NO_MATCH).sum())

    @cached_property
    def share(self) -> float:
        """Of the other table's rows, or of the data's, that find a partner."""
        theirs = self.given.isin(self.wanted.dropna()).mean()
        return float(max(theirs, self.matched / len(self.wanted) * self.wanted.is_unique))

    @cached_property
    def is_one_to_one(self) -> bool:
        return self.wanted.dropna().is_unique and self.given.dropna().is_unique

    @cached_property
    def counts(self) -> tuple[bool, bool]:
        """Whether each side merely counts its rows from the top."""
        return _counts(self.wanted), _counts(self.given)

    @property
    def is_named(self) -> bool:
        return all(map(is_identifier, self.pairs[0]))

    @property
    def title(self) -> str:
        names = (
            quoted(theirs) if mine == theirs else f"{quoted(mine)} with {quoted(theirs)}"
            for mine, theirs in self.pairs
        )
        return " and ".join(names) + self.how

    def loosened(self, *, to_numbers: bool = False) -> "Key":
        """Itself, or with its values tidied if that matches more rows and merges none."""
        ways: list[tuple[Callable[[pd.Series, pd.Series], pd.Series], str]] = [
            (_tidied, ", apart from case, punctuation and suffixes"),
            *[(_number_in, ", by the numbers in them")] * to_numbers,
        ]
        for tidy, how in ways if self.share < 0.5 else ():
            key = Key(self.pairs, tidy(self.wanted, self.given), tidy(self.given, self.wanted), how)
            sides = zip((key.wanted, key.given), (self.wanted, self.given), strict=True)
            if all(new.nunique() == old.nunique() for new, old in sides) and key.share >= 0.5:
                return key
        return self


def _counts(keys: pd.Series) -> bool:
    if keys.iloc[0] not in ("0", "1"):
        return False
    return keys.equals(as_keys(pd.Series(np.arange(len(keys)) + int(keys.iloc[0]))))


def identifiers(table: pd.DataFrame) -> list[str]:
    """The columns that could name rows, the likeliest first."""

    def tells_rows_apart(name: str, column: pd.Series) -> bool:
        if not pd.api.types.is_numeric_dtype(column):
            return names_rows(name) or 2 * column.nunique() > len(column)
        is_long = is_identifier(name) or len(column) >= _TELLING_ROWS
        return is_long and (column[:100].dropna() % 1 == 0).all() and column.dropna().is_unique

    found = [str(name) for name, column in table.items() if tells_rows_apart(str(name), column)]
    found = sorted(found, key=lambda name: not is_identifier(name))[:_MOST_CANDIDATES]
    return found + ([ROW_NUMBERS[table.index[0]]] if table.index.name == ROW_NAMES else [])


def _is_text(table: pd.DataFrame, name: str) -> bool:
    return name in table and not pd.api.types.is_numeric_dtype(table[name])


def other_pairs(own: pd.DataFrame, other: pd.DataFrame) -> Iterator[Key]:
    """Every pairing of their identifiers, with values tidied where that helps."""
    mine, theirs = ({n: key_column(t, n) for n in identifiers(t)} for t in (own, other))
    for a, b in product(mine, theirs):
        key, kinds = Key(((a, b),), mine[a], theirs[b]), (_is_text(own, a), _is_text(other, b))
        yield key.loosened(to_numbers=not all(kinds)) if any(kinds) else key


def _by_values(own: pd.DataFrame, other: pd.DataFrame) -> Iterator[Key]:
    for key in other_pairs(own, other):
        if all(key.counts):
            continue
        if any(key.counts):
            # Row numbers meet any small numbers, so both must claim to name rows. And at equal
            # lengths, a part of them is no match: the other file was filtered, then numbered anew.
            is_whole = len(key.wanted) != len(key.given) or key.matched == len(key.wanted)
            if key.is_named and is_whole and key.share > 0.9:
                yield key
        # Two columns of words overlap by chance, so without a telling name nearly all must match.
        elif key.share > (0.5 if key.is_named or names_rows(key.pairs[0][0]) else 0.9):
            yield key


def _by_names(own: pd.DataFrame, other: pd.DataFrame) -> list[Key]:
    by_lower = {name.lower(): name for name in other if not NUMBERED.fullmatch(name)}
    shared = [(name, by_lower[name.lower()]) for name in own if name.lower() in by_lower]
    keys = [
        Key.of(own, other, (mine, theirs)).loosened()
        for mine, theirs in shared
        if names_rows(mine)
        or (own[mine].is_unique and other[theirs].is_unique and own[mine].dtype.kind not in "fb")
    ]
    parts = [pair for pair in shared if own[pair[0]].dtype.kind != "f"][:_MOST_CANDIDATES]
    if len(parts) > 1 and not any(key.is_one_to_one for key in keys):
        together = Key.of(own, other, *parts)  # such as a subject and a trial
        if together.is_one_to_one and together.share > 0.9:
            return [together]
    return keys


def as_option(pairs: Iterable[tuple[str, str]]) -> tuple[str, ...]:
    return tuple(mine if mine == theirs else f"{mine}={theirs}" for mine, theirs in pairs)


def _the_one(keys: list[Key]) -> Key:
    fullest = max(keys, key=lambda key: key.matched)
    for key in keys:
        if ((key.rows != fullest.rows) & (key.rows != NO_MATCH)).any():
            raise InputError(
                "The files could be joined in several ways that disagree: "
                f"{', or '.join(key.title for key in keys)}. Choose one.",
                join=as_option(keys[0].pairs),
            )
    return fullest


def find_key(own: pd.DataFrame, other: pd.DataFrame) -> Key | None:
    """Columns of one name come first. Row names and lists of words have none, so values have to
    find each other."""
    named = _by_names(own, other)
    telling = [key for key in named if key.share >= 0.5 and not all(key.counts)]
    found = list(_by_values(own, other))
    if exact := [key for key in telling if key.is_one_to_one]:
        exact = [key for key in exact if key.is_named] or exact
        used = {name.lower() for key in named for name, _ in key.pairs}
        rivals = [
            key
            for key in found
            if key.share == 1 and _is_text(own, key.pairs[0][0])
            if not used & {name.lower() for name in key.pairs[0]}
        ]
        chosen = _the_one(exact)
        return _the_one([chosen, *rivals]) if any(chosen.counts) else chosen
    # A file's own row numbers are often made afresh on saving, so other identifiers outrank them.
    found = [key for key in found if not any(key.counts)] or found
    if found := [key for key in found if key.is_one_to_one] or found * (not telling):
        return _the_one(found)
    return max(telling or named, key=lambda key: key.wanted.nunique(), default=None)
