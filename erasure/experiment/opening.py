"""From opened data to an experiment, for callers that give words in place of a column."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from erasure.dataset import Dataset
from erasure.errors import InputError
from erasure.experiment.callbacks import Callbacks
from erasure.experiment.question import Question
from erasure.io.demos import DEMOS
from erasure.io.stream import LargeData
from erasure.metrics.words.concepts import Sides, sides_by_lists, sides_by_pairs
from erasure.metrics.words.vocabulary import Vocabulary

if TYPE_CHECKING:
    from erasure.experiment.run import Experiment


@dataclass(frozen=True)
class WordOptions:
    """--pair, --per-side and --list, which make a concept out of words."""

    pairs: Sequence[str] | None = None
    per_side: int | None = None
    lists: Sequence[str] | None = None

    @classmethod
    def named(cls, options: Mapping[str, Any]) -> "WordOptions":
        return cls(options.get("pair"), options.get("per_side"), options.get("list"))

    @property
    def options(self) -> dict[str, Any]:
        return {"pair": self.pairs, "per_side": self.per_side, "list": self.lists}

    def __bool__(self) -> bool:
        return bool(self.pairs or self.lists)

    def sides(self, vocabulary: Vocabulary) -> Sides:
        if self.pairs:
            return sides_by_pairs(vocabulary, list(filter(str.strip, self.pairs)), self.per_side)
        return sides_by_lists(vocabulary, list(self.lists or ()))

    def applied(self, data: Dataset, question: Question) -> tuple[Dataset, Question]:
        if not self:
            return data, question
        sides = self.sides(Vocabulary(data))
        concepts = (sides.column, *question.concepts)
        return sides.added_to(data), replace(question, concepts=concepts)


def read_question(
    asked: Mapping[str, Any], seed: int, seeds: int = 1
) -> tuple[Question, WordOptions]:
    """`asked` holds the command line's options by name."""
    words = WordOptions.named(asked)
    if words.pairs and words.lists:
        raise InputError("--pair and --list each define the concept. Give one of them.")
    if words.per_side is not None and not words.pairs:
        raise InputError("--per-side counts the words on each side of a pair. Add --pair.")
    if not (asked.get("concept") or words):
        raise InputError(
            "No concept is chosen. Name its column with --concept, or for word vectors give a "
            "pair, as in --pair he,she."
        )
    names = ("task", "group", "pairs", "split", "task_kind")
    roles = {name: asked[name] for name in names if name in asked}
    concepts, kinds = tuple(asked.get("concept", ())), tuple(asked.get("kind") or ["auto"])
    return Question(concepts, kinds=kinds, seed=seed, seeds=seeds, **roles), words


def with_demo_roles(question: Question, name: str) -> Question:
    """As on the pages. An empty name for the group or the pairs turns the demo's own off."""
    if question.pairs is None and question.group is None and (demo := DEMOS.get(name)):
        question = replace(question, group=demo.group, pairs=demo.pairs)
    return replace(question, group=question.group or None, pairs=question.pairs or None)


def open_experiment(
    data: Dataset | LargeData, question: Question, words: WordOptions, callbacks: Callbacks
) -> "Experiment":
    if isinstance(data, LargeData):
        from erasure.experiment.streamed import StreamedExperiment

        return StreamedExperiment(data, question, callbacks)
    data, question = words.applied(data, question)
    question = with_demo_roles(question, data.name)
    question.read(data)  # a wrong column is refused before the slow imports
    from erasure.experiment.run import Experiment

    return Experiment(data, question)
