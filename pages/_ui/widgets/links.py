"""A demo's controls in the URL, so that a link opens the same picture. See docs/teaching.md."""

from dataclasses import replace

import streamlit as st

from erasure.display.figures.views import AXES
from erasure.errors import InputError, quoted
from erasure.experiment.question import Choice, first_question
from erasure.io.demos import DEFAULT_DEMO, DEMOS, first_axes, is_ready_demo
from erasure.io.demos.demo import PREFIX
from erasure.methods.registry import method_info
from pages._ui.session import text
from pages._ui.session.erase_job import FULL_SPEED
from pages._ui.session.state import Bench, Lab
from pages._ui.widgets import live
from pages._ui.widgets.navigation import has_just_arrived


def _whole(link: dict[str, str], name: str) -> int | None:
    if (typed := link.get(name)) is None:
        return None
    if not (typed.isdecimal() and len(typed) <= 10 and int(typed) < 2**32):
        raise InputError(f"Its {name} is {quoted(typed)}; give a whole number from 0 to 2^32 - 1.")
    return int(typed)


def _open(lab: Lab, link: dict[str, str]) -> None:
    name = PREFIX + link.get("demo", DEFAULT_DEMO).removeprefix(PREFIX)
    if not is_ready_demo(name):
        ready = ", ".join(demo.removeprefix(PREFIX) for demo in DEMOS if is_ready_demo(demo))
        raise InputError(f"Its demo is {quoted(link['demo'])}; choose one of {ready}.")
    info = method_info(link.get("method", Choice.method))
    settings = {s.name: s.parse(link[s.name]) for s in info.settings if s.name in link}
    choice, seed = Choice(info.name, _whole(link, "rank"), settings), _whole(link, "seed") or 0
    lab.open_demo(name)
    bench = lab.benches[-1]
    question = replace(first_question(bench.data), seed=seed)
    if "concept" in link:
        question = replace(question, concepts=tuple(link["concept"].split(",")))
    if "task" in link:
        question = replace(question, task=link["task"] or None)
    question.read(bench.data)
    is_under_way = (
        bench.running("erase") and bench.choice.same_as(choice) and bench.question.same_as(question)
    )
    is_done = bench.outcome and bench.outcome.answers(question, choice)
    bench.set_controls(question, choice)
    bench.axes = link["axes"] if link.get("axes") in AXES else first_axes(bench.data)
    if "erased" in link and not (is_under_way or is_done):
        live.start_erasing(bench, FULL_SPEED)
        bench.pace = FULL_SPEED


def follow_link(lab: Lab) -> None:
    """Only on arriving at the page: a click may still carry the address from before the last."""
    link, arrived = st.query_params.to_dict(), has_just_arrived()
    with st.container(key="link"):
        if arrived and link.keys() & {"demo", "method", "rank", "seed"}:
            try:
                _open(lab, link)
            except InputError as error:
                text.error(f"This link cannot be followed. {error}")


def _link_to(bench: Bench) -> dict[str, str]:
    """Empty for the user's own data, and for the first screen."""
    if not bench.is_plain_demo(bench.data.name):
        return {}
    question, choice, usual = bench.question, bench.choice, first_question(bench.data)
    erased = bench.running("erase") or (bench.outcome and bench.outcome.answers(question, choice))
    always = {"demo": bench.data.name.removeprefix(PREFIX), "method": choice.method}
    changed = {
        "rank": choice.rank,
        "seed": question.seed or None,
        "concept": ",".join(question.concepts) if question.concepts != usual.concepts else None,
        "task": question.task or "" if question.task != usual.task else None,
        "axes": bench.axes if bench.axes != first_axes(bench.data) else None,
        **choice.changed_settings,
        "erased": 1 if erased else None,
    }
    given = {name: str(value) for name, value in changed.items() if value is not None}
    is_first_screen = (bench.data.name, choice.method) == (DEFAULT_DEMO, Choice.method)
    return {} if is_first_screen and not given else always | given


def write_link(bench: Bench) -> None:
    if (link := _link_to(bench)) != st.query_params.to_dict():
        st.query_params.from_dict(link)
