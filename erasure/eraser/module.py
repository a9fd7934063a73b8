"""An eraser as a torch layer."""

import torch

from erasure.utils.arrays import Array


class EraserModule(torch.nn.Module):
    left: torch.Tensor
    right: torch.Tensor
    mean: torch.Tensor

    def __init__(self, left: Array, right: Array, mean: Array) -> None:
        super().__init__()
        for name, array in (("left", left), ("right", right), ("mean", mean)):
            self.register_buffer(name, torch.tensor(array))

    def forward(self, vectors: torch.Tensor) -> torch.Tensor:
        result_type = vectors.dtype if vectors.is_floating_point() else torch.float32
        # Half precision is too coarse to cancel a direction.
        wide = vectors.to(torch.promote_types(result_type, torch.float32))
        left, right, mean = (part.to(wide) for part in (self.left, self.right, self.mean))
        return (wide - ((wide - mean) @ right.T) @ left.T).to(result_type)

    def extra_repr(self) -> str:
        return f"dimensions={self.left.shape[0]}, rank={self.left.shape[1]}"
