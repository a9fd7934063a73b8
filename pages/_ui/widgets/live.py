"""Show work while it goes."""

from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from erasure.dataset import Dataset
from erasure.display.figures.live import describe_curves
from erasure.display.figures.views import View
from erasure.display.text.rounds import round_explanation
from erasure.display.text.verdict import progress_sentence
from erasure.experiment.curves import Curves
from pages._ui import text
from pages._ui.jobs import FULL_SPEED, Job
from pages._ui.queue import QUEUE
from pages._ui.tab import Tab
from pages._ui.widgets import plots

_TICK_SECONDS, _BUSY_TICK_SECONDS, _CROWDED_TICK_SECONDS = 0.25, 1.5, 5
_PLAYING = "In each round a classifier looks for the concept, and the eraser removes what it finds."
_AUDITING = "After erasure, new classifiers called probes check whether the concept is still there."


def _tick() -> float:
    """Return the seconds between redraws. A busy server redraws less, to leave time for jobs."""
    if QUEUE.is_crowded:
        return _CROWDED_TICK_SECONDS
    return _BUSY_TICK_SECONDS if QUEUE.is_busy else _TICK_SECONDS


def follow(job: Job[Any], draw: Callable[[], None], stale: Callable[[], bool] = bool) -> None:
    """Redraw a part of the page while the job runs, and all of it when it ends or is `stale`."""
    first, tick = True, _tick()

    @st.fragment(run_every=tick)
    def part() -> None:
        nonlocal first
        # Not while the whole page is being drawn, which would lose the click that started it.
        if not first and (not job.is_running or stale() or tick != _tick()):
            st.rerun()
        first = False
        draw()

    part()


def show_progress(job: Job[Any], say: Callable[[str], None] = text.headline, key: str = "") -> None:
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        with st.container(gap="xsmall"):
            say(job.status_text)
            if job.progress:
                st.progress(job.progress)
        icon = ":material/stop:" if job.progress else "spinner"
        st.button("Stop", key=key or f"stop-{job.request.study}", icon=icon, on_click=job.cancel)


def follow_part(job: Job[Any], key: str = "") -> None:
    """Show the progress of work that is not the page's main result."""
    follow(job, partial(show_progress, job, text.caption, key))


def _round_caption(curves: Curves | None) -> str:
    """Explain the latest round's scores, or the rounds in general if it was not probed."""
    explanation = round_explanation(curves, curves.points[-1]) if curves else ""
    return explanation or _PLAYING


def show_run_controls(job: Job[Any]) -> None:
    preview, name = job.preview, id(job)
    with st.container(horizontal=True, vertical_alignment="center"):
        playing = job.is_fitting and not QUEUE.place(job.ticket)
        with st.container(gap=None):
            if preview.audits:
                text.headline(*map(progress_sentence, preview.audits), early=True)
                text.caption(f"{job.status_text}…")
            else:
                text.headline(job.status_text + (" (paused)" if job.is_paused and playing else ""))
                text.caption(_round_caption(preview.curves) if job.is_fitting else _AUDITING)
        if not playing:
            st.button("Cancel", f"cancel-{name}", "Go back to the last result.", job.cancel)
            return
        pause = ("Resume", "play_arrow") if job.is_paused else ("Pause", "pause")
        for label, icon, act in (
            (*pause, partial(job.update, is_paused=not job.is_paused)),
            ("Step", "skip_next", job.step_once),
            ("Stop", "stop", partial(job.update, is_fitting=False, is_paused=False)),
        ):
            st.button(label, f"{label}-{name}", icon=f":material/{icon}:", on_click=act)


def _follow_curves(
    job: Job[Any] | None, finished: Curves | None, draw: Callable[[Curves], None]
) -> None:
    """Draw the job's curves again and again, or the finished curves once."""

    tick = _tick() if job else None
    if job and job.pace == FULL_SPEED:  # every redraw takes time from the work
        tick = max(_tick(), _BUSY_TICK_SECONDS)

    # One fragment whether running or not, so that the chart is not remounted at the end.
    @st.fragment(run_every=tick)
    def part() -> None:
        curves = job.preview.curves if job else finished
        # A quick run's curves come at its end. Drawing them empty would hold up its first scores.
        if curves and not (job and job.pace == FULL_SPEED and not curves.points[0].scores):
            draw(curves)

    part()


def show_main_curve(
    tab: Tab, job: Job[Any] | None, finished: Curves | None, data: Dataset, view: View
) -> None:
    """Draw the probe's loss and score. The points of `view` follow the round that is shown."""

    def draw(curves: Curves) -> None:
        describe = partial(
            describe_curves, curves, first=True, plotted=(data, view), is_live=bool(job)
        )
        plots.show("curve", tab.memo("curve", (curves, view, bool(job)), describe))

    _follow_curves(job, finished, draw)


def show_other_curves(tab: Tab, job: Job[Any] | None, finished: Curves | None) -> None:
    """Draw the other curves, but only while their fold is open, since they are redrawn often."""

    def draw(curves: Curves) -> None:
        plots.show(
            "curves", tab.memo("curves", curves, partial(describe_curves, curves, first=False))
        )

    fold = st.expander("More curves from the training", key="other-curves", on_change="rerun")
    with fold:
        if fold.open:
            _follow_curves(job, finished, draw)
