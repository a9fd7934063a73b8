"""One setting of a method: its control, its default, and the values that it allows."""

import math
from contextlib import suppress
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from erasure.errors import InputError, quoted


@dataclass(frozen=True)
class Setting:
    """A setting that takes one of `choices`, or else a value of the same type as `default`.

    If the default is None, the value names a class of the concept, and the method itself checks it.
    `only_with` names another setting, and the value that it must have for this one to be shown.
    """

    name: str
    label: str
    help: str
    default: Any
    choices: tuple[str, ...] = ()
    low: float = 0
    high: float = math.inf
    only_with: tuple[str, Any] | None = None

    @property
    def is_class(self) -> bool:
        return self.default is None

    @property
    def is_switch(self) -> bool:
        return isinstance(self.default, bool)

    @property
    def is_whole(self) -> bool:
        return type(self.default) is int

    def _allowed(self) -> str:
        """Describe the allowed values, for an error message."""
        if self.choices:
            return "one of " + ", ".join(self.choices)
        if self.is_switch:
            return "True or False"
        span = (
            f"from {self.low:g} to {self.high:g}"
            if self.high < math.inf
            else f"from {self.low:g} up"
        )
        automatic = " or 'auto'" if self.default == "auto" else ""
        number = "a whole number" if self.is_whole else "a number"
        return f"{number} {span}{automatic}"

    def _accepts(self, value: Any) -> bool:
        if self.is_class:
            return True
        if self.choices:
            return isinstance(value, str) and value in self.choices
        if self.is_switch:
            return isinstance(value, bool | np.bool_)
        if isinstance(value, str):
            return value == self.default
        number = isinstance(value, Integral if self.is_whole else Real)
        return number and math.isfinite(value) and self.low <= value <= self.high

    def check(self, value: Any) -> None:
        """Raise an InputError if the value is not allowed."""
        if not self._accepts(value):
            raise InputError(f"{self.name} is {quoted(value)}; it must be {self._allowed()}.")

    def parse(self, text: str) -> Any:
        """Convert the text that a user typed to a value, and check it."""
        if self.is_class:
            return text or None
        text = text.strip().lower()
        value: Any = text
        if self.is_switch:
            value = {"true": True, "false": False}.get(text, text)
        elif not self.choices:
            with suppress(ValueError):
                value = int(text) if self.is_whole else float(text)
        self.check(value)
        return value
