"""Encode a table's numbers and categories as vectors, in a way that is saved with an eraser."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from erasure.errors import InputError, counted, listed, quoted
from erasure.utils.arrays import Array, row_chunks
from erasure.utils.limits import check_values
from erasure.utils.names import ENCODING_KEY

MISSING, OTHER = "(missing)", "(other)"


def folded(text: str) -> str:
    """Normalise a label, so that different spellings of one class compare equal.

    This ignores case and one closing punctuation mark, because some published tables end each line
    with a full stop.
    """
    text = unicodedata.normalize("NFKC", text).casefold()
    return re.sub(r"(?<=[^\s.,;]) ?[.,;。]$", "", text)


def as_categories(column: pd.Series) -> pd.Series:
    """Return a column as trimmed text, with MISSING for empty cells and question marks."""
    text = column.astype("str").str.strip()
    text = text.str.removesuffix(".0") if pd.api.types.is_float_dtype(column) else text
    return text.mask(text.isin(["", "?"])).fillna(MISSING)


@dataclass(frozen=True)
class Number:
    """The encoding of a numeric column, which is standardised.

    A missing value becomes the mean. If missing values are common, `marked` is True and they also
    get an indicator column.
    """

    column: str
    mean: float
    spread: float
    marked: bool

    @property
    def names(self) -> list[str]:
        if self.marked:
            return [self.column, f"{self.column}={MISSING}"]
        return [self.column]

    def values(self, column: pd.Series, notes: list[str]) -> Array:
        numbers = pd.to_numeric(column, errors="coerce").to_numpy(float, na_value=np.nan)
        is_missing = ~np.isfinite(numbers)
        unreadable = column[is_missing][as_categories(column[is_missing]) != MISSING]
        if len(unreadable):
            raise InputError(
                f"{quoted(self.column)} holds {quoted(unreadable.iloc[0])}, where a finite number "
                "is needed. Correct it, or leave the cell empty."
            )
        if count := int(is_missing.sum()):
            mark = ", and marked them in a column of their own" if self.marked else ""
            filled = counted(count, "missing value")
            notes.append(f"In {quoted(self.column)}, put the mean in place of {filled}{mark}.")
        scaled = np.where(is_missing, 0, (numbers - self.mean) / self.spread)
        return np.column_stack([scaled, is_missing] if self.marked else [scaled])


@dataclass(frozen=True)
class Categories:
    """The one-hot encoding of a categorical column, with a feature for each category in `kept`.

    Any other category counts as `rest`, if `rest` was already a catch-all in the table that the
    encoding was made from. That is so if it is OTHER, or if `is_pooled` is True. Otherwise the
    category gets an equal share of each known one.
    """

    column: str
    kept: tuple[str, ...]
    rest: str
    is_pooled: bool = False

    @property
    def names(self) -> list[str]:
        return [f"{self.column}={self._title(category)}" for category in self.kept]

    def _title(self, category: str) -> str:
        is_wider = self.is_pooled and category == self.rest != OTHER
        return f"{category} or other" if is_wider else category

    def values(self, column: pd.Series, notes: list[str], kind: str = "rare") -> Array:
        """Return the one-hot features. The note describes any other categories as `kind`."""
        codes, categories = pd.factorize(as_categories(column))
        # Another table may spell a category in another way.
        places = {folded(name): i for i, name in enumerate(self.kept)}
        places |= {name: i for i, name in enumerate(self.kept)}
        known = np.array([places.get(name, places.get(folded(name), -1)) for name in categories])
        has_catch_all = self.is_pooled or self.rest == OTHER
        if others := sorted(categories[known < 0]):
            rows = counted(int((known[codes] < 0).sum()), "row")
            treated = f"counted {rows} with {kind} categories as {quoted(self._title(self.rest))}"
            if not has_catch_all:
                treated = f"gave {rows} with {kind} categories an equal share of each known one"
            notes.append(f"In {quoted(self.column)}, {treated}: {listed(others, 4)}.")
        if has_catch_all:
            known[known < 0] = self.kept.index(self.rest)
        places_of_rows = known[codes][:, None]
        one_hot = places_of_rows == np.arange(len(self.kept))
        return np.where(places_of_rows < 0, 1 / len(self.kept), one_hot)


@dataclass(frozen=True)
class Relation:
    """A linear constraint on the features: their weighted sum equals `value`.

    Every row is projected orthogonally, so that it meets the constraint exactly.
    """

    weights: tuple[float, ...]
    value: float


@dataclass(frozen=True)
class TableEncoding:
    """The recipe that turns a table's columns into vectors.

    `dropped` names the columns that were left out because they hardly vary. `width` is the number
    of columns in a table without a header, whose columns are known only by position.
    """

    parts: tuple[Number | Categories, ...]
    dropped: tuple[str, ...] = ()
    width: int | None = None
    relations: tuple[Relation, ...] = ()

    @property
    def columns(self) -> list[str]:
        return [part.column for part in self.parts]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(name for part in self.parts for name in part.names)

    def vectors(self, table: pd.DataFrame, notes: list[str], *, is_new: bool = False) -> Array:
        """Encode a table. Set `is_new` if the encoding was made from another table."""
        check_values(len(table), len(self.names))
        vectors, start = np.empty((len(table), len(self.names))), 0
        for part in self.parts:
            if is_new and isinstance(part, Categories):
                block = part.values(table[part.column], notes, "unseen or rare")
            else:
                block = part.values(table[part.column], notes)
            end = start + block.shape[1]
            vectors[:, start:end] = block
            start = end
        for relation in self.relations:
            weights = np.array(relation.weights)
            for rows in row_chunks(*vectors.shape):
                vectors[rows] -= np.outer(vectors[rows] @ weights - relation.value, weights)
        return vectors

    def as_metadata(self) -> dict[str, Any]:
        return {ENCODING_KEY: asdict(self)}

    @classmethod
    def in_metadata(cls, metadata: Mapping[str, Any], name: str) -> "TableEncoding | None":
        """Read the encoding from the metadata of the eraser `name`, if it has one."""
        stored = metadata.get(ENCODING_KEY)
        if stored is None:
            return None
        try:
            parts = tuple(_stored_parts(stored["parts"]))
            width = sum(len(part.names) for part in parts)
            relations = tuple(
                Relation(
                    tuple(np.reshape(r["weights"], width).astype(float).tolist()), float(r["value"])
                )
                for r in stored["relations"]
            )
            return cls(parts, tuple(map(str, stored["dropped"])), stored["width"], relations)
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(
                f"{name} has a damaged table encoding, so it cannot turn a table's columns into "
                "vectors. Fit the eraser again."
            ) from error


def _stored_parts(parts: list[dict[str, Any]]) -> Iterator[Number | Categories]:
    for part in parts:
        column = str(part["column"])
        if "kept" in part:
            categories = tuple(map(str, part["kept"]))
            yield Categories(
                column,
                categories,
                categories[categories.index(part["rest"])],
                bool(part["is_pooled"]),
            )
        else:
            yield Number(column, float(part["mean"]), float(part["spread"]), bool(part["marked"]))
