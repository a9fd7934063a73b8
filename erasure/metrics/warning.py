"""One warning of an audit."""

from typing import Any, Self


class AuditWarning(str):
    """Its text, with a `code` for programs.

    One that `voids` the scores rules out an all-clear. `remedy` holds the arguments of
    `erasure.load` that would mend the data.
    """

    code: str
    voids: bool
    remedy: dict[str, Any]

    def __new__(cls, code: str, text: str, *, voids: bool = False, **remedy: Any) -> Self:
        warning = super().__new__(cls, text)
        warning.code, warning.voids, warning.remedy = code, voids, remedy
        return warning

    def __getnewargs__(self) -> tuple[Any, ...]:
        return self.code, self.text

    @property
    def text(self) -> str:
        return str(self)
