"""Take a saved eraser in, and give the erased vectors or a baked model out."""

from dataclasses import replace
from functools import partial

import streamlit as st

from erasure.dataset import Dataset
from erasure.encoders.catalogue import SHORT_LIST, TextEncoder
from erasure.encoders.model_files import is_here
from erasure.encoders.tokens import AFTER_FIRST_MEAN
from erasure.eraser import Eraser
from erasure.eraser.base import BaseEraser, described
from erasure.errors import InputError, listed
from erasure.experiment.result import Result
from erasure.experiment.saved import SavedEraser
from erasure.io.files import InputFile, files_among
from erasure.io.formats.images import IMAGES_SUFFIX
from erasure.io.save import (
    ALL_WRITERS,
    USUAL_SUFFIXES,
    output_notes,
    own_suffix,
    template_for,
    without_template,
)
from erasure.request.options import Words
from pages._ui import host, text
from pages._ui.jobs import load_solvers
from pages._ui.queue import drawing_turn
from pages._ui.reading import MODELS
from pages._ui.store import MOST_FILES, prepared
from pages._ui.studies import ERASE
from pages._ui.tab import Tab
from pages._ui.widgets import question, remember
from pages._ui.widgets.files import about_images, offer, offer_vectors, upload_box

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


def _has_changed_on_disk(tab: Tab) -> bool:
    files = files_among([tab.request.data, *tab.request.reading.values()])
    return any(file.contents is None and InputFile(file.name).tag != file.tag for file in files)


def show_vectors(tab: Tab, data: Dataset, eraser: BaseEraser, key: str = "format") -> None:
    """Offer the erased vectors, and say what the chosen format keeps."""
    st.subheader("The erased vectors", anchor=False)
    if not tab.request.demo and _has_changed_on_disk(tab):
        text.caption("Your file has changed since it was read, so these are new files.")
        data = without_template(data)
    suffixes = [own_suffix(data), *USUAL_SUFFIXES]
    if data.canvas:
        suffixes.append(IMAGES_SUFFIX)

    def title(suffix: str) -> str:
        if template_for(data, suffix):
            return f"Your own {suffix} file, with new vectors"
        return ALL_WRITERS[suffix].title

    with st.container(horizontal=True, vertical_alignment="bottom"):
        choices = list(dict.fromkeys(suffixes))
        suffix = remember.one_of(key, st.selectbox, "Format", choices, format_func=title)
        offer_vectors(data, eraser, suffix)
    lines = [f"It holds {len(data.vectors):,} erased rows.", *output_notes(data, suffix)]
    if data.canvas and suffix == IMAGES_SUFFIX:
        lines.append(about_images(data.canvas))
    text.caption(" ".join(lines))
    # A saved eraser reads a table in its own way, which the Data page did not show.
    text.notes([note for note in data.notes if note not in tab.loaded.data.notes])


def _upload_eraser(tab: Tab) -> SavedEraser | None:
    upload_box("eraser", "Eraser file", partial(_take, tab))
    saved = next(reversed(tab.store.erasers.values()), None)
    with st.container():
        if refusal := st.session_state.pop(_REFUSAL, None):
            text.error(refusal)
        if saved:
            text.caption(f"Ready to apply: {saved.name}")
    return saved


def _offer_without_audit(tab: Tab, saved: SavedEraser) -> None:
    try:
        data = prepared(tab.loaded, replace(tab.request, source=saved))
        eraser, warnings = saved.matched_to(data)
    except InputError as error:
        text.error(str(error))
        return
    show_vectors(tab, data, eraser, "unaudited-format")
    unaudited = "Without labels for the concept, nothing checks whether it is gone from these rows."
    text.notes([unaudited, *warnings], warning=True)


def show_unaudited(tab: Tab) -> None:
    """Apply a saved eraser to data that has no labels."""
    st.subheader("Have a saved eraser?", anchor=False)
    text.caption(f"Applying an eraser to {tab.title} needs no labels.")
    if saved := _upload_eraser(tab):
        _offer_without_audit(tab, saved)


def choose_saved_eraser(tab: Tab) -> bool:
    """Return True if it is to be audited now. Until then, it changes nothing."""
    st.subheader("Have a saved eraser?", anchor=False)
    text.caption(
        f"Apply an eraser that was fitted elsewhere to {tab.title}, and see whether it works "
        "here. It takes the method's place, and is offered in every page's Method box."
    )
    saved = _upload_eraser(tab)
    present = tuple(name for name in saved.concepts if name in tab.columns) if saved else ()
    turns = bool(saved and present and tab.widget_state.get(_TURNED_TO) != saved.tag)
    with st.container():
        if saved and saved.concepts:
            advice = " The audit will be of that." if turns else ""
            if not present:
                advice = " This data has no such column, so choose the one that holds it."
            text.caption(f"It was fitted to remove {listed(saved.concepts)}.{advice}")
    question.choose_concepts(tab)
    question.choose(tab, "split")
    is_pressed = st.button(
        "Apply and audit", disabled=not (saved and (turns or tab.question.concepts))
    )
    if saved and not present and st.toggle("Apply it without an audit"):
        _offer_without_audit(tab, saved)
    if not (is_pressed and saved):
        return False
    asked = replace(tab.request, source=saved)
    if turns and present != tab.question.concepts:  # afterwards, the user may choose another
        without_words = tab.question.within(tab.loaded.columns, tab.loaded.first_question)
        its_question = replace(without_words.about(present), kinds=("auto",))
        asked = replace(asked, question=its_question, words=Words())
    try:
        saved.matched_to(prepared(tab.loaded, asked))
    except InputError as error:
        text.error(str(error))
        return False
    tab.widget_state[_TURNED_TO] = saved.tag
    if asked.question != tab.question:
        tab.set_controls(asked)
        tab.pending_study = ERASE.name
        st.rerun()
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
    from erasure.display.export.findings import findings
    from erasure.display.export.record import audit_record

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
