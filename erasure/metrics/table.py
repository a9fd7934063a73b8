"""The one table of a result's scores.

Every view reads its numbers here: the answers, the verdict, the terminal, the JSON, the exports,
Compare and Fairness. Only this module chooses a measure or a best probe.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import hypot
from statistics import fmean

from erasure.metrics.gains import Gain, in_order, main_gains
from erasure.metrics.measurements import (
    FRESH,
    LINEAR,
    MEASURES,
    NONLINEAR,
    PLAIN,
    PROBES,
    SAME,
    WITHIN_TASK,
    Change,
    ConceptAudit,
    Measurements,
    Score,
    TaskAudit,
    as_measured,
    measure_for,
    show,
)
from erasure.metrics.status import WORST_FIRST, status_of, status_over_seeds, still_finds

KEPT, HURT, LOWER, UNREADABLE = "kept", "hurt", "lower", "unreadable"
_SMALL_FALL = 0.02
_LARGE_FALL_IN_LIFT, _STANDARD_ERRORS = 0.1, 3


@dataclass(frozen=True)
class ScoreRow:
    """One model's scores before and after erasure, in one measure, averaged over the seeds.

    `name` is a probe's key in `PROBES`, or else the name of the task or of one of its classes.
    """

    name: str
    measure: str
    before: Score
    after: Score

    @classmethod
    def of(cls, name: str, measure: str, changes: Sequence[Change]) -> "ScoreRow":
        """Average each seed's scores in `changes`, after converting them to `measure`."""

        def mean(scores: list[Score]) -> Score:
            scores = [as_measured(score, measure) for score in scores]
            fields = ("value", "low", "high", "chance")
            means = {field: fmean(getattr(s, field) for s in scores) for field in fields}
            return replace(scores[0], **means)  # type: ignore[arg-type]

        return cls(
            name, measure, mean([c.before for c in changes]), mean([c.after for c in changes])
        )

    @property
    def chance(self) -> float:
        return self.before.chance

    @property
    def unit(self) -> str:
        return MEASURES[self.measure]

    @property
    def shown_before(self) -> str:
        return show(self.before.value, self.measure)

    @property
    def shown_after(self) -> str:
        return show(self.after.value, self.measure)

    @property
    def shown_chance(self) -> str:
        return show(self.chance, self.measure)


@dataclass(frozen=True)
class ConceptScores:
    """All that was measured of one concept. `runs` has its audit with each seed.

    probes: every probe that answers the audit's question, by its key in `PROBES`.
    linear: the linear probe that does best after erasure.
    nonlinear: the non-linear probe that does best after erasure, once one has run.
    plain: if the audit looked only within the task, a linear probe that does not.
    """

    runs: Sequence[ConceptAudit]
    status: str
    probes: dict[str, ScoreRow]
    linear: ScoreRow
    nonlinear: ScoreRow | None
    plain: ScoreRow | None

    @classmethod
    def of(cls, runs: Sequence[ConceptAudit], measure: str | None = None) -> "ConceptScores":
        """Summarise each seed's audit. By default, use the most informative measure."""
        first = runs[0]
        measure = measure or measure_for(first.fresh_rows.before, first.metric)
        probes = {}
        for name in PROBES:
            if changes := [run.probes[name] for run in runs if name in run.probes]:
                probes[name] = ScoreRow.of(name, measure, changes)
        linear_names = [FRESH, *LINEAR]  # the first wins a tie
        # The best of several task classes, each with few rows, scores well by luck. That probe
        # therefore counts only where it decides the status.
        in_a_class = [run.probes[WITHIN_TASK] for run in runs if WITHIN_TASK in run.probes]
        if first.beyond_task and any(map(still_finds, in_a_class)):
            linear_names.append(WITHIN_TASK)

        def by_score(names: Sequence[str]) -> list[ScoreRow]:
            rows = [probes[name] for name in names if name in probes]
            return sorted(rows, key=lambda row: -row.after.value)

        plain = None
        if plains := [run.plain for run in runs if run.plain]:
            plain = ScoreRow.of(PLAIN, measure_for(plains[0].before, first.metric), plains)
        status = status_over_seeds([status_of(run) for run in runs])
        nonlinear = next(iter(by_score(NONLINEAR)), None)
        return cls(runs, status, probes, by_score(linear_names)[0], nonlinear, plain)

    @property
    def strongest(self) -> ScoreRow:
        """The probe of any kind that does best after erasure."""
        if self.nonlinear and self.nonlinear.after.value > self.linear.after.value:
            return self.nonlinear
        return self.linear

    @property
    def name(self) -> str:
        return self.runs[0].name

    @property
    def measure(self) -> str:
        return self.linear.measure

    @property
    def is_within_task(self) -> bool:
        return self.runs[0].beyond_task

    @property
    def scope(self) -> str:
        return self.runs[0].scope

    @property
    def other_clue(self) -> str:
        """What a probe on all the rows can use, and the probes within the `scope` cannot."""
        return "the clusters" if self.runs[0].clusters else "the task"

    @property
    def has_every_probe(self) -> bool:
        return set(NONLINEAR) <= self.probes.keys()

    @property
    def gains(self) -> tuple[Gain, ...]:
        return in_order(self.runs[0].gains)

    @property
    def main_gains(self) -> list[Gain]:
        return main_gains(self.gains)


def _most_hurt_class(changes: Sequence[Change]) -> ScoreRow | None:
    """Return the AUC of the task class that fell most, or None if none clearly fell.

    An average over the classes can hide such a fall.
    """
    falls = {}
    pairs = zip(changes[0].before.rankings, changes[0].after.rankings, strict=True)
    for index, (before, after) in enumerate(pairs):
        least = max(_LARGE_FALL_IN_LIFT, _STANDARD_ERRORS * hypot(before.error, after.error))
        if before.name is not None and before.lift - after.lift > least:
            falls[index] = before.lift - after.lift
    if not falls:
        return None
    worst = max(falls, key=falls.__getitem__)

    def for_worst_class(score: Score) -> Score:
        return replace(score, rankings=(score.rankings[worst],))

    of_class = [
        Change(for_worst_class(change.before), for_worst_class(change.after)) for change in changes
    ]
    return ScoreRow.of(str(changes[0].before.rankings[worst].name), "auc", of_class)


@dataclass(frozen=True)
class TaskScores:
    """The task model's scores, and the `outcome`: `KEPT`, `LOWER`, `HURT` or `UNREADABLE`.

    `hurt_class` is set if one class was hurt although the overall score in `row` does not show it.
    """

    row: ScoreRow
    outcome: str
    hurt_class: ScoreRow | None = None

    @classmethod
    def of(cls, runs: Sequence[TaskAudit], measure: str | None = None) -> "TaskScores":
        """Summarise each seed's task audit. By default, use a measure that sees rare classes."""
        name, metric, changes = runs[0].name, runs[0].metric, [run.score for run in runs]
        row = ScoreRow.of(name, measure or measure_for(changes[0].before, metric), changes)
        for candidate in (row, ScoreRow.of(name, metric, changes)):
            if candidate.after.high < candidate.before.low:
                return cls(candidate, HURT)
        if hurt_class := _most_hurt_class(changes):
            return cls(row, HURT, hurt_class)
        if not changes[0].before.is_above_chance:
            return cls(row, UNREADABLE)
        return cls(row, LOWER if row.after.value < row.before.value - _SMALL_FALL else KEPT)

    @property
    def name(self) -> str:
        return self.row.name


@dataclass(frozen=True)
class ScoreTable:
    """The scores of every concept and of the task, averaged over the seeds.

    `audit` holds the first seed's measurements. The measures of the edit itself come from there.
    """

    audit: Measurements
    concepts: tuple[ConceptScores, ...]
    task: TaskScores | None

    @classmethod
    def of(cls, audits: Sequence[Measurements]) -> "ScoreTable":
        """Build the table from the measurements with each seed."""
        by_concept = zip(*(audit.concepts for audit in audits), strict=True)
        tasks = [audit.task for audit in audits if audit.task]
        task = TaskScores.of(tasks) if tasks else None
        return cls(audits[0], tuple(map(ConceptScores.of, by_concept)), task)

    @property
    def worst_concept(self) -> ConceptScores:
        """The concept with the worst status. A tie goes to the one that leaks most."""
        return min(self.concepts, key=lambda c: (WORST_FIRST.index(c.status), -c.linear.after.lift))

    @property
    def neighbours_kept(self) -> float:
        """The share of nearest neighbours that erasure keeps.

        If the concept has classes, only neighbours of the same class count, because mixing the
        classes has to change the others.
        """
        within_class = self.audit.concepts[0].neighbours_within_class
        return self.audit.neighbour_overlap if within_class is None else within_class

    def nothing_erased(self) -> "ScoreTable":
        """Return the table that the original vectors would get, on the same rows."""

        def unchanged(change: Change) -> Change:
            return Change(change.before, change.before)

        concepts = tuple(
            replace(
                concept,
                probes={n: unchanged(c) for n, c in concept.among(FRESH, SAME, *NONLINEAR).items()},
                plain=concept.plain and unchanged(concept.plain),
                gains=tuple(Gain(g.name, g.before, g.before, 0, 0, g.mixed) for g in concept.gains),
                neighbours_within_class=1.0 if concept.counts else None,
                doubts=(),
            )
            for concept in self.audit.concepts
        )
        task = self.audit.task
        if task:
            task = TaskAudit(task.name, task.metric, unchanged(task.score))
        return ScoreTable.of([Measurements(concepts, task, 0.0, 1.0, 0.0, 1.0)])
