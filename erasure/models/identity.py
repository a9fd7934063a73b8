"""Which model a scrubber was fitted on."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from erasure.errors import InputError
from erasure.models.structure import title

_SAMPLED = 4
_ROUNDING = {"rtol": 2**-7, "atol": 1e-6}  # of half precision


@dataclass(frozen=True)
class Identity:
    """`sample` holds a few values of each matrix, by which a renamed copy is known."""

    name: str
    width: int
    sample: dict[str, list[float]]

    @classmethod
    def of(cls, model: Any) -> "Identity":
        sample = {
            name: weights[len(weights) // 2, :_SAMPLED].float().tolist()
            for name, weights in model.base_model.named_parameters()
            if weights.ndim == 2 and not weights.is_meta
        }
        return cls(str(model.name_or_path), int(model.config.hidden_size), sample)

    def _has_weights_of(self, other: "Identity") -> bool:
        pairs = [(own, other.sample[n]) for n, own in self.sample.items() if n in other.sample]
        return bool(pairs) and all(
            len(mine) == len(theirs) and np.allclose(mine, theirs, **_ROUNDING)  # type: ignore[arg-type]
            for mine, theirs in pairs
        )

    def check(self, model: Any) -> None:
        other = Identity.of(model)
        has_name = bool(self.name) and self.name == other.name
        if self.width != other.width or not (has_name or self._has_weights_of(other)):
            raise InputError(
                f"The scrubber is for {self.name or 'another model'}, of width {self.width:,}, "
                f"and not for {title(model)}, of width {other.width:,}. Load that model, or fit "
                "a scrubber on this one."
            )
