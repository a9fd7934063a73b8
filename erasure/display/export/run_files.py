"""The files of one run, for `--out` and the download buttons."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from erasure.dataset import Dataset
from erasure.display.export.figure import figure_svg
from erasure.display.export.presentation import Presentation
from erasure.display.export.report import report_html
from erasure.display.export.snippets import ERASER_NAME, snippets_markdown
from erasure.display.export.tables import rows_table, with_roles
from erasure.eraser import to_bytes
from erasure.io.save_erased import write_erased
from erasure.io.stream import LargeData
from erasure.io.tables.writing import csv_bytes
from erasure.utils.arrays import Array
from erasure.utils.files import open_for_writing

UNAUDITED_NAME = "eraser-all-rows-not-audited.safetensors"


def json_text(value: Any) -> str:
    return json.dumps(value, indent=2, allow_nan=False)


def erased_name(suffix: str) -> str:
    return f"erased{suffix}"


RUN_FILES: dict[str, Callable[[Presentation], bytes]] = {
    ERASER_NAME: lambda presentation: to_bytes(presentation.result.fit.eraser),
    "using-the-eraser.md": lambda presentation: snippets_markdown().encode(),
    "audit.json": lambda presentation: json_text(presentation.summary()).encode(),
    "rows.csv": lambda presentation: csv_bytes(rows_table(presentation.result)),
    "coordinates.csv": lambda presentation: csv_bytes(presentation.coordinates()),
    "figure.svg": lambda presentation: figure_svg(presentation).encode(),
    "report.html": lambda presentation: report_html(presentation).encode(errors="replace"),
}


def write_run(
    presentation: Presentation,
    folder: Path,
    suffixes: list[str],
    data: Dataset | LargeData,
    roles: Array,
) -> None:
    """`data` and `roles` cover every row, also where the audit saw only a sample. `suffixes` are
    the formats of the erased vectors, which come last, as one may be refused."""
    every_row = {"rows.csv": lambda _: csv_bytes(with_roles(data.columns, roles))}
    for name, contents in (RUN_FILES | every_row).items():
        with open_for_writing(folder / name) as file:
            file.write(contents(presentation))
    for suffix in suffixes:
        write_erased(data, presentation.result.fit.eraser, folder / erased_name(suffix))
