"""What every eraser does, and an erasure as the audit sees it."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from erasure.eraser import file as eraser_file
from erasure.eraser.envelope import FORMAT
from erasure.errors import InputError
from erasure.utils.arrays import Array, as_floats, check_finite, frozen, is_tensor, row_chunks
from erasure.utils.by_name import column_names, column_order
from erasure.utils.files import PathLike
from erasure.utils.outputs import OutputFile

if TYPE_CHECKING:
    import torch


class BaseEraser:
    """Subclasses are frozen dataclasses: the arrays of their `_kind`, and then `metadata`."""

    _kind: ClassVar[str]
    has_file: ClassVar[bool] = True
    metadata: Mapping[str, Any]

    def __post_init__(self) -> None:
        for name in eraser_file.SHAPES[self._kind]:
            array = np.array(getattr(self, name), dtype=np.float64, order="C")
            if not np.isfinite(array).all():
                raise InputError(f"The eraser's {name} holds NaN or infinity. Fit it again.")
            object.__setattr__(self, name, frozen(array))
        eraser_file.check_shapes(self._kind, self._arrays)
        own_copy = json.loads(json.dumps(dict(self.metadata), default=_plain))
        object.__setattr__(self, "metadata", MappingProxyType(own_copy))

    @property
    def _arrays(self) -> dict[str, Array]:
        return {name: getattr(self, name) for name in eraser_file.SHAPES[self._kind]}

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (*self._arrays.values(), dict(self.metadata))

    def __repr__(self) -> str:
        size = f"rank={self.rank}, dimensions={self.dimensions}"
        return f"{type(self).__name__}({size}, method={self.metadata.get('method')!r})"

    @property
    def _removed(self) -> Array:
        raise NotImplementedError

    @property
    def rank(self) -> int:
        """The number of directions removed."""
        return int(self._removed.shape[1])

    @property
    def target(self) -> str | None:
        """The class that it moves every row to, if that is what it does."""
        settings = self.metadata.get("settings")
        target = settings.get("target") if isinstance(settings, dict) else None
        return None if target is None else str(target)

    @property
    def dimensions(self) -> int:
        return int(self._removed.shape[0])

    def _erase(self, rows: Array) -> Array:
        raise NotImplementedError

    def __call__(self, vectors: Any) -> Any:
        """Erase `vectors` along the last axis. A tensor stays a tensor, with its gradients.
        A DataFrame's columns are matched by name, and come out in its own order."""
        order = column_order(named_columns(self, "dimension_names"), column_names(vectors))
        if order and order != sorted(order) and len(order) == self.dimensions:
            return reordered(self, order)(as_floats(vectors))
        if is_tensor(vectors):
            self._check_width(tuple(vectors.shape))
            if vectors.is_complex() or not vectors.isfinite().all():
                check_finite(as_floats(vectors))
            return self.as_module()(vectors)

        array = as_floats(vectors)
        self._check_width(array.shape)
        check_finite(array)
        rows = array.reshape(-1, self.dimensions)
        erased = np.empty(rows.shape, rows.dtype)
        # Float64 inside: one large column's rounding would otherwise keep the concept.
        for chunk in row_chunks(*rows.shape, least=self._least_chunk):
            erased[chunk] = self._erase(rows[chunk])
        return erased.reshape(array.shape)

    @property
    def _least_chunk(self) -> int:
        """Large arrays are read once for each chunk of rows, which must then be worth it."""
        return int(np.clip(sum(a.size for a in self._arrays.values()) // self.dimensions, 16, 256))

    def _check_width(self, shape: tuple[int, ...]) -> None:
        if shape[-1:] != (self.dimensions,):
            encoder = self.metadata.get("encoder")
            raise InputError(
                f"The eraser is for vectors of {self.dimensions} dimensions, but these have shape "
                f"{shape}. Use vectors from the same encoder{f' ({encoder})' if encoder else ''}."
            )

    def _with(self, **changes: Any) -> Self:
        return replace(self, **changes)  # type: ignore[type-var]

    def as_module(self) -> "torch.nn.Module":
        """The same map as a layer with buffers and no parameters."""
        raise NotImplementedError

    def save(self, path: PathLike) -> None:
        """Write a safetensors file at `path`."""
        OutputFile(path, own_format=FORMAT).write(to_bytes(self))


def named_columns(eraser: BaseEraser, field: str) -> list[str]:
    """A list of column names in the metadata."""
    names = eraser.metadata.get(field)
    return [str(name) for name in names] if isinstance(names, list) else []


def removed_directions(eraser: BaseEraser) -> Array:
    """As columns."""
    return eraser._removed


def described(eraser: BaseEraser, metadata: Mapping[str, Any]) -> BaseEraser:
    """With more metadata."""
    return eraser._with(metadata={**eraser.metadata, **metadata})


def reordered(eraser: BaseEraser, order: Sequence[int]) -> BaseEraser:
    """For vectors whose columns are the eraser's in that order."""
    shapes = eraser_file.SHAPES[eraser._kind]
    return eraser._with(
        **{
            name: array.take(order, axis=shapes[name].index("d"))
            for name, array in eraser._arrays.items()
            if "d" in shapes[name]
        }
    )


def to_bytes(eraser: BaseEraser) -> bytes:
    return eraser_file.encode(eraser._kind, eraser._arrays, eraser.metadata)


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else str(value)


@dataclass(frozen=True, eq=False)
class ErasedVectors:
    """Every row after an erasure that is not ours. The width may have changed."""

    vectors: Array


@dataclass(frozen=True, eq=False)
class SavedRows:
    """An eraser's output as a file holds it, after the file's `rounding`."""

    eraser: BaseEraser
    rounding: Callable[[Array], Array]

    def __call__(self, vectors: Array) -> Array:
        return self.rounding(self.eraser(vectors))


Erasure = BaseEraser | ErasedVectors | SavedRows


def rows_after(erasure: Erasure | None, vectors: Array, rows: Array) -> Array:
    """A copy. With no erasure, the rows as they were."""
    if isinstance(erasure, ErasedVectors):
        return erasure.vectors[rows]
    return vectors[rows] if erasure is None else erasure(vectors[rows])
