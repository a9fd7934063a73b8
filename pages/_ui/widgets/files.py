"""Upload boxes, download buttons and the select box for a model."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import streamlit as st

from erasure.dataset import Dataset
from erasure.dataset.pictures import Canvas
from erasure.display.export.plot import ExportOptions, disclosure
from erasure.display.export.run_files import RUN_FILES, erased_name
from erasure.display.export.snippets import ERASER_NAME
from erasure.eraser.base import BaseEraser
from erasure.experiment.result import Result
from erasure.io.files import InputFile
from erasure.io.save import dataset_bytes
from erasure.request.codec import held_file
from pages._ui import host, text
from pages._ui.tab import Tab, current_tab
from pages._ui.widgets import remember

# The label and the tooltip of each file's download button.
_LABELS = {
    ERASER_NAME: (
        "Download the eraser",
        "This is the eraser that was audited. Apply it to new vectors with `erasure apply`, or "
        "from your own code.",
    ),
    "report.html": ("Download the report", "The report is one HTML file, which opens offline."),
    "figure.svg": ("Figure", "Download the two plots as SVG, which stays sharp in print."),
    "coordinates.csv": (
        "Coordinates",
        "Download each plotted row's number, its concept label, and its position in the plots "
        "before and after erasure.",
    ),
    "rows.csv": (
        "Training and test rows",
        "Download each row's labels, and whether the row was used to train the eraser (fit), to "
        "train the probes (probe) or to test them (test).",
    ),
    "audit.json": ("JSON", "Download every score of the audit."),
    "scores.csv": ("CSV", "Download the table of scores, as plain numbers."),
    "scores.md": ("Markdown", "Download the table of scores."),
    "scores.tex": ("LaTeX", "Download the table of scores. It needs the booktabs package."),
}
POOLINGS = {
    "": "The model's default",
    "mean": "Mean of the tokens",
    "cls": "First token (CLS)",
    "last": "Last token",
}
SCORE_FILES = ("audit.json", "scores.csv", "scores.md", "scores.tex")


def upload_box(
    name: str,
    label: str,
    take: Callable[[list[InputFile]], None],
    widget: Any = st.file_uploader,
    **widget_options: Any,
) -> None:
    """Draw an upload box that passes its files to `take` and then empties itself.

    The box therefore never shows a file that is not in use. `widget_options` go to the widget.
    """
    count_key = f"{name}-uploads"
    key = f"{count_key}-{st.session_state.get(count_key, 0)}"

    def hand_over() -> None:
        uploaded = st.session_state.get(key) or []
        uploads = uploaded if isinstance(uploaded, list) else [uploaded]
        if uploads:
            st.session_state[count_key] = st.session_state.get(count_key, 0) + 1
            take([InputFile(upload.name, upload.getvalue()) for upload in uploads])
        for upload in uploads:
            host.release_upload(upload.file_id)

    with st.container(key=name):
        widget(label, key=key, on_change=hand_over, **widget_options)


def choose_erased_file(tab: Tab) -> InputFile | None:
    """Draw the upload box for vectors that were erased elsewhere, and return the chosen file."""

    def take(files: list[InputFile]) -> None:
        remember.put("after", tab.store.files.setdefault(files[0].tag, files[0]))

    help = (
        "Upload the same rows after erasure. The file may have any format and any number of "
        "dimensions. Its rows are matched to the originals by an id column that both files have, "
        "or else by their order."
    )
    upload_box("erased", "Vectors erased elsewhere", take, help=help)
    file = remember.control(
        "after", None, lambda tags: held_file(tags[-1], tab.store.files) if tags[-1] else None
    )
    text.caption(f"Chosen: {file.name}" if file else "No file yet.")
    return file


def choose_model(label: str, listed: list[str], start: str, key: str, help: str) -> str:
    """Draw a select box of models, and return the choice. A local app also accepts a typed name."""
    models, is_local = list(dict.fromkeys([*listed, start])), host.is_local()
    if is_local:
        help += " You can also type any model's Hugging Face name, or the path of its folder."
    model = st.selectbox(
        label,
        models,
        models.index(start),
        lambda name: name.rpartition("/")[2] if name in listed else name,
        key,
        help,
        accept_new_options=is_local,
    )
    return (model or "").strip() or start


def offer(
    label: str,
    make: Callable[[], bytes],
    name: str,
    help: str | None,
    primary: bool = False,
    key: str | None = None,
) -> None:
    """Draw a download button. `make` builds the file only when the button is pressed."""
    st.download_button(
        label,
        make,
        name,
        key=key,
        help=help,
        icon=":material/download:",
        type="primary" if primary else "secondary",
        on_click="ignore",
    )


def offer_file(result: Result, options: ExportOptions, name: str, *, primary: bool = False) -> None:
    """Draw the download button for one of a result's files, given its name in `RUN_FILES`."""
    label, help = _LABELS[name]
    offer(label, partial(RUN_FILES[name], result, options), name, help, primary)


def offer_report(result: Result, options: ExportOptions, *, primary: bool = False) -> None:
    """Draw the report's download button.

    If the report would contain the user's texts or images, say so and also offer one without them.
    """
    if private_contents := current_tab().memo("disclosure", result, partial(disclosure, result)):
        text.caption(private_contents)
    with st.container(horizontal=True):
        offer_file(result, options, "report.html", primary=primary)
        if private_contents:
            bare = partial(RUN_FILES["report.html"], result, replace(options, is_bare=True))
            help = (
                "This version of the report leaves out your texts and images. It still contains "
                "the scores, the plotted points and the concept's labels."
            )
            offer("Without texts and pictures", bare, "report-without-texts.html", help)


def offer_vectors(
    data: Dataset, eraser: BaseEraser, suffix: str, label: str = "Erased vectors"
) -> None:
    """Draw a button that downloads the erased vectors in the format that `suffix` names."""

    def make() -> bytes:
        return dataset_bytes(replace(data, vectors=eraser(data.vectors)), suffix)

    offer(label, make, erased_name(suffix), None)


def about_images(canvas: Canvas) -> str:
    """Describe the size and the colour of the erased images in a download."""
    height, width, *colours = canvas.pixels(np.zeros(np.prod(canvas.shape))).shape
    return (
        f"The images are {width} x {height} pixels, in {'colour' if colours else 'grey'}. They are "
        "the pixels that the eraser edited, and not the original files. Each image stays in its "
        "original folder."
    )
