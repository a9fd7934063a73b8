"""A sentence or an image of the visitor's own, to place among the rows."""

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
    name: str
    vector: Array


def _asked(tab: Tab, data: Dataset) -> str | InputFile | None:
    if not data.pictures:
        box: dict[str, Any] = {
            "placeholder": "Type a sentence, and see where it lands",
            "max_chars": 2000,
        }
        return remember.private(
            "sentence", "Your own text", label_visibility="collapsed", **box
        ).strip()
    upload_box(
        "guest",
        "Drop an image, and see where it lands",
        lambda files: tab.widget_state.update(query=files[0]),
    )
    if file := tab.widget_state.get("guest"):
        clear = partial(tab.widget_state.pop, "guest", None)
        st.button("Take my image away", on_click=clear, type="tertiary", icon=":material/close:")
    return file


def ask_for_query(tab: Tab, data: Dataset) -> Query | None:
    if (model := encoder_of(data)) is None or not reading.may_load(model):
        return None
    if not (given := _asked(tab, data)):
        return None

    def encode(job: Job[Query]) -> Query:
        job.stage("Encoding it")
        if isinstance(given, str):
            return Query(one_line(given, 24), text_vector(data, given, [], job.advance))
        return Query(
            one_line(given.name, 24), image_vector(data, given.contents or b"", given.name)
        )

    button = None
    if model and not is_here(model):
        text.caption(f"This needs {model}, the model that made the vectors.")
        button = "Download the model", "Once, from Hugging Face."
    return results.extra(tab, tab.request.read, "guest", encode, button, given=given)
