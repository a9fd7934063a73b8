"""Compare a task's classifiers before and after erasure, by their gaps and on a new text."""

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
    """The task predictions from a result's audit, with the concept and the task as classes."""

    result: Result
    concept: Concept
    task: Concept
    predictions: TaskPredictions
    notes: list[str]

    def gaps(self, group: str) -> GapAudit:
        """Measure the true-positive-rate gaps between one class of the concept and the rest."""
        rows = self.predictions.rows
        in_group = self.concept.values[rows] == self.concept.classes.index(group)
        truth, units = self.task.values[rows], self.result.split.groups[rows]
        return audit_gaps(truth, len(self.task.classes), in_group, self.predictions.classes, units)

    def others(self, group: str) -> str:
        """Return a name for the rows that are not in `group`."""
        rest = [name for name in self.concept.classes if name != group]
        return rest[0] if len(rest) == 1 else "the rest"

    def changed(self, classifier: str) -> pd.DataFrame:
        """Return a table of the rows whose prediction changed after erasure, indexed by row."""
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
    """Collect the task predictions of a result. Raise InputError if the result has no task."""
    concepts, task = result.question.read(result.data)
    if task is None or result.audit.task is None:
        raise InputError(
            "Fairness is measured on a classifier's predictions for a task, but no task is "
            "chosen. Choose the task column.",
            task=None,
        )
    predictions = result.audit.task.predictions or _predict_again(result)
    notes = [
        f"Gaps are measured on classes, so the numbers in {quoted(column.name)} were split into "
        "two classes at their median."
        for column in (concepts[0], task)
        if column.continuous
    ]
    if FROZEN not in predictions.classes:
        notes.append(
            "The frozen classifier is left out. It was trained on the original vectors, and the "
            "erased vectors have a different number of dimensions."
        )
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
    """The most likely classes of one text, with their probabilities, according to each model."""

    text: str
    concept: Guesses
    task: Guesses
    notes: list[str]


def read_sentence(
    fairness: Fairness, text: str, progress: ProgressCallback = silent
) -> Predictions:
    """Encode a new text, and predict its concept and its task before and after erasure."""
    data = fairness.result.data
    notes: list[str] = []
    vector = text_vector(data, text, notes, progress)[None]

    def top_classes(models: dict[str, Classifier], target: Concept) -> Guesses:
        by_model = {name: model(vector)[0] for name, model in models.items()}
        return {
            name: [
                (target.classes[i], float(probabilities[i]))
                for i in (-probabilities).argsort()[:_SHOWN_CLASSES]
            ]
            for name, probabilities in by_model.items()
        }

    probes, classifiers = remembered(fairness, "classifiers", lambda: _classifiers(fairness))
    concept, task = top_classes(probes, fairness.concept), top_classes(classifiers, fairness.task)
    return Predictions(text, concept, task, notes)
