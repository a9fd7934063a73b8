"""The words in which a sentence speaks of the user's data."""

from typing import NamedTuple

from erasure.dataset import Dataset
from erasure.display.figures.style import one_line

_BARE_CLASSES = ("yes", "no", "true", "false", "low", "high")


class Noun(NamedTuple):
    singular: str
    plural: str


ROW = Noun("row", "rows")
_REVIEW = Noun("review", "reviews")
_OF_DEMOS = {
    "demo:emoji": Noun("emoji", "emoji"),
    "demo:reviews": _REVIEW,
    "demo:explore": _REVIEW,
    "demo:shortcut": _REVIEW,
    "demo:sentiment": _REVIEW,
    "demo:words": Noun("word", "words"),
    "demo:glove": Noun("word", "words"),
    "demo:tense": Noun("verb", "verbs"),
    "demo:bios": Noun("biography", "biographies"),
}


def noun_for(data: Dataset) -> Noun:
    """Return what one row of this data is, as far as that is known."""
    if data.origin.path in _OF_DEMOS:
        return _OF_DEMOS[data.origin.path]
    if data.pictures:
        return Noun("image", "images")
    return Noun("text", "texts") if "text" in data.origin.options else ROW


def named(column: object) -> str:
    """Put a column's or a class's name in quotation marks, and shorten it if it is long."""
    return f"“{one_line(column, 24)}”"


def class_name(name: str, column: str) -> str:
    """Name a class. One such as 0 or “yes” means nothing without its column."""
    if len(name) > 1 and name[0].isalpha() and name.lower() not in _BARE_CLASSES:
        return named(name)
    return f"“{one_line(column, 24)} = {one_line(name, 24)}”"


def capitalised(text: str) -> str:
    """Make the first letter a capital, and leave the others as they are."""
    return text[:1].upper() + text[1:]
