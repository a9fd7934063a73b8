"""Buttons that download a result. A file is made only when its button is pressed."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import streamlit as st

from erasure.dataset.pictures import Canvas
from erasure.display.export.presentation import Presentation
from erasure.display.export.run_files import RUN_FILES, erased_name
from erasure.display.export.snippets import ERASER_NAME
from erasure.experiment.report import AuditReport
from erasure.io.save import dataset_bytes
from pages._ui.session.erasing import Outcome
from pages._ui.session.workspace import Workspace

_LABELS = {
    ERASER_NAME: ("Download the eraser", "The audited eraser, for `erasure apply` or your code."),
    "report.html": ("Download the report", "One HTML file, which opens offline."),
    "figure.svg": ("Figure", "As SVG, which stays sharp in print."),
    "coordinates.csv": ("Coordinates", "Where each drawn row is, before and after, as CSV."),
    "rows.csv": ("Rows' roles", "Each row's labels, and whether it was a fit, probe or test row."),
    "audit.json": ("JSON", "Every score of the audit."),
    "scores.csv": ("CSV", "The table of scores, as numbers."),
    "scores.md": ("Markdown", "The table of scores."),
    "scores.tex": ("LaTeX", "The table of scores, for the booktabs package."),
}
SCORE_FILES = ("audit.json", "scores.csv", "scores.md", "scores.tex")


def presented(workspace: Workspace, outcome: Outcome, axes: str, colour: str) -> Presentation:
    parts = outcome.result, axes, colour, outcome.curves
    return workspace.memo("presentation", parts, lambda: Presentation(*parts))


def offer(
    label: str, make: Callable[[], bytes], name: str, help: str | None, primary: bool = False
) -> None:
    st.download_button(
        label,
        make,
        name,
        help=help,
        icon=":material/download:",
        type="primary" if primary else "secondary",
        on_click="ignore",
    )


def offer_file(presentation: Presentation, name: str, *, primary: bool = False) -> None:
    label, help = _LABELS[name]
    offer(label, partial(RUN_FILES[name], presentation), name, help, primary)


def offer_vectors(result: AuditReport, suffix: str, label: str = "Erased vectors") -> None:
    def make() -> bytes:
        data, eraser = result.data, result.fit.eraser
        return dataset_bytes(replace(data, vectors=eraser(data.vectors)), suffix)

    offer(label, make, erased_name(suffix), None)


def about_images(canvas: Canvas) -> str:
    """What the erased images are like."""
    height, width, *colours = canvas.pixels(np.zeros(np.prod(canvas.shape))).shape
    return (
        f"The images are {width} x {height} pixels, in {'colour' if colours else 'grey'}: the "
        "features that were erased, and not the original files. They keep their folders."
    )
