"""Read and write Excel workbooks. One sheet's values are read in the same way as a CSV file's."""

import datetime
import io
import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

import pyarrow as pa

from erasure.dataset import Dataset
from erasure.errors import InputError
from erasure.io.carrying import carried, sheet_holds
from erasure.io.contents import Labels
from erasure.io.formats.format import Format
from erasure.io.formats.packed import open_zip
from erasure.io.formats.xlsx_template import CELL_CHARACTERS, SHEET_COLUMNS, rewrite_workbook
from erasure.io.source import Source, wrap_parse_errors
from erasure.io.tables.grid import Grid, as_grid
from erasure.io.tables.table import Edit
from erasure.io.tables.text_table import TextTable, as_table, labels_in
from erasure.io.tables.writing import wide_columns
from erasure.utils.limits import MAX_TEXT_BYTES, check_bytes, check_unpacked
from erasure.utils.names import NOT_IN_XML
from erasure.utils.quiet import without_warnings

_SNIFFED_ROWS = 200
_SHEET_ROWS = 1_048_575


def _text(value: Any) -> str:
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        value = value.date()
    return "" if value is None else str(value)


def _count_filled_cells(sheet: Any) -> int:
    """Count the filled cells in a sheet's first rows."""
    sheet.reset_dimensions()  # the size a sheet declares is often wrong
    rows = sheet.iter_rows(max_row=_SNIFFED_ROWS, values_only=True)
    return sum(value is not None for row in rows for value in row)


class SheetTable(TextTable):
    """A sheet's table, which is read as text. `values` holds the sheet's rows with their types."""

    source: Source
    values: list[tuple[Any, ...]]
    suffixes = (".xlsx",)
    can_drop_rows = False  # formulas and formats refer to rows by their numbers
    structure = ("the workbook's formats, formulas and other sheets",)

    def _typed(self, position: int) -> pa.Array | None:
        """Return a column in the type that its cells share, or None if they have several types."""
        place = self.grid.places[position]
        rows = (self.values[line - 1] for line in self.grid.lines)
        values = [row[place] if place < len(row) else None for row in rows]
        kinds = {float if type(value) is int else type(value) for value in values} - {type(None)}
        if kinds == {str}:
            return super().stored(position)
        with suppress(pa.ArrowException, OverflowError):
            return pa.array(values) if len(kinds) == 1 else None
        return None

    def stored(self, position: int) -> pa.Array:
        typed = self._typed(position)
        return super().stored(position) if typed is None else typed

    def is_untyped(self, position: int) -> bool:
        return self._typed(position) is None

    def rewrite(self, edit: Edit, file: IO[bytes]) -> None:
        rewrite_workbook(self, self.source, edit, file)


@contextmanager
def _opened(source: Source) -> Iterator[Any]:
    """Open the workbook for reading its values, after checking its unpacked size."""
    import openpyxl

    with open_zip(source) as archive:
        check_bytes(source.name, sum(m.file_size for m in archive.infolist()), MAX_TEXT_BYTES)
    # openpyxl has no error class of its own, and warns of styles that it drops.
    with wrap_parse_errors(source.name, Exception), without_warnings():
        yield openpyxl.load_workbook(source.file, read_only=True, data_only=True, keep_links=False)


def _sheets(source: Source) -> tuple[list[str], str]:
    """Return the titles of the sheets that are not empty, and the title of the likeliest one.

    The likeliest is the visible sheet with the most filled cells in its first rows.
    """
    with _opened(source) as book:
        sizes = {sheet.title: _count_filled_cells(sheet) for sheet in book.worksheets}
        titles = [title for title, size in sizes.items() if size]
        if not titles:
            raise InputError(f"{source.name} has only empty sheets. Save it again with the table.")
        return titles, max(titles, key=lambda t: (book[t].sheet_state == "visible", sizes[t]))


def _read_grid(source: Source, notes: list[str]) -> tuple[Grid, list[tuple[Any, ...]]]:
    """Return the chosen sheet's cells as text, and its rows with their original types."""
    rows, cells = [], 0
    with _opened(source) as book:
        book[source.sheet].reset_dimensions()
        for row in book[source.sheet].iter_rows(values_only=True):
            rows.append(tuple(row))
            cells += len(row) + 8
            check_unpacked(source.name, source.size, 8 * cells)
    width = max(map(len, rows))
    texts = ([_text(cell) for cell in row] + [""] * (width - len(row)) for row in rows)
    return as_grid(enumerate(texts, start=1), source, notes), rows


def _read(source: Source) -> TextTable:
    notes: list[str] = []
    grid, values = _read_grid(source, notes)
    table = as_table(grid.without_blank_rows(), source, notes, make=SheetTable)
    assert isinstance(table, SheetTable)
    table.source, table.values = source, values
    return table


def _labels(source: Source, rows: int) -> Iterator[Labels]:
    notes: list[str] = []
    return labels_in(_read_grid(source, notes)[0], source, rows, notes)


XLSX = Format(("xlsx",), lambda s: "xl/workbook.xml" in s.zip_names, _read, _labels, _sheets)


def _check_text(text: str) -> None:
    """Raise if a spreadsheet cell cannot hold this text."""
    if len(text) > CELL_CHARACTERS or NOT_IN_XML.search(text):
        raise InputError(
            f"A text has control characters or over {CELL_CHARACTERS:,} characters, which a "
            "spreadsheet cell cannot hold. Choose Parquet or CSV."
        )


def write_xlsx(data: Dataset, file: IO[bytes]) -> None:
    import openpyxl
    from openpyxl.cell import WriteOnlyCell

    if (
        len(data.vectors) > _SHEET_ROWS
        or data.vectors.shape[1] > SHEET_COLUMNS - data.columns.shape[1]
    ):
        raise InputError(
            f"A sheet holds {_SHEET_ROWS:,} rows and {SHEET_COLUMNS:,} columns, too few for "
            "this data. Choose Parquet or CSV."
        )
    columns = wide_columns(data, carried(data, sheet_holds))
    rows = [tuple(columns), *zip(*(cells.to_pylist() for cells in columns.values()), strict=True)]
    for text in (value for row in rows for value in row if isinstance(value, str)):
        _check_text(text)
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("Vectors")

    def cell(value: Any) -> Any:
        if not isinstance(value, str):
            return None if isinstance(value, float) and math.isnan(value) else value
        typed = WriteOnlyCell(sheet, value)
        typed.data_type = "s"  # or "=1+1" would become a formula
        return typed

    for row in rows:
        sheet.append([cell(value) for value in row])
    # Save to memory first, because on a full disk openpyxl would leave its archive half open.
    buffer = io.BytesIO()
    book.save(buffer)
    file.write(buffer.getbuffer())
