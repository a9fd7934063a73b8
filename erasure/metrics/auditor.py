"""Probe the vectors before and after erasure, and measure what the erasure kept and gained."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import product
from statistics import fmean
from typing import NamedTuple

import numpy as np

from erasure.dataset.concept import Concept
from erasure.dataset.split import Split, stratified_sample
from erasure.dataset.task import as_seen_within, check_varies_within
from erasure.eraser.base import ErasedVectors, Erasure, rows_after
from erasure.errors import InputError, quoted
from erasure.metrics import faults, geometry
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
from erasure.metrics.status import ERASED, ERASED_WITHIN_TASK, UNDETECTABLE, status_of, still_finds
from erasure.metrics.task_model import audit_task, fit_task_model
from erasure.metrics.warning import AuditWarning
from erasure.probes.panel import PANEL
from erasure.utils.arrays import Array, row_norms, sampled_rows
from erasure.utils.cache import cache_of
from erasure.utils.limits import WIDE

_MOST_GEOMETRY_ROWS = 2000
_MOST_TASK_CLASSES = 10
_ROWS_IN_ROLE = {
    "fit": "eraser's training rows",
    "probe": "probes' training rows",
    "test": "test rows",
}

View = tuple[Array, Array, Array]  # test rows, with their vectors before and after


class Names(NamedTuple):
    """What the user calls the vectors' columns, if anything, and each row."""

    dimensions: Sequence[str]
    rows: Array


def _has_one_length(vectors: Array) -> bool:
    low, high = np.quantile(row_norms(vectors.astype(np.float64)), [0.02, 0.98])
    return bool(high < 1.01 * low)


class Auditor(Prober):
    """Audits any number of erasures on one split, and remembers what it found before erasure."""

    def __init__(
        self,
        vectors: Array,
        concepts: Sequence[Concept],
        task: Concept | None,
        split: Split,
        seed: int,
        names: Names,
        matches: Array | None = None,
        is_within: bool = False,
    ) -> None:
        """`matches` numbers the user's own groups. If it `is_within` the task, the probes look for
        what the vectors tell beyond it."""
        for concept in (*concepts, *filter(None, [task])):
            check_spread(concept, split)
        super().__init__(vectors, split, seed)
        self._whole_concepts, self._task, self._names = concepts, task, names
        self._matches, self.concepts = matches, concepts
        if task and is_within:
            for concept in concepts:
                check_spread_within(concept, task, split)
            self.concepts = [as_seen_within(concept, task) for concept in concepts]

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
        """Audit the erasure, of which there is one for each rotation.

        Without the `panel`, the kernel probe is the only non-linear one, and the V-measure is left
        out. Every other score is the same. If saving rounds or clips the rows, `as_saved` has the
        erasures with that done, and the worse result counts.
        """
        audits = self._probe_concepts(erasures, on_stage, on_progress, panel)
        if as_saved:
            on_stage("Probing the vectors as they are saved")
            audits = [
                self._with_saved(c, a, as_saved) for c, a in zip(self.concepts, audits, strict=True)
            ]
            self.forget_features(as_saved)
        task = None
        if self._task:
            on_stage("Training the task model")
            task = self.audit_task(erasures)
            audits = [
                self._beside_task(place, self._task, audit, erasures, panel)
                for place, audit in enumerate(audits)
            ]
        if len(audits) > 1 or not audits[0].counts:
            on_stage("Probing ranges of values and combinations of concepts")
        parts = probe_parts(self, self.concepts, audits, erasures)
        self.forget_features(erasures)

        on_stage("Measuring how the vectors changed")
        views = [self._test_view(turn, erasure) for turn, erasure in enumerate(erasures)]
        shapes = [(rows, geometry.compact(old), geometry.compact(new)) for rows, old, new in views]
        edit = self._measure_edit(views, shapes)
        shared = tuple(self._doubts_about_vectors(erasures[0], views[0], edit.neighbour_overlap))
        needed = partial(rows_needed, fitted=fitted_here, is_one_of_several=len(audits) > 1)
        pools, concepts = (self.pools(None), self.pools(erasures)), []
        for concept, audit, part_scores in zip(self._whole_concepts, audits, parts, strict=True):
            doubts = [*shared, *self._doubts_about(concept, audit, views[0])]
            if doubt := doubt_about_parts(part_scores, audit):
                doubts.append(doubt)
            completed = replace(
                _with_geometry(concept, audit, shapes, panel),
                gains=self.gains(concept, *pools, task),
                rows_to_settle=needed(audit, self.split, views[0][2].shape[1]),
                doubts=tuple(doubts),
            )
            concepts.append(completed)
        return replace(edit, concepts=tuple(concepts), task=task)

    def _probe_concepts(
        self,
        erasures: Sequence[Erasure],
        on_stage: Callable[[str], None],
        on_progress: Callable[[list[ConceptAudit]], None],
        panel: bool,
    ) -> list[ConceptAudit]:
        test_rows = np.concatenate([self.split.rows("test", r) for r in self.split.rotations])
        test_groups = len(np.unique(self.split.groups[test_rows]))
        audits = [
            ConceptAudit(c.name, metric_of(c), self._counts(c), {}, test_groups=test_groups)
            for c in self.concepts
        ]
        for name in (FRESH, SAME, WHITENED, RESCALED, *(PANEL if panel else ["kernel"])):
            for place, (concept, audit) in enumerate(zip(self.concepts, audits, strict=True)):
                if self._is_needed(name, erasures[0], audit):
                    on_stage(f"Looking for the concept with {PROBES[name][1]}")
                    change = self._change(concept, name, erasures)
                    audits[place] = replace(audit, probes={**audit.probes, name: change})
            on_progress(list(audits))
        return audits

    def _with_saved(
        self, concept: Concept, audit: ConceptAudit, as_saved: Sequence[Erasure]
    ) -> ConceptAudit:
        """Add the best linear probe of the saved rows. The others run on those rows only while they
        could still lower the status, and each then keeps its worse score."""

        def worse(name: str, change: Change) -> Change:
            again = self._change(concept, name, as_saved)
            return max(
                change,
                again,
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
        # Rescaling is tried only on originals of one length, where it changes nothing.
        before = self.before(concept, FRESH if name == RESCALED else name)
        return Change(before, self.probe(concept, name, erasures))

    def audit_task(self, erasures: Sequence[Erasure]) -> TaskAudit:
        assert self._task is not None
        unerased = [None for _ in erasures]
        before = cache_of(self).get(
            "task", None, partial(fit_task_model, self, self._task, unerased)
        )
        return audit_task(self, self._task, before, erasures)

    def _measure_edit(self, views: Sequence[View], shapes: Sequence[View]) -> Measurements:
        """Measure how the vectors changed. The result has no concepts and no task yet."""
        overlap = fmean(geometry.neighbour_overlap(old, new) for _, old, new in shapes)
        structure = _mean_of_known(
            geometry.structure_kept(old, new, [c.take(rows) for c in self._whole_concepts])
            for rows, old, new in shapes
        )
        edit_size = variance_removed = None
        if views[0][1].shape == views[0][2].shape:
            edit_size = fmean(geometry.edit_size(old, new) for _, old, new in views)
            variance_removed = fmean(geometry.variance_removed(old, new) for _, old, new in views)
        return Measurements((), None, edit_size, overlap, variance_removed, structure)

    @property
    def _task_with_classes(self) -> Concept | None:
        return self._task if self._task and self._task.classes else None

    def pools(self, erasures: Sequence[Erasure] | None, *, clusters: bool = True) -> list[Pool]:
        """Find the neighbours among each rotation's held-out rows, after the erasures if given."""

        def pool(turn: int) -> Pool:
            rows = pool_rows(self.held_out(self._whole_concepts[0], turn), self.split.groups)
            vectors = rows_after(erasures[turn] if erasures else None, self.vectors, rows)
            task = self._task_with_classes if clusters and turn == 0 else None
            return Pool.of(rows, vectors, task)

        if erasures:
            return [pool(turn) for turn in self.split.rotations]
        return [
            cache_of(self).get(("pool", turn), None, partial(pool, turn))
            for turn in self.split.rotations
        ]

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
        values = concept.values[self.split.labelled]
        return tuple(int((values == code).sum()) for code in range(len(concept.classes)))

    def _is_needed(self, name: str, erasure: Erasure, so_far: ConceptAudit) -> bool:
        """Say whether to run a probe. Two of them apply only to some erasures."""
        if name not in (WHITENED, RESCALED):
            return True
        looks_clear, rows = so_far.fresh_rows.after.within_margin, self.split.rows("test")
        rows = rows[sampled_rows(len(rows), 200)]
        if name == WHITENED:
            width = rows_after(erasure, self.vectors, rows[:1]).shape[1]
            can_learn = 2 * width <= min(len(self.split.rows("probe")), 2 * WIDE)
            return looks_clear or (can_learn and not still_finds(so_far.fresh_rows))
        return _has_one_length(self.vectors[rows]) and not _has_one_length(
            rows_after(erasure, self.vectors, rows)
        )

    def _beside_task(
        self,
        place: int,
        task: Concept,
        so_far: ConceptAudit,
        erasures: Sequence[Erasure],
        panel: bool,
    ) -> ConceptAudit:
        """Add what the task alone tells, and the task class within which most is left. Where the
        probes looked within the task, add a plain one."""
        concept = self.concepts[place]
        so_far = replace(so_far, from_task=self.from_labels(concept, task))
        if concept.within:
            plain = self._change(self._whole_concepts[place], FRESH, erasures)
            so_far = replace(so_far, plain=plain)
        if concept.within and task.continuous:  # half of its range would still tell the concept
            return so_far
        if not (panel or concept.within):
            return so_far
        classes = task.as_classes()
        sizes = np.bincount(classes.values[classes.labelled])
        largest = np.argsort(-sizes, kind="stable")[:_MOST_TASK_CLASSES]
        within: dict[int, Score] = {}
        for code in largest.tolist():
            if score := self.probe_among(concept, classes.values == code, erasures):
                within[code] = score
        if not within:
            return so_far
        code = max(within, key=lambda code: within[code].evidence)
        before = self.probe_among(concept, classes.values == code, [None for _ in erasures])
        assert before is not None
        both = Change(*(replace(score, tries=len(within)) for score in (before, within[code])))
        probes = {**so_far.probes, WITHIN_TASK: both}
        return replace(so_far, probes=probes, task_class=classes.classes[code])

    def _test_view(self, rotation: int, erasure: Erasure) -> View:
        rows = self.split.rows("test", rotation)
        rows = rows[
            stratified_sample([c.take(rows) for c in self._whole_concepts], _MOST_GEOMETRY_ROWS)
        ]
        return rows, self.vectors[rows], rows_after(erasure, self.vectors, rows)

    @cached_property
    def _used_rows(self) -> Array:
        return np.union1d(np.flatnonzero(self.split.labelled), self.split.open_rows())

    @cached_property
    def _wild_rows(self) -> Array:
        return faults.outliers(self.vectors.__getitem__, self._used_rows)

    def _doubts_about_vectors(
        self, erasure: Erasure, view: View, overlap: float
    ) -> Iterator[AuditWarning]:
        if len(self._wild_rows):
            yield faults.wild_rows_warning(self._names.rows[self._wild_rows])
        if not isinstance(erasure, ErasedVectors):
            return
        after = partial(rows_after, erasure, self.vectors)
        if not len(self._wild_rows) and len(wild := faults.outliers(after, self._used_rows)):
            yield faults.wild_rows_warning(self._names.rows[wild], " after erasure")
        if geometry.is_like_shuffled(overlap, len(view[0])):
            yield faults.unrelated_rows(self.vectors, erasure.vectors)

    def _doubts_about(
        self, concept: Concept, so_far: ConceptAudit, view: View
    ) -> Iterator[AuditWarning]:
        rows, before, after = view
        if codes := faults.missing_codes(concept.take(self.split.labelled)):
            yield codes
        if any(map(still_finds, so_far.probes.values())) and (
            written := faults.written_into_constant_columns(
                before, after, concept.take(rows), self._names.dimensions
            )
        ):
            yield written


def check_spread(concept: Concept, split: Split) -> None:
    for role in ("fit", "probe", "test"):
        if all(concept.take(split.rows(role, turn)).varies() for turn in split.rotations):
            continue
        if split.given:
            raise InputError(
                f"In the given split, the {_ROWS_IN_ROLE[role]} have fewer than two different "
                f"values of {quoted(concept.name)}. Give every part of the split at least two "
                "classes or values, or leave the split out."
            )
        labelled = split.labelled & concept.labelled
        groups = len(np.unique(split.groups[labelled]))
        raise InputError(
            f"The rows cannot be split into training and test rows for {quoted(concept.name)}. It "
            f"has {labelled.sum():,} labelled rows in {groups:,} groups, where duplicate rows "
            "count as one group. At least two of its values must each occur in 4 or more groups. "
            "Add rows, or choose a column with smaller groups."
        )


def check_spread_within(concept: Concept, task: Concept, split: Split) -> None:
    for role, turn in product(("fit", "probe", "test"), split.rotations):
        rows = split.rows(role, turn)
        rows = rows[task.labelled[rows]]
        check_varies_within(concept.take(rows), task.take(rows), _ROWS_IN_ROLE[role])


def _mean_of_known(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def _with_geometry(
    concept: Concept, audit: ConceptAudit, views: Sequence[View], with_v_measure: bool
) -> ConceptAudit:
    if concept.continuous:
        return audit
    overlaps = (geometry.overlap_within_classes(a, b, concept.take(rows)) for rows, a, b in views)
    audit = replace(audit, neighbours_within_class=_mean_of_known(overlaps))
    if not with_v_measure:
        return audit
    before = fmean(geometry.v_measure(old, concept.take(rows)) for rows, old, _ in views)
    after = fmean(geometry.v_measure(new, concept.take(rows)) for rows, _, new in views)
    return replace(audit, v_measure=(before, after))
