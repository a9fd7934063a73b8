"""The parts of the Export page that apply a saved eraser and that export vectors or a model."""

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
    """Store an uploaded eraser, and drop the oldest if too many are stored."""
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
        text.caption(
            "Your file has changed since it was read. The download is therefore a new file, and "
            "not a copy of yours with its vectors replaced."
        )
        data = without_template(data)
    if data.origin.added and template_for(data, own_suffix(data)):
        help = "The download is then a new file, and not a copy of yours with its vectors replaced."
        if remember.switch(f"{key}-made", st.checkbox, "Add the columns that I made", help=help):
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
    lines = [f"The file holds {len(data.vectors):,} erased rows.", *output_notes(data, suffix)]
    if data.canvas and suffix == IMAGES_SUFFIX:
        lines.append(about_images(data.canvas))
    text.caption(" ".join(lines))
    # A saved eraser reads a table in its own way, which the Data page did not show.
    text.notes([note for note in data.notes if note not in tab.loaded.data.notes])


def _upload_eraser(tab: Tab) -> SavedEraser | None:
    """Draw the upload box for an eraser, and return the eraser that was uploaded last."""
    upload_box("eraser", "Eraser file", partial(_take, tab))
    saved = next(reversed(tab.store.erasers.values()), None)
    with st.container():
        if refusal := st.session_state.pop(_REFUSAL, None):
            text.error(refusal)
        if saved:
            text.caption(f"Ready to apply: {saved.name}")
    return saved


def _offer_without_audit(tab: Tab, saved: SavedEraser) -> None:
    """Apply the saved eraser and offer the vectors, with a warning that nothing was checked."""
    try:
        data = prepared(tab.loaded, replace(tab.request, source=saved))
        eraser, warnings = saved.matched_to(data)
    except InputError as error:
        text.error(str(error))
        return
    show_vectors(tab, data, eraser, "unaudited-format")
    unaudited = (
        "These rows have no labels for the concept, so the app cannot check whether it is gone "
        "from them."
    )
    text.notes([unaudited, *warnings], warning=True)


def show_unaudited(tab: Tab) -> None:
    """Apply a saved eraser to data that has no labels."""
    st.subheader("Have a saved eraser?", anchor=False)
    text.caption(f"Applying an eraser to {tab.title} needs no labels.")
    if saved := _upload_eraser(tab):
        _offer_without_audit(tab, saved)


def choose_saved_eraser(tab: Tab) -> bool:
    """Draw the controls for a saved eraser, and return True if it is to be audited now.

    An uploaded eraser changes nothing until the user presses "Apply and audit".
    """
    st.subheader("Have a saved eraser?", anchor=False)
    text.caption(
        f"Apply an eraser that was fitted elsewhere to {tab.title}, and see whether it works "
        "here. The saved eraser is used in place of a method, and appears in every page's Method "
        "box."
    )
    saved = _upload_eraser(tab)
    columns_present = tuple(name for name in saved.concepts if name in tab.columns) if saved else ()
    switches_concept = bool(
        saved and columns_present and tab.widget_state.get(_TURNED_TO) != saved.tag
    )
    with st.container():
        if saved and saved.concepts:
            advice = " The audit will check the same concept." if switches_concept else ""
            if not columns_present:
                advice = (
                    " This data has no such column, so choose the column that holds that concept."
                )
            text.caption(f"This eraser was fitted to remove {listed(saved.concepts)}.{advice}")
    question.choose_concepts(tab)
    question.choose(tab, "split")
    is_pressed = st.button(
        "Apply and audit", disabled=not (saved and (switches_concept or tab.question.concepts))
    )
    if saved and not columns_present and st.toggle("Apply it without an audit"):
        _offer_without_audit(tab, saved)
    if not (is_pressed and saved):
        return False
    request = replace(tab.request, source=saved)
    # Switch to the eraser's concept only once, so that the user can choose another afterwards.
    if switches_concept and columns_present != tab.question.concepts:
        without_words = tab.question.within(
            [*tab.loaded.columns, *tab.data.origin.added], tab.loaded.first_question
        )
        eraser_question = replace(without_words.about(columns_present), kinds=("auto",))
        request = replace(request, question=eraser_question, words=Words())
    try:
        saved.matched_to(prepared(tab.loaded, request))
    except InputError as error:
        text.error(str(error))
        return False
    tab.widget_state[_TURNED_TO] = saved.tag
    if request.question != tab.question:
        tab.set_controls(request)
        tab.pending_study = ERASE.name
        st.rerun()
    tab.request = request
    return True


def _why_not_bakeable(result: Result, encoder: TextEncoder) -> str | None:
    """Return why the eraser cannot be built into this encoder, or None if it can."""
    if not isinstance(result.fit.eraser, Eraser):
        return (
            "This eraser cannot be built into a model. It is not linear, so no standard "
            "sentence-transformers layer can hold it. Choose a linear method, such as LEACE."
        )
    if encoder.is_template:
        return (
            "This encoder cannot be exported, because its prompt surrounds the text. "
            "sentence-transformers can put a prompt before a text, but not around it."
        )
    spec = result.data.origin.spec
    if spec and spec.pooling.startswith(AFTER_FIRST_MEAN):
        return (
            "This encoder cannot be exported. Its pooling leaves the first token out of the "
            "mean, and no standard sentence-transformers layer does that. On the Data page, set "
            "Pooling to “Last token” and encode the texts again."
        )
    if not (host.is_local() or encoder.model in (*SHORT_LIST, *MODELS)):
        return "To export this encoder, run the app on your own computer, or use `erasure bake`."
    return None


def _bake(result: Result) -> bytes:
    """Return a zip archive of the encoder with the eraser as its last layer."""
    load_solvers()
    from erasure.display.export.baked import Recipe, baked_zip
    from erasure.display.export.findings import findings
    from erasure.display.export.record import audit_record

    audit = audit_record(findings(result))
    # Record the encoder of the audited vectors, even if a saved eraser was fitted on other ones.
    spec = result.data.origin.spec
    about = {"encoder": result.data.encoder} | (spec.as_metadata() if spec else {})
    eraser = described(result.fit.eraser, about)
    with drawing_turn():
        return baked_zip(Recipe.of(eraser, None, audit))


def is_from_texts(result: Result) -> bool:
    """Return True if the app encoded the texts itself, or if their encoder is a listed one.

    A file of vectors may name an encoder that cannot be loaded, such as a paid service.
    """
    return "text" in result.data.origin.options or result.data.encoder in SHORT_LIST


def show_baking(result: Result) -> None:
    """Offer the encoder with the eraser built in, or say why that is not possible."""
    encoder = TextEncoder.named(result.data.encoder)
    reason = _why_not_bakeable(result, encoder)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader("A model to ship", anchor=False)
        if not reason:
            offer(
                "Download the model",
                lambda: _bake(result),
                "model.zip",
                "Building the model takes a moment.",
            )
    if reason:
        text.caption(reason)
        return
    description = (
        f"The download is {encoder.name} with the eraser as its last layer, and a model card that "
        "contains the audit. Once unzipped, the model loads in sentence-transformers without "
        "Erasure Lab. Its vectors are not rescaled to length 1, because rescaling can bring the "
        "concept back."
    )
    if not is_here(encoder.model):
        description += (
            " The encoder is first fetched from the Hugging Face Hub, which needs a connection."
        )
    text.caption(description)
