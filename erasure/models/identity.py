"""Record which model a scrubber was fitted on, and check other models against it."""

from dataclasses import dataclass, replace
from typing import Any

import torch

from erasure.encoders.architecture import text_config, text_part
from erasure.encoders.hub import weights_bit_sum, weights_sha256
from erasure.errors import InputError
from erasure.models.structure import title

_SAMPLED = 4
_HALVES = (torch.float16, torch.bfloat16)


def _agree(mine: torch.Tensor, theirs: torch.Tensor) -> bool:
    """Return True if two tensors are equal, allowing for rounding if one is half precision."""
    is_rounded = any(v.equal(v.to(half).float()) for v in (mine, theirs) for half in _HALVES)
    slack = {"rtol": 2**-7, "atol": 1e-6} if is_rounded else {"rtol": 0.0, "atol": 0.0}
    return mine.shape == theirs.shape and torch.allclose(mine, theirs, slack["rtol"], slack["atol"])


@dataclass(frozen=True)
class Identity:
    """A fingerprint of a model's weights.

    `sha256` is valid only for weights in the same `precision`. So is `weights`, the bit sum that
    files up to release 0.3.0 have. In another precision, or in a file with neither hash, a model is
    recognised by the `sample`, which holds a few values of each matrix.
    """

    name: str
    width: int
    sample: dict[str, list[float]]
    weights: str = ""
    precision: str = ""
    sha256: str = ""

    @classmethod
    def of(cls, model: Any, *, with_bit_sum: bool = False) -> "Identity":
        """Compute a model's fingerprint. `with_bit_sum` selects the hash of older releases."""
        # People add rows to the table of tokens, as for padding, and it is still the same model.
        tokens = model.get_input_embeddings().weight
        parameters = {n: w for n, w in text_part(model).named_parameters() if w is not tokens}
        readable = {n: w for n, w in parameters.items() if w.is_floating_point() and not w.is_meta}
        sample = {
            name: weights[len(weights) // 2, :_SAMPLED].float().tolist()
            for name, weights in readable.items()
            if weights.ndim == 2 and "pooler." not in name
        }
        width = int(text_config(model.config).hidden_size)
        identity = cls(str(model.name_or_path), width, sample, precision=str(model.dtype))
        if len(readable) < len(parameters):
            return identity
        if with_bit_sum:
            return replace(identity, weights=weights_bit_sum(parameters.items()))
        return replace(identity, sha256=weights_sha256(parameters.items()))

    def _has_weights_of(self, other: "Identity") -> bool:
        mine, theirs = self.sha256 or self.weights, other.sha256 or other.weights
        if mine and theirs and self.precision == other.precision:
            return mine == theirs
        shared = self.sample.keys() & other.sample.keys()
        if not shared:  # as when it is quantised, and the name is all that is left
            return bool(self.name) and self.name == other.name
        return all(_agree(*(torch.tensor(one.sample[n]) for one in (self, other))) for n in shared)

    def check(self, model: Any) -> None:
        """Raise an error unless `model` has the width and the weights that were recorded."""
        other = Identity.of(model, with_bit_sum=bool(self.weights))
        if self.width == other.width and self._has_weights_of(other):
            return
        why = f"and not for {title(model)}, of width {other.width:,}"
        if (self.name, self.width) == (other.name, other.width):
            why = "but it was fitted with other weights than that model has now"
        raise InputError(
            f"The scrubber is for {self.name or 'another model'}, of width {self.width:,}, {why}. "
            "Load that model, or fit a scrubber on this one."
        )
