"""Controls that outlast a change of page, and that the address holds under their `name`.

A `scope` keeps apart the values of one control, such as a class for each concept.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

import streamlit as st

from erasure.request import codec
from erasure.request.codec import Parser
from pages._ui.tab import current_tab

T = TypeVar("T")
Widget = Callable[..., Any]


def control(
    name: str,
    first: T,
    parse: Parser,
    draw: Callable[[T, str], T] = lambda start, key: start,
    spell: Callable[[T], Any] = lambda value: value,
    scope: object = "",
) -> T:
    """`draw` gets the value to start from, and a key."""
    tab, slot = current_tab(), f"{name}-{scope}"
    start = tab.address.take(name, parse, first, tab.widget_state.get(slot, first))
    is_pending = name in tab.address.refused  # the link's value will need a new widget
    tab.widget_state[slot] = start
    tab.widget_state[slot] = tab.address.values[name] = value = draw(
        start, tab.key(slot + "?" * is_pending)
    )
    if value != start:
        tab.address.settle(name)
    if value != first:
        tab.address.written[name] = codec.spelled(spell(value))
    return value


def put(name: str, value: Any, scope: object = "") -> None:
    """For a control without a widget of its own."""
    current_tab().widget_state[f"{name}-{scope}"] = value


def typed(name: str, widget: Widget, label: str, first: str, **more: Any) -> str:
    def draw(start: str, key: str) -> str:
        return str(widget(label, start, key=key, **more))

    return control(name, first, lambda given: given[-1][: more.get("max_chars")], draw)


def private(name: str, label: str, first: str = "", **more: Any) -> str:
    """A visitor's own text. The address holds it only if it came in a link, or once they ask."""
    tab, slot = current_tab(), f"linked-{name}"
    linked = (tab.address.unread or {}).get(name, [None])[-1]
    if linked is None and tab.address.is_following_link:  # so that a reload keeps what was typed
        tab.address.settle(name)
    if (value := typed(name, st.text_input, label, first, **more)) == linked:
        tab.widget_state[slot] = value
    if tab.widget_state.get(slot) != value and tab.address.written.pop(name, None) and value:
        keep, icon = partial(tab.widget_state.update, {slot: value}), ":material/link:"
        st.button("Put my text in the link", slot, on_click=keep, type="tertiary", icon=icon)
    return value


def switch(name: str, widget: Widget, label: str, **more: Any) -> bool:
    return control(name, False, codec.switch, lambda on, key: widget(label, on, key=key, **more))


def count(name: str, more: bool) -> int:
    """How often a button was pressed, with `more` if it just was."""
    return control(name, 0, codec.number(int, 0, 10**6), lambda start, key: start + more)


def one_of(
    name: str,
    widget: Widget | None,
    label: str,
    options: Sequence[T],
    first: T | None = None,
    scope: object = "",
    **more: Any,
) -> T:
    """In a select box, a segmented control or a slider, or with no `widget` unseen."""
    choices, usual = list(options), options[0] if first is None else first

    def draw(start: T, key: str) -> T:
        start = start if start in choices else usual
        if widget is None:
            return start
        if widget == st.select_slider:
            return widget(label, choices, start, key=key, **more)
        if widget == st.selectbox:
            return st.selectbox(label, choices, choices.index(start), key=key, **more)
        return widget(label, choices, default=start, required=True, key=key, **more) or start

    def parse(given: list[str]) -> Any:
        return codec.option_named(given[-1], choices)

    return control(name, usual, parse, draw, codec.slugs(choices).get, scope)


def view(views: Sequence[str]) -> str:
    """Which of a result's views is open."""
    hidden = "collapsed"
    return one_of(
        "view", st.segmented_control, "View", views, None, views[0], label_visibility=hidden
    )


def some_of(
    name: str, label: str, options: Sequence[T], first: Sequence[T], scope: object = "", **more: Any
) -> tuple[T, ...]:
    choices = list(options)

    def draw(start: tuple[T, ...], key: str) -> tuple[T, ...]:
        default = [option for option in start if option in choices]
        return tuple(st.multiselect(label, choices, default, key=key, **more))

    def parse(given: list[str]) -> tuple[T, ...]:
        named = (codec.option_named(text, choices) for text in codec.items(given, choices))
        return tuple(dict.fromkeys(named))[: more.get("max_selections")]

    return control(name, tuple(first), parse, draw, scope=scope)
