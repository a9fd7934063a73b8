"""Excel workbooks: the values of one sheet, read like a CSV file's."""

import datetime
import unicodedata
import warnings
from collections.abc import Iterator
from typing import IO, Any

import pandas as pd

from erasure.dataset import Dataset
from erasure.errors import InputError
from erasure.io.contents import Contents, Format, Labels, ReadState
from erasure.io.formats.packed import open_zip
from erasure.io.source import Source, as_damage
from erasure.io.tables.cells import escape, unescape
from erasure.io.tables.grid import Grid, as_grid
from erasure.io.tables.splitting import table_contents
from erasure.io.tables.text_table import as_table, labels_in
from erasure.io.tables.writing import as_cells, wide_table
from erasure.utils.limits import MAX_TEXT_BYTES, check_bytes, check_unpacked
from erasure.utils.names import NOT_IN_XML

_SNIFFED_ROWS = 200
_SHEET_ROWS, _SHEET_COLUMNS, _CELL_CHARACTERS = 1_048_575, 16_384, 32_767


def _text(value: Any) -> str:
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        value = value.date()
    return "" if value is None else unicodedata.normalize("NFC", str(value))


def _fullness(sheet: Any) -> int:
    sheet.reset_dimensions()  # the size a sheet declares is often wrong
    rows = sheet.iter_rows(max_row=_SNIFFED_ROWS, values_only=True)
    return sum(value is not None for row in rows for value in row)


def _rows(source: Source, reading: ReadState) -> list[list[str]]:
    import openpyxl

    book = openpyxl.load_workbook(source.file, read_only=True, data_only=True, keep_links=False)
    sizes = {sheet.title: _fullness(sheet) for sheet in book.worksheets}
    titles = [title for title, size in sizes.items() if size]
    if not titles:
        raise InputError(f"{source.name} has only empty sheets. Save it again with the table.")
    fullest = max(titles, key=lambda title: (book[title].sheet_state == "visible", sizes[title]))
    rows, cells = [], 0
    for row in book[reading.choose_part(source.name, titles, fullest)].iter_rows(values_only=True):
        rows.append([_text(value) for value in row])
        cells += len(row) + 8
        check_unpacked(source.name, source.size, 8 * cells)
    return rows


def _read_grid(source: Source, reading: ReadState) -> Grid:
    with open_zip(source) as archive:
        check_bytes(source.name, sum(m.file_size for m in archive.infolist()), MAX_TEXT_BYTES)
    # openpyxl has no error class of its own, and warns of styles that it drops.
    with as_damage(source.name, Exception), warnings.catch_warnings(action="ignore"):
        rows = _rows(source, reading)
    width = max(map(len, rows))
    padded = ((line, row + [""] * (width - len(row))) for line, row in enumerate(rows, start=1))
    return as_grid(padded, source, reading.notes)


def _read(source: Source, reading: ReadState) -> Contents:
    grid = _read_grid(source, reading).without_blank_rows()
    return table_contents(as_table(grid, source.name, reading.notes), reading, ".xlsx")


def _labels(source: Source, rows: int) -> Iterator[Labels]:
    reading = ReadState()
    return labels_in(_read_grid(source, reading), source.name, rows, reading.notes)


XLSX = Format(("xlsx",), lambda source: "xl/workbook.xml" in source.zip_names, _read, _labels)


def _sheet_text(text: str) -> str:
    """A typed cell is never run, so it needs an escape only where reading would change it."""
    if len(text) > _CELL_CHARACTERS or NOT_IN_XML.search(text):
        raise InputError(
            f"A text has control characters or over {_CELL_CHARACTERS:,} characters, which a "
            "spreadsheet cell cannot hold. Choose Parquet or CSV."
        )
    return text if unescape(text.strip()) == text else escape(text)


def write_xlsx(data: Dataset, file: IO[bytes]) -> None:
    import openpyxl
    from openpyxl.cell import WriteOnlyCell

    if (
        len(data.vectors) > _SHEET_ROWS
        or data.vectors.shape[1] > _SHEET_COLUMNS - data.columns.shape[1]
    ):
        raise InputError(
            f"A sheet holds {_SHEET_ROWS:,} rows and {_SHEET_COLUMNS:,} columns, too few for "
            "this data. Choose Parquet or CSV."
        )
    table = as_cells(wide_table(data), _sheet_text)
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("Vectors")

    def cell(value: Any) -> Any:
        if not isinstance(value, str):
            return None if pd.isna(value) else value
        typed = WriteOnlyCell(sheet, value)
        typed.data_type = "s"  # or "=1+1" would become a formula
        return typed

    sheet.append([cell(name) for name in table.columns])
    for row in table.itertuples(index=False, name=None):
        sheet.append([cell(value) for value in row])
    book.save(file)
