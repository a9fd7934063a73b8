"""A table's numbers and categories as vectors, in a way that an eraser can remember."""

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
    """What spellings of one class share. Some published tables end each line with a full stop."""
    text = unicodedata.normalize("NFKC", text).casefold()
    return re.sub(r"(?<=[^\s.,;]) ?[.,;。]$", "", text)


def as_categories(column: pd.Series) -> pd.Series:
    text = column.astype("str").str.strip()
    text = text.str.removesuffix(".0") if pd.api.types.is_float_dtype(column) else text
    return text.mask(text.isin(["", "?"])).fillna(MISSING)


@dataclass(frozen=True)
class Number:
    """A missing value becomes the mean, and is `marked` in a column of its own if it is common."""

    column: str
    mean: float
    spread: float
    marked: bool

    @property
    def names(self) -> list[str]:
        return [self.column, *[f"{self.column}={MISSING}"] * self.marked]

    def values(self, column: pd.Series, notes: list[str]) -> Array:
        numbers = pd.to_numeric(column, errors="coerce").to_numpy(float, na_value=np.nan)
        is_missing = ~np.isfinite(numbers)
        if len(unreadable := column[is_missing][as_categories(column[is_missing]) != MISSING]):
            raise InputError(
                f"{quoted(self.column)} holds {quoted(unreadable.iloc[0])}, where a finite number "
                "is needed. Correct it, or leave the cell empty."
            )
        if count := int(is_missing.sum()):
            mark = ", and marked them in a column of their own" * self.marked
            filled = counted(count, "missing value")
            notes.append(f"In {quoted(self.column)}, put the mean in place of {filled}{mark}.")
        scaled = np.where(is_missing, 0, (numbers - self.mean) / self.spread)
        return np.column_stack([scaled, *[is_missing] * self.marked])


@dataclass(frozen=True)
class Categories:
    """A column for each of the `kept`. Any other category counts as `rest` if that stands for
    others in the first table too, as it does when it `is_pooled`. Otherwise it is none of them."""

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
        codes, found = pd.factorize(as_categories(column))
        # Another table may spell a category in another way.
        places = {folded(name): i for i, name in enumerate(self.kept)}
        places |= {name: i for i, name in enumerate(self.kept)}
        known = np.array([places.get(name, places.get(folded(name), -1)) for name in found])
        has_catch_all = self.is_pooled or self.rest == OTHER
        if others := sorted(found[known < 0]):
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
    """Every row is moved the shortest way to where its features' weighted sum is `value`."""

    weights: tuple[float, ...]
    value: float


@dataclass(frozen=True)
class TableEncoding:
    """`dropped` names the columns that hardly vary. `width` counts the columns of a table without
    a header, where they are known by their place alone."""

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
        """`is_new` says that the encoding was made from another table."""
        check_values(len(table), len(self.names))
        vectors, start = np.empty((len(table), len(self.names))), 0
        for part in self.parts:
            more = ["unseen or rare"] if is_new and isinstance(part, Categories) else []
            block = part.values(table[part.column], notes, *more)
            vectors[:, start : (start := start + block.shape[1])] = block
        for relation in self.relations:
            weights = np.array(relation.weights)
            for rows in row_chunks(*vectors.shape):
                vectors[rows] -= np.outer(vectors[rows] @ weights - relation.value, weights)
        return vectors

    def as_metadata(self) -> dict[str, Any]:
        return {ENCODING_KEY: asdict(self)}

    @classmethod
    def in_metadata(cls, metadata: Mapping[str, Any], name: str) -> "TableEncoding | None":
        if (stored := metadata.get(ENCODING_KEY)) is None:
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
            raise InputError(f"{name} has a damaged table encoding. Fit it again.") from error


def _stored_parts(parts: list[dict[str, Any]]) -> Iterator[Number | Categories]:
    for part in parts:
        column = str(part["column"])
        if "kept" in part:
            kept = tuple(map(str, part["kept"]))
            yield Categories(column, kept, kept[kept.index(part["rest"])], bool(part["is_pooled"]))
        else:
            yield Number(column, float(part["mean"]), float(part["spread"]), bool(part["marked"]))
