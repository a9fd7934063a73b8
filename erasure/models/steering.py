"""Steering: add the difference between the classes' mean hidden states to a module's output."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from erasure.errors import InputError, quoted
from erasure.utils.arrays import Array

_USUAL_DEPTH = 0.8  # late enough to spare the model, and early enough for a block to act on it


def usual_layer(blocks: int) -> int:
    """Return the default layer at which to steer a model with this many blocks."""
    return max(1, round(_USUAL_DEPTH * blocks))


def check_strength(strength: Any) -> None:
    if isinstance(strength, bool) or not (isinstance(strength, Real) and math.isfinite(strength)):
        raise InputError(f"The strength is {quoted(strength)}. Give a number, such as 1.")


@dataclass(frozen=True, eq=False)
class Steering:
    """The vectors that steer a model towards the `target` class.

    For each module, `gaps` holds the target class's mean hidden state minus that of the others.
    """

    gaps: Mapping[str, Array]
    target: str
    strength: float

    def control(self, rng: np.random.Generator) -> "Steering":
        """Return a copy whose vectors have the same lengths but random directions."""
        drawn = {name: rng.standard_normal(len(gap)) for name, gap in self.gaps.items()}
        gaps = {n: d * np.linalg.norm(self.gaps[n]) / np.linalg.norm(d) for n, d in drawn.items()}
        return Steering(gaps, self.target, self.strength)
