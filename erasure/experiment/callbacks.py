"""The callbacks through which a front end follows and controls an experiment."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # so that the command line's help loads no NumPy
    from erasure.eraser.base import Erasure
    from erasure.experiment.curves import Curves
    from erasure.methods.problem import Step
    from erasure.metrics.measurements import ConceptAudit

# How often the live curves are probed during a fit: in every round, in as many rounds as leave
# half of the time to the method, or, for a quick fit, only after it has ended.
EVERY_ROUND, SOME_ROUNDS, AFTERWARDS = "every round", "some rounds", "afterwards"


class Cancelled(Exception):
    """Raised by a callback to abandon the work."""


class Callbacks:
    """The base class, whose callbacks do nothing.

    Time spent in these calls is left out of the reported times.
    """

    def stage(self, text: str) -> None:
        """Report that a stage of the work begins."""

    def advance(self, text: str, done: float) -> None:
        """Report the progress of a long stage. `done` runs from 0 to 1."""
        self.check()

    def step(self, step: "Step") -> bool:
        """Receive one round of the fit. Return False to stop there and keep the best eraser."""
        self.check()
        return True

    def curve_detail(self) -> str | None:
        """Return how closely the curves should follow the fit just now, or None for no curves."""
        return None

    def may_work_ahead(self) -> bool:
        """Return True if a second thread may audit the eraser while its rounds are being shown."""
        return False

    def expect(self, erasure: "Erasure") -> None:
        """Receive, in that second thread, the eraser that the rounds will most likely end at."""

    def curves(self, curves: "Curves") -> None:
        """Receive the curves so far, before the first round and after each."""

    def early(self, erasure: "Erasure", audits: "Sequence[ConceptAudit]") -> None:
        """Receive each concept's scores so far, while slower probes are still to come."""

    def check(self) -> None:
        """Raise `Cancelled` if the work should be abandoned. This is called between steps."""


class SilentCallbacks(Callbacks):
    """Wraps other callbacks, so that the work can be cancelled but reports little.

    With a `prefix`, the stages are reported after that prefix. Without one, nothing is reported.
    """

    def __init__(self, callbacks: Callbacks, prefix: str = "") -> None:
        self._callbacks, self._prefix = callbacks, prefix

    def stage(self, text: str) -> None:
        self.check()
        if self._prefix:
            self._callbacks.stage(f"{self._prefix}: {text[0].lower()}{text[1:]}")

    def check(self) -> None:
        self._callbacks.check()
