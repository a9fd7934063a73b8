"""Take a user's files. One that is refused leaves the loaded data as it was."""

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from erasure.io.formats.images import IMAGE_NAME, packed_together
from erasure.io.load import InputFile
from pages._ui.session import access, text
from pages._ui.session.user_files import ReadJob, UserFiles
from pages._ui.views.read_choices import show_choices
from pages._ui.widgets.live import follow_reading

_FORMATS = (
    "CSV, TSV, Excel, Parquet, JSON, NPY, NPZ, safetensors, PyTorch, GloVe, word2vec or fastText; "
    "plain, .gz or .zip. Texts are encoded for you. Images come as a zip or many files."
)
_PICTURES_HELP = "Paired by a column of file names, or else in the order of their names."
_LABELS_HELP = "Joined on an id column that both files have, or else row by row."


def _box(user_files: UserFiles, slot: str, label: str, help: str | None = None) -> bool:
    """Whether the user has just filled or emptied it. A change of page empties it too."""
    if slot not in st.session_state:
        user_files.boxed.pop(slot, None)
    st.file_uploader(label, key=slot, help=help, accept_multiple_files=slot != "labels")
    before, user_files.boxed[slot] = (
        user_files.boxed.get(slot, []),
        [f.file_id for f in _files(slot)],
    )
    return before != user_files.boxed[slot]


def _files(slot: str) -> list[UploadedFile]:
    held = st.session_state.get(slot) or []
    return held if isinstance(held, list) else [held]


def _uploaded(slot: str) -> InputFile | None:
    """Images are taken together, as one archive. Of other files, the latest counts."""
    files = _files(slot)
    if not files:
        return None
    images = [file for file in files if IMAGE_NAME.fullmatch(file.name)]
    if len(images) < 2 or files[-1].name.lower().endswith(".zip"):
        return InputFile(files[-1].name, files[-1].getvalue())
    return InputFile("images", packed_together({file.name: file.getvalue() for file in files}))


def _open_paths(user_files: UserFiles) -> None:
    paths = (
        st.session_state[key].strip().strip("\"'") for key in ("path", "labels-path", "images-path")
    )
    data, labels, images = (InputFile(path) if path else None for path in paths)
    if data:
        user_files.bring(data, labels, images)


def _show_held(user_files: UserFiles, slot: str, file: InputFile | None) -> None:
    """An upload box is empty again after a change of page, though its file is still in use."""
    if file is None or (st.session_state.get(slot) and file.contents is not None):
        return
    rest = (None, None) if slot == "vectors" else (user_files.data, None, user_files.images)
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        text.caption(f"In use: {file.name}")
        st.button(
            "Remove", key=f"remove-{slot}", type="tertiary", on_click=user_files.bring, args=rest
        )


def show_upload(user_files: UserFiles) -> None:
    if _box(user_files, "vectors", "Vectors, texts or images"):
        # Labels that are no longer in their box belonged to the earlier file.
        user_files.bring(
            _uploaded("vectors"), _uploaded("labels") if user_files.data else user_files.labels
        )
    _show_held(user_files, "vectors", user_files.data)
    hint = st.empty()
    if _box(user_files, "labels", "Labels, if they are in a second file", _LABELS_HELP):
        user_files.bring(user_files.data, _uploaded("labels"), user_files.images)
    if user_files.data is None:
        with hint:
            text.caption("Now add the data for these labels." if user_files.labels else _FORMATS)
    _show_held(user_files, "labels", user_files.labels)
    if user_files.data and user_files.job and not user_files.job.has_images:
        with st.expander("Pictures of these rows"):
            if _box(user_files, "pictures", "A zip archive, or the image files", _PICTURES_HELP):
                user_files.bring(user_files.data, user_files.labels, _uploaded("pictures"))
    if access.is_local():
        with st.expander("Open a file or folder by its path"), st.form("paths", border=False):
            st.text_input("Path of the file, or of a folder of images", key="path")
            st.text_input("Path of the labels, if any", key="labels-path")
            st.text_input("Path of pictures for the vectors, if any", key="images-path")
            st.form_submit_button("Open", on_click=_open_paths, args=(user_files,))


def show_reading(user_files: UserFiles, busy: ReadJob | None) -> None:
    """Progress while the file is read; then what was guessed, to be changed."""
    job = user_files.job
    if job is None or (user_files.data is None and not busy):
        return
    with st.container(border=True):
        if busy:
            follow_reading(busy)
            return
        if job.error:
            text.error(job.error)
        show_choices(user_files, job)
