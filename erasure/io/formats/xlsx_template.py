"""Write a copy of a workbook in which only the vectors' cells have changed."""

import io
import re
import zipfile
from typing import IO, Any
from xml.sax.saxutils import escape

from erasure.errors import InputError
from erasure.io.source import Source
from erasure.io.tables.table import Edit
from erasure.io.tables.text_table import TextTable
from erasure.io.tables.writing import numbered_dimensions
from erasure.utils.quiet import without_warnings

CELL_CHARACTERS, SHEET_COLUMNS = 32_767, 16_384
_FORMULA_CELL = re.compile(r'<c r="(\w+)"([^>]*)>(<f[^>]*/>|<f[^>]*>[^<]*</f>)<v ?(?:/>|></v>)')


def _last_results(source: Source, book: Any) -> dict[str, dict[str, Any]]:
    """Return each formula's stored result, by its sheet's title and then by its cell's address."""
    import openpyxl

    formulas = {
        sheet.title: [c.coordinate for row in sheet.iter_rows() for c in row if c.data_type == "f"]
        for sheet in book.worksheets
    }
    if not any(formulas.values()):
        return {}
    results = openpyxl.load_workbook(source.file, data_only=True)
    return {title: {at: results[title][at] for at in cells} for title, cells in formulas.items()}


def _with_results(xml: str, results: dict[str, Any]) -> str:
    """Return a sheet's XML with each formula's stored result put back in.

    openpyxl saves a formula without its result, but programs other than Excel read only the result.
    """
    from openpyxl.utils.datetime import to_excel

    def with_result(match: re.Match[str]) -> str:
        cell = results.get(match[1])
        if cell is None or cell.value is None:
            return match[0]
        kind = {"s": "str", "d": "n"}.get(cell.data_type, cell.data_type)
        value = to_excel(cell.value, cell.parent.parent.epoch) if cell.is_date else cell.value
        text = escape(str(int(value) if kind == "b" else value))
        style = re.sub(r' t="\w+"', "", match[2])
        return f'<c r="{match[1]}"{style} t="{kind}">{match[3]}<v>{text}</v>'

    return _FORMULA_CELL.sub(with_result, xml)


def _put_vectors(sheet: Any, table: TextTable, edit: Edit) -> None:
    """Write the edit's vectors into the sheet's cells."""
    grid, lines = table.grid, table.grid.lines[edit.rows].tolist()
    columns = (grid.places[edit.positions or list(edit.cells)] + 1).tolist()
    rows = edit.vectors.tolist()
    if edit.cells:
        rows = list(zip(*(cells.to_pylist() for cells in edit.cells.values()), strict=True))
        if max(len(cell or "") for row in rows for cell in row) > CELL_CHARACTERS:
            raise InputError(
                f"An erased vector has over {CELL_CHARACTERS:,} characters, which a spreadsheet "
                "cell cannot hold. Choose Parquet or CSV."
            )
    elif edit.adds_vectors:
        columns = list(range(sheet.max_column + 1, sheet.max_column + 1 + edit.vectors.shape[1]))
        if table.header_line:
            lines.append(table.header_line)
            rows.append(numbered_dimensions(len(columns), table.names))
    for line, values in zip(lines, rows, strict=True):
        for column, value in zip(columns, values, strict=True):
            cell = sheet.cell(line, column)
            cell.value = str(value) if cell.data_type == "s" and value is not None else value


def _put_totals(sheet: Any, results: dict[str, Any], table: TextTable, edit: Edit) -> None:
    """Update the totals under the vector columns. A formula is kept, and gets its new result."""
    columns = (table.grid.places[edit.positions] + 1).tolist()
    for line in table.total_lines:
        for column, total in zip(columns, edit.vectors.sum(axis=0).tolist(), strict=False):
            cell = sheet.cell(line, column)
            if cell.value is not None:
                results.get(cell.coordinate, cell).value = total


def rewrite_workbook(table: TextTable, source: Source, edit: Edit, file: IO[bytes]) -> None:
    """Write a copy of the source workbook with the edit applied to its chosen sheet."""
    import openpyxl

    with without_warnings():  # openpyxl warns about styles that it does not know
        book = openpyxl.load_workbook(source.file, rich_text=True)
        _put_vectors(book[source.sheet], table, edit)
        results = _last_results(source, book)
    _put_totals(book[source.sheet], results.get(str(source.sheet), {}), table, edit)
    saved = io.BytesIO()
    book.save(saved)
    sheets = {sheet.path.lstrip("/"): results.get(sheet.title) for sheet in book.worksheets}
    with zipfile.ZipFile(saved) as old, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            formulas = sheets.get(name)
            contents = old.read(name)
            new.writestr(name, _with_results(contents.decode(), formulas) if formulas else contents)
