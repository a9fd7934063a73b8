"""An erasure that is not one of ours: a transformer, a function, or vectors erased elsewhere."""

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
    """`apply` takes the fit rows and a seed, and gives the map, if there is one, and every row
    after it. `path` names the file of vectors erased elsewhere, and `columns` holds what stands
    beside them there."""

    title: str
    apply: Callable[[Array, int], tuple[Any, ErasedVectors]]
    is_fitted_here: bool = False
    path: str | None = None
    notes: tuple[str, ...] = ()
    columns: pd.DataFrame | None = None
    method: ClassVar[str] = "outside"
    rank: ClassVar[None] = None


def checked(after: Any, rows: int, name: str) -> ErasedVectors:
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


def _weights(function: Any) -> Any:
    """One of the tensors that a torch map holds, which shows the type and device that it takes."""
    held = function.state_dict() if hasattr(function, "state_dict") else {}
    values = (*held.values(), *getattr(function, "__dict__", {}).values())
    return next((v for v in values if is_tensor(v) and v.is_floating_point()), None)


def _own_copy(X: Any, function: Any) -> Any:
    """As the user gave them, or as a torch map needs them. The function may write to its input."""
    if (weights := _weights(function)) is not None:
        given = X.detach() if is_tensor(X) else sys.modules["torch"].tensor(as_vectors(X))
        return given.to(weights, copy=True)
    return X.detach().clone() if is_tensor(X) else X.copy()


def applied(function: Callable[[Any], Any], X: Any, name: str) -> ErasedVectors:
    given = _own_copy(X, function)
    try:
        after = function(given)
    except Exception as error:
        raise InputError(
            f"Calling {name} failed on the rows, given as {type(given).__name__} of shape "
            f"{tuple(given.shape)}: {error!r}. Wrap it in a function that converts them, or erase "
            "them yourself and pass after=."
        ) from error
    return checked(after, len(X), f"the output of {name}")


def ready(name: str, erased: ErasedVectors, made: Any = None, **more: Any) -> ExternalErasure:
    return ExternalErasure(name, lambda rows, seed: (made, erased), **more)


def from_file(data: Dataset, erased: Dataset, labels: list[str]) -> ExternalErasure:
    rows, note = matched_rows(data, erased, labels)
    notes = (note, *(f"{erased.name}: {line}" for line in erased.notes))
    columns = erased.columns.iloc[rows]
    vectors = ErasedVectors(erased.vectors[rows])
    return ready(erased.name, vectors, path=erased.origin.path, notes=notes, columns=columns)


def unfitted(
    transformer: Any, X: Any, labels_at: Callable[[Array], tuple[Array, Any]]
) -> ExternalErasure:
    """`labels_at` keeps the rows that have labels, and gives those labels."""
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
                f"{name} cannot be fitted on the {len(rows):,} training rows: {error} Change its "
                "settings."
            ) from error
        return fitted, applied(fitted.transform, X, name)

    return ExternalErasure(name, apply, is_fitted_here=True)
