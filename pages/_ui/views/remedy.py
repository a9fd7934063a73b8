"""The next step when a non-linear probe finds the concept: the kernel game, beside the result."""

from dataclasses import replace
from functools import partial

import streamlit as st

from erasure.display.export.tables import side_by_side
from erasure.experiment.question import MethodChoice
from erasure.experiment.report import AuditReport
from erasure.methods.registry import METHODS
from erasure.metrics.advice import NONLINEAR_LEAK
from pages._ui.session import text
from pages._ui.session.erasing import ERASE
from pages._ui.session.workspace import Workspace
from pages._ui.widgets import live, results

# Unlike Transport it needs no good probe, and it takes quantities and keeps a task.
_METHOD = "kernel-game"
_NAME = "beside"


def _adopt(workspace: Workspace) -> None:
    answer = workspace.answers.pop(_NAME)
    workspace.answers[ERASE.name] = answer
    workspace.set_controls(answer.asked)


def offer_remedy(workspace: Workspace, result: AuditReport) -> None:
    """It runs on that result's own data and roles, whatever the controls say by now."""
    is_leaking = any(warning.code == NONLINEAR_LEAK for warning in result.warnings)
    made = next(
        (a.request for a in workspace.answers.values() if getattr(a.value, "result", 0) is result),
        None,
    )
    if not (made and is_leaking) or (made.choice.method == _METHOD and not made.choice.outside):
        return
    asked = replace(made, choice=MethodChoice(_METHOD), own={})
    study = replace(ERASE, name=_NAME, narrowed=lambda _: asked)
    if (earlier := workspace.answers.get(_NAME)) and earlier.asked != asked:
        del workspace.answers[_NAME]  # it belongs beside a result that has gone
    if workspace.started.get(_NAME, asked) != asked:
        workspace.drop_job(_NAME)
    with st.container(border=True):
        label = "Erase what it finds, with the kernel game"
        is_done = _NAME in workspace.answers
        pressed = not is_done and st.button(label, icon=":material/build:", type="primary")
        caption = "It takes seconds, and removes most directions. This result stays, beside it."
        shown = results.show(
            workspace, study, pressed, "", caption, draw_job=live.show_run_controls, key=_NAME
        )
        if shown.value:
            shown.say(shown.value.result.verdicts)
            text.table(side_by_side(result, shown.value.result), {}, "Both results, side by side")
            st.button(
                f"Go on with the {METHODS[_METHOD].title.lower()}",
                on_click=partial(_adopt, workspace),
                help="Make it this page's result, with its picture and downloads.",
            )
