"""A demo's controls in the URL, so that a link opens the same picture. See docs/teaching.md."""

from dataclasses import replace

import streamlit as st

from erasure.display.figures.views import AXES
from erasure.errors import InputError, quoted
from erasure.experiment.question import MethodChoice, first_question
from erasure.io.demos import DEFAULT_DEMO, DEMOS, first_axes, is_ready_demo
from erasure.io.demos.demo import PREFIX
from erasure.methods.registry import method_info
from pages._ui.session import text
from pages._ui.session.erase_job import FULL_SPEED
from pages._ui.session.state import Session, Workspace
from pages._ui.widgets import live
from pages._ui.widgets.navigation import has_just_arrived
from pages._ui.widgets.question import MOST_APP_SEEDS


def _whole(link: dict[str, str], name: str) -> int | None:
    if (typed := link.get(name)) is None:
        return None
    if not (typed.isdecimal() and len(typed) <= 10 and int(typed) < 2**32):
        raise InputError(f"Its {name} is {quoted(typed)}; give a whole number from 0 to 2^32 - 1.")
    return int(typed)


def _open(session: Session, link: dict[str, str]) -> None:
    name = PREFIX + link.get("demo", DEFAULT_DEMO).removeprefix(PREFIX)
    if not is_ready_demo(name):
        ready = ", ".join(demo.removeprefix(PREFIX) for demo in DEMOS if is_ready_demo(demo))
        raise InputError(f"Its demo is {quoted(link['demo'])}; choose one of {ready}.")
    info = method_info(link.get("method", MethodChoice.method))
    settings = {s.name: s.parse(link[s.name]) for s in info.settings if s.name in link}
    choice, seed = (
        MethodChoice(info.name, _whole(link, "rank"), settings),
        _whole(link, "seed") or 0,
    )
    session.open_demo(name)
    workspace = session.workspaces[-1]
    question = replace(first_question(workspace.data), seed=seed)
    if "task" in link:
        question = replace(question, task=link["task"] or None)
    concepts = tuple(link["concept"].split(",")) if "concept" in link else question.concepts
    question = replace(
        question.about(concepts), seeds=min(_whole(link, "seeds") or 1, MOST_APP_SEEDS)
    )
    question.read(workspace.data)
    is_under_way = (
        workspace.running("erase")
        and workspace.choice.same_as(choice)
        and workspace.question.same_as(question)
    )
    is_done = workspace.outcome and workspace.outcome.answers(question, choice)
    workspace.set_controls(question, choice)
    workspace.axes = link["axes"] if link.get("axes") in AXES else first_axes(workspace.data)
    if "erased" in link and not (is_under_way or is_done):
        live.start_erasing(workspace, FULL_SPEED)
        workspace.pace = FULL_SPEED


def follow_link(session: Session) -> None:
    """Only on arriving at the page: a click may still carry the address from before the last."""
    link, arrived = st.query_params.to_dict(), has_just_arrived()
    with st.container(key="link"):
        if arrived and link.keys() & {"demo", "method", "rank", "seed"}:
            try:
                _open(session, link)
            except InputError as error:
                text.error(f"This link cannot be followed. {error}")


def _link_to(workspace: Workspace) -> dict[str, str]:
    """Empty for the user's own data, and for the first screen."""
    if not workspace.is_plain_demo(workspace.data.name):
        return {}
    question, choice, usual = workspace.question, workspace.choice, first_question(workspace.data)
    erased = workspace.running("erase") or (
        workspace.outcome and workspace.outcome.answers(question, choice)
    )
    always = {"demo": workspace.data.name.removeprefix(PREFIX), "method": choice.method}
    changed = {
        "rank": choice.rank,
        "seed": question.seed or None,
        "seeds": question.seeds if question.seeds > 1 else None,
        "concept": ",".join(question.concepts) if question.concepts != usual.concepts else None,
        "task": question.task or "" if question.task != usual.task else None,
        "axes": workspace.axes if workspace.axes != first_axes(workspace.data) else None,
        **choice.changed_settings,
        "erased": 1 if erased else None,
    }
    given = {name: str(value) for name, value in changed.items() if value is not None}
    is_first_screen = (workspace.data.name, choice.method) == (DEFAULT_DEMO, MethodChoice.method)
    return {} if is_first_screen and not given else always | given


def write_link(workspace: Workspace) -> None:
    if (link := _link_to(workspace)) != st.query_params.to_dict():
        st.query_params.from_dict(link)
