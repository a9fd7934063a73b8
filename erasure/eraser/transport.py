"""The map that Transport produces: affine moves, mixed by a probe, and then a projection."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from erasure.eraser.base import BaseEraser
from erasure.utils.arrays import Array

if TYPE_CHECKING:
    import torch


@dataclass(frozen=True, eq=False, repr=False)
class TransportMap(BaseEraser):
    """A non-linear eraser that moves each row by a mix of affine maps, one for each class.

    With z = x - centre, the move for class c is `z @ read @ maps[c] @ write + shifts[c]`. A row is
    moved by the mean of these moves, weighted by `softmax(z @ probe + bias)`. The `removed`
    directions are then projected out. You can call it, save it and turn it into a module like an
    `Eraser`, but it has no `matrix`.

    centre: (d,), the mean of the rows that it was fitted on.
    probe, bias: (d, c) and (c,), the linear probe that guesses a row's class.
    read, maps, write: (d, i), (c, i, j) and (j, d), the linear part of the moves.
    shifts: (c, d), their constant part.
    removed, anchor: (d, k) and (d,), orthonormal directions and the point they are removed about.
    metadata: the method, its settings and the encoder's name.

    >>> data = erasure.load("demo:reviews")
    >>> erasure.Transport().fit(data.vectors, data.columns["site"]).eraser_
    TransportMap(rank=2, dimensions=384, method='transport')
    """

    _kind = "transport"

    centre: Array
    probe: Array
    bias: Array
    read: Array
    maps: Array
    write: Array
    shifts: Array
    removed: Array
    anchor: Array
    metadata: Mapping[str, Any] = field(default_factory=dict)

    @property
    def _removed(self) -> Array:
        return self.removed

    def _erase(self, rows: Array) -> Array:
        centred = rows - self.centre
        scores = centred @ self.probe + self.bias
        shares = np.exp(scores - scores.max(axis=1, keepdims=True))
        shares /= shares.sum(axis=1, keepdims=True)
        codes = centred @ self.read
        mixed = sum(shares[:, [c]] * (codes @ class_map) for c, class_map in enumerate(self.maps))
        moved = rows + mixed @ self.write + shares @ self.shifts
        return moved - np.dot((moved - self.anchor) @ self.removed, self.removed.T)

    def as_module(self) -> "torch.nn.Module":
        """Return the map as a torch layer, which has buffers and no parameters."""
        from erasure.eraser.module import TransportModule

        return TransportModule(self._arrays)
