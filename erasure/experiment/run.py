"""Fit a method on the fit rows, and audit it on the others."""

import copy
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from erasure.dataset import Dataset
from erasure.dataset.concept import Concept, labelled_rows
from erasure.dataset.split import Split, row_digests
from erasure.eraser import Eraser
from erasure.errors import InputError, counted, quoted
from erasure.experiment.callbacks import Callbacks
from erasure.experiment.question import MethodChoice, Question
from erasure.experiment.result import Fit, Result
from erasure.io.stream import LargeData
from erasure.methods.base import Method, steps_on_rows
from erasure.methods.problem import Step
from erasure.methods.registry import method_info
from erasure.metrics.auditor import Auditor
from erasure.metrics.verdict import verdict, warnings_for
from erasure.moments.sample import Sample
from erasure.utils.arrays import Array
from erasure.utils.memo import remembered


def rows_with_every_label(concepts: Sequence[Concept]) -> Array:
    if not len(rows := np.flatnonzero(labelled_rows(concepts))):
        raise InputError("No row carries every concept's label. Erase them one by one.")
    return rows


def labels_of(concepts: Sequence[Concept], rows: Array) -> pd.DataFrame:
    return pd.DataFrame({concept.name: concept.take(rows).as_labels() for concept in concepts})


class Experiment:
    """One data set, one question, one split. Another with the same two shares its before scores."""

    def __init__(self, data: Dataset, question: Question) -> None:
        self.data = data
        self.source: Dataset | LargeData = data  # all the rows, where `data` is only a sample
        self.question = question
        self.concepts, self.task, self.split, self.auditor = remembered(
            data, question.plain(), self._prepare
        )

    def _prepare(self) -> tuple[tuple[Concept, ...], Concept | None, Split, Auditor]:
        concepts, task = self.question.read(self.data)
        rows_with_every_label(concepts)
        split = Split.of(concepts, self._groups(), self.question.seed)
        return concepts, task, split, Auditor(self.data.vectors, concepts, task, split)

    def _groups(self) -> Array:
        return self.question.groups(row_digests(self.data.vectors), self.data.columns)

    def _open_rows(self, rotation: int) -> Array:
        return self.split.open_rows(rotation)

    def all_roles(self) -> Array:
        return self.split.roles()

    def about(self, concept: Concept) -> "Experiment":
        """For refitting on one of the concepts alone, with the same split."""
        narrowed = copy.copy(self)
        narrowed.concepts = (concept,)
        narrowed.question = replace(self.question, concepts=(concept.name,))
        return narrowed

    def run(self, choice: MethodChoice, callbacks: Callbacks | None = None) -> Result:
        callbacks = callbacks or Callbacks()
        if choice.saved:
            eraser, cautions = choice.saved.matched_to(self.data)
            fit, erasers = self._as_fit(eraser), [eraser for _ in self.split.rotations]
        else:
            (fit, erasers), cautions = self._fit_each_rotation(choice, callbacks), []
        audit = self.auditor.audit(
            erasers,
            callbacks.stage,
            lambda found: callbacks.early(fit.eraser, [verdict(c, fit.gap_left) for c in found]),
        )
        dimensions = self.data.vectors.shape[1]
        warnings = cautions + warnings_for(audit, fit.gap_left, dimensions, self._fit_rows())
        notes = (*fit.notes, *self._split_notes())
        roles = self.split.roles()
        return Result(self.data, self.question, choice, fit, audit, roles, notes, tuple(warnings))

    def _fit_rows(self) -> int:
        return int((self.all_roles() == "fit").sum())

    def _fit_each_rotation(
        self, choice: MethodChoice, callbacks: Callbacks
    ) -> tuple[Fit, list[Eraser]]:
        callbacks.stage(f"Fitting {method_info(choice.method).title}")
        fit = self._fit(choice, self._open_rows(0), callbacks.step)
        erasers = [fit.eraser]
        for turn in self.split.rotations[1:]:
            callbacks.stage(f"Rotating the rows' roles, {turn} of {len(self.split.rotations) - 1}")
            erasers.append(self.refit(choice, self._open_rows(turn), callbacks, like=fit))
        return fit, erasers

    def _as_fit(self, saved: Eraser) -> Fit:
        rows = self.split.rows("fit")
        sample = Sample(self.data.vectors, [c.take(rows).targets() for c in self.concepts], rows)
        note = (
            "The eraser was loaded, not fitted: here the fit rows only train a probe. If it was "
            "fitted on some of these rows, the audit flatters it."
        )
        return Fit(saved, sample.gap_left(saved), 0, "loaded", 0.0, (note,))

    def refit(
        self, choice: MethodChoice, rows: Array, callbacks: Callbacks, like: Fit | None = None
    ) -> Eraser:
        """Fit on other rows; if `like` was stopped early, for as many rounds."""
        last_round = like.rounds if like and like.stop_reason == "stopped" else np.inf

        def go_on(step: Step) -> bool:
            callbacks.check()
            return step.round < last_round

        return self._fit(choice, rows, go_on).eraser

    def refit_on_all_rows(self, choice: MethodChoice, callbacks: Callbacks | None = None) -> Eraser:
        """Uses every label, and so cannot be audited."""
        eraser = self.refit(choice, np.arange(len(self.source.columns)), callbacks or Callbacks())
        return replace(eraser, metadata={**eraser.metadata, "audited": False})

    def _method(self, choice: MethodChoice) -> Method:
        return method_info(choice.method).build(
            choice.settings,
            rank=choice.rank,
            kind=[concept.kind for concept in self.concepts],
            task_kind=self.task.kind if self.task else "auto",
            random_state=self.question.seed,
        )

    def _described(self, eraser: Eraser) -> Eraser:
        metadata = {
            **eraser.metadata,
            "encoder": self.data.encoder,
            "concepts": self.question.concepts,
            "label_columns": self.question.columns,
            "dimension_names": self.data.dimension_names,
            "audited": True,
        }
        return replace(eraser, metadata=metadata)

    def _steps(self, method: Method, needs: str | None, rows: Array) -> Iterator[Step]:
        given = {needs: self._needed(needs, rows)} if needs else {}
        labels = labels_of(self.concepts, rows)
        return steps_on_rows(method, self.data.vectors, rows, labels, **given)

    def _fit(self, choice: MethodChoice, rows: Array, go_on: Callable[[Step], bool]) -> Fit:
        method = self._method(choice)
        seconds, started = 0.0, time.perf_counter()
        for step in self._steps(method, method_info(choice.method).needs, rows):
            seconds += time.perf_counter() - started
            if step.best:
                best = step
            if not go_on(step):
                break
            started = time.perf_counter()
        eraser = self._described(best.eraser)
        reason = step.stop_reason or "stopped"
        return Fit(eraser, best.gap_left, step.round, reason, seconds, step.notes)

    def _needed(self, what: str, rows: Array) -> Array:
        """The task's labels or the pairs, for these rows."""
        if what == "pairs":
            return _pairs(self.data, self.question.pairs or self.question.group, rows)
        if self.task is None:
            raise InputError("SPLINCE needs a task to keep. Choose a task column (--task).")
        return self.task.take(rows).as_labels()

    def _split_notes(self) -> Iterator[str]:
        split = self.split
        fit, probe, test = (len(split.rows(role)) for role in ("fit", "probe", "test"))
        note = f"The split has {fit:,} fit, {probe:,} probe and {test:,} test rows"
        unlabelled = int((~split.labelled).sum())
        yield (
            f"{note}, beside {counted(unlabelled, 'unlabelled row')}." if unlabelled else f"{note}."
        )
        if len(split.rotations) > 1:
            yield (
                "Rows are few, so the roles were rotated four ways and the test rows pooled. The "
                "eraser shown is the first split's."
            )


def _pairs(data: Dataset, column: str | None, rows: Array) -> Array:
    if column is None:
        raise InputError(
            "Pair PCA needs pairs of rows, such as he and she. Choose a column in which the two "
            "rows of a pair share a value (--pairs)."
        )
    values = data.column(column).iloc[rows]
    pairs = [both for both in values.groupby(values).indices.values() if len(both) == 2]
    if not pairs:
        raise InputError(
            f"No value of {quoted(column)} is shared by exactly two fit rows, so there are no "
            "pairs. Choose another column, or add pairs."
        )
    return np.array(pairs)
