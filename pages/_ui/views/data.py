"""Take a user's files, and offer the data that can be loaded with a click."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import streamlit as st

from erasure.errors import InputError, counted, listed
from erasure.io.contents import ReadState
from erasure.io.demos import DEMOS
from erasure.io.formats.arrow import holds_shards
from erasure.io.formats.images import IMAGE_NAME, packed_together
from erasure.io.formats.parquet import parquet_shards
from erasure.io.images import gallery_options
from erasure.io.load import InputFile
from erasure.request.request import Request
from erasure.request.run import Loaded
from erasure.utils.limits import SHARED_VALUES
from pages._ui import host, text
from pages._ui.jobs import Job
from pages._ui.reading import is_plain_demo
from pages._ui.tab import Tab
from pages._ui.views.read_choices import Choices, show_choices
from pages._ui.widgets import live
from pages._ui.widgets.files import upload_box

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
_PATHS = {
    "data": "Path of the file, or of a folder of images",
    "labels": "Path of the labels, if any",
    "images": "Path of pictures for the vectors, if any",
}
_GALLERY_VALUES = 30_000_000  # about as many as the drawn faces have
_WAITING = "labels that came before their data"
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


def _on_controls(tab: Tab) -> Request | None:
    """The user's own file that is being read, was refused, or else is in use."""
    request = tab.draft.request if tab.draft else tab.request.read
    is_own = not request.demo and (request.data.contents is not None or host.is_local())
    return request if is_own else None


def _first_reading(data: InputFile, beside: dict[str, Any]) -> Request:
    """Read colour photographs in colour, and large enough to look good in a gallery."""
    most_values = SHARED_VALUES if host.is_shared() else _GALLERY_VALUES
    with suppress(InputError), data.opened_or_folder() as source:  # reading it will say why
        beside = beside | gallery_options(source, most_values)
    return Request(data, beside)


def _take_data(tab: Tab, files: list[InputFile]) -> None:
    if data := _as_one(files):  # labels that are in use belong to the earlier file
        tab.read(_first_reading(data, {"labels": st.session_state.pop(_WAITING, None)}))
    elif len(files) == 2:
        data, labels = sorted(files, key=_likely_labels)
        tab.read(_first_reading(data, {"labels": labels}))
    else:
        tab.address.note(
            f"Nothing was read from {listed([file.name for file in files])}. Add one file at a "
            "time, or one with its labels."
        )


def _take_labels(tab: Tab, files: list[InputFile]) -> None:
    labels = next(iter(files), None)
    if request := _on_controls(tab):
        tab.read(request.reread(labels=labels, join=(), missing=()))
    else:
        st.session_state[_WAITING] = labels


def _open_paths(tab: Tab) -> None:
    paths = {role: st.session_state[f"path-{role}"].strip().strip("\"'") for role in _PATHS}
    files = {role: InputFile(path) for role, path in paths.items() if path}
    if data := files.pop("data", None):
        tab.read(_first_reading(data, files))


def _show_labels(tab: Tab, request: Request | None) -> None:
    if not (labels := request.reading.get("labels") if request else st.session_state.get(_WAITING)):
        return
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        if request:
            is_used = (
                labels == tab.request.reading.get("labels") and request.data == tab.request.data
            )
            text.caption(f"Labels {'in use' if is_used else 'not read'}: {labels.name}")
            help = "If the two files were taken the wrong way round."
            swap = partial(tab.read, Request(labels, {"labels": request.data}))
            st.button("Swap", type="tertiary", help=help, on_click=swap)
        else:
            text.caption(f"Now add the data for {labels.name}.")
        st.button("Remove", type="tertiary", on_click=_take_labels, args=(tab, []))


def show_upload(tab: Tab) -> None:
    request, many = _on_controls(tab), {"accept_multiple_files": True}
    upload_box("vectors", "Vectors, texts or images", partial(_take_data, tab), **many)
    text.caption(_FORMATS if tab.request.demo else f"In use: {Path(tab.request.data.name).name}")
    label = "Labels, if they are in a second file"
    upload_box("labels", label, partial(_take_labels, tab), help=_LABELS_HELP)
    _show_labels(tab, request)
    if request and not tab.draft and tab.loaded.state and not tab.loaded.state.has_images:

        def take(files: list[InputFile]) -> None:
            tab.read(request.reread(images=_as_one(files) or files[-1]))

        with st.expander("Pictures of these rows"):
            label = "A zip archive, or the image files"
            upload_box("pictures", label, take, help=_PICTURES_HELP, **many)
            if images := request.reading.get("images"):
                text.caption(f"Pictures in use: {images.name}")
    if host.is_local():
        with st.expander("Open a file or folder by its path"), st.form("paths", border=False):
            for role, label in _PATHS.items():
                st.text_input(label, key=f"path-{role}")
            st.form_submit_button("Open", on_click=_open_paths, args=(tab,))


def show_reading(tab: Tab) -> None:
    """Progress while the file is read; then what was guessed, to be changed."""
    request, job = _on_controls(tab), tab.draft
    state = job.preview if job else tab.loaded.state
    if not (job or (request and state)):
        return
    with st.container(border=True):
        if job and tab.is_reading:
            live.follow_part(job)
            return
        if job and job.error:
            text.error(job.error)
        if request:
            show_choices(Choices(tab, request, state or ReadState()), bool(job and not job.error))


def _card(key: str, title: str, about: str, loaded: bool, load: Callable[[], None]) -> None:
    with st.container(border=True, horizontal=True, vertical_alignment="center", wrap=False):
        with st.container(gap=None):
            text.headline(title)
            text.caption(about)
        st.button("Loaded" if loaded else "Load", key=f"load-{key}", disabled=loaded, on_click=load)


def _about(tab: Tab, job: Job[Loaded]) -> str:
    """Enough to tell two readings of one file apart."""
    assert job.value is not None
    data, reading, count = job.value.data, job.request.reading, len(tab.store.results(job.request))
    size = "{:,} rows, {:,} dimensions".format(*data.vectors.shape)
    parts = ["texts, not encoded yet" if job.value.awaits_encoding else size, data.encoder]
    parts += [f"labels from {Path(reading['labels'].name).name}"] if "labels" in reading else []
    parts += [f"{name} {reading[name]}" for name in ("part", "together") if name in reading]
    parts += ["all columns"] * ("all_columns" in reading)
    parts += ["mended"] * bool(reading.keys() & {"leave_out", "missing"})
    return " · ".join(filter(None, [*parts, counted(count, "result") * bool(count)]))


def show_cards(tab: Tab) -> None:
    # While another file is on the controls, the loaded data can be picked to go back to it.
    current = None if tab.draft else tab.request.read
    for read in sorted(tab.requests, key=tab.title_of):
        if not is_plain_demo(read) and (job := tab.store.find(read)) and job.is_whole:
            about, load = _about(tab, job), partial(tab.open, job)
            _card(str(hash(read)), tab.title_of(read), about, read == current, load)
    for name, demo in DEMOS.items():
        if demo.page is None:
            is_loaded = current == Request(InputFile(name))
            _card(name, demo.title, demo.about, is_loaded, partial(tab.open_demo, name))
    for demo in DEMOS.values():
        if demo.page:
            label = f"Download {demo.title} on the {demo.page.title()} page"
            st.page_link(f"pages/{demo.page}.py", label=label, icon=":material/cloud_download:")
