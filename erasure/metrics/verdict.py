"""The type of a verdict. Pickled reports name it here, and display/text writes its sentences."""

from typing import Any, Self


class Verdict(str):
    """The sentences, with the `status` that they follow from."""

    status: str

    def __new__(cls, text: str, status: str) -> Self:
        sentence = super().__new__(cls, text)
        sentence.status = status
        return sentence

    def __getnewargs__(self) -> tuple[Any, ...]:
        return str(self), self.status
