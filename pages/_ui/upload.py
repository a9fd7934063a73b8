"""Take a user's files. One that is refused leaves the loaded data as it was."""

from functools import partial

import streamlit as st

from pages._ui import access, text
from pages._ui.intake import Brought, Intake, ReadJob
from pages._ui.live import follow
from pages._ui.read_choices import show_choices

_FORMATS = (
    "CSV, TSV, Excel, Parquet, JSON, NPY, NPZ, safetensors, PyTorch, GloVe, word2vec or fastText; "
    "plain, .gz or .zip. A column of text is encoded for you."
)
_LABELS_HELP = "Joined on an id column that both files have, or else row by row."


def _box(intake: Intake, slot: str, label: str, help: str | None = None) -> bool:
    """Whether the user has just filled or emptied it. A change of page empties it too."""
    if slot not in st.session_state:
        intake.boxed.pop(slot, None)
    file = st.file_uploader(label, key=slot, help=help)
    before, intake.boxed[slot] = intake.boxed.get(slot), file.file_id if file else None
    return before != intake.boxed[slot]


def _uploaded(slot: str) -> Brought | None:
    file = st.session_state.get(slot)
    return Brought(file.name, file.getvalue()) if file else None


def _open_paths(intake: Intake) -> None:
    data, labels = (st.session_state[key].strip().strip("\"'") for key in ("path", "labels-path"))
    if data:
        intake.bring(Brought(data), Brought(labels) if labels else None)


def _show_held(intake: Intake, slot: str, file: Brought | None) -> None:
    """An upload box is empty again after a change of page, though its file is still in use."""
    if file is None or (st.session_state.get(slot) and file.contents is not None):
        return
    rest = (None, None) if slot == "vectors" else (intake.data, None)
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        text.caption(f"In use: {file.name}")
        st.button("Remove", key=f"remove-{slot}", type="tertiary", on_click=intake.bring, args=rest)


def _show_progress(job: ReadJob) -> None:
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        with st.container(gap="xxsmall"):
            text.caption(job.status)
            st.progress(job.progress)
        st.button("Stop", key="stop-reading", icon=":material/stop:", on_click=job.cancel)


def follow_reading(job: ReadJob) -> None:
    follow(job, partial(_show_progress, job), stale=lambda: job.was_cancelled)


def show_upload(intake: Intake) -> None:
    if _box(intake, "vectors", "Vectors or texts"):
        # Labels that are no longer in their box belonged to the earlier file.
        intake.bring(_uploaded("vectors"), _uploaded("labels") if intake.data else intake.labels)
    _show_held(intake, "vectors", intake.data)
    if intake.data is None:
        text.caption("Now add the data that the labels describe." if intake.labels else _FORMATS)
    if _box(intake, "labels", "Labels, if they are in a second file", _LABELS_HELP):
        intake.bring(intake.data, _uploaded("labels"))
    _show_held(intake, "labels", intake.labels)
    if access.is_local():
        with st.expander("Open a large file by its path"), st.form("paths", border=False):
            st.text_input("Path of the vectors or texts", key="path")
            st.text_input("Path of the labels, if any", key="labels-path")
            st.form_submit_button("Open", on_click=_open_paths, args=(intake,))


def show_reading(intake: Intake, busy: ReadJob | None) -> None:
    """Progress while the file is read; then what was guessed, to be changed."""
    job = intake.job
    if job is None or (intake.data is None and not busy):
        return
    with st.container(border=True):
        if busy:
            follow_reading(busy)
            return
        if job.error:
            text.error(job.error)
        show_choices(intake, job)
