"""Widgets that give the columns their roles."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from erasure.dataset.concept import column_kind, stray_values
from erasure.demos import DEFAULT_DEMO, DEMOS
from erasure.errors import listed
from erasure.metrics.words.space import word_column
from erasure.request.options import Roles, Words, options_of
from pages._ui import text
from pages._ui.tab import Tab, current_tab
from pages._ui.widgets.frame import MOST_SEEDS, PageEnd

_ROLES = options_of(Roles)
_KINDS = {"continuous": "A quantity", "classes": "Classes"}
_WAYS = {"If they are linked": None, "Always": True, "Never": False}
_DOUBTS = {
    "ambiguous": "many whole numbers. They are:",
    "tags": "several tags in a cell. A column for each tag is better, or take the combinations as:",
}


@contextmanager
def controls(tab: Tab, stage_width: float = 3.2, size: str = "") -> Iterator[DeltaGenerator]:
    """Draws into a column under the data's name, and gives the stage beside it."""
    side, stage = st.columns([1, stage_width], gap="medium")
    with side:
        name = st.container(key="data-name")
        yield stage
        with name:  # last, as the roles can change the size
            text.caption(f"{tab.title}: {size or tab.size}")


def run_button(
    label: str, icon: str = "ink_eraser", *, disabled: bool = False, primary: bool = True
) -> bool:
    look: dict[str, Any] = {"type": "primary", "key": "run"} if primary else {}
    return st.button(label, icon=f":material/{icon}:", width="stretch", disabled=disabled, **look)


def link(page: str, label: str, icon: str = "arrow_forward") -> None:
    st.page_link(f"pages/{page}.py", label=label, icon=f":material/{icon}:")


def offer_demo(name: str = DEFAULT_DEMO) -> None:
    st.button(f"Open the demo: {DEMOS[name].title}", on_click=current_tab().open_demo, args=(name,))


def open_if_untouched(tab: Tab, demo: str) -> None:
    """A demo that suits the page, unless the visitor has chosen or done something already."""
    read = tab.request.read
    is_untouched = tab.request == read.asking(**vars(tab.loaded.first_question))
    has_begun = len(tab.requests) > 1 or tab.loading_job or tab.store.results(read) or read.reading
    if (
        read.demo == DEFAULT_DEMO
        and is_untouched
        and not (has_begun or tab.address.is_following_link)
    ):
        tab.open_demo(demo)


def show_demo_cards(tab: Tab) -> None:
    """Beside a demo, the others."""
    if not tab.request.demo:
        return
    with st.container(key="demos", horizontal=True, gap="xsmall", wrap=False):
        for demo in (demo for demo in DEMOS.values() if demo.asks):
            is_open = demo.name == tab.request.demo
            st.button(
                demo.asks,
                on_click=tab.open_demo,
                args=(demo.name,),
                disabled=is_open,
                width="stretch",
            )


def describe_demo(name: str) -> None:
    text.headline(DEMOS[name].title)
    text.caption(DEMOS[name].about)
    offer_demo(name)


def missing_labels(tab: Tab) -> str | None:
    """Why there is nothing to erase, and what would help."""
    columns, names = tab.columns, tab.candidates
    if tab.memo("varies", tab.data, lambda: (columns[names].nunique() > 1).any()):
        return None
    lack = "only one class, and a concept needs two" if names else "no column of labels"
    remedy = "Add a labels file."
    if tab.data.pictures:
        lack = "images of only one class, and a concept needs two"
        remedy = (
            "Put each class's images in a folder of its own, add a labels file, or take labels "
            "from the files' names."
        )
    return f"{tab.title} has {lack}, so there is nothing to erase yet. {remedy}"


def require_labels(tab: Tab) -> None:
    """End the page here, saying why, if there is nothing to erase."""
    if reason := missing_labels(tab):
        text.headline(reason)
        if word_column(tab.data):
            label = "Define a concept on the Words page"
            link("words", label, "match_case")
        link("data", "Add a labels file on the Data page", "database")
        offer_demo()
        raise PageEnd


def _kind(tab: Tab, name: str, role: str, current: str) -> str:
    """Asked only where a column could be read in two ways."""
    if (found := column_kind(tab.columns[name])) not in _DOUBTS:
        return "auto"
    if strays := stray_values(tab.columns[name]):
        text.caption(f"“{name}” holds many different numbers, and also {listed(strays, 4)}.")
        missing = (*tab.request.reading.get("missing", ()), *(f"{name}={s}" for s in strays))
        mend = partial(tab.read, tab.request.reread(missing=missing))
        st.button("Read those as missing", key=tab.key(f"{role}-strays-{name}"), on_click=mend)
    else:
        text.caption(f"“{name}” holds {_DOUBTS[found]}")
    kind = st.segmented_control(
        f"Kind of {role}",
        ["classes"] if found == "tags" else list(_KINDS),
        default=current if current in _KINDS else None,
        format_func=_KINDS.__getitem__,
        key=tab.key(f"{role}-kind-{name}"),
        label_visibility="collapsed",
    )
    return kind or "auto"


def choose_concepts(tab: Tab, label: str | None = None) -> None:
    question, option = tab.question, _ROLES["concepts"]
    concepts = st.multiselect(
        label or option.label,
        list(dict.fromkeys([*tab.candidates, *question.concepts])),
        default=question.concepts,
        key=tab.key("concepts"),
        select_all=False,
        help=option.help,
    )
    known = dict(zip(question.concepts, question.kinds, strict=False))
    kinds = tuple(_kind(tab, name, "concept", known.get(name, "auto")) for name in concepts)
    tab.ask(question=replace(question.about(tuple(concepts)), kinds=kinds))
    if tab.request.words and tab.data.origin.defined.keys().isdisjoint(concepts):
        drop_words(tab)


def drop_words(tab: Tab) -> None:
    """The columns that they made go with them, from every role."""
    question = tab.question.within(tab.loaded.columns, tab.loaded.first_question)
    tab.ask(question=question, words=Words())


def _column(tab: Tab, role: str, current: str | None, key: str) -> str | None:
    others = [name for name in tab.candidates if name not in tab.question.concepts]
    offered = {"task": others, "split": tab.candidates}.get(role, list(tab.columns))
    # The empty string stands for no column; None would make the widget think it is unset.
    names, option = list(dict.fromkeys(["", *offered, current or ""])), _ROLES[role]
    index = names.index(current or "")
    return (
        st.selectbox(option.label, names, index, lambda n: n or "(none)", key, option.help) or None
    )


def _way(tab: Tab) -> bool | None:
    option, names = _ROLES["within_task"], list(_WAYS)
    index = list(_WAYS.values()).index(tab.question.within_task)
    return _WAYS[st.selectbox(option.label, names, index, key=tab.key("way"), help=option.help)]


def choose(tab: Tab, *roles: str) -> None:
    """A control for each of these fields of the question."""
    for role in roles:
        option, value = _ROLES[role], getattr(tab.question, role)
        key = tab.key(f"{role}-{tab.request.words}")  # words bring columns of their own
        if option.type is int:
            most = MOST_SEEDS if role == "seeds" else option.high
            value = st.number_input(
                option.label, option.low, most, value, key=key, help=option.help
            )
        else:
            value = _column(tab, role, value, key)
        tab.request = tab.request.asking(**{role: value})
        if role == "task":
            kind = _kind(tab, value, "task", tab.question.task_kind) if value else "auto"
            way = _way(tab) if value else None
            tab.request = tab.request.asking(task_kind=kind, within_task=way)
