"""Wrap an erasure that is not one of ours: a transformer, a function, or erased vectors."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import pandas as pd

from erasure.dataset import Dataset
from erasure.eraser.base import ErasedVectors
from erasure.errors import InputError
from erasure.io.labels.erased import matched_rows
from erasure.utils.arrays import Array, as_vectors, is_tensor


@dataclass(frozen=True, eq=False)
class ExternalErasure:
    """An erasure that is made by code outside this package.

    apply: takes the training rows and a seed. It returns the fitted map, or None if there is none,
        and the erased vectors of every row.
    path: the file of vectors that were erased elsewhere.
    columns: the other columns in that file.
    """

    title: str
    apply: Callable[[Array, int], tuple[Any, ErasedVectors]]
    is_fitted_here: bool = False
    path: str | None = None
    notes: tuple[str, ...] = ()
    columns: pd.DataFrame | None = None
    method: ClassVar[str] = "outside"
    rank: ClassVar[None] = None


def checked(after: Any, rows: int, name: str) -> ErasedVectors:
    """Convert `after` to erased vectors. Raise InputError unless it has `rows` valid rows."""
    try:
        vectors = as_vectors(after)
    except InputError as error:
        raise InputError(f"Cannot audit {name}. {error}") from error
    if len(vectors) != rows:
        raise InputError(
            f"There are {rows:,} rows before erasure, but {name} has {len(vectors):,}. Give one "
            "erased row for each, in the same order."
        )
    return ErasedVectors(vectors)


def _first_weight(function: Any) -> Any:
    """Return one of a torch module's weights, to show its type and device, or None."""
    state = function.state_dict() if hasattr(function, "state_dict") else {}
    values = (*state.values(), *getattr(function, "__dict__", {}).values())
    return next((v for v in values if is_tensor(v) and v.is_floating_point()), None)


def _copy_for(X: Any, function: Any) -> Any:
    """Copy X for a function that may write to its input, converting it if torch needs that."""
    weights = _first_weight(function)
    if weights is not None:
        tensor = X.detach() if is_tensor(X) else sys.modules["torch"].tensor(as_vectors(X))
        return tensor.to(weights, copy=True)
    return X.detach().clone() if is_tensor(X) else X.copy()


def applied(function: Callable[[Any], Any], X: Any, name: str) -> ErasedVectors:
    """Call the function on a copy of X, and return its checked output."""
    inputs = _copy_for(X, function)
    try:
        after = function(inputs)
    except Exception as error:
        raise InputError(
            f"Calling {name} failed on the rows, given as {type(inputs).__name__} of shape "
            f"{tuple(inputs.shape)}: {error!r}. Wrap it in a function that converts them, or erase "
            "them yourself and pass after=."
        ) from error
    return checked(after, len(X), f"the output of {name}")


def ready(name: str, erased: ErasedVectors, made: Any = None, **fields: Any) -> ExternalErasure:
    """Wrap vectors that are already erased. `made` is the map that erased them, if known."""
    return ExternalErasure(name, lambda rows, seed: (made, erased), **fields)


def from_file(data: Dataset, erased: Dataset, labels: list[str]) -> ExternalErasure:
    """Match the rows of an erased file to the data's rows, and wrap them as an erasure."""
    rows, note = matched_rows(data, erased, labels)
    notes = (note, *(f"{erased.name}: {line}" for line in erased.notes))
    columns = erased.columns.iloc[rows]
    vectors = ErasedVectors(erased.vectors[rows])
    return ready(erased.name, vectors, path=erased.origin.path, notes=notes, columns=columns)


def unfitted(
    transformer: Any, X: Any, labels_at: Callable[[Array], tuple[Array, Any]]
) -> ExternalErasure:
    """Wrap a scikit-learn transformer, so that a clone is fitted on each fold's training rows.

    `labels_at` takes some rows, and returns those that have labels together with their labels.
    """
    from sklearn.base import clone
    from sklearn.utils import _safe_indexing

    name = type(transformer).__name__

    def apply(rows: Array, seed: int) -> tuple[Any, ErasedVectors]:
        fitted, (rows, labels) = clone(transformer), labels_at(rows)
        seeded = [
            k for k, v in fitted.get_params().items() if k.endswith("random_state") and v is None
        ]
        fitted.set_params(**dict.fromkeys(seeded, seed))
        try:
            fitted.fit(_safe_indexing(X, rows), labels)
        except ValueError as error:
            raise InputError(
                f"{name} cannot be fitted on the {len(rows):,} training rows: "
                f"{str(error).rstrip('.')}. Change its settings."
            ) from error
        return fitted, applied(fitted.transform, X, name)

    return ExternalErasure(name, apply, is_fitted_here=True)
