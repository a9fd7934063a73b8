"""Take a user's files. One that is refused leaves the loaded data as it was."""

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from erasure.io.formats.images import IMAGE_NAME, packed_together
from erasure.io.load import Given
from pages._ui.session import access, text
from pages._ui.session.user_files import Intake, ReadJob
from pages._ui.views.read_choices import show_choices
from pages._ui.widgets.live import follow_reading

_FORMATS = (
    "CSV, TSV, Excel, Parquet, JSON, NPY, NPZ, safetensors, PyTorch, GloVe, word2vec or fastText; "
    "plain, .gz or .zip. Texts are encoded for you. Images come as a zip or many files."
)
_PICTURES_HELP = "Paired by a column of file names, or else in the order of their names."
_LABELS_HELP = "Joined on an id column that both files have, or else row by row."


def _box(intake: Intake, slot: str, label: str, help: str | None = None) -> bool:
    """Whether the user has just filled or emptied it. A change of page empties it too."""
    if slot not in st.session_state:
        intake.boxed.pop(slot, None)
    st.file_uploader(label, key=slot, help=help, accept_multiple_files=slot != "labels")
    before, intake.boxed[slot] = intake.boxed.get(slot, []), [f.file_id for f in _files(slot)]
    return before != intake.boxed[slot]


def _files(slot: str) -> list[UploadedFile]:
    held = st.session_state.get(slot) or []
    return held if isinstance(held, list) else [held]


def _uploaded(slot: str) -> Given | None:
    """Images are taken together, as one archive. Of other files, the latest counts."""
    files = _files(slot)
    if not files:
        return None
    images = [file for file in files if IMAGE_NAME.fullmatch(file.name)]
    if len(images) < 2 or files[-1].name.lower().endswith(".zip"):
        return Given(files[-1].name, files[-1].getvalue())
    return Given("images", packed_together({file.name: file.getvalue() for file in files}))


def _open_paths(intake: Intake) -> None:
    paths = (
        st.session_state[key].strip().strip("\"'") for key in ("path", "labels-path", "images-path")
    )
    data, labels, images = (Given(path) if path else None for path in paths)
    if data:
        intake.bring(data, labels, images)


def _show_held(intake: Intake, slot: str, file: Given | None) -> None:
    """An upload box is empty again after a change of page, though its file is still in use."""
    if file is None or (st.session_state.get(slot) and file.contents is not None):
        return
    rest = (None, None) if slot == "vectors" else (intake.data, None, intake.images)
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        text.caption(f"In use: {file.name}")
        st.button("Remove", key=f"remove-{slot}", type="tertiary", on_click=intake.bring, args=rest)


def show_upload(intake: Intake) -> None:
    if _box(intake, "vectors", "Vectors, texts or images"):
        # Labels that are no longer in their box belonged to the earlier file.
        intake.bring(_uploaded("vectors"), _uploaded("labels") if intake.data else intake.labels)
    _show_held(intake, "vectors", intake.data)
    hint = st.empty()
    if _box(intake, "labels", "Labels, if they are in a second file", _LABELS_HELP):
        intake.bring(intake.data, _uploaded("labels"), intake.images)
    if intake.data is None:
        with hint:
            text.caption("Now add the data for these labels." if intake.labels else _FORMATS)
    _show_held(intake, "labels", intake.labels)
    if intake.data and intake.job and not intake.job.has_images:
        with st.expander("Pictures of these rows"):
            if _box(intake, "pictures", "A zip archive, or the image files", _PICTURES_HELP):
                intake.bring(intake.data, intake.labels, _uploaded("pictures"))
    if access.is_local():
        with st.expander("Open a file or folder by its path"), st.form("paths", border=False):
            st.text_input("Path of the file, or of a folder of images", key="path")
            st.text_input("Path of the labels, if any", key="labels-path")
            st.text_input("Path of pictures for the vectors, if any", key="images-path")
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
