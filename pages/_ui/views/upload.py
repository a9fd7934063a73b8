"""Take a user's files. One that is refused leaves the loaded data as it was."""

import re
from functools import partial

import streamlit as st

from erasure.errors import listed
from erasure.io.formats.arrow import holds_shards
from erasure.io.formats.images import IMAGE_NAME, packed_together
from erasure.io.formats.parquet import parquet_shards
from erasure.io.load import InputFile
from pages._ui.session import access, text
from pages._ui.session.state import Session
from pages._ui.session.user_files import ReadJob, UserFiles
from pages._ui.views.read_choices import show_choices
from pages._ui.widgets import uploads
from pages._ui.widgets.live import follow_reading

_FORMATS = (
    "Tables, JSON, NumPy, Arrow, safetensors, PyTorch, MATLAB, Kaldi or word vectors; plain, .gz "
    "or .zip. Drop a file and its labels together. Texts are encoded for you. Images come as a zip "
    "or many files."
)
_PICTURES_HELP = "Paired by a column of file names, or else in the order of their names."
_LABELS_HELP = (
    "Joined on identifiers if both files have them, and row by row only if nothing speaks against "
    "it. You can choose the columns afterwards."
)
_NAMED_AS_LABELS = re.compile(r"(?i)label|meta|annot|attr|target|^y[_.]")
_TABLE = re.compile(r"(?i)\.(csv|tsv|txt|xlsx|jsonl?)(\.gz)?$")


def _as_one(files: list[InputFile]) -> InputFile | None:
    """Loose images, or a saved data set's files, are read like an archive of them."""
    names = [file.name for file in files]
    if len(files) == 1:
        return files[0]
    images = sum(bool(IMAGE_NAME.fullmatch(name)) for name in names)
    if images < 2 and not (holds_shards(names) or (len(names) > 2 and parquet_shards(names))):
        return None
    packed = packed_together({file.name: file.contents or b"" for file in files})
    return InputFile("images" if images else "dataset", packed)


def _likely_labels(file: InputFile) -> tuple[bool, bool, int]:
    is_named, is_table = (bool(hint.search(file.name)) for hint in (_NAMED_AS_LABELS, _TABLE))
    return is_table, is_named, -len(file.contents or b"")


def _take_data(session: Session, files: list[InputFile]) -> None:
    user_files = session.user_files
    if data := _as_one(files):
        # Labels that are in use belong to the earlier file.
        user_files.bring(data, None if user_files.data else user_files.labels)
    elif len(files) == 2:
        data, labels = sorted(files, key=_likely_labels)
        user_files.bring(data, labels)
    else:
        session.address.note(
            f"Nothing was read from {listed([file.name for file in files])}. Add one file at a "
            "time, or one with its labels."
        )


def _take_labels(user_files: UserFiles, files: list[InputFile]) -> None:
    user_files.bring(user_files.data, files[0], user_files.images)


def _take_pictures(user_files: UserFiles, files: list[InputFile]) -> None:
    user_files.bring(user_files.data, user_files.labels, _as_one(files) or files[-1])


def _open_paths(user_files: UserFiles) -> None:
    paths = (
        st.session_state[key].strip().strip("\"'") for key in ("path", "labels-path", "images-path")
    )
    data, labels, images = (InputFile(path) if path else None for path in paths)
    if data:
        user_files.bring(data, labels, images)


def _show_labels(user_files: UserFiles) -> None:
    data, labels, images = user_files.data, user_files.labels, user_files.images
    if labels is None:
        return
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        text.caption(
            f"Labels in use: {labels.name}" if data else f"Now add the data for {labels.name}."
        )
        if data:
            help = "If the two files were taken the wrong way round."
            st.button(
                "Swap", type="tertiary", help=help, on_click=user_files.bring, args=(labels, data)
            )
        st.button("Remove", type="tertiary", on_click=user_files.bring, args=(data, None, images))


def show_upload(session: Session) -> None:
    user_files, many = session.user_files, {"accept_multiple_files": True}
    uploads.box("vectors", "Vectors, texts or images", partial(_take_data, session), **many)
    text.caption(f"In use: {user_files.data.name}" if user_files.data else _FORMATS)
    label = "Labels, if they are in a second file"
    uploads.box("labels", label, partial(_take_labels, user_files), help=_LABELS_HELP)
    _show_labels(user_files)
    if user_files.data and user_files.job and not user_files.job.has_images:
        with st.expander("Pictures of these rows"):
            label, take = "A zip archive, or the image files", partial(_take_pictures, user_files)
            uploads.box("pictures", label, take, help=_PICTURES_HELP, **many)
            if user_files.images:
                text.caption(f"Pictures in use: {user_files.images.name}")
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
