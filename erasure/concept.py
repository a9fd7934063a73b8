"""Labels, read as classes or as a number."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from erasure.arrays import Array, is_tensor, tensor_to_numpy
from erasure.errors import InputError, quoted
from erasure.limits import MAX_CLASSES, MAX_OBVIOUS_CLASSES

KINDS = ("auto", "classes", "continuous")
ColumnKind = Literal["classes", "continuous", "ambiguous", "text", "empty"]


@dataclass(frozen=True, eq=False)
class Concept:
    """One column of labels: positions in `classes` (-1 if missing), or numbers (NaN)."""

    name: str
    values: Array
    classes: tuple[str, ...] = ()

    @property
    def continuous(self) -> bool:
        return not self.classes

    @property
    def kind(self) -> str:
        return "continuous" if self.continuous else "classes"

    @property
    def labelled(self) -> Array:
        return ~np.isnan(self.values) if self.continuous else self.values >= 0

    def take(self, rows: Array) -> "Concept":
        return replace(self, values=self.values[rows])

    def varies(self) -> bool:
        return len(np.unique(self.values[self.labelled])) > 1

    def targets(self) -> Array:
        """For labelled rows: one-hot over the classes present, or the standardised number."""
        if self.continuous:
            return ((self.values - self.values.mean()) / self.values.std())[:, None]
        return (self.values[:, None] == np.unique(self.values)).astype(np.float64)


def _cleaned(column: pd.Series) -> pd.Series:
    """Blank text becomes missing, and numbers held as objects become numbers."""
    if pd.api.types.is_numeric_dtype(column) or isinstance(column.dtype, pd.CategoricalDtype):
        return column
    cells = column.astype(object)
    cells = cells.mask(cells.isna() | (cells == ""), None)
    if pd.api.types.infer_dtype(cells) in ("integer", "floating", "mixed-integer-float"):
        return cells.astype(float)
    return cells


def _is_number(column: pd.Series) -> bool:
    return pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column)


def column_kind(column: pd.Series) -> ColumnKind:
    """What `kind="auto"` makes of a column."""
    present = _cleaned(column).dropna()
    if present.empty:
        return "empty"
    distinct = present.nunique()
    if _is_number(present):
        numbers = present.to_numpy(dtype=float)
        if (numbers != np.round(numbers)).any():
            return "continuous"
        return "classes" if distinct <= MAX_OBVIOUS_CLASSES else "ambiguous"
    all_different = distinct == len(present) > MAX_OBVIOUS_CLASSES
    return "text" if distinct > MAX_CLASSES or all_different else "classes"


def class_codes(column: pd.Series) -> tuple[Array, tuple[str, ...]]:
    """Each row's position among the sorted distinct values (-1 if missing), and their names."""
    column = _cleaned(column)
    if _is_number(column):
        codes, numbers = pd.factorize(column, sort=True)
        return codes, tuple(str(number).removesuffix(".0") for number in numbers)
    codes, names = pd.factorize(column.astype(object).map(str, na_action="ignore"), sort=True)
    return codes, tuple(names)


def _as_numbers(name: str, column: pd.Series) -> Array:
    numbers = pd.to_numeric(column.astype(object), errors="coerce").astype(float)
    unreadable = column[column.notna() & ~np.isfinite(numbers)]
    if len(unreadable):
        raise InputError(
            f"{quoted(name)} holds {quoted(unreadable.iloc[0])}, which is not a finite number. "
            "Correct it, leave the cell empty, or set the kind to 'classes'."
        )
    return numbers.to_numpy()


def read_concept(name: str, column: pd.Series, kind: str = "auto") -> Concept:
    if kind not in KINDS:
        raise InputError(f"The kind is {quoted(kind)}; choose one of {', '.join(KINDS)}.")
    column = _cleaned(column)
    found = column_kind(column)
    if found == "empty":
        raise InputError(f"{quoted(name)} has no labels at all. Choose another column.")
    if kind == "auto" and found == "ambiguous":
        raise InputError(
            f"{quoted(name)} holds {column.nunique():,} different whole numbers; over "
            f"{MAX_OBVIOUS_CLASSES}, they may be a quantity or classes. Set its kind to "
            "'continuous' or 'classes'."
        )
    if kind == "continuous" or (kind == "auto" and found == "continuous"):
        concept = Concept(name, _as_numbers(name, column))
    else:
        if _is_number(column):
            _as_numbers(name, column)  # infinity is no class
        concept = Concept(name, *class_codes(column))
    if len(concept.classes) > MAX_CLASSES:
        raise InputError(
            f"{quoted(name)} has {len(concept.classes):,} different values; the limit is "
            f"{MAX_CLASSES} classes. Choose a column of labels, or merge the rare classes."
        )
    if not concept.varies():
        raise InputError(
            f"{quoted(name)} has only one class or value, {quoted(column.dropna().iloc[0])}; "
            "at least two are needed. Choose another column, or add rows of another class."
        )
    return concept


def _as_table(labels: Any, name: str) -> pd.DataFrame:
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
            f"{name} has shape {array.shape} and type {array.dtype}. Give one label a row, "
            "or a table with one concept a column."
        )
    if array.ndim == 1:
        return pd.DataFrame({name: array})
    return pd.DataFrame(array, columns=[f"{name}[{i}]" for i in range(array.shape[1])])


def read_concepts(
    labels: Any, rows: int, kind: str | Sequence[str] = "auto", name: str = "y"
) -> tuple[Concept, ...]:
    """One concept, or several as columns; `kind` holds for all, or has an entry for each."""
    table = _as_table(labels, name)
    if len(table) != rows or table.shape[1] == 0:
        raise InputError(
            f"There are {rows:,} vectors but {len(table) if table.shape[1] else 0:,} labels in "
            f"{name}. Give one label a row, with a missing value for an unlabelled row."
        )
    columns = [(str(title), column) for title, column in table.items()]
    if isinstance(kind, str):
        # Among several concepts, "continuous" speaks of the numbers only.
        mixed = kind == "continuous" and len(columns) > 1
        kind = ["auto" if mixed and not _is_number(_cleaned(c)) else kind for _, c in columns]
    if len(kind) != len(columns):
        raise InputError(
            f"There are {len(kind)} kinds for {len(columns)} concepts. Give one kind, or one each."
        )
    return tuple(read_concept(*column, each) for column, each in zip(columns, kind, strict=True))


def labelled_rows(concepts: Sequence[Concept]) -> Array:
    """The rows that carry every concept's label."""
    return np.logical_and.reduce([concept.labelled for concept in concepts])
