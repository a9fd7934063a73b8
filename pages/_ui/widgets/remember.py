"""Controls that keep their value across pages, and that appear in the link under their `name`.

A `scope` gives one control a separate value in each context, such as one class for each concept.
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
    """Draw a control, save its value, write the value into the link, and return it.

    name: the control's parameter in a link.
    first: the default value, which is left out of the link.
    parse: turns the link's text into a value.
    draw: draws the widget from a starting value and a widget key, and returns the new value.
    spell: turns a value into the form in which the link has it.
    """
    tab, slot = current_tab(), f"{name}-{scope}"
    if f"changed {name}" in tab.widget_state:
        tab.widget_state[slot] = tab.widget_state.pop(f"changed {name}")
    start = tab.address.take(name, parse, first, tab.widget_state.get(slot, first))
    # A link's value that is not on offer yet will need a new widget, and so a different key.
    key = tab.key(f"{slot}?" if name in tab.address.refused else slot)
    tab.widget_state[slot] = start
    tab.widget_state[slot] = tab.address.values[name] = value = draw(start, key)
    if value != start:
        tab.address.settle(name)
    if value != first:
        tab.address.written[name] = codec.spelled(spell(value))
    return value


def put(name: str, value: Any, scope: object = "") -> None:
    """Set the value of a control that has no widget of its own."""
    current_tab().widget_state[f"{name}-{scope}"] = value


def change(name: str, value: Any) -> None:
    """Give a control's widget a new value from a callback, in whichever scope it is drawn next."""
    tab = current_tab()
    tab.widget_state[f"changed {name}"] = value
    tab.restart_widgets()


def typed(name: str, widget: Widget, label: str, first: str, **widget_options: Any) -> str:
    """Draw a text box that is remembered, and return its text."""

    def draw(start: str, key: str) -> str:
        return str(widget(label, start, key=key, **widget_options))

    return control(
        name, first, lambda link_values: link_values[-1][: widget_options.get("max_chars")], draw
    )


def private(name: str, label: str, first: str = "", **widget_options: Any) -> str:
    """Draw a text box for the visitor's own text, and return that text.

    The text is written into the link only if it came from a link, or if the visitor asks for that.
    """
    tab, slot = current_tab(), f"linked-{name}"
    linked = (tab.address.unread or {}).get(name, [None])[-1]
    if linked is None and tab.address.is_following_link:  # so that a reload keeps what was typed
        tab.address.settle(name)
    value = typed(name, st.text_input, label, first, **widget_options)
    if value == linked:
        tab.widget_state[slot] = value
    if tab.widget_state.get(slot) != value and tab.address.written.pop(name, None) and value:
        keep, icon = partial(tab.widget_state.update, {slot: value}), ":material/link:"
        st.button("Put my text in the link", slot, on_click=keep, type="tertiary", icon=icon)
    return value


def switch(name: str, widget: Widget, label: str, **widget_options: Any) -> bool:
    """Draw a toggle or a checkbox that is remembered and starts off, and return its state."""
    return control(
        name, False, codec.switch, lambda on, key: widget(label, on, key=key, **widget_options)
    )


def count(name: str, was_pressed: bool) -> int:
    """Return how often a button has been pressed. `was_pressed` adds one to the count."""
    return control(name, 0, codec.number(int, 0, 10**6), lambda start, key: start + was_pressed)


def one_of(
    name: str,
    widget: Widget | None,
    label: str,
    options: Sequence[T],
    first: T | None = None,
    scope: object = "",
    **widget_options: Any,
) -> T:
    """Draw a remembered choice of one option, and return that option.

    `widget` is a select box, a segmented control or a select slider. If it is None, nothing is
    drawn and the remembered value is returned. The default is `first`, or else the first option.
    """
    choices, default = list(options), options[0] if first is None else first

    def draw(start: T, key: str) -> T:
        start = start if start in choices else default
        if widget is None:
            return start
        if widget == st.select_slider:
            return widget(label, choices, start, key=key, **widget_options)
        if widget == st.selectbox:
            return st.selectbox(label, choices, choices.index(start), key=key, **widget_options)
        return (
            widget(label, choices, default=start, required=True, key=key, **widget_options) or start
        )

    def parse(link_values: list[str]) -> Any:
        return codec.option_named(link_values[-1], choices)

    return control(name, default, parse, draw, codec.slugs(choices).get, scope)


def view(views: Sequence[str]) -> str:
    """Draw the switch between a result's views, and return the one that is open."""
    hidden = "collapsed"
    return one_of(
        "view", st.segmented_control, "View", views, None, views[0], label_visibility=hidden
    )


def some_of(
    name: str,
    label: str,
    options: Sequence[T],
    first: Sequence[T],
    scope: object = "",
    **widget_options: Any,
) -> tuple[T, ...]:
    """Draw a remembered choice of several options, and return them. `first` is the default."""
    choices = list(options)

    def draw(start: tuple[T, ...], key: str) -> tuple[T, ...]:
        default = [option for option in start if option in choices]
        return tuple(st.multiselect(label, choices, default, key=key, **widget_options))

    def parse(link_values: list[str]) -> tuple[T, ...]:
        named = (codec.option_named(text, choices) for text in codec.items(link_values, choices))
        return tuple(dict.fromkeys(named))[: widget_options.get("max_selections")]

    return control(name, tuple(first), parse, draw, scope=scope)
