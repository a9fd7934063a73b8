"""Widgets for the method, its rank and its settings, all drawn from the registry."""

from dataclasses import replace
from typing import Any

import streamlit as st

from erasure.errors import InputError
from erasure.experiment.question import MethodChoice
from erasure.methods.registry import METHODS
from erasure.methods.settings import Setting
from pages._ui.session import text
from pages._ui.session.state import current_session
from pages._ui.session.workspace import Workspace
from pages._ui.widgets import question


def choose_method(workspace: Workspace, *, has_task: bool = False) -> None:
    """A saved eraser is one more method. `has_task` if the page has its own box for the task."""
    choice = workspace.choice
    erasers = current_session().erasers | ({s.tag: s} if (s := choice.saved) else {})
    titles = {name: info.title for name, info in METHODS.items()}
    for number, (tag, saved) in enumerate(erasers.items(), start=1):
        titles[tag] = f"Saved{f' {number}' * (len(erasers) > 1)}: {saved.name}"
    left, right = st.columns([7, 3], gap="xsmall", wrap=False)
    name = left.selectbox(
        "Method",
        list(titles),
        index=list(titles).index(choice.saved.tag if choice.saved else choice.method),
        format_func=titles.__getitem__,
        key=workspace.key("method"),
        help="How to find the directions to remove.",
    )
    rank = right.number_input(
        "Rank",
        value=choice.rank,
        step=1,
        placeholder="auto",
        key=workspace.key(f"rank-{name in erasers}"),
        disabled=name in erasers,
        help="How many directions to remove. Left empty, the least that can erase the concept.",
    )
    if name in erasers:
        workspace.choice = MethodChoice(saved=erasers[name])
        text.caption("It is applied as it is, and nothing is fitted.")
        return
    workspace.choice = MethodChoice(name, rank, choice.settings if name == choice.method else {})
    text.caption(METHODS[name].when)
    if METHODS[name].needs == "task" and not has_task:
        question.choose_task(workspace)
    if METHODS[name].needs == "pairs":
        question.choose_pairs(workspace)
        if workspace.question.pairs is None and workspace.question.group is None:
            text.caption("Choose the column that pairs the rows, or try data that has one.")
            question.offer_demo("demo:words")


def _widget(setting: Setting, value: Any, key: str) -> Any:
    label = setting.label
    if setting.choices:
        return st.selectbox(
            label, setting.choices, setting.choices.index(value), key=key, help=setting.help
        )
    if setting.is_switch:
        return st.toggle(label, value, key=key, help=setting.help)
    typed = st.text_input(label, str(value), key=key, help=setting.help)
    try:
        return setting.parse(typed)
    except InputError as error:
        text.error(str(error))
        return typed  # refused again, with the same words, if it is run


def choose_tuning(workspace: Workspace, *, has_task: bool = False) -> None:
    """Every other control that an erasure depends on."""
    choice, info = workspace.choice, METHODS[workspace.choice.method]
    chosen: dict[str, Any] = {}
    with st.expander("Tuning"):
        for setting in () if choice.saved else info.settings:
            if setting.only_with is None or chosen[setting.only_with[0]] == setting.only_with[1]:
                value = choice.settings.get(setting.name, setting.default)
                key = workspace.key(f"{info.name}-{setting.name}")
                chosen[setting.name] = _widget(setting, value, key)
        workspace.choice = replace(choice, settings=chosen)
        if not has_task and (choice.saved or info.needs != "task"):
            question.choose_task(workspace)
        question.choose_group(workspace)
        if choice.saved or info.needs != "pairs":
            question.choose_pairs(workspace)
        question.choose_split(workspace)
        question.choose_seed(workspace)
        question.choose_seeds(workspace)


def erase_button(*, disabled: bool = False) -> bool:
    icon = ":material/ink_eraser:"
    return st.button("Erase", type="primary", icon=icon, width="stretch", disabled=disabled)
