"""Take a saved eraser in, and give a baked model out."""

from dataclasses import replace
from functools import partial

import streamlit as st

from erasure.eraser import Eraser
from erasure.eraser.base import described
from erasure.errors import InputError, listed
from erasure.experiment.result import Result
from erasure.experiment.saved import SavedEraser
from erasure.io.encoders.catalogue import SHORT_LIST, TextEncoder
from erasure.io.encoders.model_files import is_here
from erasure.io.encoders.tokens import AFTER_FIRST_MEAN
from erasure.io.load import InputFile
from pages._ui import host, text
from pages._ui.jobs import load_solvers
from pages._ui.queue import drawing_turn
from pages._ui.reading import MODELS
from pages._ui.store import MOST_FILES, prepared
from pages._ui.tab import Tab
from pages._ui.widgets import question
from pages._ui.widgets.files import offer, upload_box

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


def _why_not(result: Result, encoder: TextEncoder) -> str | None:
    if not isinstance(result.fit.eraser, Eraser):
        return "Transport's map is not linear, so no stock layer can hold it."
    if encoder.is_template:
        return "sentence-transformers can put a prompt before a text, but not around it."
    if (spec := result.data.origin.spec) and spec.pooling.startswith(AFTER_FIRST_MEAN):
        return "No stock layer can leave a decoder's first token out of the mean. Pool by the last."
    if not (host.is_local() or encoder.model in (*SHORT_LIST, *MODELS)):
        return "This encoder needs the app on your own computer, or `erasure bake`."
    return None


def _bake(result: Result) -> bytes:
    load_solvers()
    from erasure.display.export.baked import Recipe, baked_zip
    from erasure.experiment.findings import findings
    from erasure.experiment.record import audit_record

    audit = audit_record(findings(result))
    # The audit is of these vectors, whatever a saved eraser was fitted on.
    spec = result.data.origin.spec
    about = {"encoder": result.data.encoder} | (spec.as_metadata() if spec else {})
    eraser = described(result.fit.eraser, about)
    with drawing_turn():
        return baked_zip(Recipe.of(eraser, None, audit))


def is_from_texts(result: Result) -> bool:
    """A file of vectors may name an encoder that cannot be loaded, such as a paid service."""
    return "text" in result.data.origin.options or result.data.encoder in SHORT_LIST


def show_baking(result: Result) -> None:
    encoder = TextEncoder.named(result.data.encoder)
    reason = _why_not(result, encoder)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader("A model to ship", anchor=False)
        if not reason:
            offer("Download the model", lambda: _bake(result), "model.zip", "It takes a moment.")
    fetch = " The encoder is first fetched from the Hugging Face Hub, which needs a connection."
    text.caption(
        reason
        or f"{encoder.name} with the eraser as its last layer, and a model card with the audit. "
        "Unpacked, it loads in sentence-transformers without Erasure Lab. Its vectors are not "
        "rescaled to length 1, since that can bring the concept back."
        f"{fetch * (not is_here(encoder.model))}"
    )
