"""An eraser as a torch layer."""

from collections.abc import Callable
from typing import Any, Self

import torch

from erasure.utils.arrays import Array


def _widened(vectors: torch.Tensor) -> tuple[torch.Tensor, torch.dtype]:
    """Return the vectors in at least float32, and the dtype that the result should have.

    Half precision is too coarse to cancel a direction.
    """
    result_type = vectors.dtype if vectors.is_floating_point() else torch.float32
    return vectors.to(torch.promote_types(result_type, torch.float32)), result_type


class _Movable(torch.nn.Module):
    """A module that follows its model to any device, but stays in float32 or wider.

    An eraser that was rounded to half precision would leave some of the concept behind.
    """

    def _apply(self, fn: Callable[[torch.Tensor], torch.Tensor], recurse: bool = True) -> Self:
        def moved(buffer: torch.Tensor) -> torch.Tensor:
            try:
                changed = fn(buffer)
            except TypeError:  # Apple's MPS has no float64
                changed = fn(buffer.float())
            if changed.element_size() < 4:
                return buffer.to(changed.device, torch.float32)
            return changed

        super()._apply(moved, recurse)  # type: ignore[no-untyped-call]
        return self


class EraserModule(_Movable):
    """The layer that applies an `Eraser`."""

    left: torch.Tensor
    right: torch.Tensor
    mean: torch.Tensor

    def __init__(self, left: Array, right: Array, mean: Array) -> None:
        super().__init__()
        for name, array in (("left", left), ("right", right), ("mean", mean)):
            self.register_buffer(name, torch.tensor(array))

    def forward(self, vectors: torch.Tensor) -> torch.Tensor:
        wide, result_type = _widened(vectors)
        left, right, mean = (part.to(wide) for part in (self.left, self.right, self.mean))
        return (wide - ((wide - mean) @ right.T) @ left.T).to(result_type)

    def extra_repr(self) -> str:
        return f"dimensions={self.left.shape[0]}, rank={self.left.shape[1]}"


class ShiftModule(_Movable):
    """The layer that adds a steering vector."""

    shift: torch.Tensor

    def __init__(self, shift: Array) -> None:
        super().__init__()
        self.register_buffer("shift", torch.tensor(shift))

    def forward(self, vectors: torch.Tensor) -> torch.Tensor:
        wide, result_type = _widened(vectors)
        return (wide + self.shift.to(wide)).to(result_type)


class TransportModule(_Movable):
    """The layer that applies a `TransportMap`."""

    def __init__(self, arrays: dict[str, Array]) -> None:
        super().__init__()
        for name, array in arrays.items():
            self.register_buffer(name, torch.tensor(array))

    def forward(self, vectors: torch.Tensor) -> torch.Tensor:
        wide, result_type = _widened(vectors)
        buffers = {name: buffer.to(wide) for name, buffer in self.named_buffers()}
        centred = wide - buffers["centre"]
        shares = torch.softmax(centred @ buffers["probe"] + buffers["bias"], dim=-1)
        codes = centred @ buffers["read"]
        mixed: Any = sum(
            shares[..., c, None] * (codes @ class_map)
            for c, class_map in enumerate(buffers["maps"])
        )
        moved = wide + mixed @ buffers["write"] + shares @ buffers["shifts"]
        return (moved - (moved - buffers["anchor"]) @ buffers["removed"] @ buffers["removed"].T).to(
            result_type
        )

    def extra_repr(self) -> str:
        return "dimensions={}, rank={}".format(*self.get_buffer("removed").shape)
