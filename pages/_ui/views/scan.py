"""The Erase page's bars of what the vectors reveal, before and after erasure."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import streamlit as st

from erasure.display.figures.scan import scan_html, scan_script, scan_styles
from erasure.display.text.scan import TITLE, TITLE_AFTER
from erasure.experiment.question import Question
from erasure.experiment.result import Result
from erasure.experiment.source import MethodChoice, default_choice
from erasure.request.request import Request
from erasure.studies.scan import Scan, scan_data, scan_result
from erasure.utils.cache import remembered
from pages._ui import host, text
from pages._ui.jobs import Job, load_solvers_soon
from pages._ui.studies import ERASE
from pages._ui.tab import Tab
from pages._ui.widgets import live, remember
from pages._ui.widgets.results import Shown

_DRAWING_SECONDS = 0.5  # a scan leaves the processor to the browser for this long


def _job(tab: Tab, request: Request, scan: Callable[[Job[Scan]], Scan]) -> Job[Scan]:
    """Return the job that makes this scan, and start one if there is none."""
    warming_up = load_solvers_soon()

    def work(job: Job[Scan]) -> list[Scan]:
        if not host.is_shared():  # there, a waiting job would hold up other visitors
            time.sleep(_DRAWING_SECONDS)
        warming_up.wait(None)
        return [scan(job)]

    job = tab.store.find(request)
    return job if job and not job.is_cancelled else tab.start(request, work)


def _before_erasure(tab: Tab) -> Job[Scan]:
    """Return the scan of the open data, which does not depend on the choice of a concept."""
    asked, data = tab.question, tab.data
    question = Question(group=asked.group, pairs=asked.pairs, split=asked.split, seed=asked.seed)
    # The same file can give other columns and features, depending on the request.
    contents = {"columns": repr((list(data.columns), data.origin.defined, data.dimension_names))}
    request = replace(
        tab.request.read,
        study="read.scan",
        question=question,
        own=contents,
        added=tab.request.added,
    )

    def scan(job: Job[Scan]) -> Scan:  # once for all the visitors who have this data
        return remembered(data, ("scan", question), partial(scan_data, data, question, job))

    return _job(tab, request, scan)


def _erase(tab: Tab, scan: Scan, name: str) -> None:
    """Make a column the concept, and erase it. Settings that suit only the old concept go."""
    kind = next(column.kind for column in scan.columns if column.name == name)
    source = tab.request.source
    if isinstance(source, MethodChoice) and source.settings.get("target") is None:
        source = replace(source, rank=None)
    else:
        source = default_choice(tab.data)
    question = replace(tab.question.about((name,)), kinds=(kind,))
    tab.set_controls(replace(tab.request, question=question, source=source))
    tab.pending_study = ERASE.name


def _draw(tab: Tab, scan: Scan, colour: str, erased: tuple[str, ...]) -> None:
    names = [column.name for column in scan.columns]

    def clicked() -> None:
        click = st.session_state["scan-bars"]["clicked"]
        if not click or click["name"] not in names:
            return
        tab.widget_state["clicked bar"] = click["name"]
        remember.change("colour", click["name"])
        if click["action"] == "erase":
            _erase(tab, scan, click["name"])

    may_erase = colour == tab.widget_state.get("clicked bar") and colour not in erased
    html = scan_html(scan, is_clickable=True, chosen=colour, may_erase=may_erase)
    component = st.components.v2.component(
        "scan", html='<div class="holder"></div>', css=scan_styles(), js=scan_script()
    )
    component(key="scan-bars", data={"html": html, "names": names}, on_clicked_change=clicked)


def show_scan(tab: Tab, shown: Shown[Result], colour: str) -> None:
    """Draw the bars for the shown result, or for the open data if there is no result.

    The scan runs in the background. Nothing is drawn while an erasure is running.
    """
    if shown.job:
        return
    if result := shown.value:
        request = replace(shown.request, study=f"{shown.request.study}.scan")
        job, title = _job(tab, request, partial(scan_result, result)), TITLE_AFTER
    else:
        job, title = _before_erasure(tab), TITLE
    with st.container(key="scan"):
        if job.is_running:
            live.follow(job, partial(text.caption, f"{title} Scanning the columns…"), bool)
        elif job.value:
            _draw(tab, job.value, colour, result.question.concepts if result else ())
        elif job.error:
            text.error(job.error)
