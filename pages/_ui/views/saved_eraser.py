"""Take a saved eraser, to be audited on the current data."""

from dataclasses import replace
from functools import partial

import streamlit as st

from erasure.errors import InputError, listed
from erasure.experiment.saved import SavedEraser
from erasure.io.load import InputFile
from pages._ui import text
from pages._ui.store import MOST_FILES, prepared
from pages._ui.tab import Tab
from pages._ui.widgets import question
from pages._ui.widgets.files import upload_box

_REFUSAL, _TURNED_TO = "eraser refusal", "eraser whose concept was chosen"


def _take(tab: Tab, files: list[InputFile]) -> None:
    (file,), erasers = files, tab.store.erasers
    try:
        saved = SavedEraser(file.name, file.eraser(), file.tag)
    except InputError as error:
        st.session_state[_REFUSAL] = str(error)
        return
    erasers.pop(file.tag, None)
    erasers[file.tag] = saved
    for oldest in list(erasers)[:-MOST_FILES]:
        tab.address.note(f"{erasers.pop(oldest).name} was closed: {MOST_FILES} erasers are kept.")


def _turn_to_its_concept(tab: Tab, saved: SavedEraser) -> None:
    """Once for each eraser, after which the user may choose another."""
    present = tuple(name for name in saved.concepts if name in tab.columns)
    advice = "" if present else " This data has no such column, so choose the one that holds it."
    text.caption(f"It was fitted to remove {listed(saved.concepts)}.{advice}")
    if tab.kept.get(_TURNED_TO) != saved.tag:
        tab.kept[_TURNED_TO] = saved.tag
        if present != tab.question.concepts:
            question.drop_words(tab)
            asked = replace(tab.question.about(present), kinds=("auto",))
            tab.set_controls(replace(tab.request, question=asked))


def choose_saved_eraser(tab: Tab) -> bool:
    """True if it is to be audited now. One that does not fit the data changes nothing."""
    st.subheader("Have a saved eraser?", anchor=False)
    text.caption(
        f"Apply an eraser that was fitted elsewhere to {tab.title}, and see whether it works "
        "here. It takes the method's place, and is offered in every page's Method box."
    )
    upload_box("eraser", "Eraser file", partial(_take, tab))
    saved = next(reversed(tab.store.erasers.values()), None)
    with st.container():
        if refusal := st.session_state.pop(_REFUSAL, None):
            text.error(refusal)
        if saved:
            text.caption(f"Ready to apply: {saved.name}")
        if saved and saved.concepts:
            _turn_to_its_concept(tab, saved)
    question.choose_concepts(tab)
    question.choose(tab, "split")
    is_ready = bool(saved and tab.question.concepts)
    if not (st.button("Apply and audit", disabled=not is_ready) and saved):
        return False
    asked = replace(tab.request, source=saved)
    try:
        saved.matched_to(prepared(tab.loaded, asked))
    except InputError as error:
        text.error(str(error))
        return False
    tab.request = asked
    return True
