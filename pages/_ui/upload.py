"""Read uploaded files. A file that is refused leaves the loaded data as it was."""

import io
from dataclasses import dataclass

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from erasure.dataset import Dataset
from erasure.encoders.catalogue import TextEncoder
from erasure.errors import InputError
from erasure.loading import as_dataset
from erasure.readers import SUFFIXES, read
from erasure.readers.reading import Reading, ReadOptions
from erasure.readers.source import Source
from pages._ui import text
from pages._ui.state import Lab


@dataclass(frozen=True)
class _Attempt:
    inputs: object
    data: Dataset | None = None
    error: str | None = None


def _source(upload: UploadedFile) -> Source:
    return Source(upload.name, io.BytesIO(upload.getvalue()))


def show_upload(lab: Lab) -> None:
    vectors = st.file_uploader(
        "Vectors: CSV, NPZ or NPY",
        SUFFIXES,
        key="vectors",
        help="One vector a row. A CSV or an NPZ can hold the labels too.",
    )
    labels = st.file_uploader(
        "Labels, if they are apart: CSV",
        SUFFIXES,
        key="labels",
        help="A header, then one row for each vector, in the same order.",
    )
    if vectors is None:
        if labels:
            text.caption("Now add the vectors that these labels describe.")
        return

    key = f"label-columns-{vectors.file_id}"
    moved = st.session_state.get(key, [])
    inputs = vectors.file_id, labels and labels.file_id, moved
    attempt: _Attempt | None = st.session_state.get("upload")
    if attempt is None or attempt.inputs != inputs:
        try:
            with st.spinner("Reading the file"):
                reading = Reading(ReadOptions(tuple(moved)))
                found = read(_source(vectors), _source(labels) if labels else None, reading)
                data = as_dataset(found, reading, (vectors.name, None), TextEncoder())
                lab.add(data)
                attempt = st.session_state["upload"] = _Attempt(inputs, data)
        except InputError as error:
            attempt = st.session_state["upload"] = _Attempt(inputs, error=str(error))

    if attempt.error:
        text.error(attempt.error)
    if names := [*moved, *(attempt.data.dimension_names if attempt.data else ())]:
        st.multiselect(
            "Columns that are labels, not dimensions",
            sorted(set(names)),
            key=key,
            select_all=False,
            help="Where a column of numbers, such as an age, was taken for part of the vectors.",
        )
