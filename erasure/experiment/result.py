"""One audit, as every front end gets it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import pandas as pd

from erasure.dataset import Dataset
from erasure.dataset.split import Split
from erasure.eraser.base import BaseEraser, Erasure
from erasure.eraser.transport import TransportMap
from erasure.errors import counted
from erasure.experiment.question import Question
from erasure.experiment.source import SavedEraser, Source
from erasure.metrics.frame import scores_frame
from erasure.metrics.measurements import Measurements, TaskLink
from erasure.metrics.status import status_of
from erasure.metrics.table import ScoreTable
from erasure.metrics.verdict import Verdict, verdict
from erasure.metrics.warning import AuditWarning
from erasure.utils.arrays import Array

_ENDINGS = {
    "converged": "converged after {rounds}",
    "levelled_off": "the probe's loss levelled off after {rounds}",
    "max_rounds": "reached its limit of {rounds}",
    "rank_reached": "reached the rank after {rounds}",
    "closed_form": "no iteration needed",
    "nothing_to_erase": "found nothing linear to erase",
    "stopped": "stopped after {rounds}, keeping the best eraser so far",
}


@dataclass(frozen=True, eq=False)
class Fit:
    """`seconds` is the method's own time, without pauses or probes."""

    eraser: BaseEraser
    gap_left: float
    rounds: int
    stop_reason: str
    seconds: float
    notes: tuple[str, ...]


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """`eraser` is the map as it was given or fitted, and `erasure` how the audit sees it."""

    data: Dataset
    question: Question
    source: Source
    split: Split
    fitted: Fit | None  # None unless the eraser is one of ours
    eraser: Any
    erasure: Erasure
    audit: Measurements
    notes: tuple[str, ...]
    first_warnings: tuple[AuditWarning, ...]
    repeats: tuple[Measurements, ...] = ()  # with the further seeds
    all_rows: int | None = None  # if `data` is only the audit's sample
    link: TaskLink | None = None
    is_from_python: ClassVar[bool] = False

    @property
    def fit(self) -> Fit:
        assert self.fitted is not None
        return self.fitted

    @property
    def has_eraser_file(self) -> bool:
        return bool(self.fitted and self.fit.eraser.has_file)

    @property
    def deed(self) -> str:
        """What a method did."""
        eraser = self.fit.eraser
        removed = f"removed {counted(eraser.rank, 'direction')}"
        if eraser.target is not None:
            moved = f"moved the {'pictures' if self.data.pictures else 'rows'} to “{eraser.target}”"
            return f"{self.title} {moved}{f' and {removed}' * bool(eraser.rank)}"
        return f"{self.title}{' moved the rows and' * isinstance(eraser, TransportMap)} {removed}"

    @cached_property
    def roles(self) -> Array:
        return self.split.roles()

    @cached_property
    def scores(self) -> ScoreTable:
        """The table that every view of this result reads."""
        return ScoreTable.of([self.audit, *self.repeats])

    @property
    def verdicts(self) -> list[Verdict]:
        return [verdict(concept) for concept in self.scores.concepts]

    @property
    def verdict(self) -> str:
        return " ".join(self.verdicts)

    @property
    def status(self) -> str:
        return self.scores.worst_concept.status

    @property
    def warnings(self) -> list[AuditWarning]:
        found = list(self.first_warnings)
        for runs in (concept.runs for concept in self.scores.concepts):
            if len(set(statuses := [status_of(run) for run in runs])) > 1:
                text = (
                    f"The seeds disagree on “{runs[0].name}”: {', '.join(statuses)}. The leak is "
                    "near the edge of what these rows can show, and an all-clear needs every seed."
                )
                found.append(AuditWarning("seeds-disagree", text))
        return found

    @property
    def all_notes(self) -> list[str]:
        return [*filter(None, [self.within_note]), *self.data.notes, *self.notes, *self.warnings]

    @property
    def is_within_task(self) -> bool:
        return bool(self.link and self.link.is_within)

    @property
    def within_note(self) -> str:
        """Empty unless the work was done within the task."""
        if not (self.link and self.link.is_within):
            return ""
        first, task = self.audit.concepts[0], f"“{self.question.task}”"
        names = " and ".join(f"“{name}”" for name in self.question.concepts)
        was_erased = (
            self.source.is_fitted_here and self.fitted and "within" in self.fit.eraser.metadata
        )
        did = "it was erased only" if was_erased else "the audit looks"
        limit = f"A model can still guess “{first.name}” through the task."
        if self.question.within_task:
            return f"As asked, {did} within the task {task}. {limit}"
        return (
            f"{names} explains {self.link.share:.0%} of the task {task} in the fit rows, so {did} "
            f"within that task. {limit}"
        )

    @property
    def table(self) -> pd.DataFrame:
        return scores_frame([self.audit, *self.repeats])

    @property
    def rank(self) -> int | None:
        """As it was asked for."""
        return getattr(self.source, "rank", None)

    @property
    def title(self) -> str:
        return self.source.title

    @property
    def account(self) -> str:
        """What ran, and why it stopped."""
        if not (fit := self.fitted):
            how = ", fitted on the fit rows" if self.source.is_fitted_here else ""
            return f"Audited: {self.title}{how}. The audit saw only the vectors before and after."
        if isinstance(self.source, SavedEraser):
            removed = counted(fit.eraser.rank, "direction")
            name = "eraser" if self.is_from_python else f"saved eraser {self.source.name}"
            name += " moves the rows and" * isinstance(fit.eraser, TransportMap)
            return f"The {name} removes {removed}, with gap_left {fit.gap_left:.1e} here."
        ending = _ENDINGS[fit.stop_reason].format(rounds=counted(fit.rounds, "round"))
        return f"{self.deed} in {fit.seconds:.2f} s: {ending}, with gap_left {fit.gap_left:.1e}."
