"""Probe the vectors before and after erasure, and measure what the erasure kept and gained."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from erasure.dataset.clusters import Clusters
from erasure.dataset.concept import Concept
from erasure.dataset.split import Split, stratified_sample
from erasure.dataset.task import as_seen_within
from erasure.eraser.base import ErasedVectors, Erasure, rows_after
from erasure.metrics import faults, geometry
from erasure.metrics.edit import Edit, View, measure_edit
from erasure.metrics.fairness_gains import fairness_gains
from erasure.metrics.gains import Gain, in_order
from erasure.metrics.measurements import (
    FRESH,
    NONLINEAR,
    PROBES,
    RESCALED,
    SAME,
    SAVED,
    WHITENED,
    WITHIN_TASK,
    Change,
    ConceptAudit,
    Measurements,
    Score,
    TaskAudit,
)
from erasure.metrics.neighbour_gains import Pool, neighbour_gains, pool_rows
from erasure.metrics.parts import (
    doubt_about_parts,
    probe_parts,
)
from erasure.metrics.probing import Prober
from erasure.metrics.sample_size import rows_needed
from erasure.metrics.scores import metric_of
from erasure.metrics.spread import check_spread, check_spread_within
from erasure.metrics.status import ERASED, ERASED_WITHIN_TASK, UNDETECTABLE, status_of, still_finds
from erasure.metrics.task_model import TaskModel, audit_task, fit_task_model
from erasure.metrics.warning import AuditWarning
from erasure.probes.panel import PANEL
from erasure.utils.arrays import Array, row_norms, sampled_rows
from erasure.utils.limits import WIDE
from erasure.utils.parallel import computed_ahead, usable_threads

_MOST_GEOMETRY_ROWS = 2000
_MOST_TASK_CLASSES = 10
# With more values than this, one probe already uses all the cores and much memory.
_MOST_VALUES_SIDE_BY_SIDE = 40_000_000


class Names(NamedTuple):
    """The names of the dimensions, if they have any, and the user's number for each row."""

    dimensions: Sequence[str]
    rows: Array


def _have_equal_norms(vectors: Array) -> bool:
    """Return True if nearly all the vectors have the same length, to within 1%."""
    low, high = np.quantile(row_norms(vectors.astype(np.float64)), [0.02, 0.98])
    return bool(high < 1.01 * low)


def _nonlinear_probes(panel: bool) -> list[str]:
    return list(PANEL) if panel else ["kernel"]


class Auditor(Prober):
    """Audits any number of erasures on one split, and caches the scores before erasure."""

    def __init__(
        self,
        vectors: Array,
        concepts: Sequence[Concept],
        task: Concept | None,
        split: Split,
        seed: int,
        names: Names,
        matches: Array | None = None,
        within: Concept | None = None,
    ) -> None:
        """Check that the split can be audited, and store the data.

        matches: a number for each row's group as the user gave it, or -1 for none.
        within: the task or the clusters, if the probes look only for what is left within them.
        """
        for concept in concepts:
            check_spread(concept, split)
        if task:
            check_spread(task, split)
        super().__init__(vectors, split, seed)
        self._plain_concepts, self._task, self._names = concepts, task, names
        self._matches, self.concepts, self.within = matches, concepts, within
        if within:
            for concept in concepts:
                check_spread_within(concept, within, split)
            self.concepts = [as_seen_within(concept, within) for concept in concepts]

    def measure(
        self,
        erasures: Sequence[Erasure],
        on_stage: Callable[[str], None],
        on_progress: Callable[[list[ConceptAudit]], None],
        *,
        panel: bool = True,
        fitted_here: bool = True,
        as_saved: Sequence[Erasure] = (),
    ) -> Measurements:
        """Run the probes, and measure what the erasure kept and gained.

        erasures: one erasure for each fold of the split.
        on_stage: called with a description of each stage as it begins.
        on_progress: called with each concept's scores so far, after each kind of probe.
        panel: whether to run every non-linear probe. If False, only the kernel probe runs, and the
            V-measure is left out. Every other score is the same.
        fitted_here: whether the erasures were fitted on this split's training rows.
        as_saved: the erasures followed by the rounding or clipping that saving applies, if it
            applies any. The worse of the two results counts.
        """
        pieces = self._independent_pieces(erasures, panel, as_saved)
        try:
            with computed_ahead(pieces, self._threads()):
                return self._measure(erasures, on_stage, on_progress, panel, fitted_here, as_saved)
        finally:
            self.forget_features([*erasures, *as_saved])

    def measure_original(self, check: Callable[[], None]) -> None:
        """Compute and cache the scores before erasure, which are the same for every method.

        `check` is called between the scores, and may raise an exception to stop the work.
        """
        pieces = self._independent_pieces(self.unerased, panel=True, as_saved=())
        try:
            with computed_ahead(pieces, self._threads()):
                for piece in pieces:
                    check()
                    piece()
        finally:
            self.forget_features([])

    def _threads(self) -> int:
        return usable_threads() if self.vectors.size <= _MOST_VALUES_SIDE_BY_SIDE else 1

    def _independent_pieces(
        self, erasures: Sequence[Erasure | None], panel: bool, as_saved: Sequence[Erasure]
    ) -> list[Callable[[], object]]:
        """List the cached measurements that an audit is sure to need, in the order of their use."""
        sides = [self.unerased, erasures] if erasures[0] else [self.unerased]
        pieces: list[Callable[[], object]] = []
        for name in (FRESH, SAME, *_nonlinear_probes(panel)):
            pieces += [partial(self.after, c, name, side) for c in self.concepts for side in sides]
        for name in (FRESH, SAME) if as_saved else ():
            pieces += [partial(self.after, c, name, as_saved) for c in self.concepts]
        if self._task:
            pieces += [partial(self.task_model, side) for side in sides]
        if erasures[0]:
            pieces.append(partial(self._edit, erasures, panel))
        return pieces + [partial(self.pools, side) for side in sides]

    def _measure(
        self,
        erasures: Sequence[Erasure],
        on_stage: Callable[[str], None],
        on_progress: Callable[[list[ConceptAudit]], None],
        panel: bool,
        fitted_here: bool,
        as_saved: Sequence[Erasure],
    ) -> Measurements:
        audits = self._probe_concepts(erasures, on_stage, on_progress, panel)
        if as_saved:
            on_stage("Probing the vectors as they are saved")
            audits = [
                self._with_saved_probes(c, a, as_saved)
                for c, a in zip(self.concepts, audits, strict=True)
            ]
        task = None
        if self._task:
            on_stage("Training the task model")
            task = self.audit_task(erasures)
        if strata := self.within or self._task:
            audits = [
                self._with_task_probes(index, strata, audit, erasures, panel)
                for index, audit in enumerate(audits)
            ]
        if len(audits) > 1 or not audits[0].counts:
            on_stage("Probing ranges of values and combinations of concepts")
        parts = probe_parts(self, self.concepts, audits, erasures)
        self.forget_features(erasures)

        on_stage("Measuring how the vectors changed")
        edit, view = self._edit(erasures, panel), self._test_view(0, erasures[0])
        overlap = edit.overall.neighbour_overlap
        vector_warnings = tuple(self._vector_warnings(erasures[0], view, overlap))
        needed = partial(rows_needed, fitted=fitted_here, is_one_of_several=len(audits) > 1)
        pools, concepts = (self.pools(self.unerased), self.pools(erasures)), []
        for concept, audit, part_scores, classes in zip(
            self._plain_concepts, audits, parts, edit.by_concept, strict=True
        ):
            warnings = [*vector_warnings, *self._concept_warnings(concept, audit, view)]
            if parts_warning := doubt_about_parts(part_scores, audit):
                warnings.append(parts_warning)
            completed = replace(
                audit,
                neighbours_within_class=classes.neighbours_kept,
                v_measure=classes.v_measure,
                gains=self.gains(concept, *pools, task),
                rows_to_settle=needed(audit, self.split, view[2].shape[1]),
                doubts=tuple(warnings),
            )
            concepts.append(completed)
        return replace(edit.overall, concepts=tuple(concepts), task=task)

    def _probe_concepts(
        self,
        erasures: Sequence[Erasure],
        on_stage: Callable[[str], None],
        on_progress: Callable[[list[ConceptAudit]], None],
        panel: bool,
    ) -> list[ConceptAudit]:
        """Run each probe that applies on each concept, and report the scores after each probe."""
        test_rows = np.concatenate([self.split.rows("test", r) for r in self.split.rotations])
        test_groups = len(np.unique(self.split.groups[test_rows]))
        audits = [
            ConceptAudit(c.name, metric_of(c), self._counts(c), {}, test_groups=test_groups)
            for c in self.concepts
        ]
        if isinstance(self.within, Clusters):
            count = len(np.unique(self.within.values))
            audits = [replace(audit, clusters=count) for audit in audits]
        for name in (FRESH, SAME, WHITENED, RESCALED, *_nonlinear_probes(panel)):
            for index, (concept, audit) in enumerate(zip(self.concepts, audits, strict=True)):
                if self._is_needed(name, erasures[0], audit):
                    on_stage(f"Looking for the concept with {PROBES[name][1]}")
                    change = self._change(concept, name, erasures)
                    audits[index] = replace(audit, probes={**audit.probes, name: change})
            on_progress(list(audits))
        return audits

    def _with_saved_probes(
        self, concept: Concept, audit: ConceptAudit, as_saved: Sequence[Erasure]
    ) -> ConceptAudit:
        """Add the score of the best linear probe on the vectors as they are saved.

        The non-linear probes run on the saved vectors only while they could still lower the status.
        Each then keeps the score that shows the larger leak.
        """

        def worse(name: str, change: Change) -> Change:
            on_saved = self._change(concept, name, as_saved)
            return max(
                change,
                on_saved,
                key=lambda c: (still_finds(c), not c.after.within_margin, c.after.lift),
            )

        saved = worse(SAME, self._change(concept, FRESH, as_saved))
        if WHITENED in audit.probes and not still_finds(saved):
            saved = worse(WHITENED, saved)
        audit = replace(audit, probes={**audit.probes, SAVED: saved})
        for name, change in audit.among(*NONLINEAR).items():
            if status_of(audit) in (ERASED, ERASED_WITHIN_TASK, UNDETECTABLE):
                audit = replace(audit, probes={**audit.probes, name: worse(name, change)})
        return audit

    def _change(self, concept: Concept, name: str, erasures: Sequence[Erasure]) -> Change:
        """Return one probe's scores before and after erasure."""
        # The rescaled probe runs only if the original vectors all have the same length. Rescaling
        # those changes nothing, so the ordinary probe's score serves as the score before erasure.
        before = self.before(concept, FRESH if name == RESCALED else name)
        return Change(before, self.after(concept, name, erasures))

    def task_model(self, erasures: Sequence[Erasure | None]) -> TaskModel:
        """Return the task model that is trained after these erasures. The model is cached."""
        assert self._task is not None
        return self.once("task", erasures, partial(fit_task_model, self, self._task, erasures))

    def audit_task(self, erasures: Sequence[Erasure]) -> TaskAudit:
        """Score the task model before and after erasure."""
        assert self._task is not None
        before, after = self.task_model(self.unerased), self.task_model(erasures)
        return audit_task(self, self._task, before, after, erasures)

    def _edit(self, erasures: Sequence[Erasure | None], panel: bool) -> Edit:
        """Measure how the vectors changed."""

        def measure() -> Edit:
            views = [self._test_view(fold, erasure) for fold, erasure in enumerate(erasures)]
            return measure_edit(views, self._plain_concepts, with_v_measure=panel)

        return self.once(("edit", panel), erasures, measure)

    @property
    def _task_with_classes(self) -> Concept | None:
        return self._task if self._task and self._task.classes else None

    def pools(self, erasures: Sequence[Erasure | None], *, clusters: bool = True) -> list[Pool]:
        """Find the neighbours among each fold's held-out rows, after the erasures."""

        def pool(fold: int) -> Pool:
            rows = pool_rows(self.held_out(self._plain_concepts[0], fold), self.split.groups)
            vectors = rows_after(erasures[fold], self.vectors, rows)
            task = self._task_with_classes if clusters and fold == 0 else None
            return Pool.of(rows, vectors, task)

        return self.once(
            ("pools", clusters), erasures, lambda: list(map(pool, self.split.rotations))
        )

    def gains(
        self, concept: Concept, before: list[Pool], after: list[Pool], task: TaskAudit | None
    ) -> tuple[Gain, ...]:
        """Measure every gain that applies. The fairness measures need the `task`'s audit."""
        labels, groups = self._task_with_classes, self.split.groups
        pools = list(zip(before, after, strict=True))
        gains = neighbour_gains(concept, labels, pools, groups, self._matches)
        if labels and task and task.predictions:
            gains += fairness_gains(task.predictions, concept, labels, groups)
        return in_order(gains)

    def _counts(self, concept: Concept) -> tuple[int, ...]:
        """Count the labelled rows in each class."""
        values = concept.values[self.split.labelled]
        return tuple(int((values == code).sum()) for code in range(len(concept.classes)))

    def _is_needed(self, name: str, erasure: Erasure, partial_audit: ConceptAudit) -> bool:
        """Return True if this probe should run. The whitened and rescaled probes do not always."""
        if name not in (WHITENED, RESCALED):
            return True
        looks_erased, rows = partial_audit.fresh_rows.after.within_margin, self.split.rows("test")
        rows = rows[sampled_rows(len(rows), 200)]
        if name == WHITENED:
            width = rows_after(erasure, self.vectors, rows[:1]).shape[1]
            can_learn = 2 * width <= min(len(self.split.rows("probe")), 2 * WIDE)
            return looks_erased or (can_learn and not still_finds(partial_audit.fresh_rows))
        return _have_equal_norms(self.vectors[rows]) and not _have_equal_norms(
            rows_after(erasure, self.vectors, rows)
        )

    def _with_task_probes(
        self,
        index: int,
        task: Concept,
        partial_audit: ConceptAudit,
        erasures: Sequence[Erasure],
        panel: bool,
    ) -> ConceptAudit:
        """Add the scores that involve the task to the audit of the concept at `index`.

        These are the score from the task label alone, and the probe within the task class that
        leaks most. If the probes looked within the task, a plain linear probe is added too.
        """
        concept = self.concepts[index]
        partial_audit = replace(partial_audit, from_task=self.from_labels(concept, task))
        if concept.within:
            plain = self._change(self._plain_concepts[index], FRESH, erasures)
            partial_audit = replace(partial_audit, plain=plain)
        if concept.within and task.continuous:
            # Within half of the task's range, the task itself would still predict the concept.
            return partial_audit
        if not (panel or concept.within):
            return partial_audit
        classes = task.as_classes()
        sizes = np.bincount(classes.values[classes.labelled])
        most = None if isinstance(task, Clusters) else _MOST_TASK_CLASSES
        largest = np.argsort(-sizes, kind="stable")[:most]
        within: dict[int, Score] = {}
        codes = np.array([classes.in_fold(fold).values for fold in self.split.rotations])
        for code in largest.tolist():
            if score := self.probe_among(concept, codes == code, erasures):
                within[code] = score
        if not within:
            return partial_audit
        code = max(within, key=lambda code: within[code].evidence)
        before = self.probe_among(concept, codes == code, self.unerased)
        assert before is not None
        both = Change(*(replace(score, tries=len(within)) for score in (before, within[code])))
        probes = {**partial_audit.probes, WITHIN_TASK: both}
        return replace(partial_audit, probes=probes, task_class=classes.classes[code])

    def _test_view(self, fold: int, erasure: Erasure | None) -> View:
        """Return a sample of the fold's test rows, with their vectors before and after erasure."""
        rows = self.split.rows("test", fold)
        rows = rows[
            stratified_sample([c.take(rows) for c in self._plain_concepts], _MOST_GEOMETRY_ROWS)
        ]
        return rows, self.vectors[rows], rows_after(erasure, self.vectors, rows)

    @cached_property
    def _used_rows(self) -> Array:
        return np.union1d(np.flatnonzero(self.split.labelled), self.split.open_rows())

    @cached_property
    def _outliers(self) -> Array:
        return faults.outliers(self.vectors.__getitem__, self._used_rows)

    def _vector_warnings(
        self, erasure: Erasure, view: View, overlap: float
    ) -> Iterator[AuditWarning]:
        """Yield warnings about outliers, and about erased rows that may be out of order."""
        if len(self._outliers):
            yield faults.wild_rows_warning(self._names.rows[self._outliers])
        if not isinstance(erasure, ErasedVectors):
            return
        after = partial(rows_after, erasure, self.vectors)
        if not len(self._outliers):
            outliers = faults.outliers(after, self._used_rows)
            if len(outliers):
                yield faults.wild_rows_warning(self._names.rows[outliers], " after erasure")
        if geometry.is_like_shuffled(overlap, len(view[0])):
            yield faults.unrelated_rows(self.vectors, erasure.vectors)

    def _concept_warnings(
        self, concept: Concept, partial_audit: ConceptAudit, view: View
    ) -> Iterator[AuditWarning]:
        """Yield warnings about codes for missing labels, and about leaks in constant columns."""
        rows, before, after = view
        if missing_code_warning := faults.missing_codes(concept.take(self.split.labelled)):
            yield missing_code_warning
        if any(map(still_finds, partial_audit.probes.values())):
            constant_column_warning = faults.written_into_constant_columns(
                before, after, concept.take(rows), self._names.dimensions
            )
            if constant_column_warning:
                yield constant_column_warning
