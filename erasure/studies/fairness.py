"""A task's classifiers before and after erasure: their gaps, and what they make of a new text."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from erasure.dataset.concept import Concept
from erasure.eraser.base import Erasure
from erasure.errors import InputError, quoted
from erasure.experiment.callbacks import Callbacks
from erasure.experiment.result import Result
from erasure.metrics.gaps import GapAudit, audit_gaps
from erasure.metrics.measurements import BEFORE, FROZEN, REFITTED, TaskPredictions
from erasure.studies.queries import text_vector
from erasure.utils.arrays import Array
from erasure.utils.cache import remembered
from erasure.utils.progress import ProgressCallback, silent

Classifier = Callable[[Array], Array]


@dataclass(frozen=True, eq=False)
class Fairness:
    """The audit's own `predictions` of the task, with the concept and the task as classes."""

    result: Result
    concept: Concept
    task: Concept
    predictions: TaskPredictions
    notes: list[str]

    def gaps(self, group: str) -> GapAudit:
        """Compare the rows in that class of the concept with all others."""
        rows = self.predictions.rows
        in_group = self.concept.values[rows] == self.concept.classes.index(group)
        truth, units = self.task.values[rows], self.result.split.groups[rows]
        return audit_gaps(truth, len(self.task.classes), in_group, self.predictions.classes, units)

    def others(self, group: str) -> str:
        rest = [name for name in self.concept.classes if name != group]
        return rest[0] if len(rest) == 1 else "the rest"

    def changed(self, classifier: str) -> pd.DataFrame:
        """The rows whose prediction is no longer what it was, indexed by row."""
        rows = self.predictions.rows
        names, truth = np.array(self.task.classes), self.task.values[rows]
        before, after = (self.predictions.classes[name] for name in (BEFORE, classifier))
        outcomes = np.select(
            [after == truth, before == truth], ["now right", "now wrong"], "still wrong"
        )
        table = pd.DataFrame(
            {
                "Group": np.array(self.concept.classes)[self.concept.values[rows]],
                "Truth": names[truth],
                "Before": names[before],
                "After": names[after],
                "Outcome": outcomes,
            },
            index=rows,
        )
        return table[before != after].sort_index()


def _predict_again(result: Result) -> TaskPredictions:
    """Train the task model again, for a report that was pickled before audits kept predictions."""
    experiment = result.experiment
    erasures = experiment.every_rotation(result.source, result.erasure, result.fitted, Callbacks())
    predictions = experiment.auditor.audit_task(erasures).predictions
    assert predictions is not None
    return predictions


def study_fairness(result: Result) -> Fairness:
    concepts, task = result.question.read(result.data)
    if task is None or result.audit.task is None:
        raise InputError("Gaps are measured on a task. Choose the task column.", task=None)
    predictions = result.audit.task.predictions or _predict_again(result)
    notes = [
        f"Gaps need classes, so {quoted(column.name)} is cut at its median."
        for column in (concepts[0], task)
        if column.continuous
    ]
    if FROZEN not in predictions.classes:
        notes.append("The frozen classifier is left out: it needs equal widths before and after.")
    return Fairness(result, concepts[0].as_classes(), task.as_classes(), predictions, notes)


def _classifiers(fairness: Fairness) -> tuple[dict[str, Classifier], dict[str, Classifier]]:
    """Return the concept's probes and the task's classifiers, as functions of original vectors."""
    auditor = fairness.result.experiment.auditor
    eraser = fairness.result.fit.eraser

    def trained(target: Concept, role: str, erasure: Erasure | None) -> Classifier:
        model, scaler = auditor.fit_linear(target, role, erasure), auditor.scaler(erasure)
        return lambda vectors: model.predict(scaler(vectors))

    def on_erased(classifier: Classifier) -> Classifier:
        return lambda vectors: classifier(eraser(vectors))

    original = trained(fairness.task, "fit", None)
    probes = {
        BEFORE: trained(fairness.concept, "probe", None),
        "After": on_erased(trained(fairness.concept, "probe", eraser)),
    }
    refitted = trained(fairness.task, "fit", eraser)
    return probes, {BEFORE: original, FROZEN: on_erased(original), REFITTED: on_erased(refitted)}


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

    probes, classifiers = remembered(fairness, "classifiers", lambda: _classifiers(fairness))
    concept, task = guesses(probes, fairness.concept), guesses(classifiers, fairness.task)
    return Predictions(text, concept, task, notes)
