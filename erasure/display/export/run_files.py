"""The files of one run, for `--out` and the download buttons."""

import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from erasure.dataset import Dataset
from erasure.display.export.figure import figure_svg
from erasure.display.export.presentation import Showing
from erasure.display.export.report import report_html
from erasure.display.export.snippets import ERASER_NAME, snippets_markdown
from erasure.display.export.tables import rows_table, with_roles
from erasure.eraser import to_bytes
from erasure.experiment.result import Result
from erasure.io.save import write_dataset
from erasure.io.save_stream import write_erased
from erasure.io.stream import LargeData
from erasure.io.tables.writing import csv_bytes
from erasure.utils.arrays import Array
from erasure.utils.files import open_for_writing

UNAUDITED_NAME = "eraser-all-rows-not-audited.safetensors"


def json_text(value: Any) -> str:
    return json.dumps(value, indent=2, allow_nan=False)


def erased_data(result: Result) -> Dataset:
    return replace(result.data, vectors=result.fit.eraser(result.data.vectors))


def erased_name(suffix: str) -> str:
    return f"erased{suffix}"


RUN_FILES: dict[str, Callable[[Showing], bytes]] = {
    ERASER_NAME: lambda showing: to_bytes(showing.result.fit.eraser),
    "using-the-eraser.md": lambda showing: snippets_markdown().encode(),
    "audit.json": lambda showing: json_text(showing.summary()).encode(),
    "rows.csv": lambda showing: csv_bytes(rows_table(showing.result)),
    "coordinates.csv": lambda showing: csv_bytes(showing.coordinates()),
    "figure.svg": lambda showing: figure_svg(showing).encode(),
    "report.html": lambda showing: report_html(showing).encode(errors="replace"),
}


def _write_files(
    showing: Showing, folder: Path, files: dict[str, Callable[[Showing], bytes]]
) -> None:
    for name, contents in files.items():
        with open_for_writing(folder / name) as file:
            file.write(contents(showing))


def write_streamed_run(
    showing: Showing, folder: Path, suffixes: list[str], large: LargeData, roles: Array
) -> None:
    every_row = {"rows.csv": lambda _: csv_bytes(with_roles(large.columns, roles))}
    _write_files(showing, folder, RUN_FILES | every_row)
    for suffix in suffixes:
        write_erased(large, showing.result.fit.eraser, folder / erased_name(suffix))


def write_run(showing: Showing, folder: Path, suffixes: list[str]) -> None:
    """`suffixes` are the formats of the erased vectors. They come last, as one may be refused."""
    _write_files(showing, folder, RUN_FILES)
    erased = erased_data(showing.result)
    for suffix in suffixes:
        write_dataset(erased, folder / erased_name(suffix))
