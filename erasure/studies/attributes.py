"""Erase each attribute in turn, and measure the effect on a probe for every attribute."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from erasure.dataset import Dataset
from erasure.dataset.concept import Concept, column_kind
from erasure.dataset.split import Split, assign_folds, strata
from erasure.eraser.base import BaseEraser
from erasure.errors import InputError, quoted
from erasure.experiment.callbacks import Callbacks
from erasure.experiment.question import Question
from erasure.experiment.source import MethodChoice
from erasure.studies.column_scores import Scanner
from erasure.utils.arrays import Array

_MOST_CLASSES = 10
_FOLDS = 4


@dataclass(frozen=True, eq=False)
class CrossErasure:
    """The effect of erasing each attribute on the probes for all the attributes.

    names: the attributes that were probed for.
    erasers: the eraser for each attribute that could be edited, by the attribute's name.
    auc: one column for each attribute's probe. The first row is for the original vectors, and each
        further row is for one eraser.
    example_rows: the test rows, sorted so that those with the most attributes come first.
    failures: why each of the remaining attributes has no eraser.
    """

    names: tuple[str, ...]
    erasers: dict[str, BaseEraser]
    auc: Array
    example_rows: Array
    failures: tuple[str, ...]

    def done_to(self, name: str) -> str:
        """Return a label such as "smile erased" or "smile moved to no"."""
        target = self.erasers[name].target
        return f"{name} erased" if target is None else f"{name} moved to {target}"


def attribute_columns(data: Dataset) -> list[str]:
    """Return the names of the columns that have between 2 and 10 classes."""
    return [
        name
        for name, column in data.columns.items()
        if 1 < column.nunique() <= _MOST_CLASSES and column_kind(column) == "classes"
    ]


def _for_attribute(choice: MethodChoice, concept: Concept, fit: Array) -> MethodChoice:
    """Adapt the method to one attribute, whose training rows are `fit`.

    A move keeps its target if the attribute has that class, and otherwise takes the commonest one.
    """
    choice, target = replace(choice, rank=None), choice.settings.get("target")
    if target is None or str(target) in concept.classes:
        return choice
    commonest = concept.classes[np.bincount(concept.values[fit]).argmax()]
    return replace(choice, settings={**choice.settings, "target": commonest})


def _scanners(vectors: Array, concepts: Sequence[Concept], split: Split) -> list[Scanner]:
    """Return a scanner of the held-out rows, or one for each fold of them if they are few."""
    if len(split.rotations) > 1:
        rows = split.held_out()
        stratum = strata([concept.take(rows) for concept in concepts])
        fold_of = assign_folds(stratum, split.groups[rows], _FOLDS, seed=0)
        folds = [(rows[fold_of != fold], rows[fold_of == fold]) for fold in range(_FOLDS)]
        scanners = [Scanner(vectors, train, test, split.groups) for train, test in folds]
        if all(scanner.can_score(concept) for scanner in scanners for concept in concepts):
            return scanners
    scanner = Scanner(vectors, split.rows("probe"), split.rows("test"), split.groups)
    for concept in concepts:
        if not scanner.can_score(concept):
            raise InputError(
                f"Too few held-out rows differ in {quoted(concept.name)} to probe for it. Leave "
                "that attribute out."
            )
    return [scanner]


def cross_erase(
    data: Dataset, names: list[str], question: Question, choice: MethodChoice, callbacks: Callbacks
) -> CrossErasure:
    """Fit an eraser for each of the named columns, and scan all of them after each erasure.

    Everything uses one split, and the scans use only the rows that no eraser saw.
    """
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
    scanners = _scanners(data.vectors, joint.concepts, joint.split)

    def aucs(eraser: BaseEraser | None) -> Array:
        folds = [[score.value for score in s.scores(joint.concepts, eraser)] for s in scanners]
        return np.asarray(np.mean(folds, axis=0))

    callbacks.stage("Probing before erasure")
    erasers, failures, rows = {}, [], [aucs(None)]
    for concept in joint.concepts:
        callbacks.stage(f"Erasing {quoted(concept.name)}")
        try:
            erasers[concept.name] = joint.about(concept).refit(
                _for_attribute(choice, concept, fit), joint.split.open_rows(), callbacks
            )
        except InputError as error:
            failures.append(f"{quoted(concept.name)} could not be edited. {error}")
        else:
            rows.append(aucs(erasers[concept.name]))
    if not erasers:
        raise InputError(failures[0])
    attribute_counts = np.sum([concept.values[test] > 0 for concept in joint.concepts], axis=0)
    example_rows = test[np.argsort(-attribute_counts, kind="stable")]
    return CrossErasure(tuple(names), erasers, np.array(rows), example_rows, tuple(failures))
