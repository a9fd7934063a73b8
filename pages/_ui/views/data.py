"""The parts of the Data page that upload files and that list the data ready to be loaded."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import streamlit as st

from erasure.demos import DEMOS
from erasure.encoders.image_contents import gallery_options
from erasure.errors import InputError, counted
from erasure.io.files import InputFile
from erasure.io.formats.arrow import holds_shards
from erasure.io.formats.images import IMAGE_NAME, packed_together
from erasure.io.formats.parquet import parquet_shards
from erasure.io.reading import Reading
from erasure.request.opening import Loaded
from erasure.request.request import Request
from erasure.utils.limits import SHARED_VALUES
from erasure.utils.names import natural_order
from pages._ui import host, text
from pages._ui.jobs import Job
from pages._ui.reading import is_plain_demo
from pages._ui.tab import Tab
from pages._ui.views.read_choices import Choices, show_choices
from pages._ui.widgets import live
from pages._ui.widgets.files import upload_box

_FORMATS = (
    "You can upload tables, JSON, NumPy, Arrow, HDF5, AnnData, safetensors, PyTorch, MATLAB, "
    "Kaldi or word vectors, on their own or in an archive. Drop a file together with its labels, "
    "or drop several files of one data set. The app turns texts into vectors for you. Upload "
    "images as one archive or as many files."
)
_PICTURES_HELP = (
    "Each image is matched to its row by a column of file names. Without such a column, the "
    "images are matched in the order of their names."
)
_LABELS_HELP = (
    "The labels are matched to the data by an id column, if both files have one. Otherwise they "
    "are matched row by row, unless something suggests that the order differs. You can choose "
    "the id columns afterwards."
)
_PATHS = {
    "data": "Path of the file, or of a folder of images",
    "labels": "Path of the labels, if any",
    "images": "Path of images to show for the vectors, if any",
}
_GALLERY_VALUES = 30_000_000  # about as many as the drawn faces have
# Keys in the session state, for a labels file that is not joined to any data at present.
_WAITING = "labels that came before their data"
_EARLIER = "labels that may have come before their data"
_NAMED_AS_LABELS = re.compile(r"(?i)label|meta|annot|attr|target|^y[_.]")
_TABLE = re.compile(r"(?i)\.(csv|tsv|txt|xlsx|jsonl?)(\.gz)?$")


def _as_one(files: list[InputFile]) -> InputFile | None:
    """Return the files as a single file, or None if they do not form one.

    Several images, or the files of one saved data set, are packed so that they are read like an
    archive.
    """
    names = [file.name for file in files]
    if len(files) == 1:
        return files[0]
    images = sum(bool(IMAGE_NAME.fullmatch(name)) for name in names)
    if images < 2 and not (holds_shards(names) or (len(names) > 2 and parquet_shards(names))):
        return None
    packed = packed_together({file.name: file.contents or b"" for file in files})
    return InputFile("images" if images else "dataset", packed)


def _likely_labels(file: InputFile) -> tuple[bool, bool, int]:
    """Return a sort key that puts the file most likely to hold labels last."""
    is_named, is_table = (bool(hint.search(file.name)) for hint in (_NAMED_AS_LABELS, _TABLE))
    return is_table, is_named, -len(file.contents or b"")


def _user_file_request(tab: Tab) -> Request | None:
    """Return the request for the user's own file, or None if the data is not theirs.

    A file that is being read, or that failed to be read, takes priority over the one in use.
    """
    request = tab.loading_job.request if tab.loading_job else tab.request.read
    is_own = not request.demo and (request.data.contents is not None or host.is_local())
    return request if is_own else None


def _first_reading(data: InputFile, options: dict[str, Any]) -> Request:
    """Read colour photographs in colour, and large enough to look good in a gallery."""
    most_values = SHARED_VALUES if host.is_shared() else _GALLERY_VALUES
    with suppress(InputError), data.opened_or_folder() as source:  # reading reports any error
        options = options | gallery_options(source, most_values)
    return Request(data, options)


def _data_and_labels(files: list[InputFile]) -> tuple[list[InputFile], InputFile | None]:
    """Split uploaded files into the data files and, if there is one, the labels file."""
    *rest, last = sorted(files, key=_likely_labels)
    suffixes = {Path(file.name).suffix.lower() for file in files}
    sizes = [len(file.contents or b"") for file in files]
    # Several data files, such as one for each language, share a format and are of similar size.
    are_alike = len(suffixes) == 1 and (len(files) > 2 or max(sizes) < 3 * min(sizes))
    named = [file for file in files if _NAMED_AS_LABELS.search(file.name)]
    if are_alike and len(named) != 1:
        rest, labels = files, None
    else:
        labels = last
    return sorted(rest, key=lambda file: natural_order(file.name)), labels


def _take_data(tab: Tab, files: list[InputFile]) -> None:
    """Read newly uploaded data.

    The labels in use belong to the earlier file, so they are dropped. Labels that could not be
    joined to the earlier file are tried with the new one.
    """
    waiting = st.session_state.pop(_WAITING, None)
    if (
        tab.loading_job
        and tab.loading_job.error
        and tab.loading_job.request.data == tab.request.data
    ):
        waiting = waiting or tab.loading_job.request.reading.get("labels")
    single_file = _as_one(files)
    (data, *others), labels = ([single_file], None) if single_file else _data_and_labels(files)
    tab.read(_first_reading(data, {"also": tuple(others), "labels": labels or waiting}))


def _join_labels(tab: Tab, request: Request, labels: InputFile | None) -> None:
    st.session_state.pop(_WAITING, None)
    st.session_state[_EARLIER] = labels
    tab.read(request.reread(labels=labels, join=(), missing=()))


def _take_labels(tab: Tab, files: list[InputFile]) -> None:
    """Join uploaded labels to the user's data, or hold them until data is uploaded.

    They are also held if the open data already has results, since they may be meant for the next
    file.
    """
    labels, request = next(iter(files), None), _user_file_request(tab)
    if request and not (labels and tab.store.results(request)):
        _join_labels(tab, request, labels)
    else:
        st.session_state[_WAITING] = labels


def _open_paths(tab: Tab) -> None:
    paths = {role: st.session_state[f"path-{role}"].strip().strip("\"'") for role in _PATHS}
    files = {role: InputFile(path) for role, path in paths.items() if path}
    if data := files.pop("data", None):
        tab.read(_first_reading(data, files))


def _offer_labels(
    tab: Tab, request: Request | None, labels: InputFile, key: str, note: str
) -> None:
    """Show a labels file that is not in use, with buttons to join it to the data or remove it."""
    with st.container(horizontal=True, vertical_alignment="center"):
        text.caption(note)
        if request:
            join = partial(_join_labels, tab, request, labels)
            st.button("Join to the open data", type="tertiary", on_click=join)
        st.button("Remove", type="tertiary", on_click=st.session_state.pop, args=(key, None))


def _show_files(tab: Tab, request: Request | None) -> None:
    """Say which file is used as the labels, and offer other ways to use the files."""
    labels = request.reading.get("labels") if request else None
    others: tuple[InputFile, ...] = request.reading.get("also", ()) if request else ()
    earlier = st.session_state.get(_EARLIER)
    if request and len(others) == 1 and not labels:
        as_labels = partial(tab.read, Request(request.data, {"labels": others[0]}))
        st.button("The second file holds labels", type="tertiary", on_click=as_labels)
    if waiting := st.session_state.get(_WAITING):
        _offer_labels(tab, request, waiting, _WAITING, f"Now add the data for {waiting.name}.")
    elif request and labels:
        with st.container(horizontal=True, vertical_alignment="center"):
            is_used = (labels, request.data) == (
                tab.request.reading.get("labels"),
                tab.request.data,
            )
            text.caption(f"Labels {'in use' if is_used else 'not read'}: {labels.name}")
            help = "Swap the two files, if the app mistook the data for the labels."
            swap = partial(tab.read, Request(labels, {"labels": request.data}))
            st.button("Swap", type="tertiary", help=help, on_click=swap, disabled=bool(others))
            help = (
                "Add this file's rows to the data. Use this if the file holds more rows, such as "
                "those of another language, and not labels."
            )
            as_more_data = partial(tab.read, Request(request.data, {"also": (*others, labels)}))
            st.button("Read as more data", type="tertiary", help=help, on_click=as_more_data)
            st.button("Remove", type="tertiary", on_click=_take_labels, args=(tab, []))
    elif request and earlier:
        note = f"The labels in {earlier.name} were added for another file."
        _offer_labels(tab, request, earlier, _EARLIER, note)


def show_upload(tab: Tab) -> None:
    """Draw the upload boxes for the data, its labels and its images."""
    request, many = _user_file_request(tab), {"accept_multiple_files": True}
    upload_box("vectors", "Vectors, texts or images", partial(_take_data, tab), **many)
    text.caption(_FORMATS if tab.request.demo else f"In use: {tab.loaded.data.name}")
    label = "Labels, if they are in a second file"
    upload_box("labels", label, partial(_take_labels, tab), help=_LABELS_HELP)
    _show_files(tab, request)
    if (
        request
        and not tab.loading_job
        and tab.loaded.state
        and not tab.loaded.state.menus.has_images
    ):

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
    """Show progress while a file is read, and then the reader's guesses for the user to change."""
    request, job = _user_file_request(tab), tab.loading_job
    state = job.reading if job else tab.loaded.state
    if not (job or (request and state)):
        return
    with st.container(border=True):
        if job and tab.is_reading:
            live.follow_part(job)
            return
        if job and job.error:
            text.error(job.error)
        if request:
            show_choices(Choices(tab, request, state or Reading()), bool(job and not job.error))


def _card(key: str, title: str, about: str, loaded: bool, load: Callable[[], None]) -> None:
    """Draw a card for one data set, with a button that loads it."""
    with st.container(border=True, horizontal=True, vertical_alignment="center", wrap=False):
        with st.container(gap=None):
            text.headline(title)
            text.caption(about)
        st.button("Loaded" if loaded else "Load", key=f"load-{key}", disabled=loaded, on_click=load)


def _about(tab: Tab, job: Job[Loaded]) -> str:
    """Describe a data set in enough detail to tell two readings of the same file apart."""
    assert job.value is not None
    data, reading, count = job.value.data, job.request.reading, len(tab.store.results(job.request))
    size = "{:,} rows, {:,} dimensions".format(*data.vectors.shape)
    # The choice of concept, task and group decides which of a table's columns are dimensions.
    if job.request == tab.request.read:
        size = tab.size
    elif "all_columns" in reading:
        size = counted(len(data.vectors), "row")
    parts = ["texts, not encoded yet" if job.value.awaits_encoding else size]
    if data.encoder:
        parts.append(data.encoder)
    if "labels" in reading:
        parts.append(f"labels from {Path(reading['labels'].name).name}")
    parts += [f"{name} {reading[name]}" for name in ("part", "together") if name in reading]
    if "all_columns" in reading:
        parts.append("all columns")
    if reading.keys() & {"leave_out", "missing"}:
        parts.append("some rows or values left out")
    if count:
        parts.append(counted(count, "result"))
    return " · ".join(parts)


def show_cards(tab: Tab) -> None:
    """Draw a card for each open data set and each demo, and links to the downloadable demos."""
    # While another file is being read or has failed, the user can go back to the loaded data.
    current = None if tab.loading_job else tab.request.read
    for read in sorted(tab.requests, key=tab.title_of):
        job = tab.store.find(read)
        if not is_plain_demo(read) and job and job.is_complete:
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
