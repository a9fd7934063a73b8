"""An erasure's answers and warnings, with a button wherever the app can follow the advice."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from erasure.display.export.tables import side_by_side
from erasure.display.text.account import within_note
from erasure.display.text.answers import answers
from erasure.display.text.next_steps import step_effect, step_label
from erasure.display.text.nouns import capitalised
from erasure.display.text.verdict import conclusion, verdicts
from erasure.errors import counted, remedy_of
from erasure.experiment.result import Result
from erasure.metrics.verdict import Verdict
from erasure.request.request import Request
from erasure.studies.next_steps import NextStep, next_steps, quick_candidates
from pages._ui import text
from pages._ui.jobs import Job
from pages._ui.studies import ERASE
from pages._ui.tab import Tab
from pages._ui.widgets import live, results
from pages._ui.widgets.results import Shown
from pages._ui.widgets.scrolling import scroll_into_view


def _mend(request: Request, remedy: Mapping[str, Any]) -> tuple[str, Request] | None:
    """Return a button's label and the request that applies a remedy, if the app can apply it."""

    def more(option: str, values: Sequence[Any]) -> Request:
        return request.reread(**{option: (*request.reading.get(option, ()), *map(str, values))})

    if rows := remedy.get("leave_out"):
        return f"Leave out the {counted(len(rows), 'row')}", more("leave_out", rows)
    if remedy.get("all_columns"):
        return "Erase from all columns", request.reread(all_columns=True, vector_columns=())
    if not (missing := remedy.get("missing")):
        return None
    columns, _, codes = zip(*(assignment.rpartition("=") for assignment in missing), strict=True)
    if request.reading.get("all_columns"):  # or it is a feature until it has a role
        request = more("label_columns", columns[:1])
    return f"Treat {' and '.join(codes)} as missing", more("missing", missing)  # numbers, so safe


def show_warnings(tab: Tab, warnings: Sequence[str], study: str) -> None:
    """Show warnings, with a button for each remedy that corrects the data and reruns the study."""
    text.notes(warnings, warning=True)
    remedies = (_mend(tab.request, remedy_of(warning)) for warning in warnings)
    for label, mended in dict(remedy for remedy in remedies if remedy).items():
        help = "The data as it is now stays on the Data page, with its results."
        st.button(
            label, icon=":material/build:", help=help, on_click=partial(tab.read, mended, study)
        )


def show_doubts(tab: Tab, result: Result, study: str) -> None:
    """Show the serious warnings, which belong right under the answers."""
    with st.container(key="doubts"):
        show_warnings(tab, [warning for warning in result.warnings if warning.is_serious], study)


def say_result(shown: Shown[Result], caption: str = "") -> None:
    assert shown.value is not None
    shown.say(verdicts(shown.value), caption, answers(shown.value))


def show_verdict(tab: Tab, pressed: bool, invitation: str, *given: str) -> Shown[Result]:
    """Show the answers and warnings of the erasure that the pages share."""
    shown = results.show(tab, ERASE, pressed, invitation, *given, draw_job=live.show_run_controls)
    if shown.value:
        say_result(shown)
        show_doubts(tab, shown.value, ERASE.name)
    else:
        st.container(key="doubts")  # what follows keeps its place, and so its charts
    return shown


def _step_job(tab: Tab, result: Result, step: NextStep) -> Job[Result] | None:
    """Return the job that is shown for this step, or else one that is stored for its request."""
    asked = ERASE.request(step.request(result), {})
    for job in (tab.last_shown(replace(asked, study=step.name)), tab.store.find(asked)):
        if job and job.answers(asked) and (job.is_running or job.parts):
            return job
    return None


def _offer_step(step: NextStep, leads: bool) -> None:
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        st.button(
            step_label(step),
            f"again-{step.name}",
            "This result stays on the page, and the new one is shown next to it.",
            icon=":material/arrow_forward:",
            type="primary" if leads else "secondary",
        )
        with st.container(width="stretch"):
            text.caption(
                f"Suggested next step. {step_effect(step)}" if leads else step_effect(step)
            )


def _show_beside(tab: Tab, made: Request, result: Result, step: NextStep) -> None:
    asked, flag = ERASE.request(step.request(result), {}), step.name
    results.start_if_asked(tab, ERASE, asked, flag, pressed=False)
    job = _step_job(tab, result, step)
    if not job and not ((tried := tab.store.find(asked)) and tried.error):
        return
    if st.session_state.get(f"again-{flag}"):
        tab.widget_state["pressed step"] = asked
    with st.container(border=True):
        shown = results.present(tab, ERASE, job, asked, live.show_run_controls, flag, flag)
        if shown.value:
            _compare_results(tab, made, result, step, shown)
        if tab.widget_state.get("pressed step") == asked:
            scroll_into_view(flag, "done" if shown.value else "running")


def _compare_results(
    tab: Tab, made: Request, result: Result, step: NextStep, shown: Shown[Result]
) -> None:
    """Show both results in one table, because their own answers may use different measures."""
    assert shown.value is not None
    other = shown.value
    shown.say([Verdict(f"{conclusion(c)}.", c.status) for c in other.scores.concepts])
    table = side_by_side({"This result": result, capitalised(step.title): other})
    text.table(table, {}, "Both results, side by side")
    text.notes((warning for warning in other.warnings if warning.is_serious), warning=True)
    help = "Make it this page's result, with its plots and downloads."
    if st.button(f"Go on with {step.title}", help=help):
        tab.set_controls(ERASE.request(step.request(result), {}))
        tab.pending_study = ERASE.name
        if made.study == ERASE.name:
            st.rerun()
        st.switch_page("pages/erase.py")


def offer_next_steps(tab: Tab, made: Request, result: Result) -> None:
    """Offer each step with its effect. A step runs on the result's roles, whatever the controls
    say, and is shown beside the result."""
    with st.container(key="step", gap="xsmall"):
        offers = st.container(gap="xsmall")
        if quick_candidates(result):
            steps = results.extra(tab, made, "steps", partial(next_steps, result)) or []
        else:
            steps = next_steps(result)
    for step in steps:
        _show_beside(tab, made, result, step)
    with offers:
        for step in steps:
            if not _step_job(tab, result, step):
                _offer_step(step, leads=step is steps[0] and step.is_recommended)
    if within_note(result):
        text.caption(within_note(result))
