"""Build a method for an experiment, and give it the rows and labels that it needs."""

from collections.abc import Iterator, Sequence
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from erasure.dataset.clusters import CLUSTERS
from erasure.dataset.concept import Concept
from erasure.dataset.task import with_unlabelled_class, without_task_differences
from erasure.eraser.base import BaseEraser, described
from erasure.errors import InputError
from erasure.experiment.question import label_candidates
from erasure.experiment.setup import Setup
from erasure.experiment.source import MethodChoice
from erasure.experiment.splitting import pairs_among
from erasure.methods.base import Method, steps_on_rows
from erasure.methods.problem import Step
from erasure.utils.arrays import Array


def labels_of(concepts: Sequence[Concept], rows: Array) -> pd.DataFrame:
    """Return the labels of these rows, with one column for each concept."""
    return pd.DataFrame({concept.name: concept.take(rows).as_labels() for concept in concepts})


def _no_task_message(setup: Setup) -> str:
    if set(label_candidates(setup.data.columns)) - set(setup.question.concepts):
        return "SPLINCE needs a task to keep. Choose a task column."
    return (
        f"SPLINCE needs a task to keep, but {setup.data.name} has no other column of labels. "
        "Add one with a labels file, or choose another method."
    )


def build_method(setup: Setup, choice: MethodChoice) -> Method:
    """Return an unfitted method with the chosen settings, for this experiment's concepts."""
    if choice.instance is not None:
        return _copy_of(setup, choice.instance).set_params(**choice.settings)
    method: Method = choice.info.build(
        choice.settings,
        rank=choice.rank,
        kind=[concept.kind for concept in setup.concepts],
        task_kind=setup.task.kind if setup.task else "auto",
        random_state=setup.question.seed,
    )
    return method


def _copy_of(setup: Setup, instance: Method) -> Method:
    """Clone the user's method, and offset its seed by the question's so that every run differs."""
    method: Method = clone(instance)
    params = method.get_params()
    settings: dict[str, Any] = {"kind": [concept.kind for concept in setup.concepts]}
    if setup.task:
        settings["task_kind"] = setup.task.kind
    seed = params.get("random_state")
    if isinstance(seed, Integral):
        settings["random_state"] = (int(seed) + setup.question.seed) % 2**32
    return method.set_params(**settings)


def with_provenance(setup: Setup, eraser: BaseEraser) -> BaseEraser:
    """Return the eraser with metadata about the encoder, columns and concepts it is for."""
    metadata: dict[str, Any] = {
        "encoder": setup.data.encoder,
        "concepts": setup.question.concepts,
        "label_columns": setup.question.columns,
        "dimension_names": setup.data.dimension_names,
        "audited": True,
    }
    if encoding := setup.data.origin.encoding:
        metadata |= encoding.as_metadata()
    if spec := setup.data.origin.spec:
        metadata |= spec.as_metadata()
    if "layer" in setup.data.origin.options:
        metadata["layer"] = setup.data.origin.options["layer"]
    return described(eraser, metadata)


def fit_steps(setup: Setup, method: Method, needs: str | None, rows: Array) -> Iterator[Step]:
    """Fit the method on `rows`, and return an iterator over its rounds.

    `needs` is what the method requires besides labels: "pairs", "pictures", "task" or None.
    """
    fit_params: dict[str, Any] = {}
    if needs == "pairs":
        pairs = pairs_among(setup.data, setup.question, rows)
        rows = np.union1d(rows, pairs)
        fit_params["pairs"] = np.searchsorted(rows, pairs)
    elif needs == "pictures":
        fit_params |= {
            "canvas": setup.data.canvas,
            "groups": setup.split.groups,
            "all_labels": setup.concepts[0],
        }
    elif needs and not setup.task:
        raise InputError(_no_task_message(setup), task=None)
    vectors, concepts = setup.data.vectors, [c.take(rows) for c in setup.concepts]
    labels = labels_of(setup.concepts, rows)
    can_go_within = method._needs_labels and needs != "pictures"
    if setup.question.within_clusters and can_go_within:
        fit_params["within"] = CLUSTERS
    if setup.task:
        task = setup.task.take(rows)
        if method._uses_task:
            fit_params["task"] = pd.Series(task.as_labels(), name=task.name)
        if setup.within is setup.task and can_go_within:
            within = task
            if method._erases_only_means:  # the others also compare the classes' shapes
                within = with_unlabelled_class(concepts, task)
            if within is not task:
                vectors = without_task_differences(vectors[rows], concepts, task)
                rows = np.arange(len(rows))
            fit_params["within"] = pd.Series(within.as_labels(), name=task.name)
    if method._names_a_class:
        for concept in (concept for concept in setup.concepts if concept.classes):
            labels[concept.name] = labels[concept.name].map(dict(enumerate(concept.classes)))
    return steps_on_rows(method, vectors, rows, labels, **fit_params)
