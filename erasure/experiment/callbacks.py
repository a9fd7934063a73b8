"""How a front end follows and steers an experiment."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:  # so that the command line's help loads no NumPy
    from erasure.eraser.base import Erasure
    from erasure.methods.problem import Step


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

    def early(self, erasure: "Erasure", sentences: list[str]) -> None:
        """One more probe has spoken, and slower ones are still to come."""

    def check(self) -> None:
        """Called between any two steps; the place to raise `Cancelled`."""


class Quiet(Callbacks):
    """Can be cancelled. Reports nothing, or only the stages, after a `prefix`."""

    def __init__(self, callbacks: Callbacks, prefix: str = "") -> None:
        self._callbacks, self._prefix = callbacks, prefix

    def stage(self, text: str) -> None:
        self.check()
        if self._prefix:
            self._callbacks.stage(f"{self._prefix}: {text[0].lower()}{text[1:]}")

    def check(self) -> None:
        self._callbacks.check()
