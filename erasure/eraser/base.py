"""The base class of all erasers, and the kinds of erasure that the audit accepts."""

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
    """The behaviour that all erasers share.

    Subclasses are frozen dataclasses. Their fields are the arrays that `file.SHAPES` lists for
    their `_kind`, followed by `metadata`.
    """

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
        metadata_copy = json.loads(json.dumps(dict(self.metadata), default=_plain))
        object.__setattr__(self, "metadata", MappingProxyType(metadata_copy))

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
        """The class to which the eraser moves every row, or None if it has no target class."""
        settings = self.metadata.get("settings")
        target = settings.get("target") if isinstance(settings, dict) else None
        return None if target is None else str(target)

    @property
    def dimensions(self) -> int:
        return int(self._removed.shape[0])

    def _erase(self, rows: Array) -> Array:
        raise NotImplementedError

    def __call__(self, vectors: Any) -> Any:
        """Erase the concept from `vectors`, along the last axis.

        A tensor stays a tensor, and keeps its gradients. A DataFrame's columns are matched by name,
        and are returned in the DataFrame's order.
        """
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
        # Compute in float64. Otherwise the rounding error of one large column could preserve the
        # concept.
        for chunk in row_chunks(*rows.shape, least=self._least_chunk):
            erased[chunk] = self._erase(rows[chunk])
        return erased.reshape(array.shape)

    @property
    def _least_chunk(self) -> int:
        """The smallest number of rows to erase at once.

        The eraser's arrays are read once for each chunk, so a large eraser needs large chunks.
        """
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
        """Return the eraser as a torch layer, which has buffers and no parameters."""
        raise NotImplementedError

    def save(self, path: PathLike) -> None:
        """Write a safetensors file at `path`."""
        OutputFile(path, own_format=FORMAT).write(to_bytes(self))


def named_columns(eraser: BaseEraser, field: str) -> list[str]:
    """Return the column names stored under `field` in the metadata, or an empty list."""
    names = eraser.metadata.get(field)
    return [str(name) for name in names] if isinstance(names, list) else []


def removed_directions(eraser: BaseEraser) -> Array:
    """Return the directions that the eraser removes, as the columns of a (d, k) array."""
    return eraser._removed


def described(eraser: BaseEraser, metadata: Mapping[str, Any]) -> BaseEraser:
    """Return a copy of the eraser with `metadata` added to its own."""
    return eraser._with(metadata={**eraser.metadata, **metadata})


def reordered(eraser: BaseEraser, order: Sequence[int]) -> BaseEraser:
    """Return a copy of the eraser for vectors whose columns are permuted by `order`."""
    shapes = eraser_file.SHAPES[eraser._kind]
    return eraser._with(
        **{
            name: array.take(order, axis=shapes[name].index("d"))
            for name, array in eraser._arrays.items()
            if "d" in shapes[name]
        }
    )


def to_bytes(eraser: BaseEraser) -> bytes:
    """Return the contents of the eraser's safetensors file."""
    return eraser_file.encode(eraser._kind, eraser._arrays, eraser.metadata)


def _plain(value: Any) -> Any:
    """Convert a value that JSON cannot store into a list, a number or a string."""
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else str(value)


@dataclass(frozen=True, eq=False)
class ErasedVectors:
    """All the rows after an erasure made by another tool, which may have changed their width."""

    vectors: Array


@dataclass(frozen=True, eq=False)
class SavedRows:
    """An eraser followed by the `rounding` that its output gets when saved to a file."""

    eraser: BaseEraser
    rounding: Callable[[Array], Array]

    def __call__(self, vectors: Array) -> Array:
        return self.rounding(self.eraser(vectors))


Erasure = BaseEraser | ErasedVectors | SavedRows


def rows_after(erasure: Erasure | None, vectors: Array, rows: Array) -> Array:
    """Return a copy of the chosen rows after the erasure, or unchanged if `erasure` is None."""
    if isinstance(erasure, ErasedVectors):
        return erasure.vectors[rows]
    return vectors[rows] if erasure is None else erasure(vectors[rows])
