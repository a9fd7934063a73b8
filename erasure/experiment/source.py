"""The three sources of an erasure: a method, a saved eraser, or outside code.

Each source has a `title`, the `method` name for the JSON, the `rank` that was asked for, and
`is_fitted_here`, which says whether the experiment fits it.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, ClassVar

from erasure.dataset import Dataset
from erasure.experiment.outside import ExternalErasure as ExternalErasure
from erasure.experiment.saved import SavedEraser as SavedEraser
from erasure.methods.registry import MethodInfo, method_info

if TYPE_CHECKING:
    from erasure.methods.base import Method

SHORT_STEP_SCALE = 0.08  # for a game that someone is watching


@dataclass(frozen=True)
class MethodChoice:
    """A method, by its command-line name. If an `instance` is given, it has the other settings."""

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

    def with_short_steps(self) -> "MethodChoice":
        """Return this choice of R-LACE with the short steps that suit a viewer."""
        return replace(self, settings={**self.settings, "step_scale": SHORT_STEP_SCALE})


def default_choice(data: Dataset) -> MethodChoice:
    """Return the method to use when the user names none.

    It is R-LACE, or Whitened R-LACE for pixels, where a plain projection would distort dark faces.
    """
    return MethodChoice("whitened-rlace" if data.canvas else "rlace")


Source = MethodChoice | SavedEraser | ExternalErasure
