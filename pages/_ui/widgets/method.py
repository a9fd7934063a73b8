"""Widgets for the method, its rank and its settings, all drawn from the registry."""

from dataclasses import replace
from typing import Any, NoReturn

import streamlit as st

from erasure.errors import InputError
from erasure.experiment.question import MethodChoice, Question
from erasure.methods.goals import GOALS, IN_ORDER, goal_of
from erasure.methods.registry import METHODS, MethodInfo
from erasure.methods.settings import Setting
from pages._ui.session import text
from pages._ui.session.state import current_session
from pages._ui.session.workspace import Workspace
from pages._ui.widgets import question

_ERASE, _MOVE = "Erase", "Move to a class"


def _start_over(workspace: Workspace, choice: MethodChoice) -> NoReturn:
    """Not from a callback, which Streamlit may also call for a widget that has just gone."""
    workspace.set_controls(replace(workspace.asked, choice=choice))
    st.rerun()


def _choose_goal(workspace: Workspace) -> tuple[str, ...]:
    """It follows the method, and picks one when it is changed. Gives the methods that serve it."""
    choice = workspace.choice
    goal = None if choice.saved else goal_of(choice.method, workspace.kept.get("goal"))
    index = None if goal is None else list(GOALS).index(goal)
    help = "Picks the method that suits best. A control shows what an unguided edit would do."
    wanted = st.selectbox("I want to", list(GOALS), index, key=workspace.key(f"{goal}"), help=help)
    if wanted and wanted != goal:
        workspace.kept["goal"] = wanted
        _start_over(workspace, MethodChoice(GOALS[wanted][0]))
    return GOALS[goal] if goal else ()


def _shows_task(info: MethodInfo) -> bool:
    return info.needs == "task" or info.can_keep_task


def choose_method(workspace: Workspace, *, has_task: bool = False) -> None:
    """A saved eraser is one more method. `has_task` if the page has its own box for the task."""
    choice, goal = workspace.choice, st.container()
    erasers = current_session().erasers | ({s.tag: s} if (s := choice.saved) else {})
    titles = {name: METHODS[name].title for name in IN_ORDER}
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
        help="How many directions to remove. Left empty, the method chooses.",
    )
    if name in erasers:
        workspace.choice = MethodChoice(saved=erasers[name])
    else:
        settings = choice.settings if name == choice.method else {}
        workspace.choice = MethodChoice(name, rank, settings)
    with goal:
        others = [titles[other] for other in _choose_goal(workspace) if other != name]
    if name in erasers:
        text.caption("It is applied as it is, and nothing is fitted.")
        return
    text.caption(f"{METHODS[name].when} Also for this: {' and '.join(others)}.")
    if _shows_task(METHODS[name]) and not has_task:
        question.choose_task(workspace)
    if METHODS[name].needs == "pairs" and not workspace.asked.words.pairs:
        question.choose_pairs(workspace)
        if workspace.question.pairs is None and workspace.question.group is None:
            text.caption("Choose the column that pairs the rows, or try data that has one.")
            question.offer_demo("demo:words")


def _classes(workspace: Workspace) -> tuple[str, ...]:
    """Those of the concept, if there is just one."""
    alone = Question(workspace.question.concepts, kinds=workspace.question.kinds)
    concepts = workspace.memo(
        "classes", (workspace.data, alone), lambda: alone.readable_concepts(workspace.data)
    )
    return concepts[0].classes if len(concepts) == 1 else ()


def choose_edit(workspace: Workspace) -> bool:
    """For pictures: erase with any method, or move to a class. Gives whether they are moved."""
    choice, classes = workspace.choice, _classes(workspace)
    target = None if choice.saved else choice.settings.get("target")
    edit = st.radio(
        "What to do",
        (_ERASE, _MOVE),
        int(target is not None),
        key=workspace.key(f"edit-{target is None}"),
        disabled=not classes and target is None,
        horizontal=True,
        label_visibility="collapsed",
    )
    if edit == _ERASE and target is not None:
        _start_over(workspace, MethodChoice())
    if edit == _MOVE and target is None and classes:
        _start_over(workspace, MethodChoice("transport", settings={"target": classes[0]}))
    if target is None:
        return False
    options = classes or (target,)
    index = options.index(target) if target in options else 0
    target = st.selectbox("Move every image to", options, index, key=workspace.key("moved-to"))
    workspace.choice = replace(choice, settings={**choice.settings, "target": target})
    text.caption("Transport guesses each image's class, and redraws what sets it apart.")
    return True


def _class_name(option: str | None) -> str:
    return "no class: the middle" if option is None else option


def _widget(workspace: Workspace, setting: Setting, value: Any, key: str) -> Any:
    label = setting.label
    if setting.is_class:
        options = list(dict.fromkeys([None, *_classes(workspace), value]))
        return st.selectbox(label, options, options.index(value), _class_name, key, setting.help)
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


def choose_tuning(workspace: Workspace, *, has_task: bool = False, has_class: bool = False) -> None:
    """Every other control that an erasure depends on."""
    choice, info = workspace.choice, METHODS[workspace.choice.method]
    chosen: dict[str, Any] = {}
    with st.expander("Tuning"):
        for setting in () if choice.saved else info.settings:
            if setting.only_with is None or chosen[setting.only_with[0]] == setting.only_with[1]:
                value = choice.settings.get(setting.name, setting.default)
                key = workspace.key(f"{info.name}-{setting.name}")
                if not (setting.is_class and has_class):
                    value = _widget(workspace, setting, value, key)
                chosen[setting.name] = value
        workspace.choice = replace(choice, settings=chosen)
        if not has_task and (choice.saved or not _shows_task(info)):
            question.choose_task(workspace)
        question.choose_group(workspace)
        if choice.saved or info.needs != "pairs":
            question.choose_pairs(workspace)
        question.choose_split(workspace)
        question.choose_seed(workspace)
        question.choose_seeds(workspace)


def erase_button(label: str = "Erase", *, disabled: bool = False) -> bool:
    icon = ":material/ink_eraser:"
    return st.button(label, type="primary", icon=icon, width="stretch", disabled=disabled)
