"""The classes that describe a chapter of the lesson and its quiz."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import import_module

from erasure.display.figures.film import Film


@dataclass(frozen=True)
class Quiz:
    """A question that students answer before they try the chapter's animation.

    `answer` is the correct one of the `options`. `why` explains it after the vote, in plain text.
    """

    question: str
    options: tuple[str, ...]
    answer: str
    why: str

    def reply(self, guess: str) -> str:
        """Return the sentence that tells a student whether their guess was right."""
        return "Right." if guess == self.answer else f"The answer is “{self.answer}”."


@dataclass(frozen=True)
class Chapter:
    """One chapter of the lesson.

    module: the module in this package whose function `film` builds the chapter's animation.
    text, formula: the explanation and the mathematics, in Markdown.
    settings: the options for each argument of `film`. The first option is the default.
    links: demos to open next. Each has a label, a page of the app and the demo's name.
    labels: the words to show for a setting or an option, where they differ from its name. The
        names themselves are written into links, so they must not change.
    """

    module: str
    title: str
    text: str
    formula: str
    quiz: Quiz
    settings: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    links: tuple[tuple[str, str, str], ...] = ()
    labels: Mapping[str, str] = field(default_factory=dict)

    def label(self, name: str) -> str:
        """Return the words to show for a setting or for one of its options."""
        return self.labels.get(name, name[:1].upper() + name[1:])

    def film(self, **settings: str) -> Film:
        """Build the animation for these settings. This imports torch and scikit-learn."""
        defaults = {name: options[0] for name, options in self.settings.items()}
        return import_module(f"erasure.display.lessons.{self.module}").film(**defaults | settings)
