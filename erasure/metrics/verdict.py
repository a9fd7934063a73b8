"""The type of a verdict.

The sentences are written in display/text. The class stays here because pickled reports name it.
"""

from typing import Any, Self


class Verdict(str):
    """A verdict's sentences, together with the `status` that they describe."""

    status: str

    def __new__(cls, text: str, status: str) -> Self:
        sentence = super().__new__(cls, text)
        sentence.status = status
        return sentence

    def __getnewargs__(self) -> tuple[Any, ...]:
        return str(self), self.status
