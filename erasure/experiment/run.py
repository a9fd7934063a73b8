"""Fit a method on the fit rows, and audit it on the others."""

import copy
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone

from erasure.dataset import Dataset
from erasure.dataset.concept import Concept, labelled_rows
from erasure.dataset.mending import row_numbers
from erasure.dataset.split import Split, holds_role_codes, read_roles
from erasure.dataset.task import beyond, span, with_unlabelled_class, without_task_differences
from erasure.eraser import Eraser
from erasure.eraser.base import BaseEraser, Erasure, SavedRows, described
from erasure.eraser.repainting import NO_MATCH, Repainting
from erasure.errors import InputError, counted
from erasure.experiment.callbacks import Callbacks, Quiet
from erasure.experiment.carried import carried_notes, carried_warnings
from erasure.experiment.findings import findings
from erasure.experiment.question import Question
from erasure.experiment.record import AUDIT_KEY, audit_record
from erasure.experiment.result import Fit, Result
from erasure.experiment.source import MethodChoice, Outside, SavedEraser, Source
from erasure.experiment.splitting import pairs_among, row_identities, split_rows
from erasure.io.numbers import rounded_to
from erasure.io.stream import LargeData
from erasure.methods.base import Method, steps_on_rows
from erasure.methods.problem import Step
from erasure.methods.quiet import LinearMethod
from erasure.metrics.advice import Circumstances, warnings_for
from erasure.metrics.auditor import Auditor, Names
from erasure.metrics.coverage import rows_not_audited
from erasure.metrics.evenness import uneven_edit
from erasure.metrics.measurements import RESCALED, ConceptAudit, MoveAudit, Score, TaskLink
from erasure.metrics.moves import audit_move
from erasure.metrics.verdict import progress_sentence
from erasure.metrics.warning import AuditWarning
from erasure.moments.sample import Sample
from erasure.utils.arrays import Array, sampled_rows
from erasure.utils.limits import MOST_QUIET_DIMENSIONS
from erasure.utils.memo import remembered

_MOST_IMAGES_COMPARED = 600
_UNKNOWN_FIT_ROWS = AuditWarning(
    "unknown-fit-rows",
    "The audit cannot know which rows this erasure was fitted on. If probe or test rows were among "
    "them, the scores flatter it. To tell it, give each row's role.",
    split=None,
)


def rows_with_every_label(concepts: Sequence[Concept]) -> Array:
    if not len(rows := np.flatnonzero(labelled_rows(concepts))):
        raise InputError("No row carries every concept's label. Erase them one by one.")
    return rows


def labels_of(concepts: Sequence[Concept], rows: Array) -> pd.DataFrame:
    return pd.DataFrame({concept.name: concept.take(rows).as_labels() for concept in concepts})


def _as_long_as(like: Fit | None, callbacks: Callbacks) -> Callable[[Step], bool]:
    """If that fit was stopped early, another goes on for as many rounds."""
    last_round = like.rounds if like and like.stop_reason == "stopped" else np.inf

    def go_on(step: Step) -> bool:
        callbacks.check()
        return step.round < last_round

    return go_on


def _with_record(report: Result) -> Result:
    """An eraser that was fitted here carries its audit."""
    if not (report.fitted and report.source.is_fitted_here):
        return report
    eraser = described(report.fit.eraser, {AUDIT_KEY: audit_record(findings(report))})
    return replace(report, fitted=replace(report.fit, eraser=eraser), eraser=eraser)


class _Prepared(NamedTuple):
    concepts: tuple[Concept, ...]
    task: Concept | None
    link: TaskLink | None
    split: Split
    warnings: tuple[AuditWarning, ...]
    auditor: Auditor


class Experiment:
    """One data set, one question, one split. Another with the same two shares its before scores."""

    _holds_all_rows = True  # if not, more rows in the file would not reach the audit

    def __init__(self, data: Dataset, question: Question) -> None:
        self.data = data
        self.rows: Dataset | LargeData = data  # all the rows, where `data` is only a sample
        self.question = question
        prepared = remembered(data, replace(question.plain(), seeds=1), self._prepare)
        self.concepts, self.task, self.link, self.split, self._split_warnings, self.auditor = (
            prepared
        )
        self.within = self.task if self.link and self.link.is_within else None

    def _prepare(self) -> _Prepared:
        data, question = self.data, self.question
        concepts, task = question.read(data)
        rows_with_every_label(concepts)
        names = Names(data.dimension_names, self._row_numbers())
        split, warnings = split_rows(data, question, concepts, self._groups(), names.rows)
        link = question.link(concepts, task, split.rows("fit"))
        given = names, self._matches(), bool(link and link.is_within)
        auditor = Auditor(data.vectors, concepts, task, split, question.seed, *given)
        return _Prepared(concepts, task, link, split, warnings, auditor)

    def _matches(self) -> Array | None:
        """Number the groups that the user gave, in which search should find a row's match."""
        name = self.question.group or self.question.pairs
        return pd.factorize(self.data.columns[name])[0] if name else None

    def plain_auditor(self, split: Split) -> Auditor:
        """Return an auditor for another split, whose probes do not look within the task."""
        names = Names(self.data.dimension_names, self._row_numbers())
        labels, seed = (self.concepts, self.task), self.question.seed
        return Auditor(self.data.vectors, *labels, split, seed, names, self._matches())

    @property
    def span(self) -> int:
        return span(self.concepts, self.within, self.data.vectors.shape[1])

    def _seeded(self, seed: int) -> Question:
        """Every seed answers the first one's question."""
        return replace(
            self.question, seed=seed, within_task=bool(self.within) if self.task else None
        )

    def _with_seed(self, seed: int) -> "Experiment":
        return Experiment(self.data, self._seeded(seed))

    def _row_numbers(self) -> Array:
        return row_numbers(self.data)

    def _groups(self) -> Array:
        return self.question.groups(row_identities(self.data), self.data.columns)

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

    def run(
        self, source: Source, callbacks: Callbacks | None = None, *, panel: bool = True
    ) -> Result:
        """Every audit is made here. The report's eraser and pictures are the first seed's."""
        callbacks, question = callbacks or Callbacks(), self.question
        report, repeats = self._run_once(source, callbacks, panel), []
        for run in range(1, question.seeds):
            quiet = Quiet(callbacks, f"Seed {run + 1} of {question.seeds}")
            again = self._with_seed((question.seed + run) % 2**32)
            repeats.append(again._run_once(source, quiet, panel, like=report.fitted).audit)
        return _with_record(replace(report, repeats=tuple(repeats)))

    def _run_once(
        self, source: Source, callbacks: Callbacks, panel: bool, like: Fit | None = None
    ) -> Result:
        fit, made, first, cautions = self._erase_first(source, callbacks, like)
        erasures = self.every_rotation(source, first, fit, callbacks)
        audit = self.auditor.measure(
            erasures,
            callbacks.stage,
            lambda found: callbacks.early(first, [progress_sentence(c) for c in found]),
            panel=panel,
            fitted_here=source.is_fitted_here,
            as_saved=self._as_saved(erasures),
        )
        concepts = [self._completed(c, source, erasures, panel) for c in audit.concepts]
        audit = replace(audit, concepts=tuple(concepts))
        if not (source.is_fitted_here or self.split.given):
            cautions.append(_UNKNOWN_FIT_ROWS)
        cautions += self._uneven_edit(first)
        cautions += warnings_for(audit, self._circumstances(source, fit))
        own_notes = fit.notes if fit else source.notes if isinstance(source, Outside) else ()
        notes = [*own_notes, *self._split_notes(), *carried_notes(self.data, self.question, source)]
        if audit.edit_size is None:
            notes.append("The edit's size is left out: it needs equal widths before and after.")
        return Result(
            self.data,
            self.question,
            source,
            self.split,
            fit,
            made,
            first,
            audit,
            tuple(notes),
            tuple(cautions),
            link=self.link,
        )

    def _completed(
        self, concept: ConceptAudit, source: Source, erasures: Sequence[Erasure], panel: bool
    ) -> ConceptAudit:
        """Add what the auditor cannot know, because it sees only the vectors and the split."""
        not_audited, uncovered = self._rows_not_audited(concept.name)
        carried = carried_warnings(self.data, self.question, source, self.split, concept.name)
        return replace(
            concept,
            doubts=(*self._split_warnings, *uncovered, *concept.doubts, *carried),
            at_unit_length=self._at_unit_length(concept, erasures) if panel else None,
            rows_to_settle=concept.rows_to_settle if self._holds_all_rows else 0,
            rows_not_audited=not_audited,
            move=self._move(erasures) if panel else None,
        )

    def _as_saved(self, erasures: Sequence[Erasure]) -> list[Erasure]:
        """Return the erasures with the clipping or rounding of the file that the rows go into."""
        canvas, original = self.data.canvas, self.data.origin.original
        number_type = original and original.template and original.template.number_type
        erasers = [erasure for erasure in erasures if isinstance(erasure, BaseEraser)]
        if canvas:
            return [SavedRows(eraser, canvas.as_saved) for eraser in erasers]
        if number_type:
            rounding = partial(rounded_to, number_type=number_type)
            return [SavedRows(eraser, rounding) for eraser in erasers]
        return []

    def _uneven_edit(self, erasure: Erasure) -> list[AuditWarning]:
        if not (self.data.canvas and isinstance(erasure, Eraser)):
            return []
        rows = self.split.held_out()
        before = self.data.vectors[rows[sampled_rows(len(rows), _MOST_IMAGES_COMPARED)]]
        warning = uneven_edit(self.data.canvas, before, erasure(before))
        return [warning] if warning else []

    def _move(self, erasures: Sequence[Erasure]) -> MoveAudit | None:
        first, (concept, *others) = erasures[0], self.concepts
        if not isinstance(first, BaseEraser) or others or first.target not in concept.classes:
            return None
        as_shown = self._as_saved(erasures) or erasures
        move = audit_move(self.auditor, concept, str(first.target), as_shown, self.data.canvas)
        if move and isinstance(first, Repainting):
            return replace(move, unmatched=first.outcomes(self.data.vectors).count(NO_MATCH))
        return move

    def _all_labels(self) -> tuple[Sequence[Concept], Concept | None, Array]:
        """Return the concepts, the task and the row numbers, also of rows outside a sample."""
        return self.concepts, self.task, self._row_numbers()

    def _rows_not_audited(self, name: str) -> tuple[int, list[AuditWarning]]:
        concepts, task, numbers = self._all_labels()
        has_role = np.ones(len(numbers), bool)
        if self.question.split:
            has_role = read_roles(self.rows.columns[self.question.split]) != "unused"
        concept = next(concept for concept in concepts if concept.name == name)
        return rows_not_audited(concept, concepts, task if self.within else None, has_role, numbers)

    def _circumstances(self, source: Source, fit: Fit | None) -> Circumstances:
        dimensions, rows = self.data.vectors.shape[1], self._fit_rows()
        if not (fit and isinstance(source, MethodChoice)):
            return Circumstances(None, dimensions, rows, False, False)
        method = self._method(source)
        is_loud_only = getattr(method, "drop_quiet", True)
        can_drop = not is_loud_only and dimensions <= MOST_QUIET_DIMENSIONS and self._holds_all_rows
        can_drop = can_drop and not self.data.canvas  # a plain projection distorts dark faces
        can_go_within = method._needs_labels and bool(self.task) and not self.within
        return Circumstances(fit.gap_left, dimensions, rows, can_drop, can_go_within)

    def _at_unit_length(self, found: ConceptAudit, erasures: Sequence[Erasure]) -> Score | None:
        """A model that is baked from this eraser says what cosine search would leak."""
        is_bakeable = "text" in self.data.origin.options and isinstance(erasures[0], Eraser)
        if RESCALED in found.probes or not is_bakeable:
            return None
        concept = next(c for c in self.auditor.concepts if c.name == found.name)
        return self.auditor.probe(concept, RESCALED, erasures)

    def _fit_rows(self) -> int:
        return int((self.all_roles() == "fit").sum())

    def _erase_first(
        self, source: Source, callbacks: Callbacks, like: Fit | None
    ) -> tuple[Fit | None, Any, Erasure, list[AuditWarning]]:
        """The fit, if the eraser is ours; the map; how the audit sees it; and what to warn of."""
        if isinstance(source, Outside):
            return None, *source.apply(self._open_rows(0), self.question.seed), []
        if isinstance(source, SavedEraser):
            eraser, cautions = source.matched_to(self.data)
            cautions += source.other_concept(self.question.concepts)
            rows = self.split.rows("fit")
            rows = rows[self.within.labelled[rows]] if self.within else rows
            targets = [concept.take(rows).targets() for concept in self.concepts]
            if self.within:
                targets = [beyond(self.within.take(rows), own) for own in targets]
            gap_left = Sample(self.data.vectors, targets, rows).gap_left(eraser)
            return Fit(eraser, gap_left, 0, "loaded", 0.0, ()), eraser, eraser, cautions
        callbacks.stage(f"Fitting {source.title}")
        go_on = _as_long_as(like, callbacks) if like else callbacks.step
        fit = self._fit(source, self._open_rows(0), go_on)
        return fit, fit.eraser, fit.eraser, []

    def every_rotation(
        self, source: Source, first: Erasure, like: Fit | None, callbacks: Callbacks
    ) -> list[Erasure]:
        """Erase again from each further rotation's fit rows. An erasure that came ready stays."""
        erasures, rotations = [first], self.split.rotations
        for rotation in rotations[1:]:
            callbacks.stage(f"Rotating the rows' roles, {rotation} of {len(rotations) - 1}")
            rows = self._open_rows(rotation)
            if isinstance(source, MethodChoice):
                erasures.append(self.refit(source, rows, callbacks, like))
            elif isinstance(source, Outside) and source.is_fitted_here:
                erasures.append(source.apply(rows, self.question.seed)[1])
            else:
                erasures.append(first)
        return erasures

    def refit(
        self, choice: MethodChoice, rows: Array, callbacks: Callbacks, like: Fit | None = None
    ) -> BaseEraser:
        return self._fit(choice, rows, _as_long_as(like, callbacks)).eraser

    def refit_on_all_rows(
        self, choice: MethodChoice, callbacks: Callbacks | None = None
    ) -> BaseEraser:
        """Uses every label, and so cannot be audited."""
        eraser = self.refit(choice, np.arange(len(self.rows.columns)), callbacks or Callbacks())
        return described(eraser, {"audited": False})

    def _method(self, choice: MethodChoice) -> Method:
        if choice.instance is not None:
            return self._copy_of(choice.instance).set_params(**choice.settings)
        return choice.info.build(
            choice.settings,
            rank=choice.rank,
            kind=[concept.kind for concept in self.concepts],
            task_kind=self.task.kind if self.task else "auto",
            random_state=self.question.seed,
        )

    def _copy_of(self, instance: Method) -> Method:
        """Its own seed moves with the question's, so that every run draws anew."""
        method: Method = clone(instance)
        own = method.get_params()
        settings: dict[str, Any] = {"kind": [concept.kind for concept in self.concepts]}
        if self.task:
            settings["task_kind"] = self.task.kind
        if isinstance(seed := own.get("random_state"), Integral):
            settings["random_state"] = (int(seed) + self.question.seed) % 2**32
        return method.set_params(**settings)

    def _described(self, eraser: BaseEraser) -> BaseEraser:
        metadata: dict[str, Any] = {
            "encoder": self.data.encoder,
            "concepts": self.question.concepts,
            "label_columns": self.question.columns,
            "dimension_names": self.data.dimension_names,
            "audited": True,
        }
        if encoding := self.data.origin.encoding:
            metadata |= encoding.as_metadata()
        if spec := self.data.origin.spec:
            metadata |= spec.as_metadata()
        if "layer" in self.data.origin.options:
            metadata["layer"] = self.data.origin.options["layer"]
        return described(eraser, metadata)

    def _steps(self, method: Method, needs: str | None, rows: Array) -> Iterator[Step]:
        given: dict[str, Any] = {}
        if needs == "pairs":
            pairs = pairs_among(self.data, self.question, rows)
            rows = np.union1d(rows, pairs)
            given["pairs"] = np.searchsorted(rows, pairs)
        elif needs == "pictures":
            given |= {
                "canvas": self.data.canvas,
                "groups": self.split.groups,
                "all_labels": self.concepts[0],
            }
        elif needs and not self.task:
            raise InputError("SPLINCE needs a task to keep. Choose a task column.", task=None)
        vectors, concepts = self.data.vectors, [c.take(rows) for c in self.concepts]
        labels = labels_of(self.concepts, rows)
        if self.task:
            task = self.task.take(rows)
            is_kept = getattr(method, "keep_task", False) or getattr(method, "drop_quiet", False)
            if needs == "task" or is_kept:
                given["task"] = pd.Series(task.as_labels(), name=task.name)
            if self.within and method._needs_labels and needs != "pictures":
                within = task
                if isinstance(method, LinearMethod):  # the others also compare the classes' shapes
                    within = with_unlabelled_class(concepts, task)
                if within is not task:
                    vectors = without_task_differences(vectors[rows], concepts, task)
                    rows = np.arange(len(rows))
                given["within"] = pd.Series(within.as_labels(), name=task.name)
        if needs == "pictures" or getattr(method, "target", None) is not None:  # names a class
            for concept in (concept for concept in self.concepts if concept.classes):
                labels[concept.name] = labels[concept.name].map(dict(enumerate(concept.classes)))
        return steps_on_rows(method, vectors, rows, labels, **given)

    def _fit(self, choice: MethodChoice, rows: Array, go_on: Callable[[Step], bool]) -> Fit:
        method = self._method(choice)
        seconds, started = 0.0, time.perf_counter()
        for step in self._steps(method, choice.info.needs, rows):
            seconds += time.perf_counter() - started
            if step.best:
                best = step
            if not go_on(step):
                break
            started = time.perf_counter()
        eraser = self._described(best.eraser)
        reason = step.stop_reason or "stopped"
        return Fit(eraser, best.gap_left, step.round, reason, seconds, step.notes)

    def _split_notes(self) -> Iterator[str]:
        split = self.split
        fit, probe, test = (len(split.rows(role)) for role in ("fit", "probe", "test"))
        note = f"The split has {fit:,} fit, {probe:,} probe and {test:,} test rows"
        unlabelled = int((split.roles() == "unlabelled").sum())
        yield (
            f"{note}, beside {counted(unlabelled, 'unlabelled row')}." if unlabelled else f"{note}."
        )
        if unused := int((split.roles() == "unused").sum()):
            yield f"Left out {counted(unused, 'row')} with no role."
        if self.question.split and holds_role_codes(self.rows.columns[self.question.split]):
            yield "Read the split's codes 0, 1 and 2 as training, validation and test rows."
        if self.question.split and "probe" not in read_roles(
            self.data.columns[self.question.split]
        ):
            yield "The given split has no dev rows, so half of its test rows train the probes."
        if len(split.rotations) > 1:
            yield (
                "Rows are few, so the roles were rotated four ways and the test rows pooled. The "
                "eraser shown is the first split's."
            )
