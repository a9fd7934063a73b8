"""The encoder and the eraser as one model, in one click."""

import streamlit as st

from erasure.eraser import Eraser
from erasure.eraser.base import described
from erasure.experiment.result import Result
from erasure.io.encoders.catalogue import SHORT_LIST, TextEncoder
from erasure.io.encoders.model_files import is_here
from erasure.io.encoders.tokens import AFTER_FIRST_MEAN
from pages._ui import host, text
from pages._ui.jobs import load_solvers
from pages._ui.queue import drawing_turn
from pages._ui.reading import MODELS
from pages._ui.widgets.files import offer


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
