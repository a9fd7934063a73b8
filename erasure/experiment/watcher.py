"""How a front end follows and steers an experiment."""

from erasure.methods.problem import Step


class Cancelled(Exception):  # noqa: N818 - not an error
    """Raised by a watcher to abandon the work."""


class Watcher:
    """Watches nothing. Time spent in these calls is left out of the reported times."""

    def stage(self, text: str) -> None:
        """A piece of work begins."""

    def step(self, step: Step) -> bool:
        """Return False to end the fit here, keeping its best eraser."""
        return True

    def check(self) -> None:
        """Called between the steps of fits that are not shown."""
