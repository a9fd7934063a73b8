"""Let the user make a column from a search, a selection or examples, and manage those columns."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import streamlit as st

from erasure.dataset import Dataset
from erasure.display.text.nouns import noun_for
from erasure.encoders.model_files import is_here
from erasure.errors import InputError, quoted
from erasure.io.added_labels import (
    FILE_NAME,
    AddedColumn,
    check_name,
    labels_file,
    model_labelled_note,
    read_columns,
)
from erasure.request.request import Request
from erasure.studies.pointing import example_lines, from_examples, from_search, from_selection
from erasure.studies.queries import encoder_of
from erasure.utils.arrays import Array
from erasure.utils.names import free_name
from pages._ui import reading, text
from pages._ui.jobs import Job
from pages._ui.tab import Tab
from pages._ui.widgets import remember, results
from pages._ui.widgets.files import offer
from pages._ui.widgets.scrolling import scroll_into_view

_USUAL_NAME, _LONGEST_NAME, _MOST_COLUMNS = "my concept", 40, 20
_MOST_CHARACTERS = 5000
_PENDING = "examples to encode"
_EXAMPLES = {
    "Examples of one class, one on each line": "The food was wonderful.\nI loved it.",
    "Examples of the other class": "The food was awful.\nI hated it.",
}


def _made_columns(tab: Tab) -> list[AddedColumn]:
    file = tab.request.added
    return tab.memo("made", file, lambda: read_columns(file, tab.loaded.data) if file else [])


def _with_columns(tab: Tab, columns: Sequence[AddedColumn]) -> Request:
    """Return the tab's request with these made columns, and without the roles of any others."""
    file = tab.store.hold(labels_file(tab.loaded.data, columns)) if columns else None
    names = [name for name in tab.columns if name not in tab.data.origin.added]
    question = tab.question.within([*names, *(c.name for c in columns)], tab.loaded.first_question)
    return replace(tab.request, added=file, question=question)


def _add(tab: Tab, column: AddedColumn) -> None:
    """Add the column, make it the concept to erase, colour the plots by it, and redraw the page."""
    request = _with_columns(tab, [*_made_columns(tab), column])
    question = replace(request.question.about((column.name,)), kinds=("auto",))
    tab.set_controls(replace(request, question=question))
    # A search or a selection would dim the other points, and so hide the new colours.
    tab.widget_state.pop("selection", None)
    remember.put("search", "")
    remember.change("colour", column.name)
    st.rerun()


def _remove(tab: Tab, name: str) -> None:
    tab.set_controls(_with_columns(tab, [c for c in _made_columns(tab) if c.name != name]))


def _name_box(tab: Tab, key: str, *, shows_label: bool) -> str:
    return st.text_input(
        "Name of the new column",
        key=tab.key(key),
        max_chars=_LONGEST_NAME,
        placeholder="Name the new column (optional)",
        label_visibility="visible" if shows_label else "collapsed",
    )


def _checked_name(tab: Tab, typed: str) -> str:
    """Return the new column's name, or raise InputError if the column cannot be added.

    The name appears in the page's link, so the default holds nothing that the user has typed.
    """
    if len(tab.data.origin.added) >= _MOST_COLUMNS:
        raise InputError(f"You have made {_MOST_COLUMNS} columns, which is the limit. Remove one.")
    taken = [*tab.columns, *tab.candidates]
    name = " ".join(typed.split()) or free_name(_USUAL_NAME, taken)
    check_name(name, taken)
    return name


def offer_column(tab: Tab, rows: Array, query: str | None) -> None:
    """Offer to make a column from the rows that the search `query` found, or that were selected."""
    make: Callable[[str], AddedColumn] = partial(from_selection, tab.data, rows=rows)
    if query is not None:
        make = partial(from_search, tab.data, query=query, rows=rows)
    with (
        st.form(tab.key("from-rows"), border=False),
        st.container(horizontal=True, vertical_alignment="center"),
    ):
        typed = _name_box(tab, "rows-name", shows_label=False)
        is_pressed = st.form_submit_button(
            "Make these rows a concept",
            "This adds a column that tells these rows from all the others. You can then erase "
            "it, colour by it, or keep it as a task.",
            icon=":material/add:",
            type="secondary" if tab.question.concepts else "primary",
        )
    if not tab.question.concepts:  # this form is then the only way forward
        scroll_into_view("new-column", str(hash(rows.tobytes())))
    if is_pressed:
        try:
            _add(tab, make(_checked_name(tab, typed)))
        except InputError as error:
            text.error(str(error))


def _ask_for_examples(tab: Tab, model: str) -> None:
    """Draw the form for two lists of examples, and note them as pending once they are sent."""
    text.caption(
        f"Type a few examples of each class. The {noun_for(tab.data).plural} that lean most "
        "towards each list get its label, and the others stay unlabelled."
    )
    drafts = tab.widget_state.get("example drafts", ("", ""))
    with st.form(tab.key("from-examples"), border=False):
        typed = tuple(
            place.text_area(label, draft, 100, _MOST_CHARACTERS, tab.key(label), placeholder=hint)
            for place, (label, hint), draft in zip(
                st.columns(2), _EXAMPLES.items(), drafts, strict=True
            )
        )
        with st.container(horizontal=True, vertical_alignment="bottom"):
            name = _name_box(tab, "examples-name", shows_label=True)
            is_pressed = st.form_submit_button("Make the concept", icon=":material/add:")
    if not is_here(model):
        text.caption(f"This first downloads {model}, the model that made the vectors.")
    if is_pressed:
        tab.widget_state["example drafts"] = typed
        try:
            example_lines(typed)
            tab.widget_state[_PENDING] = tab.request.read, _checked_name(tab, name), typed
        except InputError as error:
            text.error(str(error))


def offer_examples(tab: Tab) -> None:
    """Offer to make a column from two lists of texts, if the data's text encoder is known."""
    data, model = tab.data, encoder_of(tab.data)
    if data.pictures or not model or not reading.may_load(model):
        return
    with st.expander("Make a concept from example texts"):
        _ask_for_examples(tab, model)
        read, name, typed = tab.widget_state.get(_PENDING, (None, "", ()))
        if read != tab.request.read:
            return

        def make(job: Job[AddedColumn]) -> AddedColumn:
            job.stage("Encoding your examples")
            return from_examples(data, name, typed, job.advance)

        column = results.extra(tab, read, "examples", make, given=(name, *typed))
    if column:
        del tab.widget_state[_PENDING]
        if name not in tab.columns:
            _add(tab, column)


def show_made_columns(tab: Tab) -> None:
    """List the columns that the user has made, with buttons to remove and to download them."""
    if not tab.request.added:
        return
    with st.expander("Columns that you made"):
        for column in _made_columns(tab):
            with st.container(horizontal=True, vertical_alignment="center", wrap=False):
                with st.container(width="stretch"):
                    kind = " (model-labelled)" if column.is_model_labelled else ""
                    text.caption(quoted(column.name) + kind)
                remove = partial(_remove, tab, column.name)
                st.button("Remove", f"remove-{column.name}", on_click=remove, type="tertiary")
        offer_labels_file(tab.request)


def offer_labels_file(request: Request) -> None:
    """Draw the download button for the columns that the user has made, if there are any."""
    if request.added and (contents := request.added.contents):
        help = "The file holds each row's number and its labels in the columns that you made."
        offer(f"Download {FILE_NAME}", lambda: contents, FILE_NAME, help)


def note_model_labels(data: Dataset, request: Request) -> None:
    """Say so if the concept or the task was made from the vectors themselves."""
    for name in (*request.question.concepts, request.question.task):
        if name in data.origin.model_labelled:
            text.caption(model_labelled_note(str(name)))
