"""The frozen, low-rank map that every method produces."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np

from erasure.eraser import file as eraser_file
from erasure.errors import InputError
from erasure.utils.arrays import Array, as_floats, check_finite, frozen, is_tensor, row_chunks
from erasure.utils.files import PathLike, open_for_reading, open_for_writing

if TYPE_CHECKING:
    import torch


@dataclass(frozen=True, eq=False)
class Eraser:
    """The map `x - ((x - mean) @ right.T) @ left.T`. Its arrays are read-only float64.

    left: (d, k), the directions that are removed.
    right: (k, d), which reads off how much of each a vector has.
    mean: (d,), the point that stays where it is.
    metadata: the method, its settings and the encoder's name.

    >>> Eraser([[1], [0]], [[1, 0]], [0, 0])([3.0, 7.0]).tolist()
    [0.0, 7.0]
    """

    left: Array
    right: Array
    mean: Array
    metadata: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name in ("left", "right", "mean"):
            array = np.array(getattr(self, name), dtype=np.float64, order="C")
            if not np.isfinite(array).all():
                raise InputError(f"The eraser's {name} holds NaN or infinity. Fit it again.")
            object.__setattr__(self, name, frozen(array))
        left, right, mean = self.left.shape, self.right.shape, self.mean.shape
        if len(left) != 2 or right != left[::-1] or mean != left[:1]:
            raise InputError(
                f"An eraser needs left (d, k), right (k, d) and mean (d,), not {left}, {right} "
                f"and {mean}."
            )
        own_copy = json.loads(json.dumps(dict(self.metadata), default=_plain))
        object.__setattr__(self, "metadata", MappingProxyType(own_copy))

    def __reduce__(self) -> tuple[Any, ...]:
        return Eraser, (self.left, self.right, self.mean, dict(self.metadata))

    def __repr__(self) -> str:
        method = self.metadata.get("method")
        return f"Eraser(rank={self.rank}, dimensions={self.dimensions}, method={method!r})"

    @property
    def rank(self) -> int:
        """The number of directions removed."""
        return int(self.left.shape[1])

    @property
    def dimensions(self) -> int:
        return int(self.left.shape[0])

    @property
    def matrix(self) -> Array:
        """The dense (d, d) projection P, with `eraser(x) = P (x - mean) + mean`."""
        return np.eye(self.dimensions) - self.left @ self.right

    def __call__(self, vectors: Any) -> Any:
        """Erase `vectors` along the last axis. A tensor stays a tensor, with its gradients."""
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
        for chunk in row_chunks(*rows.shape):
            erased[chunk] = rows[chunk] - np.dot(
                (rows[chunk] - self.mean) @ self.right.T, self.left.T
            )
        return erased.reshape(array.shape)

    def _check_width(self, shape: tuple[int, ...]) -> None:
        if shape[-1:] != (self.dimensions,):
            encoder = self.metadata.get("encoder")
            raise InputError(
                f"The eraser is for vectors of {self.dimensions} dimensions, but these have shape "
                f"{shape}. Use vectors from the same encoder{f' ({encoder})' if encoder else ''}."
            )

    def as_module(self) -> "torch.nn.Module":
        """The same map as a layer with buffers and no parameters."""
        from erasure.eraser.module import EraserModule

        return EraserModule(self.left, self.right, self.mean)

    def save(self, path: PathLike) -> None:
        """Write a safetensors file at `path`."""
        with open_for_writing(path) as file:
            file.write(to_bytes(self))

    @classmethod
    def load(cls, path: PathLike) -> "Eraser":
        """Read the file at `path`, from this release or an earlier one. No code in it is run."""
        with open_for_reading(path) as file:
            return cls(*eraser_file.read(file, str(path)))


def named_columns(eraser: Eraser, field: str) -> list[str]:
    """A list of column names in the metadata."""
    names = eraser.metadata.get(field)
    return [str(name) for name in names] if isinstance(names, list) else []


def to_bytes(eraser: Eraser) -> bytes:
    return eraser_file.encode(eraser.left, eraser.right, eraser.mean, eraser.metadata)


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else str(value)
