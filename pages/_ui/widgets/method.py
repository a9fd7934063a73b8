"""Widgets for the method, its rank and its settings, all drawn from the registry."""

from dataclasses import replace
from typing import Any

import streamlit as st

from erasure.errors import InputError
from erasure.experiment.question import MethodChoice
from erasure.methods.registry import METHODS
from erasure.methods.settings import Setting
from pages._ui.session import text
from pages._ui.session.state import Workspace
from pages._ui.widgets import question


def choose_method(workspace: Workspace) -> None:
    names = list(METHODS)
    left, right = st.columns([7, 3], gap="xsmall", wrap=False)
    name = left.selectbox(
        "Method",
        names,
        index=names.index(workspace.choice.method),
        format_func=lambda name: METHODS[name].title,
        key=workspace.key("method"),
        help="How to find the directions to remove.",
    )
    rank = right.number_input(
        "Rank",
        value=workspace.choice.rank,
        step=1,
        placeholder="auto",
        key=workspace.key("rank"),
        help="How many directions to remove. Left empty, the least that can erase the concept.",
    )
    settings = workspace.choice.settings if name == workspace.choice.method else {}
    workspace.choice = MethodChoice(name, rank, settings)
    text.caption(METHODS[name].when)
    if METHODS[name].needs == "task":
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


def choose_settings(workspace: Workspace) -> None:
    info = METHODS[workspace.choice.method]
    chosen: dict[str, Any] = {}
    for setting in info.settings:
        if setting.only_with is None or chosen[setting.only_with[0]] == setting.only_with[1]:
            value = workspace.choice.settings.get(setting.name, setting.default)
            chosen[setting.name] = _widget(
                setting, value, workspace.key(f"{info.name}-{setting.name}")
            )
    workspace.choice = replace(workspace.choice, settings=chosen)
    if info.needs != "task":
        question.choose_task(workspace)
    question.choose_group(workspace)
    question.choose_split(workspace)
    question.choose_seed(workspace)
    question.choose_seeds(workspace)
