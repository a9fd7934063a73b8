"""Controls that choose the columns for the concept, task, group, pairs and split."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from erasure.dataset.concept import column_kind, stray_values
from erasure.dataset.derived import derived_names
from erasure.demos import DEFAULT_DEMO, DEMOS
from erasure.errors import listed
from erasure.metrics.words.space import word_column
from erasure.request.options import Roles, Words, options_of
from pages._ui import text
from pages._ui.tab import Tab, current_tab
from pages._ui.widgets.frame import MOST_SEEDS, PageEnd

_ROLES = options_of(Roles)
_KINDS = {"continuous": "A quantity", "classes": "Classes"}
_WITHIN_TASK_CHOICES = {"If they are linked": None, "Always": True, "Never": False}
_WITHIN_TASK_LABELS = {"If they are linked": "If concept and task are linked"}
# What to ask about a column that could be read in two ways. Each text follows "<column> holds".
_KIND_PROMPTS = {
    "ambiguous": "many whole numbers. Are they a quantity, such as an age, or codes for classes?",
    "tags": "several tags in a cell. It is better to give each tag a column of its own. To treat "
    "each combination of tags as one class, choose Classes.",
}


@contextmanager
def controls(tab: Tab, stage_width: float = 3.2, size: str = "") -> Iterator[DeltaGenerator]:
    """Split the page into a side column and a main area, and yield the main area.

    Widgets drawn inside the `with` block go into the side column, under the data's name and size.
    """
    side, stage = st.columns([1, stage_width], gap="medium")
    with side:
        name = st.container(key="data-name")
        yield stage
        with name:  # drawn last, because the chosen columns can change the size
            text.caption(f"{tab.title}: {size or tab.size}")


def run_button(
    label: str, icon: str = "ink_eraser", *, disabled: bool = False, primary: bool = True
) -> bool:
    """Draw the button that starts a page's work, and return True if it was pressed."""
    look: dict[str, Any] = {"type": "primary", "key": "run"} if primary else {}
    return st.button(label, icon=f":material/{icon}:", width="stretch", disabled=disabled, **look)


def link(page: str, label: str, icon: str = "arrow_forward") -> None:
    """Draw a link to another page of the app."""
    st.page_link(f"pages/{page}.py", label=label, icon=f":material/{icon}:")


def offer_demo(name: str = DEFAULT_DEMO) -> None:
    st.button(f"Open the demo: {DEMOS[name].title}", on_click=current_tab().open_demo, args=(name,))


def open_if_untouched(tab: Tab, demo: str) -> None:
    """Open a demo that suits the page, unless the visitor has already chosen or run something."""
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
    """Draw a row of buttons that switch between the demos, if a demo is open."""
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
    """Return why the data has nothing to erase and what would help, or None if it has a concept."""
    columns = tab.columns
    names = [name for name in tab.candidates if name in columns]
    if tab.memo("varies", tab.data, lambda: (columns[names].nunique() > 1).any()):
        return None
    lack = "only one class (a concept needs at least two)" if names else "no column of labels"
    remedy = "Add a labels file."
    if tab.data.pictures:
        lack = "images of only one class (a concept needs at least two)"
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
        link("erase", "Make a concept on the Erase page, by searching or selecting", "ink_eraser")
        link("data", "Add a labels file on the Data page", "database")
        offer_demo()
        raise PageEnd


def _kind(tab: Tab, name: str, role: str, current: str) -> str:
    """Ask whether a column holds classes or a quantity, and return the answer.

    The question is asked only if the column could be read in both ways. Otherwise return "auto".
    """
    if name in derived_names(tab.loaded.data):
        return "continuous"
    detected = column_kind(tab.columns[name])
    if detected not in _KIND_PROMPTS:
        return "auto"
    if strays := stray_values(tab.columns[name]):
        text.caption(f"“{name}” holds many different numbers, and also {listed(strays, 4)}.")
        missing = (*tab.request.reading.get("missing", ()), *(f"{name}={s}" for s in strays))
        read_again = partial(tab.read, tab.request.reread(missing=missing))
        st.button(
            "Read those as missing", key=tab.key(f"{role}-strays-{name}"), on_click=read_again
        )
    else:
        text.caption(f"“{name}” holds {_KIND_PROMPTS[detected]}")
    kind = st.segmented_control(
        f"Kind of {role}",
        ["classes"] if detected == "tags" else list(_KINDS),
        default=current if current in _KINDS else None,
        format_func=_KINDS.__getitem__,
        key=tab.key(f"{role}-kind-{name}"),
        label_visibility="collapsed",
    )
    return kind or "auto"


def choose_concepts(tab: Tab, label: str | None = None) -> None:
    """Draw the box that chooses the concepts, and store them in the tab's request."""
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
    """Remove the concept defined by words, and unset its columns wherever they are used."""
    tab.ask(words=Words())
    tab.ask(question=tab.question.within(tab.columns, tab.loaded.first_question))


def _column(tab: Tab, role: str, current: str | None, key: str) -> str | None:
    """Draw a select box for one field's column, and return the column's name or None."""
    others = [name for name in tab.candidates if name not in tab.question.concepts]
    offered = {"task": others, "split": tab.candidates}.get(role, list(tab.columns))
    # The empty string stands for no column; None would make the widget think it is unset.
    names, option = list(dict.fromkeys(["", *offered, current or ""])), _ROLES[role]
    index = names.index(current or "")
    return (
        st.selectbox(option.label, names, index, lambda n: n or "(none)", key, option.help) or None
    )


def _choose_within_task(tab: Tab) -> bool | None:
    """Ask whether to erase within the task. None leaves the decision to the app."""
    option, names = _ROLES["within_task"], list(_WITHIN_TASK_CHOICES)
    index = list(_WITHIN_TASK_CHOICES.values()).index(tab.question.within_task)
    chosen = st.selectbox(
        option.label,
        names,
        index,
        format_func=lambda name: _WITHIN_TASK_LABELS.get(name, name),
        key=tab.key("way"),
        help=option.help,
    )
    return _WITHIN_TASK_CHOICES[chosen]


def choose(tab: Tab, *roles: str) -> None:
    """Draw a control for each named field of the question, such as "task", "split" or "seed"."""
    for role in roles:
        option, value = _ROLES[role], getattr(tab.question, role)
        key = tab.key(f"{role}-{tab.request.words}")  # a concept defined by words adds columns
        if option.type is int:
            highest = MOST_SEEDS if role == "seeds" else option.high
            value = st.number_input(
                option.label, option.low, highest, value, key=key, help=option.help
            )
        else:
            value = _column(tab, role, value, key)
        tab.request = tab.request.asking(**{role: value})
        if role == "task":
            kind = _kind(tab, value, "task", tab.question.task_kind) if value else "auto"
            within_task = _choose_within_task(tab) if value else None
            tab.request = tab.request.asking(task_kind=kind, within_task=within_task)
