"""Fit a method on its training rows, and audit it on the held-out rows."""

import copy
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from erasure.dataset.concept import Concept
from erasure.dataset.task import residualize
from erasure.eraser.base import BaseEraser, Erasure, described
from erasure.experiment.callbacks import Callbacks, SilentCallbacks
from erasure.experiment.checks import all_notes, all_warnings, as_saved, completed_audit
from erasure.experiment.fitting import build_method, fit_steps, with_provenance
from erasure.experiment.question import Question
from erasure.experiment.result import Fit, Result
from erasure.experiment.setup import Setup
from erasure.experiment.source import ExternalErasure, MethodChoice, SavedEraser, Source
from erasure.methods.base import Method
from erasure.methods.problem import Step
from erasure.metrics.warning import AuditWarning
from erasure.moments.sample import Sample
from erasure.utils.arrays import Array


def _limit_rounds(like: Fit | None, callbacks: Callbacks) -> Callable[[Step], bool]:
    """Return a step callback that stops at the same round as `like`, if that was stopped early."""
    last_round = like.rounds if like and like.stop_reason == "stopped" else np.inf

    def should_continue(step: Step) -> bool:
        callbacks.check()
        return step.round < last_round

    return should_continue


class Experiment(Setup):
    """Fits erasers on the split's training rows, and audits them on the other rows."""

    def _seeded(self, seed: int) -> Question:
        """Return the question for another seed, keeping the choice to erase within the task."""
        within_task = self.link.is_within if self.link else None
        return replace(self.question, seed=seed, within_task=within_task)

    def _with_seed(self, seed: int) -> "Experiment":
        return Experiment(self.data, self._seeded(seed))

    def about(self, concept: Concept) -> "Experiment":
        """Return a copy for refitting on one of the concepts alone, with the same split."""
        narrowed = copy.copy(self)
        narrowed.concepts = (concept,)
        narrowed.question = replace(self.question, concepts=(concept.name,))
        return narrowed

    def run(
        self, source: Source, callbacks: Callbacks | None = None, *, panel: bool = True
    ) -> Result:
        """Fit and audit the erasure with every seed. Every audit goes through this method.

        The result's eraser and plots come from the first seed. If `panel` is false, the kernel
        probe is the only non-linear probe.
        """
        callbacks, question = callbacks or Callbacks(), self.question
        result, repeats = self._run_once(source, callbacks, panel), []
        for run in range(1, question.seeds):
            silent = SilentCallbacks(callbacks, f"Seed {run + 1} of {question.seeds}")
            experiment = self._with_seed((question.seed + run) % 2**32)
            repeats.append(experiment._run_once(source, silent, panel, like=result.fitted).audit)
        return replace(result, repeats=tuple(repeats))

    def _run_once(
        self, source: Source, callbacks: Callbacks, panel: bool, like: Fit | None = None
    ) -> Result:
        """Fit and audit with one seed. If the fit `like` was stopped early, stop as early."""
        fit, eraser, first_erasure, warnings = self._erase_first(source, callbacks, like)
        erasures = self.every_rotation(source, first_erasure, fit, callbacks)
        audit = self.auditor.measure(
            erasures,
            callbacks.stage,
            partial(callbacks.early, first_erasure),
            panel=panel,
            fitted_here=source.is_fitted_here,
            as_saved=as_saved(self, erasures),
        )
        concepts = [completed_audit(self, c, source, erasures, panel) for c in audit.concepts]
        audit = replace(audit, concepts=tuple(concepts))
        return Result(
            self.data,
            self.question,
            source,
            self.split,
            fit,
            eraser,
            first_erasure,
            audit,
            tuple(all_notes(self, source, fit, audit)),
            (*warnings, *all_warnings(self, source, fit, first_erasure, audit)),
            link=self.link,
            made_by=self,
        )

    def _erase_first(
        self, source: Source, callbacks: Callbacks, like: Fit | None
    ) -> tuple[Fit | None, Any, Erasure, list[AuditWarning]]:
        """Fit or load the erasure for the first fold.

        Return the `Fit` (None if the eraser is not one of ours), the map itself, the form in which
        the audit applies it, and any warnings.
        """
        if isinstance(source, ExternalErasure):
            return None, *source.apply(self.open_rows(0), self.question.seed), []
        if isinstance(source, SavedEraser):
            eraser, warnings = source.matched_to(self.data)
            warnings += source.other_concept(self.question.concepts)
            rows = self.split.rows("fit")
            rows = rows[self.within.labelled[rows]] if self.within else rows
            targets = [concept.take(rows).targets() for concept in self.concepts]
            if self.within:
                targets = [residualize(self.within.take(rows), target) for target in targets]
            gap_left = Sample(self.data.vectors, targets, rows).gap_left(eraser)
            return Fit(eraser, gap_left, 0, "loaded", 0.0, ()), eraser, eraser, warnings
        callbacks.stage(f"Fitting {source.title}")
        should_continue = _limit_rounds(like, callbacks) if like else callbacks.step
        fit = self.fit(source, self.open_rows(0), should_continue)
        return fit, fit.eraser, fit.eraser, []

    def every_rotation(
        self, source: Source, first: Erasure, like: Fit | None, callbacks: Callbacks
    ) -> list[Erasure]:
        """Return one erasure for each fold, starting with `first`.

        The erasure is fitted again on each further fold's training rows. One that was fitted
        elsewhere is reused.
        """
        erasures, folds = [first], self.split.rotations
        for fold in folds[1:]:
            callbacks.stage(f"Cross-validating: fold {fold + 1} of {len(folds)}")
            rows = self.open_rows(fold)
            if isinstance(source, MethodChoice):
                erasures.append(self.refit(source, rows, callbacks, like))
            elif isinstance(source, ExternalErasure) and source.is_fitted_here:
                erasures.append(source.apply(rows, self.question.seed)[1])
            else:
                erasures.append(first)
        return erasures

    def refit(
        self, choice: MethodChoice, rows: Array, callbacks: Callbacks, like: Fit | None = None
    ) -> BaseEraser:
        """Fit the method on `rows`, for no more rounds than `like` if that was stopped early."""
        return self.fit(choice, rows, _limit_rounds(like, callbacks)).eraser

    def refit_on_all_rows(
        self, choice: MethodChoice, callbacks: Callbacks | None = None
    ) -> BaseEraser:
        """Fit the method on every row. No rows are held out, so the eraser cannot be audited."""
        eraser = self.refit(choice, np.arange(len(self.rows.columns)), callbacks or Callbacks())
        return described(eraser, {"audited": False})

    def _steps(self, method: Method, needs: str | None, rows: Array) -> Iterator[Step]:
        return fit_steps(self, method, needs, rows)

    def fit(
        self, choice: MethodChoice, rows: Array, should_continue: Callable[[Step], bool]
    ) -> Fit:
        """Run the method's rounds while `should_continue` allows, and keep its best eraser."""
        method = build_method(self, choice)
        seconds, started = 0.0, time.perf_counter()
        for step in self._steps(method, choice.info.needs, rows):
            seconds += time.perf_counter() - started
            if step.best:
                best = step
            if not should_continue(step):
                break
            started = time.perf_counter()
        eraser = with_provenance(self, best.eraser)
        reason = step.stop_reason or "stopped"
        return Fit(eraser, best.gap_left, step.round, reason, seconds, step.notes)
