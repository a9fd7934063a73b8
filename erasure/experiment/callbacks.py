"""How a front end follows and steers an experiment."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:  # so that the command line's help loads no NumPy
    from erasure.eraser import Eraser
    from erasure.methods.problem import Step


class Cancelled(Exception):
    """Raised by a callback to abandon the work."""


class Callbacks:
    """Watches nothing. Time spent in these calls is left out of the reported times."""

    def stage(self, text: str) -> None:
        """A piece of work begins."""

    def step(self, step: "Step") -> bool:
        """Return False to end the fit here, keeping its best eraser."""
        self.check()
        return True

    def early(self, eraser: "Eraser", verdicts: list[str]) -> None:
        """The linear probes have spoken, and the slower measures are still to come."""

    def check(self) -> None:
        """Called between any two steps; the place to raise `Cancelled`."""
