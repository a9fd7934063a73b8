"""One warning of an audit."""

from typing import Any, Self

from erasure.errors import Advice, with_flags

# These only explain what the scores show anyway.
_EXPLANATIONS = frozenset(
    (
        *("fresh-leak", "trace", "nonlinear-leak", "unit-length", "within-task", "few-rows"),
        *("quiet-direction", "accuracy-hides-leak", "rare-class", "near-duplicates"),
        *("columns-reordered", "seeds-disagree"),
    )
)


class AuditWarning(Advice):
    """Its text, with a `code` for programs.

    One that `voids` the scores makes them inconclusive. Another may keep the status `at_best` at
    some value, and its `reason` is then a sentence of the verdict.
    """

    code: str
    voids: bool
    at_best: str | None = None
    reason: str = ""

    def __new__(
        cls,
        code: str,
        text: str,
        *,
        voids: bool = False,
        at_best: str | None = None,
        reason: str = "",
        **remedy: Any,
    ) -> Self:
        warning = super().__new__(cls, text, **remedy)
        warning.code, warning.voids = code, voids
        warning.at_best, warning.reason = at_best, reason
        return warning

    def __getnewargs__(self) -> tuple[Any, ...]:
        return self.code, self.text

    @property
    def is_serious(self) -> bool:
        """Whether it voids or worsens the result, or the result may flatter without it."""
        return bool(self.voids or self.at_best or self.reason or self.code not in _EXPLANATIONS)

    def as_json(self) -> dict[str, str]:
        return {"code": self.code, "text": with_flags(self)}

    @property
    def text(self) -> str:
        return str(self)
