"""The one error that bad input raises."""

from collections.abc import Sequence


class InputError(ValueError):
    """The input cannot be used. The message gives the value, the limit and the remedy.

    >>> erasure.Eraser.load("nowhere.safetensors")
    Traceback (most recent call last):
    erasure.errors.InputError: Cannot open nowhere.safetensors: ...
    """


class ConnectionTrouble(InputError):
    """A download failed, and trying again may help."""


class RankError(InputError):
    """The method cannot remove that many directions from this data."""


def quoted(value: object, width: int = 40) -> str:
    """A user's value, short and on one line, for a message."""
    text = str(value)
    return repr(text if len(text) <= width else text[: width - 1] + "…")


def listed(values: Sequence[object], most: int = 8) -> str:
    """A user's values as a short list, for a message."""
    more = f" and {len(values) - most:,} more" if len(values) > most else ""
    return ", ".join(quoted(value) for value in values[:most]) + more


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
