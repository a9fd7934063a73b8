"""An erasure as the audit sees it: a way to get rows as they are afterwards."""

from dataclasses import dataclass

from erasure.eraser.base import BaseEraser
from erasure.utils.arrays import Array


@dataclass(frozen=True, eq=False)
class ErasedVectors:
    """Every row after an erasure that is not ours. The width may have changed."""

    vectors: Array


Erasure = BaseEraser | ErasedVectors


def rows_after(erasure: Erasure | None, vectors: Array, rows: Array) -> Array:
    """A copy. With no erasure, the rows as they were."""
    if isinstance(erasure, ErasedVectors):
        return erasure.vectors[rows]
    return vectors[rows] if erasure is None else erasure(vectors[rows])
