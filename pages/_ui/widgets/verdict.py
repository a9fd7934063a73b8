"""An erasure's verdict and warnings, with a button wherever the app can follow the advice."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from erasure.display.export.tables import side_by_side
from erasure.errors import counted, remedy_of
from erasure.experiment.next_steps import NextStep, next_steps
from erasure.experiment.result import Result
from erasure.metrics.advice import NONLINEAR_LEAK
from erasure.request.request import Request
from pages._ui import text
from pages._ui.studies import ERASE, Outcome
from pages._ui.tab import Tab
from pages._ui.widgets import live, results
from pages._ui.widgets.results import Shown


def _mend(request: Request, remedy: Mapping[str, Any]) -> tuple[str, Request] | None:
    """A button's label, and the data as the remedy would have it."""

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
    """A button mends the data, and runs the `study` again."""
    text.notes(warnings, warning=True)
    mends = (_mend(tab.request, remedy_of(warning)) for warning in warnings)
    for label, mended in dict(filter(None, mends)).items():
        help = "The data as it is now stays on the Data page, with its results."
        st.button(
            label, icon=":material/build:", help=help, on_click=partial(tab.read, mended, study)
        )


def _is_urgent(warning: Any) -> bool:
    return bool(warning.voids or any(v for k, v in warning.remedy.items() if k != "drop_quiet"))


def show_doubts(tab: Tab, result: Result, study: str) -> None:
    """The warnings that void the scores or have a remedy, which belong right under the verdict."""
    if result.within_note:
        text.caption(result.within_note)
    show_warnings(tab, list(filter(_is_urgent, result.warnings)), study)


def show_other_warnings(result: Result) -> None:
    """That of a non-linear probe comes last, next to the button that answers it."""
    others = [warning for warning in result.warnings if not _is_urgent(warning)]
    text.notes(sorted(others, key=lambda w: w.code == NONLINEAR_LEAK), warning=True)


def show_verdict(tab: Tab, pressed: bool, invitation: str, *given: str) -> Shown[Outcome]:
    """Of the erasure that the pages share."""
    shown = results.show(tab, ERASE, pressed, invitation, *given, draw_job=live.show_run_controls)
    with st.container(key="doubts"):
        if shown.value:
            shown.say(shown.value.result.verdicts)
            show_doubts(tab, shown.value.result, ERASE.name)
    return shown


def _offer(tab: Tab, made: Request, result: Result, step: NextStep, *, is_first: bool) -> None:
    asked = replace(made, source=step.choice, question=step.question, stopped=None)
    asked, flag = ERASE.request(asked, {}), step.name
    job, is_linked = tab.store.find(asked), tab.address.take_result(flag) is not None
    job = job if job and (job.is_running or job.parts) else None
    with st.container(border=True):
        kind: Any = "primary" if is_first and step.is_remedy else "secondary"
        pressed = not job and (
            st.button(step.label, icon=":material/build:", type=kind) or is_linked
        )
        if pressed or st.session_state.get(f"again-{flag}"):
            job = tab.show(tab.run(ERASE, asked), slot=replace(asked, study=flag))
        shown = results.present(tab, ERASE, job, asked, live.show_run_controls, flag, flag)
        if not shown.value:
            shown.say([], f"{step.why} This result stays, beside it.")
            return
        shown.say(shown.value.result.verdicts)
        both = {"This result": result, step.title[0].upper() + step.title[1:]: shown.value.result}
        text.table(side_by_side(both), {}, "Both results, side by side")
        help = "Make it this page's result, with its picture and downloads."
        if st.button(f"Go on with {step.title}", help=help):
            tab.set_controls(asked)
            tab.wanted = ERASE.name
            st.rerun() if made.study == ERASE.name else st.switch_page("pages/erase.py")


def offer_next_steps(tab: Tab, made: Request, result: Result) -> None:
    """Each runs beside the result: on its roles, whatever the controls say."""
    for place, step in enumerate(next_steps(result)):
        _offer(tab, made, result, step, is_first=not place)
