"""Where an erasure comes from: a method, a saved eraser, or something outside.

Each has a `title`, the `method` that the JSON gives and the `rank` that was asked for, and says
whether it `is_fitted_here`.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

from erasure.dataset import Dataset
from erasure.experiment.outside import ExternalErasure as ExternalErasure
from erasure.experiment.saved import SavedEraser as SavedEraser
from erasure.methods.registry import MethodInfo, method_info

if TYPE_CHECKING:
    from erasure.methods.base import Method


@dataclass(frozen=True)
class MethodChoice:
    """A method by its command-line name. An `instance` of it gives the other settings."""

    method: str = "rlace"
    rank: int | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    instance: "Method | None" = None
    is_fitted_here: ClassVar[bool] = True

    @property
    def info(self) -> MethodInfo:
        return method_info(self.method)

    @property
    def title(self) -> str:
        return self.info.title

    @property
    def changed(self) -> dict[str, Any]:
        """The settings that are not at their defaults."""
        return {k: v for k, v in self.settings.items() if v != self.info.setting(k).default}


def default_choice(data: Dataset) -> MethodChoice:
    """Return the method for someone who names none. On pixels a plain projection would distort
    dark faces, so there the game is played on whitened vectors."""
    return MethodChoice("whitened-rlace" if data.canvas else "rlace")


Source = MethodChoice | SavedEraser | ExternalErasure
