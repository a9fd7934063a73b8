"""The type of the warnings that an audit gives."""

from typing import Any, Self

from erasure.errors import Advice, with_flags

# The codes of warnings that only explain what the scores already show.
_EXPLANATIONS = frozenset(
    (
        *("fresh-leak", "trace", "nonlinear-leak", "unit-length", "within-task", "few-rows"),
        *("quiet-direction", "accuracy-hides-leak", "rare-class", "near-duplicates"),
        *("columns-reordered", "seeds-disagree"),
    )
)


class AuditWarning(Advice):
    """A warning's text, with the fields that programs and the status rely on.

    code: a stable name for this kind of warning.
    voids: whether the problem makes the scores unreliable, and so makes the status inconclusive.
    at_best: the best status that the audit may still give, or None for no limit.
    reason: a sentence to add to the verdict, or an empty string.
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
        """Whether the warning lowers the status, or the scores would look too good without it."""
        return bool(self.voids or self.at_best or self.reason or self.code not in _EXPLANATIONS)

    def as_json(self) -> dict[str, str]:
        return {"code": self.code, "text": with_flags(self)}

    @property
    def text(self) -> str:
        return str(self)
