"""Let the visitor add a sentence or an image of their own to the plots."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import streamlit as st

from erasure.dataset import Dataset
from erasure.display.figures.style import one_line
from erasure.encoders.model_files import is_here
from erasure.io.files import InputFile
from erasure.studies.queries import encoder_of, image_vector, text_vector
from erasure.utils.arrays import Array
from pages._ui import reading, text
from pages._ui.jobs import Job
from pages._ui.tab import Tab
from pages._ui.widgets import remember, results
from pages._ui.widgets.files import upload_box


@dataclass(frozen=True, eq=False)
class Query:
    """The vector of the visitor's sentence or image, and its label in the plots."""

    name: str
    vector: Array


def _ask_for_input(tab: Tab, data: Dataset) -> str | InputFile | None:
    """Draw a text box, or an upload box if the data has images, and return what it holds."""
    if not data.pictures:
        box: dict[str, Any] = {
            "placeholder": "Type a sentence to add it to the plots",
            "max_chars": 2000,
        }
        return remember.private(
            "sentence", "Your own text", label_visibility="collapsed", **box
        ).strip()
    upload_box(
        "guest",
        "Drop an image here to add it to the plots",
        lambda files: tab.widget_state.update(guest=files[0]),
    )
    if file := tab.widget_state.get("guest"):
        clear = partial(tab.widget_state.pop, "guest", None)
        st.button("Take my image away", on_click=clear, type="tertiary", icon=":material/close:")
    return file


def ask_for_query(tab: Tab, data: Dataset) -> Query | None:
    """Ask for a sentence or an image, and return it once it has been encoded like the data."""
    model = encoder_of(data)
    if model is None or not reading.may_load(model):
        return None
    user_input = _ask_for_input(tab, data)
    if not user_input:
        return None

    def encode(job: Job[Query]) -> Query:
        job.stage("Encoding your text" if isinstance(user_input, str) else "Encoding your image")
        if isinstance(user_input, str):
            return Query(one_line(user_input, 24), text_vector(data, user_input, [], job.advance))
        return Query(
            one_line(user_input.name, 24),
            image_vector(data, user_input.contents or b"", user_input.name),
        )

    button = None
    if model and not is_here(model):
        text.caption(f"This needs {model}, the model that made the vectors.")
        button = "Download the model", "The model is downloaded once, from Hugging Face."
    return results.extra(tab, tab.request.read, "guest", encode, button, given=user_input)
