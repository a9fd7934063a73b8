"""The files of one run, for `--out` and the download buttons."""

import io
import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from erasure.eraser import to_bytes
from erasure.experiment.result import Result
from erasure.export.array_files import write_npz
from erasure.export.cells import csv_bytes
from erasure.export.tables import rows_table
from erasure.files import open_for_writing

UNAUDITED_NAME = "eraser-all-rows-not-audited.safetensors"


def json_text(value: Any) -> str:
    return json.dumps(value, indent=2, allow_nan=False)


def _erased(result: Result) -> bytes:
    file = io.BytesIO()
    vectors = result.fit.eraser(result.data.vectors)
    write_npz(replace(result.data, vectors=vectors, columns=rows_table(result)), file)
    return file.getvalue()


RUN_FILES: dict[str, Callable[[Result], bytes]] = {
    "eraser.safetensors": lambda result: to_bytes(result.fit.eraser),
    "audit.json": lambda result: json_text(result.summary()).encode(),
    "rows.csv": lambda result: csv_bytes(rows_table(result)),
    "erased.npz": _erased,
}


def write_run(result: Result, folder: Path) -> None:
    for name, contents in RUN_FILES.items():
        with open_for_writing(folder / name) as file:
            file.write(contents(result))
