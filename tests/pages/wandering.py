"""A user who changes their mind at random, and what a fresh computation would then show."""

import tempfile
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from erasure import LEACE, Eraser, load
from erasure.display.text.comparison import (
    comparison_verdict,
)
from erasure.display.text.fairness import fairness_verdict
from erasure.display.text.verdict import verdict_text
from erasure.eraser.base import to_bytes
from erasure.experiment.callbacks import Callbacks
from erasure.experiment.outside import from_file
from erasure.experiment.question import Question
from erasure.experiment.saved import SavedEraser
from erasure.experiment.source import MethodChoice
from erasure.io.files import InputFile
from erasure.request.execute import open_experiment
from erasure.request.options import Words
from erasure.request.request import Request
from erasure.studies.attributes import cross_erase
from erasure.studies.compare import compare
from erasure.studies.fairness import REFITTED, study_fairness
from tests.io.saving import saved

ROWS, SIDE = 1000, 4
COLUMNS = ("a", "b", "c")
SAVED = "saved"


def _made(seed, shape):
    rng = np.random.default_rng(seed)
    labels = {name: rng.integers(0, 2, ROWS) for name in COLUMNS}
    shifts = sum(np.outer(y, rng.normal(0, 0.4, SIDE**2)) for y in labels.values())
    vectors = rng.normal(size=(ROWS, SIDE**2)) + shifts
    if shape == "images":
        pixels = (128 + 20 * vectors).clip(0, 255).astype("uint8").reshape(ROWS, SIDE, SIDE)
        return saved(np.savez, images=pixels.repeat(2, 1).repeat(2, 2), **labels)
    words = [
        "he",
        "she",
        "good",
        "bad",
        *(
            f"w{'abcdefghij'[i // 100]}{'abcdefghij'[i // 10 % 10]}{'abcdefghij'[i % 10]}"
            for i in range(ROWS - 4)
        ),
    ]
    return saved(
        np.savez, vectors=np.tile(vectors, 4) + rng.normal(size=(ROWS, 64)), word=words, **labels
    )


FILES = {"words.npz": _made(0, "words"), "faces.npz": _made(1, "images")}
AFTER = {
    f"after{seed}.npy": saved(np.save, np.random.default_rng(seed).normal(size=(ROWS, 3)))
    for seed in (0, 1)
}


@cache
def dataset(name):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / name).write_bytes((FILES | AFTER)[name])
        return load(path)


@cache
def saved_eraser() -> Eraser:
    return LEACE().fit(dataset("words.npz").vectors, dataset("words.npz").columns["c"]).eraser_


def eraser_file():
    return {"mine.safetensors": to_bytes(saved_eraser())}


@dataclass(frozen=True)
class Controls:
    """What the user has set for one file."""

    file: str
    concept: str | None = "a"
    pair: str | None = None
    task: str | None = None
    seed: int = 0
    method: str = "rlace"
    rank: int | None = None
    methods: tuple[str, ...] = ("leace", "random")
    after: str | None = None

    def experiment(self):
        question = Question(tuple(filter(None, [self.concept])), self.task, seed=self.seed)
        request = Request(
            InputFile(self.file), question=question, words=Words([self.pair] * bool(self.pair))
        )
        return open_experiment(dataset(self.file), request, Callbacks())

    def choice(self):
        if self.method == SAVED:
            return SavedEraser("mine.safetensors", saved_eraser())
        return MethodChoice(self.method, self.rank)


@cache
def _report(controls):
    return controls.experiment().run(controls.choice())


def report(controls):
    return _report(replace(controls, methods=(), after=None))


@cache
def sentence(page, controls):
    """The first sentence of the page's result."""
    if page == "compare":
        *_, whole = compare(
            controls.experiment(), controls.methods, [1], Callbacks(), learning_curve=False
        )
        return comparison_verdict(whole)
    if page == "fairness":
        fairness = study_fairness(report(controls))
        return fairness_verdict(fairness, fairness.gaps(fairness.concept.classes[0]), REFITTED)
    if page == "audit":
        experiment = controls.experiment()
        outside = from_file(experiment.data, dataset(controls.after), experiment.question.columns)
        return verdict_text(experiment.run(outside))
    return verdict_text(report(controls))


@cache
def matrix(controls):
    question = controls.experiment().question
    cross = cross_erase(
        dataset(controls.file), list(COLUMNS), question, controls.choice(), Callbacks()
    )
    return [[f"{value:.2f}" for value in row] for row in cross.auc]
