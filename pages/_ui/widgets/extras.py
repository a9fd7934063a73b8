"""Slow views of a result, which are worked out once, when they are first looked at."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

import streamlit as st

from erasure.display.figures.neighbourhoods import Map, neighbourhood_map
from erasure.experiment.studies.rows import Guesses, strongest_guesses
from pages._ui.session import text
from pages._ui.session.erasing import Outcome
from pages._ui.session.jobs import Job
from pages._ui.session.workspace import Workspace
from pages._ui.widgets import live

T = TypeVar("T")


def _extra(workspace: Workspace, outcome: Outcome, name: str, work: Callable[[Job], T]) -> T | None:
    """Until it is there, shows its progress."""
    if name in outcome.extras:
        return outcome.extras[name]
    owner, job = outcome.extras.setdefault("jobs", {}), workspace.jobs.get(name)
    if job is None or job is not owner.get(name):
        job = owner[name] = Job()
        workspace.start(name, job, lambda: outcome.extras.update({name: work(job)}))
    if job.was_cancelled or job.error:
        with st.container(horizontal=True, vertical_alignment="center"):
            text.error(job.error) if job.error else text.caption("That was stopped.")
            if job.may_retry:
                st.button("Try again", key=f"again-{name}", on_click=owner.pop, args=(name,))
    else:
        live.follow(job, partial(live.show_progress, job, text.caption, f"stop-{name}"))
    return None


def map_of(workspace: Workspace, outcome: Outcome) -> Map | None:
    def work(job: Job) -> Map:
        def report(stage: str, progress: float) -> None:
            job.stage(stage)
            job.progress = progress

        return neighbourhood_map(outcome.result, report)

    return _extra(workspace, outcome, "map", work)


def guesses_of(workspace: Workspace, outcome: Outcome) -> Guesses | None:
    def work(job: Job) -> Guesses:
        job.stage("Asking the strongest probe about each row")
        return strongest_guesses(outcome.result)

    return _extra(workspace, outcome, "guesses", work)
