"""A task classifier's predictions before and after erasure, pooled over rotated splits."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from erasure.dataset.concept import Concept
from erasure.errors import InputError, quoted
from erasure.experiment.callbacks import Callbacks
from erasure.experiment.result import Result
from erasure.metrics.gaps import LEAST_ROWS, GapAudit, audit_gaps
from erasure.utils.arrays import Array

if TYPE_CHECKING:
    from erasure.eraser import Eraser

BEFORE, FROZEN, REFITTED = CLASSIFIERS = ("Before", "Frozen", "Refitted")
_ROTATIONS = 4

Classifier = Callable[[Array], Array]


@dataclass(frozen=True, eq=False)
class Fairness:
    """Every row in `rows` was predicted by models, and through an eraser, that never saw it.

    `probes` and `classifiers` are the first split's, and take original vectors.
    """

    result: Result
    concept: Concept
    task: Concept
    rows: Array
    units: Array
    predictions: dict[str, Array]
    probes: dict[str, Classifier]
    classifiers: dict[str, Classifier]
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
    return (
        f"The gap {finding}: its RMS goes from {before.rms.value:.3f} to {after.rms.value:.3f} "
        f"(95% interval of the change: {change.low:+.3f} to {change.high:+.3f}). {accuracy}"
    )


def study_fairness(result: Result, callbacks: Callbacks | None = None) -> Fairness:
    from erasure.experiment.run import Experiment
    from erasure.probes.linear import fit_tuned
    from erasure.probes.scaler import Scaler

    callbacks = callbacks or Callbacks()
    experiment = Experiment(result.data, result.question)
    if experiment.task is None:
        raise InputError("Gaps are measured on a task. Choose the task column (--task).")
    vectors, split = result.data.vectors, experiment.split
    both = experiment.concepts[0], experiment.task
    concept, task = (c.as_classes() for c in both)
    notes = [
        f"Gaps need classes, so {quoted(c.name)} is cut at its median."
        for c in both
        if c.continuous
    ]

    def train(target: Concept, rows: Array, eraser: "Eraser | None") -> Classifier:
        rows = rows[target.labelled[rows]]
        if not target.take(rows).varies():
            raise InputError(
                f"{quoted(target.name)} has too few rows to rotate the split. Add rows."
            )
        scaler = Scaler.of(vectors[rows])
        scaler = scaler.after(eraser, vectors[rows]) if eraser else scaler
        erase: Callable[[Array], Array] = eraser or np.asarray
        callbacks.check()
        model = fit_tuned(scaler(erase(vectors[rows])), target.take(rows), split.groups[rows])
        return lambda values: model.predict(scaler(erase(values)))

    def classifiers_of(turn: int) -> dict[str, Classifier]:
        callbacks.stage(f"Training the task classifiers, split {turn + 1} of {_ROTATIONS}")
        eraser = result.fit.eraser
        if turn and not result.choice.saved:
            eraser = experiment.refit(
                result.choice, split.open_rows(turn), callbacks, like=result.fit
            )
        before, refitted = (train(task, split.rows("fit", turn), e) for e in (None, eraser))
        return {BEFORE: before, FROZEN: lambda values: before(eraser(values)), REFITTED: refitted}

    models = [classifiers_of(turn) for turn in range(_ROTATIONS)]
    tests = [(rows := split.rows("test", t))[task.labelled[rows]] for t in range(_ROTATIONS)]
    predictions = {
        name: np.concatenate(
            [m[name](vectors[rows]).argmax(axis=1) for m, rows in zip(models, tests, strict=True)]
        )
        for name in CLASSIFIERS
    }
    callbacks.stage("Training the concept probes")
    fresh, pooled = split.rows("probe"), np.concatenate(tests)
    probes = {
        BEFORE: train(concept, fresh, None),
        "After": train(concept, fresh, result.fit.eraser),
    }
    return Fairness(
        result, concept, task, pooled, split.groups[pooled], predictions, probes, models[0], notes
    )
