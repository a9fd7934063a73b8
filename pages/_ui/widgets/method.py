"""Widgets for the method, its rank and its settings, all drawn from the registry."""

from dataclasses import replace
from typing import Any, NoReturn

import streamlit as st

from erasure.errors import InputError
from erasure.experiment.question import Question
from erasure.experiment.source import MethodChoice, SavedEraser, default_choice
from erasure.methods.registry import (
    FOR_PIXELS,
    GOALS,
    IN_ORDER,
    METHODS,
    MethodInfo,
    goal_of,
)
from erasure.methods.setting import Setting
from erasure.request.options import RANK
from pages._ui import text
from pages._ui.tab import Tab
from pages._ui.widgets import question

_ERASE, _MOVE = "Erase", "Move to a class"


def _start_over(tab: Tab, choice: MethodChoice) -> NoReturn:
    """Not from a callback, which Streamlit may also call for a widget that has just gone."""
    tab.set_controls(replace(tab.request, source=choice))
    st.rerun()


def chosen_method(tab: Tab) -> MethodChoice | None:
    """None for a saved eraser."""
    return source if isinstance(source := tab.request.source, MethodChoice) else None


def _choose_goal(tab: Tab) -> tuple[str, ...]:
    """It follows the method, and picks one when it is changed. Gives the methods that serve it."""
    choice = chosen_method(tab)
    goal = goal_of(choice.method, tab.widget_state.get("goal")) if choice else None
    index = None if goal is None else list(GOALS).index(goal)
    help = "Picks the method that suits best. A control shows what an unguided edit would do."
    wanted = st.selectbox("I want to", list(GOALS), index, key=tab.key(f"{goal}"), help=help)
    if wanted and wanted != goal:
        tab.widget_state["goal"] = wanted
        methods = GOALS[wanted]
        if tab.data.canvas:
            methods = tuple(name for name in methods if name in FOR_PIXELS) or methods
        _start_over(tab, MethodChoice(methods[0]))
    return GOALS[goal] if goal else ()


def _shows_task(info: MethodInfo) -> bool:
    return info.needs == "task" or info.can_keep_task


def choose_method(tab: Tab, *, has_task: bool = False) -> None:
    """A saved eraser is one more method. `has_task` if the page has its own box for the task."""
    source, choice, goal = tab.request.source, chosen_method(tab), st.container()
    erasers = tab.store.erasers | ({source.tag: source} if isinstance(source, SavedEraser) else {})
    titles = {name: METHODS[name].title for name in IN_ORDER}
    if tab.data.canvas or (choice and choice.method not in titles):
        titles["repaint"] = METHODS["repaint"].title
    for number, (tag, saved) in enumerate(erasers.items(), start=1):
        titles[tag] = f"Saved{f' {number}' * (len(erasers) > 1)}: {saved.name}"
    left, right = st.columns([7, 3], gap="xsmall", wrap=False)
    name = left.selectbox(
        "Method",
        list(titles),
        index=list(titles).index(source.method if isinstance(source, MethodChoice) else source.tag),
        format_func=titles.__getitem__,
        key=tab.key("method"),
        help="How to find the directions to remove.",
    )
    rank = right.number_input(
        "Rank",
        value=choice.rank if choice else None,
        step=1,
        placeholder="auto",
        key=tab.key(f"rank-{name in erasers}"),
        disabled=name in erasers,
        help=RANK.help,
    )
    settings = choice.settings if choice and name == choice.method else {}
    tab.ask(source=erasers.get(name) or MethodChoice(name, rank, settings))
    with goal:
        others = [titles[other] for other in _choose_goal(tab) if other != name]
    if name in erasers:
        text.caption("It is applied as it is, and nothing is fitted.")
        return
    text.caption(
        METHODS[name].when + f" Also for this: {' and '.join(others)}." * (name in IN_ORDER)
    )
    if _shows_task(METHODS[name]) and not has_task:
        question.choose(tab, "task")
    if METHODS[name].needs == "task" and not set(tab.candidates) - set(tab.question.concepts):
        text.caption(
            f"{tab.title} has no other column of labels, so there is no task to keep. Choose "
            "another goal, or try data that has a task."
        )
        question.offer_demo("demo:reviews")
    if METHODS[name].needs == "pairs" and not tab.request.words.pair:
        question.choose(tab, "pairs")
        if tab.question.pairs is None and tab.question.group is None:
            text.caption("Choose the column that pairs the rows, or try data that has one.")
            question.offer_demo("demo:words")


def _classes(tab: Tab) -> tuple[str, ...]:
    """Those of the concept, if there is just one."""
    alone = Question(tab.question.concepts, kinds=tab.question.kinds)
    concepts = tab.memo("classes", (tab.data, alone), lambda: alone.readable_concepts(tab.data))
    return concepts[0].classes if len(concepts) == 1 else ()


def choose_edit(tab: Tab) -> bool:
    """For pictures: erase with any method, or move to a class. Gives whether they are moved."""
    choice, classes = chosen_method(tab) or MethodChoice(), _classes(tab)
    target = choice.settings.get("target")
    edit = st.radio(
        "What to do",
        (_ERASE, _MOVE),
        int(target is not None),
        key=tab.key(f"edit-{target is None}"),
        disabled=not classes and target is None,
        horizontal=True,
        label_visibility="collapsed",
    )
    if edit == _ERASE and target is not None:
        _start_over(tab, default_choice(tab.data))
    if edit == _MOVE and target is None and classes:
        # Transport does better on drawn faces, whose parts line up exactly.
        pictures = tab.data.pictures
        method = "repaint" if pictures and pictures.canvas and not pictures.without else "transport"
        _start_over(tab, MethodChoice(method, settings={"target": classes[0]}))
    if target is None:
        return False
    options = classes or (target,)
    index = options.index(target) if target in options else 0
    target = st.selectbox("Move every image to", options, index, key=tab.key("moved-to"))
    tab.ask(source=replace(choice, settings={**choice.settings, "target": target}))
    how = "Transport guesses each image's class, and redraws what sets it apart."
    if choice.method == "repaint":
        how = "Repaint fills the part in which the classes differ from that class's pictures."
    text.caption(how)
    return True


def _class_name(option: str | None) -> str:
    return "no class chosen" if option is None else option


def _widget(tab: Tab, setting: Setting, value: Any, key: str) -> Any:
    label = setting.label
    if setting.is_class:
        options = list(dict.fromkeys([None, *_classes(tab), value]))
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


def choose_tuning(tab: Tab, *, has_task: bool = False, has_class: bool = False) -> None:
    """Every other control that an erasure depends on."""
    choice, chosen = chosen_method(tab), dict[str, Any]()
    with st.expander("Tuning"):
        if choice:
            for setting in choice.info.settings:
                if (
                    setting.only_with is None
                    or chosen[setting.only_with[0]] == setting.only_with[1]
                ):
                    value = choice.settings.get(setting.name, setting.default)
                    if not (setting.is_class and has_class):
                        value = _widget(
                            tab, setting, value, tab.key(f"{choice.method}-{setting.name}")
                        )
                    chosen[setting.name] = value
            tab.ask(source=replace(choice, settings=chosen))
        task = ["task"] * (not (has_task or (choice and _shows_task(choice.info))))
        pairs = ["pairs"] * (not (choice and choice.info.needs == "pairs"))
        question.choose(tab, *task, "group", *pairs, "split", "seed", "seeds")
