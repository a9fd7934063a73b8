"""Take a saved eraser, to be audited on the current data."""

from dataclasses import replace
from functools import partial

import streamlit as st

from erasure.errors import InputError, listed
from erasure.experiment.question import MethodChoice
from erasure.experiment.saved import SavedEraser
from erasure.io.load import Files, InputFile
from pages._ui.session import text
from pages._ui.session.state import Session
from pages._ui.session.workspace import Workspace
from pages._ui.widgets import question, uploads

_REFUSAL, _TURNED_TO = "eraser refusal", "eraser whose concept was chosen"


def _take(session: Session, files: list[InputFile]) -> None:
    (file,) = files
    try:
        eraser = Files(file, like=file).eraser()
    except InputError as error:
        st.session_state[_REFUSAL] = str(error)
    else:
        assert eraser is not None
        session.keep(session.erasers, file.tag, SavedEraser(file.name, eraser, file.tag))


def _turn_to_its_concept(workspace: Workspace, saved: SavedEraser) -> None:
    """Once for each eraser, after which the user may choose another."""
    present = tuple(name for name in saved.concepts if name in workspace.columns)
    advice = "" if present else " This data has no such column, so choose the one that holds it."
    text.caption(f"It was fitted to remove {listed(saved.concepts)}.{advice}")
    if workspace.kept.get(_TURNED_TO) != saved.tag:
        workspace.kept[_TURNED_TO] = saved.tag
        if present != workspace.question.concepts:
            question.drop_words(workspace)
            asked = replace(workspace.question.about(present), kinds=("auto",))
            workspace.set_controls(replace(workspace.asked, question=asked))


def choose_saved_eraser(session: Session) -> bool:
    """True if it is to be audited now. One that does not fit the data changes nothing."""
    workspace = session.workspace
    st.subheader("Have a saved eraser?", anchor=False)
    text.caption(
        f"Apply an eraser that was fitted elsewhere to {workspace.title}, and see whether it works "
        "here. It takes the method's place, and is offered in every page's Method box."
    )
    uploads.box("eraser", "Eraser file", partial(_take, session))
    saved = next(reversed(session.erasers.values()), None)
    with st.container():
        if refusal := st.session_state.pop(_REFUSAL, None):
            text.error(refusal)
        if saved:
            text.caption(f"Ready to apply: {saved.name}")
        if saved and saved.concepts:
            _turn_to_its_concept(workspace, saved)
    question.choose_concepts(workspace)
    question.choose_split(workspace)
    is_ready = bool(saved and workspace.question.concepts)
    if not (st.button("Apply and audit", disabled=not is_ready) and saved):
        return False
    asked = replace(workspace.asked, choice=MethodChoice(saved=saved))
    try:
        saved.matched_to(workspace.holding.prepared(asked))
    except InputError as error:
        text.error(str(error))
        return False
    workspace.asked = asked
    return True
