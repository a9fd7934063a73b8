"""Fit a closed-form method on a file that is too large for memory, and audit it on a sample."""

import copy
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import starmap

import numpy as np
import pandas as pd

from erasure.dataset.concept import Concept, labelled_rows
from erasure.dataset.split import FEW_ROWS, read_roles, row_digests, stratified_sample
from erasure.dataset.task import gaps_within
from erasure.errors import Advice, InputError
from erasure.experiment.callbacks import Callbacks
from erasure.experiment.fitting import labels_of
from erasure.experiment.question import Question
from erasure.experiment.result import Result
from erasure.experiment.run import Experiment
from erasure.experiment.setup import rows_with_every_label
from erasure.experiment.source import Source
from erasure.experiment.splitting import without_large_sets
from erasure.io.stream import LargeData
from erasure.methods.base import Method
from erasure.methods.closed_form import ClosedForm, step_on_batches
from erasure.methods.problem import Step
from erasure.utils.arrays import Array

AUDITED_VALUES = 20_000_000
_SECONDS_BETWEEN_LINES = 5


class StreamedExperiment(Experiment):
    """An experiment that reads its file in batches. Its `data` is the sample for the audit.

    The eraser is trained on every row except the sample's held-out rows, their groups and their
    duplicates.
    """

    holds_all_rows = False

    def __init__(self, large: LargeData, question: Question, callbacks: Callbacks) -> None:
        if question.within_clusters:
            raise InputError(
                "This file is so large that it is read in batches, and erasing within clusters "
                "needs its rows in memory. Learn the eraser from a sample of the rows, and then "
                "apply it to the complete file with `erasure apply`.",
                sample=50_000,
            )
        self._large, self._asked, self._callbacks = large, question, callbacks
        self._all_concepts, self._all_task = question.read_columns(large.columns)
        self._labelled = labelled = rows_with_every_label(self._all_concepts)
        count = max(FEW_ROWS, AUDITED_VALUES // large.stream.dimensions)
        chosen = stratified_sample([c.take(labelled) for c in self._all_concepts], count)
        self._sampled = labelled[chosen]
        callbacks.stage("Drawing a sample for the audit")
        sample, digests = [], []
        for rows, vectors in self._batches():
            sample.append(vectors[np.isin(rows, self._sampled)])
            digests.append(row_digests(vectors))
        self._all_groups = question.groups(
            without_large_sets(np.concatenate(digests)), large.columns
        )
        kinds = tuple(concept.kind for concept in self._all_concepts)
        task_kind = self._all_task.kind if self._all_task else "auto"
        data = large.holding(self._sampled, np.concatenate(sample))
        del sample
        super().__init__(data, replace(question, kinds=kinds, task_kind=task_kind))
        self.rows = large

    def _batches(self) -> Iterator[tuple[Array, Array]]:
        """Yield the row numbers and vectors of each batch, and report progress now and then."""
        reported_at = time.monotonic()
        for rows, vectors in self._large.batches():
            if time.monotonic() - reported_at > _SECONDS_BETWEEN_LINES:
                self._callbacks.stage(f"Read {rows[0]:,} of {self._large.rows:,} rows")
                reported_at = time.monotonic()
            yield rows, vectors

    def _row_numbers(self) -> Array:
        return self._sampled

    def all_labels(self) -> tuple[Sequence[Concept], Concept | None, Array]:
        return self._all_concepts, self._all_task, np.arange(self._large.rows)

    def _groups(self) -> Array:
        return pd.factorize(self._all_groups[self._sampled])[0]

    def _with_seed(self, seed: int) -> Experiment:
        experiment = copy.copy(self)  # the same sample, split anew
        Experiment.__init__(experiment, self.data, self._seeded(seed))
        experiment.rows = self._large
        return experiment

    def open_rows(self, rotation: int) -> Array:
        if self.question.split:
            return np.flatnonzero(read_roles(self._large.columns[self.question.split]) == "fit")
        held_out = np.delete(self._sampled, self.split.open_rows(rotation))
        return np.flatnonzero(~np.isin(self._all_groups, self._all_groups[held_out]))

    def all_roles(self) -> Array:
        roles = np.full(self._large.rows, "unlabelled")
        roles[self._labelled] = np.where(
            np.isin(self._labelled, self.open_rows(0)), "fit", "held out"
        )
        roles[self._sampled] = self.split.roles()
        return roles

    def _steps(self, method: Method, needs: str | None, rows: Array) -> Iterator[Step]:
        assert isinstance(method, ClosedForm)
        self._callbacks.stage(f"Streaming {self._large.rows:,} rows")
        is_excluded = np.isin(np.arange(self._large.rows), rows, invert=True)
        columns, within = self._all_concepts, self.within and self._all_task
        if within:
            is_excluded |= ~labelled_rows([*columns, within])
            known = [column.take(~is_excluded) for column in columns]
            gaps = gaps_within(known, within.take(~is_excluded), self._large.stream.dimensions)[0]
            positions = np.cumsum(~is_excluded) - 1
            columns = (*(gap.take(positions) for gap in gaps), within)
            method.set_params(kind=[column.kind for column in columns])

        def labelled(batch: Array, vectors: Array) -> tuple[Array, pd.DataFrame, Array | None]:
            labels = pd.concat([labels_of([column], batch) for column in columns], axis=1)
            labels[is_excluded[batch]] = np.nan
            task = self._all_task.take(batch).as_labels() if needs and self._all_task else None
            return vectors, labels, task

        yield step_on_batches(
            method, starmap(labelled, self._batches()), within.name if within else None
        )

    def split_notes(self) -> Iterator[str]:
        fit_rows = self.fit_row_count()
        yield Advice(
            "The file was streamed, which means that it was read in batches. The eraser was "
            f"trained on {fit_rows:,} rows, and audited on a sample of {len(self._sampled):,} "
            "rows. To audit more rows, load a larger sample into memory.",
            sample=None,
        )
        if len(self.split.rows("fit")) < fit_rows:
            yield (
                "The linear probe that learns from the eraser's training rows saw only those in "
                "the sample, so its score is not exactly at chance."
            )
        yield from (f"In the sample: {note}" for note in super().split_notes())

    def run(
        self, source: Source, callbacks: Callbacks | None = None, *, panel: bool = True
    ) -> Result:
        report = super().run(source, callbacks, panel=panel)
        return replace(report, question=self._asked, all_rows=self._large.rows)
