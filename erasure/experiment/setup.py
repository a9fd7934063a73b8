"""Prepare a question on a data set: read its concepts, split its rows and build its auditor."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from erasure.dataset import Dataset
from erasure.dataset.clusters import Clusters, find_clusters
from erasure.dataset.concept import Concept, labelled_rows
from erasure.dataset.mending import row_numbers
from erasure.dataset.split import Split, holds_role_codes, read_roles
from erasure.dataset.task import span
from erasure.errors import InputError, counted
from erasure.experiment.question import Question
from erasure.experiment.splitting import row_identities, split_rows
from erasure.io.stream import LargeData
from erasure.metrics.auditor import Auditor, Names
from erasure.metrics.measurements import TaskLink
from erasure.metrics.warning import AuditWarning
from erasure.utils.arrays import Array
from erasure.utils.cache import remembered


def rows_with_every_label(concepts: Sequence[Concept]) -> Array:
    """Return the rows that have a label for every concept. Raise InputError if there are none."""
    rows = np.flatnonzero(labelled_rows(concepts))
    if not len(rows):
        raise InputError("No row has a label for every concept. Erase the concepts one by one.")
    return rows


def _clusters_by_fold(vectors: Array, concepts: Sequence[Concept], split: Split) -> Clusters:
    """Find clusters in each fold's training rows for the eraser, and assign every row to one."""
    codes = []
    for fold in split.rotations:
        rows = split.open_rows(fold)
        model = find_clusters(vectors, rows, [concept.take(rows) for concept in concepts])
        codes.append(model.assign(vectors, np.arange(len(vectors))))
    return Clusters.of(codes)


class _Prepared(NamedTuple):
    concepts: tuple[Concept, ...]
    task: Concept | None
    link: TaskLink | None
    split: Split
    warnings: tuple[AuditWarning, ...]
    auditor: Auditor


class Setup:
    """One data set, one question and one split.

    Setups with the same data and question share their auditor, and so their scores before erasure.
    """

    holds_all_rows = True  # if not, more rows in the file would not reach the audit

    def __init__(self, data: Dataset, question: Question) -> None:
        self.data = data
        self.rows: Dataset | LargeData = data  # all the rows, where `data` is only a sample
        self.question = question
        prepared = remembered(data, replace(question.plain(), seeds=1), self._prepare)
        self.concepts, self.task, self.link, self.split, self.split_warnings, self.auditor = (
            prepared
        )
        self.within = self.auditor.within

    def _prepare(self) -> _Prepared:
        data, question = self.data, self.question
        concepts, task = question.read(data)
        rows_with_every_label(concepts)
        names = Names(data.dimension_names, self._row_numbers())
        split, warnings = split_rows(data, question, concepts, self._groups(), names.rows)
        link = question.link(concepts, task, split.rows("fit"))
        within = task if link and link.is_within else None
        if question.within_clusters:
            within = _clusters_by_fold(data.vectors, concepts, split)
        auditor = Auditor(
            data.vectors, concepts, task, split, question.seed, names, self._matches(), within
        )
        return _Prepared(concepts, task, link, split, warnings, auditor)

    def _matches(self) -> Array | None:
        """Return a number for each row's user-given group, in which search should find a match."""
        name = self.question.group or self.question.pairs
        return pd.factorize(self.data.columns[name])[0] if name else None

    def plain_auditor(self, split: Split) -> Auditor:
        """Return an auditor for another split, whose probes do not look within the task."""
        names = Names(self.data.dimension_names, self._row_numbers())
        labels, seed = (self.concepts, self.task), self.question.seed
        return Auditor(self.data.vectors, *labels, split, seed, names, self._matches())

    @property
    def span(self) -> int:
        """The most directions that the concepts can span."""
        return span(self.concepts, self.within, self.data.vectors.shape[1])

    def _row_numbers(self) -> Array:
        return row_numbers(self.data)

    def _groups(self) -> Array:
        return self.question.groups(row_identities(self.data), self.data.columns)

    def open_rows(self, rotation: int) -> Array:
        """Return the rows that the eraser may be trained on in this fold."""
        return self.split.open_rows(rotation)

    def all_roles(self) -> Array:
        """Return every row's part in the split, including rows outside the audit's sample."""
        return self.split.roles()

    def all_labels(self) -> tuple[Sequence[Concept], Concept | None, Array]:
        """Return the concepts, the task and the row numbers, including rows outside the sample."""
        return self.concepts, self.task, self._row_numbers()

    def fit_row_count(self) -> int:
        return int((self.all_roles() == "fit").sum())

    def split_notes(self) -> Iterator[str]:
        """Yield the notes that tell the user how the rows were split."""
        split = self.split
        fit, probe, test = (len(split.rows(role)) for role in ("fit", "probe", "test"))
        note = (
            f"The split has {fit:,} training rows for the eraser, {probe:,} training rows for the "
            f"probes and {test:,} test rows."
        )
        if unlabelled := int((split.roles() == "unlabelled").sum()):
            note += f" The data also has {counted(unlabelled, 'unlabelled row')}."
        yield note
        if unused := int((split.roles() == "unused").sum()):
            yield f"The audit left out {counted(unused, 'row')} with no value in the split column."
        if self.question.split and holds_role_codes(self.rows.columns[self.question.split]):
            yield "The split's codes 0, 1 and 2 were read as training, validation and test rows."
        if self.question.split and "probe" not in read_roles(
            self.data.columns[self.question.split]
        ):
            yield (
                "The given split has no validation (dev) rows, so half of its test rows train the "
                "probes."
            )
        if len(split.rotations) > 1:
            yield (
                "There are few rows, so the audit used four-fold cross-validation and pooled the "
                "test rows of all the folds. The eraser that is shown is the one from the first "
                "fold."
            )
