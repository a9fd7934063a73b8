"""`erasure.audit`, which runs the usual experiment on a user's own arrays and erasure."""

import os
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from erasure.dataset import Dataset
from erasure.dataset.concept import as_table, labelled_rows
from erasure.eraser.base import BaseEraser
from erasure.errors import InputError, quoted
from erasure.experiment import outside
from erasure.experiment.question import Question
from erasure.experiment.report import AuditReport
from erasure.experiment.run import Experiment
from erasure.experiment.saved import SavedEraser
from erasure.experiment.source import MethodChoice, Source
from erasure.io.options import LoadOptions
from erasure.io.reading import Reading
from erasure.loading import load_with
from erasure.methods.base import Method
from erasure.methods.registry import METHODS
from erasure.utils.arrays import Array, as_vectors, is_tensor
from erasure.utils.by_name import check_row_order
from erasure.utils.limits import MOST_SEEDS
from erasure.utils.names import free_name


def audit(
    X: Any,
    y: Any,
    erasure: Any = None,
    *,
    after: Any = None,
    task: Any = None,
    within_task: bool | None = None,
    within_clusters: bool = False,
    groups: Any = None,
    split: Any = None,
    seeds: int = 1,
    seed: int = 0,
    kind: Any = "auto",
    task_kind: str = "auto",
) -> AuditReport:
    """Find out what an erasure leaves of a concept, from the vectors before and after it.

    X: the vectors before erasure, (n, d); or a `Dataset`, whose columns the labels may then name.
    y: the concept's labels, or several concepts as columns.
    erasure: an unfitted method or scikit-learn transformer, which the audit fits on half of the
        labelled rows. It may also be a fitted one, an `Eraser`, or any function of the rows.
    after: in place of `erasure`, the vectors as erased elsewhere, or their file. They may have any
        number of dimensions.
    task: labels that should stay predictable.
    within_task: erase within each class of the task, and probe for what is left beyond it. None
        does so if the concept explains a tenth or more of the task's variance.
    within_clusters: find clusters in the eraser's training rows, erase within each of them, and
        probe for what is left within them.
    groups: rows that share a value stay on one side of the split.
    split: your own split, with one of "fit", "probe" and "test" for each row, or one of "train",
        "dev" and "test". These mark the eraser's training rows, the probes' training rows and the
        test rows.
    seeds: how many times to split, fit and audit. The report gives the mean and the spread.
    seed: the first of those seeds.
    kind, task_kind: "auto", "classes" or "continuous"; `kind` may hold one for each concept.

    >>> y = np.arange(8000) % 2
    >>> X = np.random.default_rng(0).normal(size=(8000, 8)) + y[:, None]
    >>> audit(X, y, erasure.LEACE()).status, audit(X, y, after=X[:, :4]).status
    ('erased', 'not-erased')
    """
    if (erasure is None) == (after is None):
        raise InputError("Give one thing to audit: an erasure, or the erased vectors as after=.")
    for name, value, least, most in (("seeds", seeds, 1, MOST_SEEDS), ("seed", seed, 0, 2**32 - 1)):
        if not (isinstance(value, Integral) and least <= value <= most):
            raise InputError(f"{name} is {value!r}; give a whole number from {least} to {most:,}.")
    if isinstance(erasure, Method):
        kind = erasure.kind if kind == "auto" else kind
        task_kind = erasure.task_kind if task_kind == "auto" else task_kind

    labels = {"y": y, "task": task, "groups": groups, "split": split}
    check_row_order(X=X.columns if isinstance(X, Dataset) else X, after=after, **labels)
    data, names = _as_dataset(X, labels)
    question = Question(
        tuple(names["y"]),
        task=next(iter(names["task"]), None),
        group=next(iter(names["groups"]), None),
        kinds=(kind,) if isinstance(kind, str) else tuple(kind),
        task_kind=task_kind,
        seed=int(seed),
        split=next(iter(names["split"]), None),
        seeds=int(seeds),
        within_task=None if within_task is None else bool(within_task),
        within_clusters=bool(within_clusters),
    )
    _refuse_task_that_is_a_concept(data, question)
    experiment = Experiment(data, question)
    source: Source
    if after is not None:
        source = _erased_elsewhere(after, data, question)
    else:
        inputs = X if is_tensor(X) or isinstance(X, pd.DataFrame) else data.vectors
        source = _as_source(erasure, inputs, experiment)
    return AuditReport.of(experiment.run(source))


def _as_dataset(X: Any, labels: dict[str, Any]) -> tuple[Dataset, dict[str, list[str]]]:
    """Build a Dataset from X and the `labels`, and return it with each label's column names."""
    if isinstance(X, Dataset):
        data = X
    else:
        titles = tuple(map(str, X.columns)) if isinstance(X, pd.DataFrame) else ()
        data = Dataset(as_vectors(X), name="X", dimension_names=titles)
    columns, names = data.columns.copy(deep=False), {}
    for role, values in labels.items():
        names[role] = [] if values is None else _column_names(values, role, X)
        if values is None or names[role]:
            continue
        table = as_table(values, role)
        if len(table) != len(columns):
            raise InputError(
                f"X has {len(columns):,} rows, but {role} has {len(table):,}. Give one value for "
                "each row, and use a missing value where a row has none."
            )
        for title, column in table.reset_index(drop=True).items():
            name = str(title)
            if not (name in columns and columns[name].equals(column)):
                name = free_name(name, columns)
                columns[name] = column
            names[role].append(name)
        if role != "y" and len(names[role]) != 1:
            raise InputError(f"{role} has {len(names[role])} columns. Give one.")
    if columns.shape[1] > data.columns.shape[1]:
        data = replace(data, columns=columns)
    return data, names


def _column_names(values: Any, role: str, X: Any) -> list[str]:
    """Return the column names that `values` gives, or an empty list if it holds labels."""
    if isinstance(values, str):
        if not isinstance(X, Dataset):
            raise InputError(
                f"{role} is the text {quoted(values)}, but only a Dataset's columns can be named. "
                "Give one value for each row."
            )
        return [values]
    is_short_list = isinstance(X, Dataset) and isinstance(values, list | tuple)
    if role == "y" and is_short_list and len(values) != len(X.vectors):
        return list(values) if all(isinstance(name, str) for name in values) else []
    return []


def _refuse_task_that_is_a_concept(data: Dataset, question: Question) -> None:
    concepts, task = question.read(data)
    for concept in concepts:
        if task and np.array_equal(concept.as_labels(), task.as_labels(), equal_nan=True):
            raise InputError(
                f"The task has the same labels as the concept {quoted(concept.name)}, which cannot "
                "be erased and kept at once. Give another task, or none."
            )


def _erased_elsewhere(after: Any, data: Dataset, question: Question) -> outside.ExternalErasure:
    """Wrap the argument `after`, which is an array, a Dataset or a path, as an erasure."""
    if isinstance(after, str | os.PathLike):
        after = load_with(after, Reading(LoadOptions(optional_labels=tuple(data.columns))))
    if isinstance(after, Dataset):
        return outside.from_file(data, after, question.columns)
    erased = outside.checked(after, len(data.vectors), "after=")
    return outside.ready("the given vectors", erased, columns=pd.DataFrame())


def _is_fitted(transformer: Any) -> bool:
    try:
        check_is_fitted(transformer)
    except NotFittedError:
        return False
    return True


def _as_source(erasure: Any, X: Any, experiment: Experiment) -> Source:
    """Wrap a method, an eraser, a transformer or a function as a source for an experiment."""
    if isinstance(erasure, type):
        raise InputError(f"{erasure.__name__} is a class. Give {erasure.__name__}() instead.")
    if isinstance(erasure, Method) and hasattr(erasure, "eraser_"):
        erasure = erasure.eraser_
    if isinstance(erasure, BaseEraser):
        return SavedEraser("the given eraser", erasure)
    if isinstance(erasure, Method) and erasure._name in METHODS:
        return MethodChoice(erasure._name, erasure.rank, instance=erasure)

    def labels_at(rows: Array) -> tuple[Array, Any]:
        rows = rows[labelled_rows(experiment.concepts)[rows]]
        labels = experiment.data.columns[list(experiment.question.concepts)].iloc[rows]
        return rows, labels.squeeze(axis=1).to_numpy()

    is_estimator = all(hasattr(erasure, name) for name in ("fit", "transform", "get_params"))
    if is_estimator and not _is_fitted(erasure):
        return outside.unfitted(erasure, X, labels_at)
    is_array = hasattr(erasure, "shape")
    function = None if is_array else getattr(erasure, "transform", erasure)
    if not callable(function):
        raise InputError(
            f"Cannot audit a {type(erasure).__name__}. Give a method, a transformer, an eraser or "
            "a function of the rows. To audit erased vectors or their file, pass them as after=."
        )
    name = getattr(erasure, "__name__", type(erasure).__name__).replace("<lambda>", "the function")
    return outside.ready(name, outside.applied(function, X, name), erasure)
