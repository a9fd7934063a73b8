"""The one error that bad input raises, and advice whose remedy each front end words itself."""

import shlex
from collections.abc import Callable, Sequence
from typing import Any, Self

_FLAGS = {
    "vector_columns": "vectors",
    "label_columns": "label-column",
    "feature_columns": "feature-column",
}
_SETTINGS = ("drop_quiet",)  # those of a method that advice names
_LONGEST_EXAMPLE = 120


class AnyOf(tuple[Any, ...]):
    """Values of one option, of which the user should choose one."""


class Advice(str):
    """A text for users. `remedy` maps the options that would help to their values, or to None
    where only the user knows."""

    remedy: dict[str, Any]

    def __new__(cls, text: str, **remedy: Any) -> Self:
        advice = super().__new__(cls, text)
        advice.remedy = remedy
        return advice


class InputError(ValueError):
    """The input cannot be used. The message gives the value, the limit and the remedy, and
    `remedy` holds the options that would help.

    >>> erasure.Eraser.load("nowhere.safetensors")
    Traceback (most recent call last):
    erasure.errors.InputError: Cannot open nowhere.safetensors: ...
    """

    def __init__(self, message: str, **remedy: Any) -> None:
        super().__init__(str(message))
        self.remedy = remedy_of(message) | remedy
        if self.remedy:
            self.add_note(f"The option for that: {_examples(self, _as_keyword)}")


class ConnectionTrouble(InputError):
    """A download failed or a server is full, and trying again may help."""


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


def remedy_of(advice: object) -> dict[str, Any]:
    return getattr(advice, "remedy", {})


def flag(option: str) -> str:
    """What the command line calls an argument of the library."""
    return "--" + _FLAGS.get(option, option.replace("_", "-"))


def flag_words(option: str, value: Any) -> list[str]:
    """The option repeats for each item of a list."""
    if isinstance(value, list | tuple):
        return [word for item in value for word in flag_words(option, item)]
    if option in _SETTINGS:
        return ["--set", f"{option}={str(value).lower()}"]
    if value is False:
        return [flag(f"no_{option}")]
    return [flag(option)] if value is None or value is True else [flag(option), str(value)]


def _as_flag(option: str, value: Any) -> str:
    return shlex.join(flag_words(option, value))


def _as_keyword(option: str, value: Any) -> str:
    return f"{'groups' if option == 'group' else option}={'' if value is None else repr(value)}"


def _examples(advice: object, spell: Callable[[str, Any], str]) -> str:
    return ", or ".join(
        example if len(example := spell(option, value)) <= _LONGEST_EXAMPLE else spell(option, None)
        for option, values in remedy_of(advice).items()
        for value in (values if isinstance(values, AnyOf) else [values])
    )


def _worded(advice: object, spell: Callable[[str, Any], str]) -> str:
    examples = _examples(advice, spell)
    return f"{str(advice).removesuffix('.')} ({examples})." if examples else str(advice)


def with_flags(advice: object) -> str:
    """An error, a warning or a note, as the command line says it."""
    return _worded(advice, _as_flag)


def with_keywords(advice: object) -> str:
    """The same for Python."""
    return _worded(advice, _as_keyword)
