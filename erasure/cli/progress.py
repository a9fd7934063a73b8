"""Start an experiment from the command line, and report on it."""

import time
from dataclasses import replace
from typing import TYPE_CHECKING

from erasure.cli.output import tell
from erasure.cli.reading import HowToRead, read_data
from erasure.demos import DEMOS
from erasure.experiment.question import Question
from erasure.experiment.saved import SavedEraser
from erasure.experiment.watcher import Watcher
from erasure.methods.problem import Step

if TYPE_CHECKING:
    from erasure.experiment.run import Experiment

_SECONDS_BETWEEN_ROUNDS = 2


class Progress(Watcher):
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


def open_experiment(
    data: str, how: HowToRead, question: Question, saved: SavedEraser | None = None
) -> "Experiment":
    dataset = read_data(data, how, question.columns, saved)
    if question.pairs is None and question.group is None and dataset.name in DEMOS:
        question = replace(question, pairs=DEMOS[dataset.name].pairs)  # as on the pages
    question.read(dataset)  # a wrong column is refused before the slow imports
    from erasure.experiment.run import Experiment

    return Experiment(dataset, question)
