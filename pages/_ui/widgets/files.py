"""Files in and out: upload boxes, the choice of a model, and buttons that download."""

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

_LABELS = {
    ERASER_NAME: ("Download the eraser", "The audited eraser, for `erasure apply` or your code."),
    "report.html": ("Download the report", "One HTML file, which opens offline."),
    "figure.svg": ("Figure", "As SVG, which stays sharp in print."),
    "coordinates.csv": (
        "Coordinates",
        "Each drawn row's number, concept and position before and after.",
    ),
    "rows.csv": ("Rows' roles", "Each row's labels, and whether it was a fit, probe or test row."),
    "audit.json": ("JSON", "Every score of the audit."),
    "scores.csv": ("CSV", "The table of scores, as numbers."),
    "scores.md": ("Markdown", "The table of scores."),
    "scores.tex": ("LaTeX", "The table of scores, for the booktabs package."),
}
POOLINGS = {
    "": "The usual for the model",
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
    **more: Any,
) -> None:
    """It hands its files over and is empty again, so that it never shows one that is not in use."""
    uses = f"{name}-uploads"
    key = f"{uses}-{st.session_state.get(uses, 0)}"

    def hand_over() -> None:
        held = st.session_state.get(key) or []
        if uploads := held if isinstance(held, list) else [held]:
            st.session_state[uses] = st.session_state.get(uses, 0) + 1
            take([InputFile(upload.name, upload.getvalue()) for upload in uploads])
        for upload in uploads:
            host.release_upload(upload.file_id)

    with st.container(key=name):
        widget(label, key=key, on_change=hand_over, **more)


def choose_erased_file(tab: Tab) -> InputFile | None:
    def take(files: list[InputFile]) -> None:
        remember.put("after", tab.store.files.setdefault(files[0].tag, files[0]))

    help = (
        "The same rows after erasure, in any format and of any width. They are matched on an id "
        "column that both files have, or else row by row."
    )
    upload_box("erased", "Vectors erased elsewhere", take, help=help)
    file = remember.control(
        "after", None, lambda tags: held_file(tags[-1], tab.store.files) if tags[-1] else None
    )
    text.caption(f"Chosen: {file.name}" if file else "No file yet.")
    return file


def choose_model(label: str, listed: list[str], start: str, key: str, help: str) -> str:
    models, is_local = list(dict.fromkeys([*listed, start])), host.is_local()
    model = st.selectbox(
        label,
        models,
        models.index(start),
        lambda name: name.rpartition("/")[2] if name in listed else name,
        key,
        help + " Or type any model's Hugging Face name, or its folder." * is_local,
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
    """The file is made only when the button is pressed."""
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
    label, help = _LABELS[name]
    offer(label, partial(RUN_FILES[name], result, options), name, help, primary)


def offer_report(result: Result, options: ExportOptions, *, primary: bool = False) -> None:
    """With what it gives away, and a way to keep that out."""
    if holds := current_tab().memo("disclosure", result, partial(disclosure, result)):
        text.caption(holds)
    with st.container(horizontal=True):
        offer_file(result, options, "report.html", primary=primary)
        if holds:
            bare = partial(RUN_FILES["report.html"], result, replace(options, is_bare=True))
            help = "It keeps the scores, the points and the concept's labels."
            offer("Without texts and pictures", bare, "report-without-texts.html", help)


def offer_vectors(
    data: Dataset, eraser: BaseEraser, suffix: str, label: str = "Erased vectors"
) -> None:
    def make() -> bytes:
        return dataset_bytes(replace(data, vectors=eraser(data.vectors)), suffix)

    offer(label, make, erased_name(suffix), None)


def about_images(canvas: Canvas) -> str:
    """What the erased images are like."""
    height, width, *colours = canvas.pixels(np.zeros(np.prod(canvas.shape))).shape
    return (
        f"The images are {width} x {height} pixels, in {'colour' if colours else 'grey'}: the "
        "features that were edited, and not the original files. They keep their folders."
    )
