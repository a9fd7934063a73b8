"""Read a column of labels as classes or as a quantity."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from erasure.errors import InputError, listed, quoted
from erasure.utils.arrays import Array, is_tensor, tensor_to_numpy
from erasure.utils.limits import MAX_CLASSES, MAX_OBVIOUS_CLASSES

KINDS = ("auto", "classes", "continuous")
ColumnKind = Literal["classes", "continuous", "ambiguous", "tags", "text", "empty"]
_NUMBER_TYPES = ("integer", "floating", "mixed-integer-float")


@dataclass(frozen=True, eq=False)
class Concept:
    """One column of labels.

    For classes, `values` holds positions in `classes`, with -1 for a missing label. For a quantity,
    `classes` is empty and `values` holds numbers, with NaN for a missing label.

    If `within` is a task, the probes are given that task's labels, and are scored only on what they
    predict beyond it.
    """

    name: str
    values: Array
    classes: tuple[str, ...] = ()
    within: "Concept | None" = None

    @property
    def continuous(self) -> bool:
        return not self.classes

    @property
    def kind(self) -> str:
        return "continuous" if self.continuous else "classes"

    @property
    def labelled(self) -> Array:
        """A mask of the rows that have a label."""
        return ~np.isnan(self.values) if self.continuous else self.values >= 0

    def take(self, rows: Array) -> "Concept":
        return replace(
            self, values=self.values[rows], within=self.within and self.within.take(rows)
        )

    def in_fold(self, fold: int) -> "Concept":
        """Return the labels as one fold of a cross-validation sees them. Only clusters differ."""
        return replace(self, within=self.within.in_fold(fold)) if self.within else self

    def as_classes(self) -> "Concept":
        """Split a quantity at its median into "low" and "high". Classes are returned unchanged."""
        if not self.continuous:
            return self
        median = np.nanmedian(self.values)
        high = self.values > median if np.nanmax(self.values) > median else self.values == median
        return replace(self, values=np.where(self.labelled, high, -1), classes=("low", "high"))

    def binned(self, count: int) -> "Concept":
        """Split a quantity into up to `count` ranges with equally many rows.

        Equal values fall into the same range. Classes are returned unchanged.
        """
        if not self.continuous:
            return self
        known, values = self.values[self.labelled], np.full(len(self.values), -1)
        places = (pd.Series(known).rank().to_numpy() - 0.5) * count // len(known)
        values[self.labelled] = codes = np.unique(places, return_inverse=True)[1]
        ranges = pd.Series(known).groupby(codes).agg(["min", "max"]).to_numpy()
        names = tuple(f"{low:.4g} to {high:.4g}" for low, high in ranges)
        return replace(self, values=values, classes=names)

    def as_labels(self) -> Array:
        """Return the labels in the form that methods take: numbers, with NaN where missing."""
        return np.where(self.labelled, self.values, np.nan)

    def code_of(self, name: object) -> int:
        """Return the code of the named class, or of the first class present if `name` is None.

        Raise InputError unless some row has that class.
        """
        if self.continuous:
            raise InputError(
                f"{quoted(self.name)} is a quantity. A target needs classes, so choose a column "
                "of classes or leave the target out."
            )
        present = {self.classes[code]: int(code) for code in np.unique(self.values[self.labelled])}
        for spelling in present if name is None else (str(name), str(name).removesuffix(".0")):
            if spelling in present:
                return present[spelling]
        raise InputError(
            f"The target is {quoted(name)}, but no training row has that class of "
            f"{quoted(self.name)}. Choose from {listed(list(present))}."
        )

    def varies(self) -> bool:
        """Return True if the labelled rows have at least two different labels."""
        known = self.values[self.labelled]
        return bool((known != known[:1]).any())

    def targets(self) -> Array:
        """Return regression targets: one-hot over the classes present, or the standardised value.

        Every row must be labelled.
        """
        if self.continuous:
            return ((self.values - self.values.mean()) / self.values.std())[:, None]
        return (self.values[:, None] == np.flatnonzero(np.bincount(self.values))).astype(np.float64)


@dataclass(frozen=True, eq=False)
class _Column:
    """A factorised column.

    `distinct` holds its sorted distinct values, which are all numbers or all strings. `codes` holds
    each row's position among them, or -1 if its value is missing.
    """

    codes: Array
    distinct: Array

    @classmethod
    def of(cls, column: pd.Series) -> "_Column":
        codes, uniques = pd.factorize(column)
        values = np.asarray(uniques)
        categorical = isinstance(column.dtype, pd.CategoricalDtype)
        is_filled = np.ones(len(values), bool)
        if categorical or values.dtype.kind not in "iuf":
            values = np.asarray(uniques, dtype=object)
            is_filled = values != ""
            values = values[is_filled]
            numbers = not categorical and pd.api.types.infer_dtype(values) in _NUMBER_TYPES
            values = values.astype(float) if numbers else np.array([*map(str, values)], object)
        distinct, order = np.unique(values, return_inverse=True)
        position = np.full(len(is_filled) + 1, -1)  # the last entry is for missing values
        position[np.flatnonzero(is_filled)] = order
        return cls(position[codes], distinct)

    @property
    def is_number(self) -> bool:
        return self.distinct.dtype != object

    @property
    def names(self) -> tuple[str, ...]:
        if self.is_number:
            return tuple(str(number).removesuffix(".0") for number in self.distinct)
        return tuple(self.distinct)

    @property
    def kind(self) -> ColumnKind:
        count = len(self.distinct)
        if count == 0:
            return "empty"
        if self.is_number:
            if (self.distinct != np.round(self.distinct)).any():
                return "continuous"
            return "classes" if count <= MAX_OBVIOUS_CLASSES else "ambiguous"
        if self.strays:
            return "ambiguous"
        all_different = count == (self.codes >= 0).sum() > MAX_OBVIOUS_CLASSES
        if count > MAX_CLASSES or all_different:
            return "text"
        return "tags" if self.joined_tags else "classes"

    @property
    def strays(self) -> list[str]:
        """The few non-numeric values in a column that otherwise holds many different numbers."""
        if self.is_number or len(self.distinct) <= MAX_OBVIOUS_CLASSES:
            return []
        numbers = pd.to_numeric(pd.Series(self.distinct).str.replace(",", "."), errors="coerce")
        others = self.distinct[numbers.isna()].tolist()
        count = len(self.distinct) - len(others)
        return others if count > max(MAX_OBVIOUS_CLASSES, 2 * len(others)) else []

    @property
    def joined_tags(self) -> list[str]:
        """The combined values, such as A|B beside A and B, if there are at least two of them."""
        parts = {
            name: [p.strip("[]{}'\" ") for p in re.split("[|;,]", name)] for name in self.names
        }
        single = {tags[0] for tags in parts.values() if len(tags) == 1}
        joined = [name for name, tags in parts.items() if len(tags) > 1 and {*tags} <= single]
        return joined if len(joined) > 1 else []

    def numbers(self, name: str) -> Array:
        """Return each row's number, or NaN if it is missing. Refuse any other value."""
        numbers = pd.to_numeric(self.distinct, errors="coerce").astype(float)
        unreadable = self.distinct[~np.isfinite(numbers)]
        if len(unreadable):
            raise InputError(
                f"{quoted(name)} holds {quoted(unreadable[0])}, which is not a finite number. "
                "Correct it, leave the cell empty, or set the kind to 'classes'."
            )
        return np.append(numbers, np.nan)[self.codes]


def column_kind(column: pd.Series) -> ColumnKind:
    """Return the kind that `kind="auto"` detects for a column."""
    return _Column.of(column).kind


def stray_values(column: pd.Series) -> list[str]:
    """Return the few non-numeric values in a column that otherwise holds many different numbers."""
    return _Column.of(column).strays


def class_codes(column: pd.Series) -> tuple[Array, tuple[str, ...]]:
    """Return each row's code (-1 if missing), and the sorted names that the codes stand for."""
    parsed = _Column.of(column)
    return parsed.codes, parsed.names


def read_concept(
    name: str, labels: pd.Series, kind: str = "auto", *, batch: bool = False
) -> Concept:
    """Read a column of labels as a Concept of the given kind.

    With `batch=True` the labels are only some of the rows, so they may all be equal or missing.
    """
    if kind not in KINDS:
        raise InputError(f"The kind is {quoted(kind)}; choose one of {', '.join(KINDS)}.")
    column = _Column.of(labels)
    detected, count = column.kind, len(column.distinct)
    if detected == "empty" and batch:
        return Concept(name, np.full(len(labels), np.nan))
    if detected == "empty":
        raise InputError(f"{quoted(name)} has no labels at all. Choose another column.")
    if count == 1 and not batch:
        raise InputError(
            f"{quoted(name)} has only one class or value, {quoted(column.names[0])}; at least two "
            "are needed. Choose another column, or add rows of another class."
        )
    strays = [] if kind == "classes" else column.strays
    if strays:
        raise InputError(
            f"{quoted(name)} holds {count - len(strays):,} different numbers, and also "
            f"{listed(strays, 4)}. Read those as missing, correct them, or set the column's kind "
            "to 'classes' if each number is a class.",
            missing=[f"{name}={stray}" for stray in strays],
        )
    if kind == "auto" and detected == "ambiguous":
        raise InputError(
            f"{quoted(name)} holds {count:,} different whole numbers. With more than "
            f"{MAX_OBVIOUS_CLASSES}, it is unclear whether they are a quantity or classes. Set its "
            "kind to 'continuous' or 'classes'."
        )
    if kind == "auto" and detected == "tags" and not batch:
        raise InputError(
            f"{quoted(name)} has several tags in a cell, such as {quoted(column.joined_tags[0])}. "
            "Each combination would be a class, and erasing those removes far more than the tags. "
            "Give each tag a column of its own (pandas' str.get_dummies) and erase those together, "
            "or set its kind to 'classes' if you mean the combinations."
        )
    if kind == "continuous" or (kind == "auto" and detected == "continuous"):
        return Concept(name, column.numbers(name))
    if column.is_number:
        column.numbers(name)  # raises for infinity, which cannot be a class
    if count > MAX_CLASSES:
        raise InputError(
            f"{quoted(name)} has {count:,} different values; the limit is {MAX_CLASSES} classes. "
            "Choose a column of labels, or merge the rare classes."
        )
    return Concept(name, column.codes, column.names)


def as_table(labels: Any, name: str) -> pd.DataFrame:
    """Convert labels from a list, array, tensor or pandas object to a DataFrame."""
    if isinstance(labels, pd.DataFrame):
        return labels
    if isinstance(labels, pd.Series):
        return labels.to_frame(name if labels.name is None else labels.name)
    if is_tensor(labels):
        labels = tensor_to_numpy(labels)
    # As objects, a list keeps NaN among strings as missing.
    array = np.asarray(labels, dtype=object if isinstance(labels, list | tuple) else None)
    nested = array.dtype == object and any(np.ndim(cell) for cell in array.flat[:1])
    if array.ndim not in (1, 2) or array.dtype.kind == "c" or nested:
        raise InputError(
            f"{name} has shape {array.shape} and type {array.dtype}. Give one label for each row, "
            "or a table with one column for each concept."
        )
    if array.ndim == 1:
        return pd.DataFrame({name: array})
    return pd.DataFrame(array, columns=[f"{name}[{i}]" for i in range(array.shape[1])])


def read_concepts(
    labels: Any,
    rows: int,
    kind: str | Sequence[str] = "auto",
    name: str = "y",
    *,
    batch: bool = False,
) -> tuple[Concept, ...]:
    """Read one concept from each column of the labels.

    `kind` is one kind for all the columns, or a sequence with a kind for each.
    """
    table = as_table(labels, name)
    if len(table) != rows or table.shape[1] == 0:
        raise InputError(
            f"There are {rows:,} vectors but {len(table) if table.shape[1] else 0:,} labels in "
            f"{name}. Give one label for each row, with a missing value for an unlabelled row."
        )
    columns = [(str(title), column) for title, column in table.items()]
    if isinstance(kind, str):
        # With several concepts, "continuous" applies only to the numeric columns.
        mixed = kind == "continuous" and len(columns) > 1
        kind = ["auto" if mixed and not _Column.of(c).is_number else kind for _, c in columns]
    if len(kind) != len(columns):
        raise InputError(
            f"There are {len(kind)} kinds for {len(columns)} concepts. Give one kind for all of "
            "them, or one for each."
        )
    return tuple(
        read_concept(*column, each, batch=batch) for column, each in zip(columns, kind, strict=True)
    )


def labelled_rows(concepts: Sequence[Concept]) -> Array:
    """Return a mask of the rows that have a label for every concept."""
    return np.logical_and.reduce([concept.labelled for concept in concepts])
