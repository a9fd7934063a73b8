"""Probe the vectors before and after erasure, and say how many rows would settle a doubt."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import product
from math import ceil, floor, log10
from typing import NamedTuple

import numpy as np

from erasure.dataset.concept import Concept
from erasure.dataset.split import Split, stratified_sample
from erasure.dataset.task import as_seen_within, check_varies_within
from erasure.eraser.base import ErasedVectors, Erasure, rows_after
from erasure.errors import InputError, quoted
from erasure.metrics import faults, geometry
from erasure.metrics.gains import Gain
from erasure.metrics.measurements import (
    FRESH,
    PROBES,
    RESCALED,
    SAME,
    WHITENED,
    WITHIN_TASK,
    Change,
    ConceptAudit,
    Measurements,
    Score,
    TaskAudit,
)
from erasure.metrics.measuring_gains import Pool, Seen, gains_of, whole_groups
from erasure.metrics.parts import (
    LARGE_SHARE,
    doubt_about_parts,
    probe_parts,
)
from erasure.metrics.probing import Prober
from erasure.metrics.ranking import Ranking
from erasure.metrics.scores import metric_of
from erasure.metrics.status import still_finds
from erasure.metrics.warning import AuditWarning
from erasure.probes.panel import PANEL
from erasure.utils.arrays import Array, row_norms
from erasure.utils.limits import MAX_ROWS, MAX_VALUES, WIDE


def rows_needed(
    concept: ConceptAudit, split: Split, dimensions: int, *, fitted: bool, is_one_of_several: bool
) -> int:
    """Rounded up to two figures, and clearly more than there are; 0 if too many to load."""
    fresh, labelled = concept.fresh_rows.after, int(split.labelled.sum())
    rankings = []
    for ranking, count in zip(fresh.rankings, concept.counts or [labelled], strict=True):
        if count and not ranking.units:  # not one test row, so go by the class's share
            ranking = replace(ranking, error=(3 * count / labelled * fresh.rows) ** -0.5)
        rankings += [ranking] * bool(count)
    if len(rankings) == 2:  # each against the other is one ranking
        rankings.pop()
    if is_one_of_several or not concept.counts:  # combinations or thirds must be clear too
        share = LARGE_SHARE if is_one_of_several else 1 / 3
        own = concept.counts[0] / labelled if concept.counts else 0.5
        weight = rankings[0].weight * share * (1 - share) / (own * (1 - own) or 0.25)
        rankings += [Ranking("a part", 0, (3 * weight) ** -0.5, ceil(share * fresh.rows))] * 3
    # Only the least sure of them are likely to stray past the margin.
    least = min(ranking.weight for ranking in rankings)
    unsure = [ranking for ranking in rankings if ranking.weight < 2 * least]
    needed = max(
        r.rows_to_clear(dimensions, fresh.rows, len(unsure), fitted=fitted) for r in unsure
    )
    if split.given:  # whose roles may have smaller shares than ours
        ours = {"fit": 0.5 * fitted, "probe": 0.25, "test": 0.25}
        needed *= max(share * labelled / len(split.rows(role)) for role, share in ours.items())
    needed = max(needed, 2.0 * labelled)
    if needed > min(MAX_ROWS, MAX_VALUES / dimensions):
        return 0
    unit = 10 ** max(0, floor(log10(needed)) - 1)
    return int(ceil(needed / unit) * unit)


_MOST_GEOMETRY_ROWS = 2000
_MOST_TASK_CLASSES = 10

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
    ) -> Measurements:
        """Without the `panel`, the kernel probe is the only non-linear one, and the classes'
        own geometry is not measured."""

        def change(concept: Concept, name: str, title: str) -> Change:
            on_stage(f"Training {title}")
            before = self.before(concept, FRESH if name in (WHITENED, RESCALED) else name)
            return Change(before, self.probe(concept, name, erasures))

        found = [
            ConceptAudit(c.name, metric_of(c), self._counts(c), probes={}) for c in self.concepts
        ]
        for name in (FRESH, SAME, WHITENED, RESCALED, *(PANEL if panel else ["kernel"])):
            for place, (concept, so_far) in enumerate(zip(self.concepts, found, strict=True)):
                if not self._is_needed(name, erasures[0], so_far, panel):
                    continue
                added = {name: change(concept, name, f"the probe “{PROBES[name][0]}”")}
                found[place] = replace(so_far, probes={**so_far.probes, **added})
            on_progress(list(found))

        task, answers = None, []
        if self._task:
            on_stage("Training the task model")
            unerased = partial(self.task_model, self._task, [None for _ in erasures])
            before, after = self._once("task", unerased), self.task_model(self._task, erasures)
            task = TaskAudit(self._task.name, metric_of(self._task), Change(before[0], after[0]))
            answers = [before[1], after[1]]
            found = [
                self._beside_task(concept, self._task, so_far, erasures if panel else [])
                for concept, so_far in zip(self.concepts, found, strict=True)
            ]
        if len(found) > 1 or not found[0].counts:
            on_stage("Probing ranges and combinations")
        parts = probe_parts(self, self.concepts, found, erasures)
        self.forget_features(erasures)
        on_stage("Measuring the edit")
        views = [self._test_view(turn, erasure) for turn, erasure in enumerate(erasures)]
        shapes = [(rows, *map(geometry.compact, both)) for rows, *both in views]
        overlap = float(np.mean([geometry.neighbour_overlap(*shape[1:]) for shape in shapes]))
        shared = tuple(self._doubts_about_vectors(erasures[0], views[0], overlap))
        needed = partial(rows_needed, fitted=fitted_here, is_one_of_several=len(found) > 1)
        gains = self._gains(erasures, answers)
        concepts = tuple(
            replace(
                _with_geometry(whole, so_far, shapes) if panel else so_far,
                gains=gained,
                rows_to_settle=needed(so_far, self._split, views[0][2].shape[1]),
                doubts=(
                    *shared,
                    *self._doubts_about(whole, so_far, views[0]),
                    *filter(None, [doubt_about_parts(own, so_far)]),
                ),
            )
            for whole, so_far, own, gained in zip(
                self._whole_concepts, found, parts, gains, strict=True
            )
        )
        edit_size = None
        if views[0][1].shape == views[0][2].shape:
            edit_size = float(np.mean([geometry.edit_size(*view[1:]) for view in views]))
        return Measurements(concepts, task, edit_size, overlap)

    def _gains(
        self, erasures: Sequence[Erasure], answers: Sequence[Array]
    ) -> list[tuple[Gain, ...]]:
        """For each concept. `answers` are the task model's, before and after."""
        split, task = self._split, self._task if self._task and self._task.classes else None

        def looked_at(turn: int, erasure: Erasure | None) -> Pool:
            rows = whole_groups(self.held_out(self._whole_concepts[0], turn), split.groups)
            return Pool.of(rows, rows_after(erasure, self._vectors, rows), None if turn else task)

        pools = [
            (self._once(("pool", turn), partial(looked_at, turn, None)), looked_at(turn, erasure))
            for turn, erasure in enumerate(erasures)
        ]
        said = None
        if task:
            said = Seen(np.concatenate([self.held_out(task, t) for t in split.rotations]), *answers)
        return [
            gains_of(c, task, pools, said, split.groups, self._matches)
            for c in self._whole_concepts
        ]

    def _counts(self, concept: Concept) -> tuple[int, ...]:
        values = concept.values[self._split.labelled]
        return tuple(int((values == code).sum()) for code in range(len(concept.classes)))

    def _is_needed(self, name: str, erasure: Erasure, so_far: ConceptAudit, panel: bool) -> bool:
        """Two probes are there to overturn an all-clear. A whole audit always tries rescaling."""
        if name not in (WHITENED, RESCALED):
            return True
        looks_clear, rows = so_far.fresh_rows.after.within_margin, self._split.rows("test")[:200]
        if name == WHITENED:
            width = rows_after(erasure, self._vectors, rows[:1]).shape[1]
            can_learn = 2 * width <= min(len(self._split.rows("probe")), 2 * WIDE)
            return looks_clear or (can_learn and not still_finds(so_far.fresh_rows))
        return (
            (panel or looks_clear)
            and _has_one_length(self._vectors[rows])
            and not _has_one_length(rows_after(erasure, self._vectors, rows))
        )

    def _beside_task(
        self, concept: Concept, task: Concept, so_far: ConceptAudit, erasures: Sequence[Erasure]
    ) -> ConceptAudit:
        """What the task alone tells, and the class of it within which most is left."""
        so_far = replace(so_far, from_task=self.from_labels(concept, task))
        if concept.within and task.continuous:  # half of its range would still tell the concept
            return so_far
        classes = task.as_classes()
        sizes = np.bincount(classes.values[classes.labelled])
        largest = np.argsort(-sizes, kind="stable")[:_MOST_TASK_CLASSES]
        within: dict[int, Score] = {}
        for code in largest.tolist() if erasures else []:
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
        rows = self._split.rows("test", rotation)
        rows = rows[
            stratified_sample([c.take(rows) for c in self._whole_concepts], _MOST_GEOMETRY_ROWS)
        ]
        return rows, self._vectors[rows], rows_after(erasure, self._vectors, rows)

    @cached_property
    def _used_rows(self) -> Array:
        return np.union1d(np.flatnonzero(self._split.labelled), self._split.open_rows())

    @cached_property
    def _wild_rows(self) -> Array:
        return faults.wild_rows(self._vectors.__getitem__, self._used_rows)

    def _doubts_about_vectors(
        self, erasure: Erasure, view: View, overlap: float
    ) -> Iterator[AuditWarning]:
        if len(self._wild_rows):
            yield faults.wild_rows_warning(self._names.rows[self._wild_rows])
        if not isinstance(erasure, ErasedVectors):
            return
        after = partial(rows_after, erasure, self._vectors)
        if not len(self._wild_rows) and len(wild := faults.wild_rows(after, self._used_rows)):
            yield faults.wild_rows_warning(self._names.rows[wild], " after erasure")
        if overlap < 1.5 * geometry.NEIGHBOURS / len(view[0]) < 0.1:
            yield faults.unrelated_rows(self._vectors, erasure.vectors)

    def _doubts_about(
        self, concept: Concept, so_far: ConceptAudit, view: View
    ) -> Iterator[AuditWarning]:
        rows, before, after = view
        if codes := faults.missing_codes(concept.take(self._split.labelled)):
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
                f"The split's {role} rows hold only one class or value of {quoted(concept.name)}, "
                "or none. Give every role at least two, or leave the split out."
            )
        labelled = split.labelled & concept.labelled
        groups = len(np.unique(split.groups[labelled]))
        raise InputError(
            f"{quoted(concept.name)} cannot be split into fit, probe and test rows: it has "
            f"{labelled.sum():,} labelled rows in {groups:,} groups "
            "(duplicate rows share one), and two of its values must each be in at least 4. Add "
            "rows, or choose a finer group column."
        )


def check_spread_within(concept: Concept, task: Concept, split: Split) -> None:
    for role, turn in product(("fit", "probe", "test"), split.rotations):
        rows = split.rows(role, turn)
        rows = rows[task.labelled[rows]]
        check_varies_within(concept.take(rows), task.take(rows), f"{role} rows")


def _with_geometry(
    concept: Concept, so_far: ConceptAudit, views: list[tuple[Array, ...]]
) -> ConceptAudit:
    if concept.continuous:
        return so_far
    scores = [[geometry.v_measure(v, concept.take(rows)) for v in both] for rows, *both in views]
    before, after = np.mean(scores, axis=0).tolist()
    within = [geometry.overlap_within_classes(a, b, concept.take(rows)) for rows, a, b in views]
    kept = [share for share in within if share is not None]
    return replace(
        so_far,
        v_measure=(before, after),
        neighbours_within_class=float(np.mean(kept)) if kept else None,
    )
