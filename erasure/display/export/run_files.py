"""The files of one run, for `--out` and the download buttons."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from erasure.dataset import Dataset
from erasure.display.export.plot import ExportOptions, coordinates
from erasure.display.export.record import audited_eraser
from erasure.display.export.report import figure_svg, report_html
from erasure.display.export.sheet import SHEET_NAME, before_and_after_sheet
from erasure.display.export.snippets import ERASER_NAME, snippets_markdown
from erasure.display.export.summary import summary
from erasure.display.export.tables import (
    as_markdown_text,
    rows_table,
    scores_latex,
    scores_markdown,
    with_roles,
)
from erasure.display.text.verdict import verdict_text
from erasure.eraser.base import BaseEraser, to_bytes
from erasure.errors import InputError, quoted
from erasure.experiment.result import Result
from erasure.io.save import output_notes, without_template, write_erased
from erasure.io.tables.writing import columns_as_text, csv_bytes
from erasure.utils.files import PathLike
from erasure.utils.outputs import OutputFile, OutputFolder

UNAUDITED_NAME = "eraser-all-rows-not-audited.safetensors"


def json_text(value: Any) -> str:
    return json.dumps(value, indent=2, allow_nan=False)


def erased_name(suffix: str) -> str:
    return f"erased{suffix}"


def _instructions(result: Result, options: ExportOptions) -> bytes:
    """Return the contents of using-the-eraser.md."""
    text = snippets_markdown(result.fit.eraser, as_markdown_text(verdict_text(result)))
    return text.encode(errors="replace")


RUN_FILES: dict[str, Callable[[Result, ExportOptions], bytes]] = {
    ERASER_NAME: lambda result, _: to_bytes(audited_eraser(result)),
    "using-the-eraser.md": _instructions,
    "audit.json": lambda result, _: json_text(summary(result)).encode(),
    "scores.csv": lambda result, _: csv_bytes(result.table),
    "scores.md": lambda result, _: scores_markdown(result).encode(errors="replace"),
    "scores.tex": lambda result, _: scores_latex(result).encode(errors="replace"),
    "rows.csv": lambda result, _: csv_bytes(rows_table(result)),
    "coordinates.csv": lambda result, options: csv_bytes(coordinates(result, options)),
    "figure.svg": lambda result, options: figure_svg(result, options).encode(),
    "report.html": lambda result, options: report_html(result, options).encode(errors="replace"),
}


_ERASER_FILES = (ERASER_NAME, "using-the-eraser.md")
_BY_SUFFIX = {
    Path(name).suffix: name
    for name in ("report.html", "audit.json", "scores.csv", "scores.md", "scores.tex", "figure.svg")
}


def save_report(report: Result, path: PathLike, bare: bool) -> None:
    """Save a report in the format that the path's suffix names.

    If `bare` is true, an HTML report leaves out the rows' texts and images.
    """
    name = _BY_SUFFIX.get(Path(path).suffix.lower())
    if name is None:
        raise InputError(
            f"Cannot save a report as {quoted(Path(path).name)}. End its name in one of "
            f"{', '.join(_BY_SUFFIX)}."
        )
    OutputFile(path).write(RUN_FILES[name](report, ExportOptions(is_bare=bare)))


def run_names(
    suffixes: list[str], *, has_eraser: bool, has_refit: bool, has_sheet: bool = False
) -> list[str]:
    """Return the names of the files that a run writes.

    `suffixes` are the formats of the erased vectors. The flags say whether the run has an eraser
    file, an eraser that is refitted on all rows, and a sheet of images before and after erasure.
    """
    names = [name for name in RUN_FILES if has_eraser or name not in _ERASER_FILES]
    if has_refit:
        names.append(UNAUDITED_NAME)
    if has_sheet:
        names.append(SHEET_NAME)
    return [*names, *map(erased_name, suffixes)]


def _with_standard_npz_layout(data: Dataset) -> Dataset:
    """Prepare the data so that erased.npz holds `vectors` and every label, whatever the input."""
    original, options = data.origin.original, data.origin.options
    is_standard = original and original.vectors_name == "vectors" and "labels" not in options
    return data if is_standard and not data.origin.added else without_template(data)


def write_run(
    result: Result,
    options: ExportOptions,
    folder: OutputFolder,
    suffixes: list[str],
    refit: BaseEraser | None = None,
) -> list[str]:
    """Write a run's files, and return notes on what the erased files' formats cannot hold.

    The erased files cover every row, even if the audit saw only a sample. `suffixes` are their
    formats. `refit` is the eraser that was refitted on all rows, if there is one.
    """
    data, roles = result.experiment.rows, result.experiment.all_roles()
    file_names = run_names(suffixes, has_eraser=result.has_eraser_file, has_refit=bool(refit))
    labels = data if isinstance(data, Dataset) else data.without_vectors()
    rows, notes = with_roles(columns_as_text(labels), roles), []
    makers = RUN_FILES | {"rows.csv": lambda *_: csv_bytes(rows)}
    with folder.writing() as staging:
        for suffix in suffixes:
            prepared = _with_standard_npz_layout(labels) if suffix == ".npz" else labels
            written = prepared if isinstance(data, Dataset) else data
            write_erased(written, result.fit.eraser, staging / erased_name(suffix))
            # Beside another format, the NPZ file is only a convenience, so it needs no notes.
            if suffix != ".npz" or len(suffixes) == 1:
                notes += [
                    f"{erased_name(suffix)}: {note}" for note in output_notes(prepared, suffix)
                ]
        if refit:
            (staging / UNAUDITED_NAME).write_bytes(to_bytes(refit))
        if result.fitted and result.data.canvas:
            (staging / SHEET_NAME).write_bytes(before_and_after_sheet(result))
        for name in makers.keys() & file_names:
            (staging / name).write_bytes(makers[name](result, options))
    return notes
