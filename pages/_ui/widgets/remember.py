"""Controls that outlast a change of page, and that the address holds under their `name`.

A `scope` keeps apart the values of one control, such as a class for each concept.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import streamlit as st

from erasure.errors import InputError
from pages._ui.session.address import Parser, items, option_named, slugs, spelled, whole_number
from pages._ui.session.state import current_session
from pages._ui.session.workspace import Controls

T = TypeVar("T")
Widget = Callable[..., Any]


def control(
    place: Controls,
    name: str,
    first: T,
    parse: Parser,
    draw: Callable[[T, str], T] = lambda start, key: start,
    spell: Callable[[T], Any] = lambda value: value,
    scope: object = "",
) -> T:
    """`draw` gets the value to start from, and a key."""
    address, slot = current_session().address, slot_of(name, scope)
    place.kept[slot] = start = address.take(name, parse, first, place.kept.get(slot, first))
    place.kept[slot] = address.values[name] = value = draw(start, place.key(slot))
    if value != first:
        address.written[name] = spelled(spell(value))
    return value


def slot_of(name: str, scope: object = "") -> str:
    """Where `kept` has a control's value."""
    return f"{name}-{scope}"


def typed(place: Controls, name: str, widget: Widget, label: str, first: str, **more: Any) -> str:
    def draw(start: str, key: str) -> str:
        return str(widget(label, start, key=key, **more))

    return control(place, name, first, lambda given: given[-1][: more.get("max_chars")], draw)


def switch(place: Controls, name: str, widget: Widget, label: str, **more: Any) -> bool:
    def parse(given: list[str]) -> bool:
        return bool(option_named(given[-1], ["false", "true", "0", "1"]) in ("true", "1"))

    return control(place, name, False, parse, lambda on, key: widget(label, on, key=key, **more))


def count(place: Controls, name: str, more: bool) -> int:
    """How often a button was pressed, with `more` if it just was."""
    return control(place, name, 0, whole_number(0, 10**6), lambda start, key: start + more)


def slider(
    place: Controls, name: str, label: str, reach: float, first: float, step: float, help: str
) -> float:
    def parse(given: list[str]) -> float:
        try:
            if abs(value := float(given[-1])) <= reach:
                return value
        except ValueError:
            pass
        raise InputError(f"Give a number from {-reach:g} to {reach:g}.")

    def draw(start: float, key: str) -> float:
        return round(st.slider(label, -reach, reach, start, step, key=key, help=help), 6)

    return control(place, name, first, parse, draw)


def one_of(
    place: Controls,
    name: str,
    widget: Widget | None,
    label: str,
    options: Sequence[T],
    first: T | None = None,
    scope: object = "",
    **more: Any,
) -> T:
    """In a select box, in a segmented control, or with no `widget` unseen."""
    choices, usual = list(options), options[0] if first is None else first

    def draw(start: T, key: str) -> T:
        start = start if start in choices else usual
        if widget is None:
            return start
        if widget == st.selectbox:
            return st.selectbox(label, choices, choices.index(start), key=key, **more)
        return widget(label, choices, default=start, required=True, key=key, **more) or start

    def parse(given: list[str]) -> Any:
        return option_named(given[-1], choices)

    return control(place, name, usual, parse, draw, slugs(choices).get, scope)


def view(place: Controls, views: Sequence[str]) -> str:
    """Which of a result's views is open."""
    widget = st.segmented_control
    return one_of(
        place, "view", widget, "View", views, None, views[0], label_visibility="collapsed"
    )


def some_of(
    place: Controls,
    name: str,
    label: str,
    options: Sequence[T],
    first: Sequence[T],
    scope: object = "",
    **more: Any,
) -> tuple[T, ...]:
    choices = list(options)

    def draw(start: tuple[T, ...], key: str) -> tuple[T, ...]:
        default = [option for option in start if option in choices]
        return tuple(st.multiselect(label, choices, default, key=key, **more))

    def parse(given: list[str]) -> tuple[T, ...]:
        named = (option_named(text, choices) for text in items(given, choices.__contains__))
        return tuple(dict.fromkeys(named))[: more.get("max_selections")]

    return control(place, name, tuple(first), parse, draw, scope=scope)
