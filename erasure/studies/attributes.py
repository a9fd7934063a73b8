"""Erase each attribute in turn, and probe for all of them."""

from dataclasses import dataclass, replace

import numpy as np

from erasure.dataset import Dataset
from erasure.dataset.concept import column_kind
from erasure.eraser.base import BaseEraser
from erasure.errors import InputError, quoted
from erasure.experiment.callbacks import Callbacks
from erasure.experiment.question import Question
from erasure.experiment.source import MethodChoice
from erasure.utils.arrays import Array

_MOST_CLASSES = 10
_RIDGES = np.logspace(-3, 2, 6)  # times the features' total variance


@dataclass(frozen=True, eq=False)
class CrossErasure:
    """`accuracy` has a row for no erasure, then one an eraser; and a column a probe."""

    erasers: dict[str, BaseEraser]
    accuracy: Array
    chance: Array
    telling_rows: Array  # test rows, those with most attributes first

    def done_to(self, name: str, shown: str = "") -> str:
        target = self.erasers[name].target
        return f"{shown or name} {'erased' if target is None else 'moved'}"


def attribute_columns(data: Dataset) -> list[str]:
    return [
        name
        for name, column in data.columns.items()
        if 1 < column.nunique() <= _MOST_CLASSES and column_kind(column) == "classes"
    ]


def cross_erase(
    data: Dataset, names: list[str], question: Question, choice: MethodChoice, callbacks: Callbacks
) -> CrossErasure:
    """On one split. The probes are ridge classifiers, as one solve then serves every attribute."""
    from sklearn.linear_model import RidgeCV

    from erasure.experiment.run import Experiment

    if len(names) < 2:
        raise InputError("This compares attributes. Choose at least two.")
    joint = Experiment(
        data, replace(question.about(tuple(names)), kinds=("classes",), within_task=False)
    )
    fit, test = (joint.split.rows(role) for role in ("fit", "test"))
    hot = [np.eye(len(concept.classes))[concept.values[fit]] for concept in joint.concepts]
    ends = np.cumsum([len(concept.classes) for concept in joint.concepts])[:-1]

    def accuracies(eraser: BaseEraser | None) -> list[float]:
        features = joint.auditor.features(eraser)
        lesson = features(fit)
        model = RidgeCV(_RIDGES * lesson.var(axis=0).sum(), alpha_per_target=True)
        scores = model.fit(lesson, np.hstack(hot)).predict(features(test))
        parts = zip(joint.concepts, np.split(scores, ends, axis=1), strict=True)
        return [float(np.mean(_likeliest(part) == concept.values[test])) for concept, part in parts]

    callbacks.stage("Probing before erasure")
    erasers, rows = {}, [accuracies(None)]
    for concept in joint.concepts:
        callbacks.stage(f"Erasing {quoted(concept.name)}")
        erasers[concept.name] = joint.about(concept).refit(
            replace(choice, rank=None), joint.split.open_rows(), callbacks
        )
        rows.append(accuracies(erasers[concept.name]))
    chance = [np.bincount(concept.values[test]).max() / len(test) for concept in joint.concepts]
    has = np.sum([concept.values[test] > 0 for concept in joint.concepts], axis=0)
    return CrossErasure(
        erasers, np.array(rows), np.array(chance), test[np.argsort(-has, kind="stable")]
    )


def _likeliest(scores: Array) -> Array:
    return scores.round(4).argmax(axis=1)  # finer differences are rounding noise
