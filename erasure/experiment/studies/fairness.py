"""A task's classifiers before and after erasure: their gaps, and what they make of a new text."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd

from erasure.dataset.concept import Concept
from erasure.eraser.base import Erasure, rows_after
from erasure.errors import InputError, quoted
from erasure.experiment.callbacks import Callbacks
from erasure.experiment.result import Result
from erasure.experiment.studies.guests import text_vector
from erasure.metrics.gaps import LEAST_ROWS, GapAudit, audit_gaps
from erasure.utils.arrays import Array
from erasure.utils.progress import ProgressCallback, silent

BEFORE, FROZEN, REFITTED = "Before", "Frozen", "Refitted"
_ROTATIONS = 4
_SCALING_ROWS = 3000

Classifier = Callable[[Array], Array]


@dataclass(frozen=True, eq=False)
class Fairness:
    """Every row in `rows` was predicted by models, and through an eraser, that never saw it.

    `readers` gives the first split's concept probes and task classifiers, for original vectors.
    """

    result: Result
    concept: Concept
    task: Concept
    rows: Array
    units: Array
    predictions: dict[str, Array]
    readers: Callable[[], tuple[dict[str, Classifier], dict[str, Classifier]]]
    notes: list[str]

    def gaps(self, group: str) -> GapAudit:
        """Of the rows in that class of the concept, against all others."""
        in_group = self.concept.values[self.rows] == self.concept.classes.index(group)
        truth, seed = self.task.values[self.rows], self.result.question.seed
        return audit_gaps(
            truth, len(self.task.classes), in_group, self.predictions, self.units, seed
        )

    def others(self, group: str) -> str:
        rest = [name for name in self.concept.classes if name != group]
        return rest[0] if len(rest) == 1 else "the rest"

    def changed(self, classifier: str) -> pd.DataFrame:
        """The rows whose prediction is no longer what it was, indexed by row."""
        names, truth = np.array(self.task.classes), self.task.values[self.rows]
        before, after = self.predictions[BEFORE], self.predictions[classifier]
        outcomes = np.select(
            [after == truth, before == truth], ["now right", "now wrong"], "still wrong"
        )
        table = pd.DataFrame(
            {
                "Group": np.array(self.concept.classes)[self.concept.values[self.rows]],
                "Truth": names[truth],
                "Before": names[before],
                "After": names[after],
                "Outcome": outcomes,
            },
            index=self.rows,
        )
        return table[before != after].sort_index()


def gap_verdict(audit: GapAudit, classifier: str) -> str:
    """Speaks of a change only if its interval excludes zero."""
    before, after = audit.classifiers[BEFORE], audit.classifiers[classifier]
    accuracy = f"Task accuracy goes from {before.accuracy.value:.1%} to {after.accuracy.value:.1%}."
    if np.isnan(before.rms.value):
        return f"No class has {LEAST_ROWS} rows on both sides, so no gap can be judged. {accuracy}"
    change = after.change
    finding = "shows no clear change"
    if change.high < 0 or change.low > 0:
        finding = "narrows" if change.high < 0 else "widens"
    old, new = before.per_class, after.per_class  # value, low and high
    has_turned = ((old[:, 1] > 0) & (new[:, 2] < 0)) | ((old[:, 2] < 0) & (new[:, 1] > 0))
    if (turned := np.flatnonzero(has_turned & ~audit.is_small)).size:
        most = turned[np.abs(new[turned, 0]).argmax()]
        finding = (
            f"changes sign in {len(turned)} of the task's classes, such as from "
            f"{old[most, 0]:+.2f} to {new[most, 0]:+.2f}"
            + f", and {finding}"
            * (change.high < 0 or change.low > 0)
        )
    return (
        f"The gap {finding}: its RMS goes from {before.rms.value:.3f} to {after.rms.value:.3f} "
        f"(95% interval of the change: {change.low:+.3f} to {change.high:+.3f}). {accuracy}"
    )


def study_fairness(result: Result, callbacks: Callbacks | None = None) -> Fairness:
    """A split that the user gave does not rotate."""
    from erasure.experiment.run import Experiment
    from erasure.probes.linear import fit_tuned
    from erasure.probes.scaler import Scaler

    callbacks = callbacks or Callbacks()
    experiment = Experiment(result.data, result.question)
    if experiment.task is None:
        raise InputError("Gaps are measured on a task. Choose the task column.", task=None)
    vectors, split = result.data.vectors, result.split
    both = experiment.concepts[0], experiment.task
    concept, task = (c.as_classes() for c in both)
    notes = [
        f"Gaps need classes, so {quoted(c.name)} is cut at its median."
        for c in both
        if c.continuous
    ]

    rotations = range(1 if split.given else _ROTATIONS)

    def train(target: Concept, rows: Array, erasure: Erasure | None) -> Classifier:
        """It takes vectors as that erasure leaves them."""
        rows = rows[target.labelled[rows]]
        if not target.take(rows).varies():
            raise InputError(
                f"{quoted(target.name)} has too few rows to rotate the split. Add rows."
            )
        scaler, seen = Scaler.of(vectors, rows), rows_after(erasure, vectors, rows)
        if erasure:
            step = 1 + len(rows) // _SCALING_ROWS
            scaler = scaler.after(vectors[rows[::step]], seen[::step])
        callbacks.check()
        model = fit_tuned(scaler(seen), target.take(rows), split.groups[rows])
        return lambda values: model.predict(scaler(values))

    tests, guesses, models = [], defaultdict(list), []
    for turn in rotations:
        callbacks.stage(f"Training the task classifiers, split {turn + 1} of {len(rotations)}")
        erasure = result.erasure
        if turn:
            rows = split.open_rows(turn)
            erasure = experiment.erase_again(result.source, rows, callbacks, erasure, result.fitted)
        old, new = (train(task, split.rows("fit", turn), e) for e in (None, erasure))
        tests.append(test := (rows := split.rows("test", turn))[task.labelled[rows]])
        before, after = vectors[test], rows_after(erasure, vectors, test)
        guesses[BEFORE].append(old(before))
        if before.shape == after.shape:
            guesses[FROZEN].append(old(after))
        guesses[REFITTED].append(new(after))
        models.append((old, new))
    if FROZEN not in guesses:
        notes.append("The frozen classifier is left out: it needs equal widths before and after.")

    def readers() -> tuple[dict[str, Classifier], dict[str, Classifier]]:
        eraser, (old, new) = result.fit.eraser, models[0]
        first, second = (train(concept, split.rows("probe"), e) for e in (None, eraser))
        probes = {BEFORE: first, "After": lambda values: second(eraser(values))}
        return probes, {
            BEFORE: old,
            FROZEN: lambda values: old(eraser(values)),
            REFITTED: lambda values: new(eraser(values)),
        }

    pooled = np.concatenate(tests)
    predictions = {name: np.vstack(parts).argmax(axis=1) for name, parts in guesses.items()}
    return Fairness(
        result, concept, task, pooled, split.groups[pooled], predictions, cache(readers), notes
    )


Guesses = dict[str, list[tuple[str, float]]]

_SHOWN_CLASSES = 3


@dataclass(frozen=True)
class Predictions:
    """Each model's likeliest classes, with their probabilities."""

    text: str
    concept: Guesses
    task: Guesses
    notes: list[str]


def read_sentence(
    fairness: Fairness, text: str, progress: ProgressCallback = silent
) -> Predictions:
    data = fairness.result.data
    notes: list[str] = []
    vector = text_vector(data, text, notes, progress)[None]

    def guesses(models: dict[str, Classifier], target: Concept) -> Guesses:
        found = {name: model(vector)[0] for name, model in models.items()}
        return {
            name: [
                (target.classes[i], float(chances[i]))
                for i in (-chances).argsort()[:_SHOWN_CLASSES]
            ]
            for name, chances in found.items()
        }

    probes, classifiers = fairness.readers()
    concept, task = guesses(probes, fairness.concept), guesses(classifiers, fairness.task)
    return Predictions(text, concept, task, notes)
