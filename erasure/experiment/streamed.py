"""Fit a closed form on a file too large to hold, and audit it on a sample."""

import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from erasure.dataset.concept import labelled_rows
from erasure.dataset.split import FEW_ROWS, row_digests, stratified_sample
from erasure.eraser import Eraser
from erasure.errors import InputError
from erasure.experiment.callbacks import Callbacks
from erasure.experiment.question import MethodChoice, Question
from erasure.experiment.result import Fit, Result
from erasure.experiment.run import NO_ROW_WITH_EVERY_LABEL, Experiment
from erasure.io.stream import LargeData
from erasure.methods.closed_form import ClosedForm
from erasure.methods.registry import method_info
from erasure.moments import Moments
from erasure.utils.arrays import Array

AUDITED_VALUES = 20_000_000
_SECONDS_BETWEEN_LINES = 5


class StreamedExperiment(Experiment):
    """Its `data` is the sample. The eraser sees every row but the sample's probe and test rows,
    their groups and their duplicates."""

    def __init__(self, large: LargeData, question: Question, callbacks: Callbacks) -> None:
        self.large = large
        self._all_concepts, self._all_task = question.read_columns(large.columns)
        labelled = np.flatnonzero(labelled_rows(self._all_concepts))
        if not len(labelled):
            raise InputError(NO_ROW_WITH_EVERY_LABEL)
        count = min(len(labelled), max(FEW_ROWS, AUDITED_VALUES // large.dimensions))
        chosen = stratified_sample([c.take(labelled) for c in self._all_concepts], count)
        self._sampled = labelled[chosen]
        callbacks.stage("Drawing a sample for the audit")
        kinds = tuple(concept.kind for concept in self._all_concepts)
        task_kind = self._all_task.kind if self._all_task else "auto"
        self._asked = question
        super().__init__(
            large.take(self._sampled), replace(question, kinds=kinds, task_kind=task_kind)
        )
        self.all_roles = np.full(large.rows, "unlabelled")
        self.all_roles[labelled] = "fit"

    def _batches(self, callbacks: Callbacks) -> Iterator[tuple[Array, Array]]:
        told_at = time.monotonic()
        for rows, vectors in self.large.batches():
            if time.monotonic() - told_at > _SECONDS_BETWEEN_LINES:
                callbacks.stage(f"Read {rows[0]:,} of {self.large.rows:,} rows")
                told_at = time.monotonic()
            yield rows, vectors

    def _fit_stream(
        self, choice: MethodChoice, closed: Array, callbacks: Callbacks
    ) -> tuple[Fit, Array]:
        """Without the sample's `closed` rows and their kin. Also says which rows it left out."""
        method, started = self._method(choice), time.perf_counter()
        assert isinstance(method, ClosedForm)
        left_out, digests = (
            np.zeros(self.large.rows, bool),
            set(row_digests(self.data.vectors[closed])),
        )
        for name in filter(None, (self.question.group, self.question.pairs)):
            left_out |= (
                self.large.column(name)
                .isin(self.data.column(name).iloc[closed].dropna())
                .to_numpy()
            )
        total: Moments | None = None
        for rows, vectors in self._batches(callbacks):
            if digests:
                left_out[rows] |= [digest in digests for digest in row_digests(vectors)]
            labels = pd.DataFrame({c.name: c.take(rows).as_labels() for c in self._all_concepts})
            labels[left_out[rows]] = np.nan
            task = self._all_task.take(rows).as_labels() if self._all_task else None
            moments = method.moments_of(
                vectors, labels, task if method_info(choice.method).needs else None
            )
            total = moments if total is None else total + moments
        assert total is not None
        method.fit_moments(total)
        seconds, notes = time.perf_counter() - started, tuple(method.notes_)
        eraser = self._described(method.eraser_)
        return Fit(eraser, method.gap_left_, 1, str(method.stop_reason_), seconds, notes), left_out

    def _fit_each_rotation(
        self, choice: MethodChoice, callbacks: Callbacks
    ) -> tuple[Fit, list[Eraser]]:
        callbacks.stage(f"Fitting on a stream of {self.large.rows:,} rows")
        fits = [
            self._fit_stream(
                choice, np.r_[self.split.rows("probe", t), self.split.rows("test", t)], callbacks
            )
            for t in self.split.rotations
        ]
        self.all_roles[fits[0][1] & (self.all_roles == "fit")] = "held out"
        self.all_roles[self._sampled] = self.split.roles()
        return fits[0][0], [fit.eraser for fit, _ in fits]

    def _fit_rows(self) -> int:
        return int((self.all_roles == "fit").sum())

    def _split_notes(self) -> Iterator[str]:
        yield (
            f"The file was streamed: the eraser was fitted on {self._fit_rows():,} rows, and "
            f"audited on a sample of {len(self._sampled):,}."
        )
        if len(self.split.rows("fit")) < self._fit_rows():
            yield "The same-rows probe saw only the sample, so it is not exactly at chance."
        yield from (f"In the sample: {note}" for note in super()._split_notes())

    def run(self, choice: MethodChoice, callbacks: Callbacks | None = None) -> Result:
        return replace(
            super().run(choice, callbacks), question=self._asked, all_rows=self.large.rows
        )

    def refit_on_all_rows(self, choice: MethodChoice, callbacks: Callbacks | None = None) -> Eraser:
        eraser = self._fit_stream(choice, np.empty(0, int), callbacks or Callbacks())[0].eraser
        return replace(eraser, metadata={**eraser.metadata, "audited": False})
