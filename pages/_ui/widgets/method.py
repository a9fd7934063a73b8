"""Controls for the method, its rank and its settings, all built from the registry of methods."""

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
from erasure.request.options import RANK, Roles, options_of
from erasure.request.request import Request
from pages._ui import text
from pages._ui.tab import Tab
from pages._ui.widgets import question

_ERASE, _MOVE = "Erase", "Move images to one class"
_BATCH_GOAL = "Remove a batch or a source"  # any method, within clusters


def _start_over(tab: Tab, choice: MethodChoice) -> NoReturn:
    """Switch to another method, and draw the page again.

    Do not call this from a callback: Streamlit may also run the callback of a widget that has just
    disappeared.
    """
    tab.set_controls(replace(tab.request, source=choice))
    st.rerun()


def chosen_method(tab: Tab) -> MethodChoice | None:
    """Return the chosen method with its settings, or None if a saved eraser is chosen."""
    source = tab.request.source
    return source if isinstance(source, MethodChoice) else None


def _choose_goal(tab: Tab) -> None:
    """Draw the "I want to" box. It shows the method's goal, and changing it picks a new method."""
    choice = chosen_method(tab)
    goal = goal_of(choice.method, tab.widget_state.get("goal")) if choice else None
    if tab.question.within_clusters:
        goal = _BATCH_GOAL
    *usual_goals, control_goal = GOALS
    goals = [*usual_goals, _BATCH_GOAL, control_goal]
    index = None if goal is None else goals.index(goal)
    help = (
        "Choose your goal, and the app picks a suitable method below. A control is an edit that "
        "does not aim at the concept, and serves as a baseline for the real methods."
    )
    new_goal = st.selectbox("I want to", goals, index, key=tab.key(f"{goal}"), help=help)
    if new_goal and new_goal != goal:
        tab.widget_state["goal"] = new_goal
        methods = GOALS.get(new_goal, ("leace",))
        tab.request = _asking_for_clusters(tab, new_goal == _BATCH_GOAL)
        if tab.data.canvas:
            methods = tuple(name for name in methods if name in FOR_PIXELS) or methods
        _start_over(tab, MethodChoice(methods[0]))
    if goal == _BATCH_GOAL:
        text.caption(
            "The method erases within clusters of similar rows, so that the kinds of item stay "
            "apart even if the batches hold different kinds."
        )


def _asking_for_clusters(tab: Tab, is_on: bool) -> Request:
    """Return the tab's request with clusters on or off. They replace erasing within the task."""
    within_task = None if is_on and tab.question.within_task else tab.question.within_task
    return tab.request.asking(within_clusters=is_on, within_task=within_task)


def choose_within_clusters(tab: Tab, label: str = "") -> None:
    """Draw a switch for working within clusters, on a page that has no "I want to" box."""
    option, was_on = options_of(Roles)["within_clusters"], tab.question.within_clusters
    is_on = st.toggle(label or option.label, was_on, key=tab.key("clusters"), help=option.help)
    if is_on != was_on:
        tab.set_controls(_asking_for_clusters(tab, is_on))
        st.rerun()


def _shows_task(info: MethodInfo) -> bool:
    """Return True if the method uses a task, so that the task box belongs right under it."""
    return info.needs == "task" or info.can_keep_task


def choose_method(tab: Tab, *, has_task: bool = False) -> None:
    """Draw the controls for the goal, the method and the rank, and for any column the method needs.

    Saved erasers are listed among the methods. Set `has_task` if the page draws its own task box.
    """
    source, choice, goal_place = tab.request.source, chosen_method(tab), st.container()
    erasers = tab.store.erasers | ({source.tag: source} if isinstance(source, SavedEraser) else {})
    titles = {name: METHODS[name].title for name in IN_ORDER}
    if tab.data.canvas or (choice and choice.method not in titles):
        titles["repaint"] = METHODS["repaint"].title
    for number, (tag, saved) in enumerate(erasers.items(), start=1):
        prefix = f"Saved {number}" if len(erasers) > 1 else "Saved"
        titles[tag] = f"{prefix}: {saved.name}"
    left, right = st.columns([7, 3], gap="xsmall", wrap=False)
    name = left.selectbox(
        "Method",
        list(titles),
        index=list(titles).index(source.method if isinstance(source, MethodChoice) else source.tag),
        format_func=titles.__getitem__,
        key=tab.key("method"),
        help="The algorithm that learns how to remove the concept from the vectors.",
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
    with goal_place:
        _choose_goal(tab)
    if name in erasers:
        text.caption("This saved eraser is applied as it is. It is not trained again.")
        return
    text.caption(METHODS[name].when)
    if _shows_task(METHODS[name]) and not has_task:
        question.choose(tab, "task")
    labels = set(tab.candidates) & set(tab.columns)  # without length and brightness
    if METHODS[name].needs == "task" and not (
        tab.question.task or labels - set(tab.question.concepts)
    ):
        text.caption(
            f"{tab.title} has no other column of labels, so there is no task to keep. Choose "
            "another goal, or try data that has a task."
        )
        question.offer_demo("demo:reviews")
    if METHODS[name].needs == "pairs" and not tab.request.words.pair:
        question.choose(tab, "pairs")
        if tab.question.pairs is None and tab.question.group is None:
            text.caption(
                "This method needs pairs of rows that differ only in the concept. Under Pairs, "
                "choose the column that pairs the rows, or try data that has one."
            )
            question.offer_demo("demo:words")


def _classes(tab: Tab) -> tuple[str, ...]:
    """Return the concept's classes, or nothing unless exactly one concept is chosen."""
    concept_only = Question(tab.question.concepts, kinds=tab.question.kinds)
    concepts = tab.memo(
        "classes", (tab.data, concept_only), lambda: concept_only.readable_concepts(tab.data)
    )
    return concepts[0].classes if len(concepts) == 1 else ()


def choose_edit(tab: Tab) -> bool:
    """Ask whether to erase the concept from images or move them to a class. Return True to move."""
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
    explanation = (
        "The Transport method guesses each image's class. It then redraws whatever sets that "
        "class apart from the one that you chose."
    )
    if choice.method == "repaint":
        explanation = (
            "The Repaint method finds the part of the image in which the classes differ. It "
            "fills that part in, using images of the class that you chose."
        )
    text.caption(explanation)
    return True


def _class_name(option: str | None) -> str:
    return "no class chosen" if option is None else option


def _widget(tab: Tab, setting: Setting, value: Any, key: str) -> Any:
    """Draw the widget that suits one of a method's settings, and return its value."""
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
        return typed  # running with this value fails with the same message


def choose_tuning(tab: Tab, *, has_task: bool = False, has_class: bool = False) -> None:
    """Draw the "More settings" fold, with the method's settings and the remaining controls.

    Set `has_task` or `has_class` if the page draws its own box for the task or the target class.
    """
    choice, chosen = chosen_method(tab), dict[str, Any]()
    with st.expander("More settings"):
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
        fields = []
        if not (has_task or (choice and _shows_task(choice.info))):
            fields.append("task")
        fields.append("group")
        if not (choice and choice.info.needs == "pairs"):
            fields.append("pairs")
        question.choose(tab, *fields, "split", "seed", "seeds")
