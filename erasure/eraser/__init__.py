"""The frozen, low-rank projection that every method but Transport produces."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import IO, TYPE_CHECKING, Any

import numpy as np

from erasure.eraser import file as eraser_file
from erasure.eraser.base import BaseEraser
from erasure.eraser.transport import TransportMap
from erasure.utils.arrays import Array
from erasure.utils.files import PathLike, open_for_reading

if TYPE_CHECKING:
    import torch


@dataclass(frozen=True, eq=False, repr=False)
class Eraser(BaseEraser):
    """The map `x - ((x - mean) @ right.T) @ left.T`. Its arrays are read-only float64.

    left: (d, k), the directions that are removed.
    right: (k, d), the map that measures how far a vector lies along each of those directions.
    mean: (d,), a point that the eraser leaves unchanged.
    metadata: the method, its settings and the encoder's name.

    >>> Eraser([[1], [0]], [[1, 0]], [0, 0])([3.0, 7.0]).tolist()
    [0.0, 7.0]
    """

    _kind = "linear"

    left: Array
    right: Array
    mean: Array
    metadata: Mapping[str, Any] = field(default_factory=dict)

    @property
    def _removed(self) -> Array:
        return self.left

    @property
    def matrix(self) -> Array:
        """The dense (d, d) projection P, with `eraser(x) = P (x - mean) + mean`."""
        return np.eye(self.dimensions) - self.left @ self.right

    def _erase(self, rows: Array) -> Array:
        return rows - np.dot((rows - self.mean) @ self.right.T, self.left.T)

    def as_module(self) -> "torch.nn.Module":
        """Return the eraser as a torch layer, which has buffers and no parameters."""
        from erasure.eraser.module import EraserModule

        return EraserModule(self.left, self.right, self.mean)

    @classmethod
    def load(cls, path: PathLike) -> "Eraser | TransportMap":
        """Load the eraser file at `path`, which this release or an earlier one saved.

        No code in the file is run.
        """
        with open_for_reading(path) as file:
            return read_eraser(file, str(path), cls)


def read_eraser(file: IO[bytes], name: str, linear: type[Eraser] = Eraser) -> Eraser | TransportMap:
    """Read an eraser from an open file. `linear` is the class to build for a projection."""
    kind, arrays, metadata = eraser_file.read(file, name)
    return (linear if kind == "linear" else TransportMap)(**arrays, metadata=metadata)
