"""Buttons that download a result. A file is made only when its button is pressed."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from erasure.display.export.presentation import Showing
from erasure.display.export.run_files import RUN_FILES, erased_data, erased_name
from erasure.display.export.snippets import ERASER_NAME
from erasure.io.save import dataset_bytes
from pages._ui.session.state import Bench, Outcome

_LABELS = {
    ERASER_NAME: ("Download the eraser", "The audited eraser, for `erasure apply` or your code."),
    "report.html": ("Download the report", "One HTML file, which opens offline."),
    "figure.svg": ("Figure", "As SVG, which stays sharp in print."),
    "coordinates.csv": ("Coordinates", "Where each drawn row is, before and after, as CSV."),
    "rows.csv": ("Rows' roles", "Each row's labels, and whether it was a fit, probe or test row."),
    "audit.json": ("Scores", "Every score of the audit, as JSON."),
}


def current_showing(bench: Bench, outcome: Outcome) -> Showing:
    """The result as the Erase page pictures it."""
    parts = outcome.result, bench.axes, bench.colour, outcome.curves
    return bench.memo("showing", parts, lambda: Showing(*parts))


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


def offer_file(showing: Showing, name: str, *, primary: bool = False) -> None:
    label, help = _LABELS[name]
    offer(label, partial(RUN_FILES[name], showing), name, help, primary)


def offer_vectors(showing: Showing, suffix: str) -> None:
    def make() -> bytes:
        return dataset_bytes(erased_data(showing.result), suffix)

    offer("Erased vectors", make, erased_name(suffix), None)
