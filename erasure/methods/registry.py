"""The methods that the pages and the command line offer. Importing this loads none of them."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any

from erasure.errors import InputError, listed, quoted
from erasure.methods.settings import KEEP_MEAN, Setting

if TYPE_CHECKING:
    from erasure.methods.base import Method


@dataclass(frozen=True)
class MethodInfo:
    name: str
    class_name: str
    title: str
    when: str
    own_settings: tuple[Setting, ...] = ()
    iterative: bool = False
    relaxed: bool = False
    needs: str | None = None

    @property
    def settings(self) -> tuple[Setting, ...]:
        return (*self.own_settings, KEEP_MEAN)

    def setting(self, name: str) -> Setting:
        for setting in self.settings:
            if setting.name == name:
                return setting
        names = listed([setting.name for setting in self.settings], 20)
        raise InputError(f"{self.title} has no setting {quoted(name)}. Choose from {names}.")

    def load(self) -> "type[Method]":
        module = import_module(f"erasure.methods.{self.name.replace('-', '_')}")
        method: type[Method] = getattr(module, self.class_name)
        return method

    def build(self, settings: Mapping[str, Any], **shared: Any) -> "Method":
        """`shared` holds what an experiment sets for any method that takes it."""
        method = self.load()()
        taken = {name: value for name, value in shared.items() if name in method.get_params()}
        method.set_params(**taken, **settings)
        return method


_FAST, _PAPER = ("solver", "fast"), ("solver", "paper")
_RLACE_SETTINGS = (
    Setting(
        "loss",
        "Predictor's loss",
        "What the predictor minimises. A continuous concept always uses the squared loss.",
        "logistic",
        ("logistic", "hinge", "squared-hinge", "squared"),
    ),
    Setting(
        "tol",
        "Stop at a gap of",
        "The game ends once gap_left is this small.",
        "auto",
        high=1,
    ),
    Setting("max_rounds", "Rounds at most", "The game ends here regardless.", 1000, low=1),
)

METHODS = {
    info.name: info
    for info in (
        MethodInfo(
            "rlace",
            "RLACE",
            "R-LACE",
            "Pick it to watch the game, or to remove fewer directions than the concept spans.",
            _RLACE_SETTINGS,
            iterative=True,
            relaxed=True,
        ),
    )
}


def method_info(name: str) -> MethodInfo:
    if name not in METHODS:
        raise InputError(f"There is no method {quoted(name)}. Choose one of {', '.join(METHODS)}.")
    return METHODS[name]
