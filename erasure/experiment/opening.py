"""From opened data to an experiment, for callers that give words in place of a column."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from erasure.dataset import Dataset
from erasure.errors import InputError
from erasure.experiment.callbacks import Callbacks
from erasure.experiment.question import Question
from erasure.io.demos import DEMOS
from erasure.io.stream import LargeData
from erasure.metrics.words.concepts import sides_by_lists, sides_by_pairs
from erasure.metrics.words.vocabulary import Vocabulary

if TYPE_CHECKING:
    from erasure.experiment.run import Experiment


@dataclass(frozen=True)
class WordOptions:
    """--pair, --per-side and --list, which make a concept out of words."""

    pairs: list[str] | None
    per_side: int | None
    lists: list[str] | None

    def applied(self, data: Dataset, question: Question) -> tuple[Dataset, Question]:
        if self.pairs:
            sides = sides_by_pairs(Vocabulary(data), self.pairs, self.per_side)
        elif self.lists:
            sides = sides_by_lists(Vocabulary(data), self.lists)
        else:
            return data, question
        concepts, pairs = (sides.column, *question.concepts), question.pairs or sides.pairs_column
        return sides.added_to(data), replace(question, concepts=concepts, pairs=pairs)


def read_question(
    asked: Mapping[str, Any], seed: int, seeds: int = 1
) -> tuple[Question, WordOptions]:
    """`asked` holds the command line's options by name."""
    words = WordOptions(asked.get("pair"), asked.get("per_side"), asked.get("list"))
    if words.pairs and words.lists:
        raise InputError("--pair and --list each define the concept. Give one of them.")
    if words.per_side is not None and not words.pairs:
        raise InputError("--per-side counts the words on each side of a pair. Add --pair.")
    if not (asked.get("concept") or words.pairs or words.lists):
        raise InputError(
            "No concept is chosen. Name its column with --concept, or for word vectors give a "
            "pair, as in --pair he,she."
        )
    names = ("task", "group", "pairs", "split", "task_kind")
    roles = {name: asked[name] for name in names if name in asked}
    concepts, kinds = tuple(asked.get("concept", ())), tuple(asked.get("kind") or ["auto"])
    return Question(concepts, kinds=kinds, seed=seed, seeds=seeds, **roles), words


def open_experiment(
    data: Dataset | LargeData, question: Question, words: WordOptions, callbacks: Callbacks
) -> "Experiment":
    if isinstance(data, LargeData):
        from erasure.experiment.streamed import StreamedExperiment

        return StreamedExperiment(data, question, callbacks)
    data, question = words.applied(data, question)
    if question.pairs is None and question.group is None and (demo := DEMOS.get(data.name)):
        question = replace(question, group=demo.group, pairs=demo.pairs)  # as on the pages
    question.read(data)  # a wrong column is refused before the slow imports
    from erasure.experiment.run import Experiment

    return Experiment(data, question)
