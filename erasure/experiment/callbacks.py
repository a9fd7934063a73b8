"""How a front end follows and steers an experiment."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # so that the command line's help loads no NumPy
    from erasure.eraser.base import Erasure
    from erasure.experiment.curves import Curves
    from erasure.methods.problem import Step
    from erasure.metrics.measurements import ConceptAudit

# How closely the curves follow a fit: with a probe in every round, in as many rounds as leave the
# method half of the time, or for a quick fit only once it has ended.
EVERY_ROUND, SOME_ROUNDS, AFTERWARDS = "every round", "some rounds", "afterwards"


class Cancelled(Exception):
    """Raised by a callback to abandon the work."""


class Callbacks:
    """Watches nothing. Time spent in these calls is left out of the reported times."""

    def stage(self, text: str) -> None:
        """A piece of work begins."""

    def advance(self, text: str, done: float) -> None:
        """How far a long piece has got, as a share."""
        self.check()

    def step(self, step: "Step") -> bool:
        """Return False to end the fit here, keeping its best eraser."""
        self.check()
        return True

    def curve_detail(self) -> str | None:
        """Return how closely the curves should follow the fit just now, or None for no curves."""
        return None

    def curves(self, curves: "Curves") -> None:
        """Receive the curves so far, before the first round and after each."""

    def early(self, erasure: "Erasure", audits: "Sequence[ConceptAudit]") -> None:
        """Receive each concept's scores so far, while slower probes are still to come."""

    def check(self) -> None:
        """Called between any two steps; the place to raise `Cancelled`."""


class SilentCallbacks(Callbacks):
    """Can be cancelled. Reports nothing, or only the stages, after a `prefix`."""

    def __init__(self, callbacks: Callbacks, prefix: str = "") -> None:
        self._callbacks, self._prefix = callbacks, prefix

    def stage(self, text: str) -> None:
        self.check()
        if self._prefix:
            self._callbacks.stage(f"{self._prefix}: {text[0].lower()}{text[1:]}")

    def check(self) -> None:
        self._callbacks.check()
