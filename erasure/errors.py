"""Errors and advice for users.

Both can name the options that would help. The command line, the library and the app each spell
those options in their own way.
"""

import shlex
from collections.abc import Callable, Sequence
from typing import Any, Self

_FLAGS = {
    "vector_columns": "vectors",
    "label_columns": "label-column",
    "feature_columns": "feature-column",
}
_SETTINGS = ("drop_quiet",)  # method settings, which the command line takes through --set
_LONGEST_EXAMPLE = 120


class AnyOf(tuple[Any, ...]):
    """Alternative values for one option, of which the user should choose one."""


class Advice(str):
    """A message for users that also names the options that would help.

    `remedy` maps each such option to a suggested value, or to None if only the user knows the
    value.
    """

    remedy: dict[str, Any]

    def __new__(cls, text: str, **remedy: Any) -> Self:
        advice = super().__new__(cls, text)
        advice.remedy = remedy
        return advice


class InputError(ValueError):
    """Raised when the input cannot be used.

    The message gives the value at fault, the limit and what to do. The attribute `remedy` maps the
    options that would help to their suggested values.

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
    """Quote a user's value for a message, on one line and cut to `width` characters."""
    text = str(value)
    return repr(text if len(text) <= width else text[: width - 1] + "…")


def listed(values: Sequence[object], most: int = 8) -> str:
    """Quote the first `most` of a user's values for a message, and count the rest."""
    remainder = f" and {len(values) - most:,} more" if len(values) > most else ""
    return ", ".join(quoted(value) for value in values[:most]) + remainder


def counted(number: int, noun: str) -> str:
    """Return a number with its noun in the singular or plural, as in "1 row" or "2,000 rows"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def remedy_of(advice: object) -> dict[str, Any]:
    """Return the options that an error or an Advice suggests. Other objects suggest none."""
    return getattr(advice, "remedy", {})


def flag(option: str) -> str:
    """Return the command line's flag for a keyword argument of the library."""
    return "--" + _FLAGS.get(option, option.replace("_", "-"))


def flag_words(option: str, value: Any) -> list[str]:
    """Return the command-line words that set an option. A list repeats the flag for each item."""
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
    """Return the remedy's options as one phrase, leaving out any value that is too long to show."""
    examples = []
    for option, values in remedy_of(advice).items():
        for value in values if isinstance(values, AnyOf) else [values]:
            example = spell(option, value)
            if len(example) > _LONGEST_EXAMPLE:
                example = spell(option, None)
            examples.append(example)
    return ", or ".join(examples)


def _with_remedy(advice: object, spell: Callable[[str, Any], str]) -> str:
    """Return the message, followed by the remedy's options in brackets as `spell` writes them."""
    examples = _examples(advice, spell)
    return f"{str(advice).removesuffix('.')} ({examples})." if examples else str(advice)


def with_flags(advice: object) -> str:
    """Return an error, a warning or a note, with its remedy written as command-line flags."""
    return _with_remedy(advice, _as_flag)


def with_keywords(advice: object) -> str:
    """Return an error, a warning or a note, with its remedy written as keyword arguments."""
    return _with_remedy(advice, _as_keyword)
