"""Erase each attribute in turn, and measure the effect on a probe for every attribute."""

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
    """The effect of erasing each attribute on the probes for all the attributes.

    erasers: the eraser for each attribute, by the attribute's name.
    accuracy: one column for each attribute's probe. The first row is for the original vectors,
        and each further row is for one eraser.
    chance: the accuracy of guessing each attribute.
    example_rows: the test rows, sorted so that those with the most attributes come first.
    """

    erasers: dict[str, BaseEraser]
    accuracy: Array
    chance: Array
    example_rows: Array

    def done_to(self, name: str, shown: str = "") -> str:
        """Return a label such as "smile erased". `shown` replaces the name in the label."""
        target = self.erasers[name].target
        return f"{shown or name} {'erased' if target is None else 'moved'}"


def attribute_columns(data: Dataset) -> list[str]:
    """Return the names of the columns that have between 2 and 10 classes."""
    return [
        name
        for name, column in data.columns.items()
        if 1 < column.nunique() <= _MOST_CLASSES and column_kind(column) == "classes"
    ]


def cross_erase(
    data: Dataset, names: list[str], question: Question, choice: MethodChoice, callbacks: Callbacks
) -> CrossErasure:
    """Fit an eraser for each of the named columns, and probe for all of them after each erasure.

    Everything uses one split. The probes are ridge classifiers, because one solve then serves
    every attribute.
    """
    from sklearn.linear_model import RidgeCV

    from erasure.experiment.run import Experiment

    if len(names) < 2:
        raise InputError("This view compares attributes with each other. Choose at least two.")
    joint = Experiment(
        data,
        replace(
            question.about(tuple(names)),
            kinds=("classes",),
            within_task=False,
            within_clusters=False,
        ),
    )
    fit, test = (joint.split.rows(role) for role in ("fit", "test"))
    one_hot = [np.eye(len(concept.classes))[concept.values[fit]] for concept in joint.concepts]
    column_ends = np.cumsum([len(concept.classes) for concept in joint.concepts])[:-1]

    def accuracies(eraser: BaseEraser | None) -> list[float]:
        features = joint.auditor.features(eraser)
        X_train = features(fit)
        model = RidgeCV(_RIDGES * X_train.var(axis=0).sum(), alpha_per_target=True)
        scores = model.fit(X_train, np.hstack(one_hot)).predict(features(test))
        parts = zip(joint.concepts, np.split(scores, column_ends, axis=1), strict=True)
        return [
            float(np.mean(_predicted_classes(part) == concept.values[test]))
            for concept, part in parts
        ]

    callbacks.stage("Probing before erasure")
    erasers, rows = {}, [accuracies(None)]
    for concept in joint.concepts:
        callbacks.stage(f"Erasing {quoted(concept.name)}")
        erasers[concept.name] = joint.about(concept).refit(
            replace(choice, rank=None), joint.split.open_rows(), callbacks
        )
        rows.append(accuracies(erasers[concept.name]))
    chance = [np.bincount(concept.values[test]).max() / len(test) for concept in joint.concepts]
    attribute_counts = np.sum([concept.values[test] > 0 for concept in joint.concepts], axis=0)
    return CrossErasure(
        erasers,
        np.array(rows),
        np.array(chance),
        test[np.argsort(-attribute_counts, kind="stable")],
    )


def _predicted_classes(scores: Array) -> Array:
    return scores.round(4).argmax(axis=1)  # finer differences are rounding noise
