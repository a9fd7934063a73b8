"""The study that most pages show: erase, and audit."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from erasure.dataset import Dataset
from erasure.eraser.base import BaseEraser
from erasure.experiment.curves import Curves
from erasure.experiment.report import AuditReport
from erasure.experiment.request import Request, repeating
from pages._ui.session.erase_job import EraseJob
from pages._ui.session.jobs import Job
from pages._ui.session.study import Study


@dataclass(eq=False)
class Outcome:
    result: AuditReport
    curves: Curves | None = None
    refit: BaseEraser | None = None
    extras: dict[str, Any] = field(default_factory=dict)  # worked out when first looked at


def _erase(data: Dataset, request: Request, job: Job) -> Iterator[Outcome]:
    from erasure.experiment.run import Experiment

    if isinstance(job, EraseJob):
        yield Outcome(job.erase(data, request.question), job.curves)
    else:
        yield Outcome(Experiment(data, request.question).run(request.choice, job))


ERASE = Study(
    "erased",
    _erase,
    as_made=lambda request, outcome: replace(request, choice=repeating(outcome.result)),
    new_job=lambda request: EraseJob(request.choice),
)
