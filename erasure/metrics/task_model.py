"""The one linear model of the task, whose predictions every task score and fairness gap uses."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from erasure.dataset.concept import Concept
from erasure.eraser.base import Erasure, rows_after
from erasure.errors import quoted
from erasure.metrics.bootstrap import Bootstrap
from erasure.metrics.measurements import (
    BEFORE,
    FROZEN,
    REFITTED,
    Change,
    Score,
    TaskAudit,
    TaskPredictions,
)
from erasure.metrics.probing import Prober
from erasure.metrics.scores import accuracy_of, metric_of
from erasure.probes.linear import LinearModel
from erasure.utils.arrays import Array

_LEAST_INFORMEDNESS, _LEAST_ROWS_OF_A_CLASS = 0.05, 10


class TaskModel(NamedTuple):
    """A model for each fold, their pooled score, and their outputs on `held_out_rows`."""

    models: list[LinearModel]
    score: Score
    outputs: Array


def held_out_rows(prober: Prober, task: Concept, rotation: int) -> list[Array]:
    """Return the probes' training rows, and then the test rows.

    With several folds, return only the test rows, because together they cover every row once.
    """
    roles = ("probe", "test") if len(prober.split.rotations) == 1 else ("test",)
    return [prober.rows(task, role, rotation) for role in roles]


def fit_task_model(prober: Prober, task: Concept, erasures: Sequence[Erasure | None]) -> TaskModel:
    """Train a linear model of the task on each fold's training rows, and score it."""
    models, outputs, test_predictions = [], [], []
    for fold, erasure in enumerate(erasures):
        model = prober.fit_linear(task, "fit", erasure, fold)
        features = prober.features(erasure, fold)
        outputs += [model.predict(features(rows)) for rows in held_out_rows(prober, task, fold)]
        test_predictions.append((prober.rows(task, "test", fold), outputs[-1]))
        models.append(model)
    return TaskModel(models, prober.scored(task, test_predictions), np.concatenate(outputs))


def _frozen_outputs(
    prober: Prober, task: Concept, before: TaskModel, erasures: Sequence[Erasure]
) -> Array:
    """Return the outputs for the erased rows of the models that were trained before erasure."""
    outputs = []
    for fold, (model, erasure) in enumerate(zip(before.models, erasures, strict=True)):
        features = prober.features(erasure, fold, scaled_as_before=True)
        outputs += [model.predict(features(rows)) for rows in held_out_rows(prober, task, fold)]
    return np.concatenate(outputs)


def _as_classes(task: Concept, outputs: Array) -> Array:
    """Return the predicted classes. A numeric task is cut where `Concept.as_classes` cuts it."""
    if task.classes:
        return np.asarray(outputs.argmax(axis=1))
    is_high = task.as_classes().values
    boundary = (task.values[is_high == 0].max() + task.values[is_high == 1].min()) / 2
    return (outputs[:, 0] > boundary).astype(int)


def _damage(truth: Concept, before: Array, after: Array, bootstrap: Bootstrap) -> str:
    """Return a sentence about a class that the classifier has largely stopped recognising, or "".

    Errors are equal in every group once a classifier ignores a class or guesses at random, so a
    smaller gap then means nothing. Both failures show in the class's informedness, which is its
    true-positive rate minus its false-positive rate.
    """
    size = len(truth.classes)
    positives = bootstrap.sums(truth.values, size)
    negatives = positives.sum(axis=1, keepdims=True) - positives

    def informedness(predicted: Array) -> Array:
        hits = bootstrap.sums(truth.values, size, predicted == truth.values)
        false_alarms = bootstrap.sums(predicted, size) - hits
        return hits / np.maximum(positives, 1) - false_alarms / np.maximum(negatives, 1)

    old, new = informedness(before), informedness(after)
    rarest_first = np.argsort(positives[0], kind="stable")
    for code in rarest_first[positives[0, rarest_first] >= _LEAST_ROWS_OF_A_CLASS]:
        name = quoted(truth.classes[code])
        if (before == code).any() and not (after == code).any():
            return f"The classifier no longer predicts {name} at all."
        has_halved = old[0, code] >= _LEAST_INFORMEDNESS and new[0, code] < old[0, code] / 2
        if has_halved and bootstrap.interval(new[:, code] - old[:, code])[1] < 0:
            return f"The classifier has lost most of its ability to recognise {name}."
    return ""


def audit_task(
    prober: Prober, task: Concept, before: TaskModel, after: TaskModel, erasures: Sequence[Erasure]
) -> TaskAudit:
    """Compare the task model that was trained on the erased rows with the one from before."""
    split = prober.split
    outputs = {BEFORE: before.outputs}
    if rows_after(erasures[0], prober.vectors, np.arange(1)).shape[1] == prober.vectors.shape[1]:
        outputs[FROZEN] = _frozen_outputs(prober, task, before, erasures)
    outputs[REFITTED] = after.outputs
    classes = {name: _as_classes(task, values) for name, values in outputs.items()}

    rows = np.concatenate(
        [part for r in split.rotations for part in held_out_rows(prober, task, r)]
    )
    truth, groups = task.as_classes().take(rows), split.groups[rows]
    is_test = np.arange(len(rows)) >= len(rows) - before.score.rows
    accuracies = {
        name: accuracy_of((predicted == truth.values)[is_test], groups[is_test])
        for name, predicted in classes.items()
    }
    bootstrap = Bootstrap(groups)
    damage = {
        name: _damage(truth, classes[BEFORE], predicted, bootstrap)
        for name, predicted in classes.items()
        if name != BEFORE
    }
    predictions = TaskPredictions(rows, classes, accuracies, damage)
    return TaskAudit(task.name, metric_of(task), Change(before.score, after.score), predictions)
