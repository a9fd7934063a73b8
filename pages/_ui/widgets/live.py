"""Show work while it goes."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from erasure.display.figures import layout
from erasure.display.figures.live import live_figures
from erasure.experiment.curves import Curves
from erasure.metrics.measurements import FRESH, SAME
from pages._ui.session import access, text
from pages._ui.session.erase_job import EraseJob
from pages._ui.session.erasing import Outcome
from pages._ui.session.jobs import Job, warm_up, warm_up_soon
from pages._ui.session.queue import QUEUE
from pages._ui.session.workspace import Workspace
from pages._ui.widgets import plots

_TICK_SECONDS, _BUSY_TICK_SECONDS = 0.25, 1.5
_PLAYING = "A predictor looks for the concept; the projection takes away what it finds."
_AUDITING = "Once there is an eraser, probes look for what it leaves."


def train_probes_ahead(workspace: Workspace) -> None:
    """While a demo is being looked at, train its linear probes from before erasure."""
    job, data, question = Job(), workspace.data, workspace.question
    if (
        access.is_shared()
        or not workspace.holding.is_plain_demo
        or workspace.asked.words
        or workspace.kept.get("ahead") == question
    ):
        return
    workspace.kept["ahead"], job.needs_solver = question, False

    def work() -> None:
        warm_up_soon().join()
        warm_up().join()
        from erasure.experiment.run import Experiment

        experiment = Experiment(data, question)
        for name in (FRESH, SAME):
            job.check()
            experiment.auditor.before(experiment.concepts[0], name)

    workspace.start("ahead", job, work)


def _tick() -> float:
    """Redrawing for a whole queue four times a second would take the time that it waits for."""
    return _BUSY_TICK_SECONDS if QUEUE.is_busy else _TICK_SECONDS


def follow(job: Job, draw: Callable[[], None], stale: Callable[[], bool] = lambda: False) -> None:
    """Redraw a part of the page while the job runs, and all of it when it ends or is `stale`."""
    first, tick = True, _tick()

    @st.fragment(run_every=tick)
    def part() -> None:
        nonlocal first
        # Not while the whole page is being drawn, which would lose the click that started it.
        if not first and (not job.running or job.was_cancelled or stale() or tick != _tick()):
            st.rerun()
        first = False
        draw()

    part()


def show_status(job: Job) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        text.headline(job.status)
        st.button("Stop", icon="spinner", on_click=job.cancel)


def show_progress(job: Job, say: Callable[[str], None] = text.headline, key: str = "stop") -> None:
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        with st.container(gap="xsmall"):
            say(job.status)
            st.progress(job.progress)
        st.button("Stop", key=key, icon=":material/stop:", on_click=job.cancel)


def follow_reading(job: Job) -> None:
    follow(job, partial(show_progress, job, text.caption, "stop-reading"))


def show_run_controls(job: EraseJob) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        playing = job.fitting and not QUEUE.place(job)
        with st.container(gap=None):
            if job.early_result:
                text.headline(*job.early_result.sentences, early=True)
                text.caption(f"{job.status}…")
            else:
                text.headline(job.status + (" (paused)" if job.paused and playing else ""))
                text.caption(_PLAYING if job.fitting else _AUDITING)
        if not playing:
            st.button("Cancel", on_click=job.cancel, help="Go back to the last result.")
            return
        label, icon = ("Resume", "play_arrow") if job.paused else ("Pause", "pause")
        st.button(label, icon=f":material/{icon}:", on_click=job.set_paused, args=(not job.paused,))
        st.button("Step", icon=":material/skip_next:", on_click=job.step_once)
        st.button("Stop", icon=":material/stop:", on_click=job.stop)


def _are_put_off(holder: EraseJob | Outcome, curves: Curves) -> bool:
    """A quick run's curves come at its end. Drawing them empty would hold up its first scores."""
    has_scores = curves.points and curves.points[0].scores
    return isinstance(holder, EraseJob) and holder.is_hurried and not has_scores


def show_curves(workspace: Workspace, holder: EraseJob | Outcome | None) -> None:
    def describe(curves: Curves) -> str:
        return layout.describe(live_figures(curves), height=150, min_width=200)

    # One fragment whether running or not, so that the chart is not remounted at the end.
    @st.fragment(run_every=_tick() if isinstance(holder, EraseJob) else None)
    def part() -> None:
        if holder and (curves := holder.curves) and not _are_put_off(holder, curves):
            plots.show("curves", workspace.memo("curves", curves, lambda: describe(curves)))

    part()
