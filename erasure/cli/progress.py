"""Start an experiment from the command line, and report on it."""

import time
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from erasure.cli.output import tell
from erasure.cli.reading import HowToRead, completed, read_data
from erasure.dataset import Dataset
from erasure.errors import InputError
from erasure.experiment.callbacks import Callbacks
from erasure.experiment.question import Question
from erasure.experiment.saved import SavedEraser
from erasure.io.demos import DEMOS
from erasure.methods.problem import Step
from erasure.metrics.words.concepts import sides_by_lists, sides_by_pairs
from erasure.metrics.words.vocabulary import Vocabulary

if TYPE_CHECKING:
    from erasure.experiment.run import Experiment

_SECONDS_BETWEEN_ROUNDS = 2


class ProgressPrinter(Callbacks):
    def __init__(self) -> None:
        self._told_at = time.monotonic()

    def stage(self, text: str) -> None:
        tell(f"{text}...")
        self._told_at = time.monotonic()

    def step(self, step: Step) -> bool:
        if step.round > 1 and time.monotonic() - self._told_at > _SECONDS_BETWEEN_ROUNDS:
            tell(f"Round {step.round:,}: gap_left {step.gap_left:.1e}")
            self._told_at = time.monotonic()
        return True


@dataclass(frozen=True)
class WordOptions:
    """--pair, --per-side and --list, which make a concept out of words."""

    pairs: list[str] | None
    per_side: int | None
    lists: list[str] | None

    def check(self, question: Question) -> None:
        if self.pairs and self.lists:
            raise InputError("--pair and --list each define the concept. Give one of them.")
        if self.per_side is not None and not self.pairs:
            raise InputError("--per-side counts the words on each side of a pair. Add --pair.")
        if not (question.concepts or self.pairs or self.lists):
            raise InputError(
                "No concept is chosen. Name its column with --concept, or for word vectors give a "
                "pair, as in --pair he,she."
            )

    def applied(self, data: Dataset, question: Question) -> tuple[Dataset, Question]:
        if self.pairs:
            sides = sides_by_pairs(Vocabulary(data), self.pairs, self.per_side)
        elif self.lists:
            sides = sides_by_lists(Vocabulary(data), self.lists)
        else:
            return data, question
        concepts, pairs = (sides.column, *question.concepts), question.pairs or sides.pairs_column
        return sides.added_to(data), replace(question, concepts=concepts, pairs=pairs)


def open_experiment(
    data: str,
    how: HowToRead,
    question: Question,
    words: WordOptions,
    saved: SavedEraser | None = None,
) -> "Experiment":
    words.check(question)
    dataset, question = words.applied(
        read_data(data, completed(how, question.columns, saved)), question
    )
    if question.pairs is None and question.group is None and (demo := DEMOS.get(dataset.name)):
        question = replace(question, group=demo.group, pairs=demo.pairs)  # as on the pages
    question.read(dataset)  # a wrong column is refused before the slow imports
    from erasure.experiment.run import Experiment

    return Experiment(dataset, question)
