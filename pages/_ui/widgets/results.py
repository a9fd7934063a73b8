"""The one way in which a page gets a result: run, named, linked, and marked once it is stale."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from erasure.experiment.request import Request
from erasure.io.load import untagged
from erasure.methods.registry import METHODS
from pages._ui.session import links, text
from pages._ui.session.erasing import ERASE, Outcome
from pages._ui.session.jobs import Job
from pages._ui.session.state import current_session
from pages._ui.session.study import Answer, Study
from pages._ui.session.workspace import Workspace
from pages._ui.widgets import live
from pages._ui.widgets.opening import linked_request
from pages._ui.widgets.warnings import show_doubts

T = TypeVar("T")

_UNSET = {"rank": "auto", "seeds": "1", "kind": "auto", "task_kind": "auto"}
_MOST_SPELLED = 80


@dataclass(frozen=True)
class Shown(Generic[T]):
    """While `job` runs, `value` is only what that job has given so far. `request` is theirs, and
    with neither it is the controls'."""

    value: T | None
    job: Job | None
    request: Request
    _place: DeltaGenerator

    def say(self, sentences: Sequence[str], caption: str = "") -> None:
        """The result in words, above all else."""
        if not self.job:
            with self._place:
                if sentences:
                    text.headline(*sentences)
                if caption:
                    text.caption(caption)


def _spelled(request: Request, name: str) -> str:
    value = request.fields.get(name)
    if value is None:
        return _UNSET.get(name, "the usual" if name in request.choice.settings else "none")
    parts = [str(part) for part in (value if isinstance(value, tuple) else [value])]
    if name in ("method", "methods"):
        parts = [METHODS[part].title for part in parts]
    spelled = ("; " if any("," in part for part in parts) else ", ").join(map(untagged, parts))
    return spelled if len(spelled) <= _MOST_SPELLED else f"{spelled[:_MOST_SPELLED]}…"


def _label(name: str) -> str:
    return name.replace("_", " ")


def _what_changed(made: Request, asked: Request) -> str:
    names = made.differences(asked)
    if {"method", "eraser"} & set(names):  # their settings need no mention
        names = [
            n for n in names if n in ("method", "eraser") or n not in made.erasure | asked.erasure
        ]
    if "concept" in names:
        names = [name for name in names if name not in ("pair", "per_side", "list")]
    changes = [f"{_label(n)} from {_spelled(made, n)} to {_spelled(asked, n)}" for n in names]
    return f"The controls have changed: {'; '.join(changes)}."


def _made_by(workspace: Workspace, study: Study[Any], request: Request) -> str:
    names = [*request.roles, *request.choice.changed_settings]
    shown = [n for n in names if n not in ("pair", "per_side", "list")]
    columns = " · ".join(f"{_label(name)}: {_spelled(request, name)}" for name in shown)
    return f"{study.title(request)} on {workspace.title} · {columns}"


def _mark(study: Study[Any], asked: Request, made: Request, is_stopped: bool, key: str) -> None:
    if made == asked and not is_stopped:
        return
    with st.container(
        key=f"stale-{study.name}", horizontal=True, vertical_alignment="center", wrap=False
    ):
        if made == asked:
            text.mark("Stopped early.", "This is what was done by then.")
        else:
            text.mark("This is out of date.", _what_changed(made, asked))
        st.button("Run it again", key=key, icon=":material/refresh:")


def _start(
    workspace: Workspace, study: Study[Any], asked: Request, job: Job | None, pressed: bool
) -> None:
    session = current_session()
    link = session.address.take_result(study.name)
    if pressed or study.name in workspace.wanted:
        workspace.wanted.discard(study.name)
        workspace.run(study, asked, job)
        workspace.jobs[study.name].take_head_start(workspace.data)
    elif link is not None and (linked := linked_request(session, asked, link)):
        workspace.recall(study, study.narrowed(linked))


def show(
    workspace: Workspace,
    study: Study[T],
    pressed: bool,
    invitation: str,
    caption: str = "",
    *,
    draw_job: Callable[[Any], None] = live.show_status,
    new_job: Job | None = None,
    key: str = "banner",
) -> Shown[T]:
    """Call it after every control. Without a result, it says the `invitation` and `caption`."""
    address, name, again = current_session().address, study.name, f"again-{study.name}"
    asked = study.request(workspace.asked, address.values)
    _start(workspace, study, asked, new_job, pressed or bool(st.session_state.get(again)))
    job = workspace.running(name)  # first, so that one that ends just now still redraws the page
    milestone = job and job.milestone()
    answer: Answer[T] | None = workspace.answers.get(name)
    latest = answer
    if job and answer and (answer.is_whole or answer.asked != workspace.started[name]):
        answer = None
    made = workspace.started[name] if job else answer.request if answer else None

    address.moves |= asked.own
    address.is_waiting |= bool(job)
    if made:
        changes = links.changes(made, asked).items()
        address.written |= {name: ["1"], **{f"{name}.{field}": v for field, v in changes}}

    def is_outdrawn() -> bool:
        return workspace.answers.get(name) is not latest or milestone != (job and job.milestone())

    with st.container(key=f"mark-{name}"):
        if workspace.started.get(name) == asked:
            workspace.show_error(name)
        if answer and not job and answer.asked == asked:
            _mark(study, asked, asked, answer.request != asked or not answer.is_whole, again)
        elif made:
            _mark(study, asked, made, bool(answer and not job and not answer.is_whole), again)
    with st.container(key=key, gap=None):
        place = st.container(key=f"said-{name}", gap=None)
        if job:
            live.follow(job, partial(draw_job, job), is_outdrawn)
        if made:
            text.caption(_made_by(workspace, study, made))
    shown = Shown(answer.value if answer else None, job, made or asked, place)
    if not answer:
        shown.say([invitation] * bool(invitation), caption)
    return shown


def show_verdict(
    workspace: Workspace, pressed: bool, invitation: str, caption: str = "", **more: Any
) -> Shown[Outcome]:
    """Of the erasure that the pages share."""
    shown = show(
        workspace, ERASE, pressed, invitation, caption, draw_job=live.show_run_controls, **more
    )
    with st.container(key="doubts"):
        if shown.value:
            shown.say(shown.value.result.verdicts)
            show_doubts(shown.value.result, ERASE)
    return shown
