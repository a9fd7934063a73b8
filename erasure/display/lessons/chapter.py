"""What describes a chapter."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import import_module

from erasure.display.figures.film import Film


@dataclass(frozen=True)
class Quiz:
    question: str
    options: tuple[str, ...]
    answer: str
    why: str

    def reply(self, guess: str) -> str:
        return "Right." if guess == self.answer else f"The answer: {self.answer.lower()}."


@dataclass(frozen=True)
class Chapter:
    """`module` has the function `film`, which takes the `settings`. A first option is the default.

    `text` and `formula` are Markdown.
    """

    module: str
    title: str
    text: str
    formula: str
    quiz: Quiz
    settings: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    links: tuple[tuple[str, str, str], ...] = ()  # each a label, a page of the app, and a demo

    def film(self, **settings: str) -> Film:
        """Loads torch and scikit-learn."""
        defaults = {name: options[0] for name, options in self.settings.items()}
        return import_module(f"erasure.display.lessons.{self.module}").film(**defaults | settings)
