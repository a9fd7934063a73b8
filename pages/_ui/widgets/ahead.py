"""Compute the scores before erasure while the user is still reading the page."""

from dataclasses import replace
from typing import Any

from erasure.dataset import Dataset
from erasure.experiment.callbacks import Cancelled
from erasure.experiment.source import MethodChoice
from erasure.request.execute import open_experiment
from erasure.request.request import Request
from pages._ui import host
from pages._ui.jobs import Job, load_solvers_soon
from pages._ui.queue import QUEUE
from pages._ui.store import Study
from pages._ui.tab import Tab

# On more data, a probe takes so long that it would go on well after the user has changed the
# concept, and would hold its copy of the rows beside the next one.
_MOST_BYTES = 150_000_000


def _measure(data: Dataset, request: Request, job: Job[Any]) -> list[None]:
    def check() -> None:
        job.check()
        if QUEUE.is_busy:  # work that somebody has asked for comes first
            raise Cancelled

    open_experiment(data, request, job).auditor.measure_original(check)
    return [None]


_AHEAD = Study("read.ahead", _measure)


def measure_ahead(tab: Tab) -> None:
    """Start on the scores before erasure. Every later audit of the same question finds them."""
    request = _AHEAD.request(replace(tab.request, source=MethodChoice()), {})
    if not tab.question.concepts or tab.data.vectors.nbytes > _MOST_BYTES:
        return
    if tab.store.find(request) or (host.is_shared() and not QUEUE.is_idle):
        return
    store, loaded, warming_up = tab.store, tab.loaded, load_solvers_soon()

    def work(job: Job[None]) -> list[None]:
        warming_up.wait(None)
        return list(store.work(_AHEAD, request, loaded, job))

    tab.start(request, work)
