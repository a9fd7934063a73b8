"""The result of one audit, in the form that every front end receives."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import pandas as pd

from erasure.dataset import Dataset
from erasure.dataset.split import Split
from erasure.eraser.base import BaseEraser, Erasure
from erasure.experiment.curves import Curves
from erasure.experiment.question import Question
from erasure.experiment.source import Source
from erasure.metrics.frame import scores_frame
from erasure.metrics.measurements import Measurements, TaskLink
from erasure.metrics.status import status_in_words, status_of
from erasure.metrics.table import ScoreTable
from erasure.metrics.warning import AuditWarning
from erasure.utils.arrays import Array

if TYPE_CHECKING:
    from erasure.experiment.run import Experiment
    from erasure.request.request import Request


@dataclass(frozen=True, eq=False)
class Fit:
    """A fitted eraser, and how the fit went.

    gap_left: the share of the difference between the class means that remains on the training rows.
    seconds: the method's own time, without pauses or probes.
    """

    eraser: BaseEraser
    gap_left: float
    rounds: int
    stop_reason: str
    seconds: float
    notes: tuple[str, ...]


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """One erasure and its audit.

    `eraser` is the map as the user gave it or as it was fitted. `erasure` is the form in which the
    audit applies it.
    """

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
    request: "Request | None" = None  # None for an audit of arrays, which no request can name
    curves: Curves | None = None
    made_by: "Experiment | None" = None  # None in a report that was pickled
    is_from_python: ClassVar[bool] = False

    @property
    def experiment(self) -> "Experiment":
        """The experiment with this result's split, for further fits and probes."""
        assert self.made_by is not None
        return self.made_by

    @property
    def was_erased_within_task(self) -> bool:
        is_ours = self.source.is_fitted_here and self.fitted
        return bool(is_ours and "within" in self.fit.eraser.metadata)

    @property
    def fit(self) -> Fit:
        assert self.fitted is not None
        return self.fitted

    @property
    def has_eraser_file(self) -> bool:
        return bool(self.fitted and self.fit.eraser.has_file)

    @cached_property
    def roles(self) -> Array:
        """Each row's part in the split, such as "fit", "probe" or "test"."""
        return self.split.roles()

    @cached_property
    def scores(self) -> ScoreTable:
        """The table that every view of this result reads."""
        return ScoreTable.of([self.audit, *self.repeats])

    @property
    def status(self) -> str:
        return self.scores.worst_concept.status

    @property
    def warnings(self) -> list[AuditWarning]:
        """The first seed's warnings, and one for each concept on which the seeds disagree."""
        warnings = list(self.first_warnings)
        for runs in (concept.runs for concept in self.scores.concepts):
            statuses = [status_of(run) for run in runs]
            if len(set(statuses)) > 1:
                outcomes = ", ".join(status_in_words(status, runs[0].scope) for status in statuses)
                text = (
                    f"The seeds disagree on “{runs[0].name}”. Their results are: {outcomes}. What "
                    "is left of the concept is near the limit of what this many rows can show. The "
                    "audit confirms erasure only if every seed does."
                )
                warnings.append(AuditWarning("seeds-disagree", text))
        return warnings

    @property
    def is_within_task(self) -> bool:
        return bool(self.link and self.link.is_within)

    @property
    def table(self) -> pd.DataFrame:
        return scores_frame([self.audit, *self.repeats])

    @property
    def rank(self) -> int | None:
        """The rank that was asked for, which can differ from the eraser's rank."""
        return self.source.rank

    @property
    def title(self) -> str:
        return self.source.title
