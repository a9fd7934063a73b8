"""An eraser as a torch layer."""

from collections.abc import Callable
from typing import Any, Self

import torch

from erasure.utils.arrays import Array


def _widened(vectors: torch.Tensor) -> tuple[torch.Tensor, torch.dtype]:
    """And the type to give back. Half precision is too coarse to cancel a direction."""
    result_type = vectors.dtype if vectors.is_floating_point() else torch.float32
    return vectors.to(torch.promote_types(result_type, torch.float32)), result_type


class _Movable(torch.nn.Module):
    """Moves with its model, but stays in float32 or wider: a rounded eraser leaves the concept."""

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
    shift: torch.Tensor

    def __init__(self, shift: Array) -> None:
        super().__init__()
        self.register_buffer("shift", torch.tensor(shift))

    def forward(self, vectors: torch.Tensor) -> torch.Tensor:
        wide, result_type = _widened(vectors)
        return (wide + self.shift.to(wide)).to(result_type)


class TransportModule(_Movable):
    def __init__(self, arrays: dict[str, Array]) -> None:
        super().__init__()
        for name, array in arrays.items():
            self.register_buffer(name, torch.tensor(array))

    def forward(self, vectors: torch.Tensor) -> torch.Tensor:
        wide, result_type = _widened(vectors)
        own = {name: buffer.to(wide) for name, buffer in self.named_buffers()}
        centred = wide - own["centre"]
        shares = torch.softmax(centred @ own["probe"] + own["bias"], dim=-1)
        codes = centred @ own["read"]
        mixed: Any = sum(
            shares[..., c, None] * (codes @ each) for c, each in enumerate(own["maps"])
        )
        moved = wide + mixed @ own["write"] + shares @ own["shifts"]
        return (moved - (moved - own["anchor"]) @ own["removed"] @ own["removed"].T).to(result_type)

    def extra_repr(self) -> str:
        return "dimensions={}, rank={}".format(*self.get_buffer("removed").shape)
