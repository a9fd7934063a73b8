"""Read and write CSV, TSV and other delimited text, such as the Embedding Projector's files."""

import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import IO

from erasure.dataset import Dataset
from erasure.errors import InputError
from erasure.io.contents import Labels
from erasure.io.formats.csv_template import rewrite_delimited
from erasure.io.formats.format import Format
from erasure.io.source import Source, opening_text, read_text
from erasure.io.tables.cells import TO_PICTURES, escape
from erasure.io.tables.grid import Grid, as_grid, regular_grid
from erasure.io.tables.new_cells import spelled_rows
from erasure.io.tables.records import ONE_COLUMN, records, sniff_separator
from erasure.io.tables.regular_text import regular_columns
from erasure.io.tables.table import Edit
from erasure.io.tables.text_table import TextTable, as_table, labels_in
from erasure.io.tables.writing import columns_as_text, write_delimited
from erasure.utils.limits import MAX_ROWS, check_values

_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\n')
# CelebA's attribute file has a row count, which is often wrong, and then the attributes' names.
# Each further line has a file name, followed by -1 or 1 for each attribute.
_CELEBA = re.compile(r"(\d+ *\n)?(?:[^\s,;]++ *+)++\n[^\s,;]+\.(?:jpe?g|png)(?: +-?1)++ *\n")
_USUAL_SUFFIX = {"\t": ".tsv", " ": ".txt"}


class DelimitedTable(TextTable):
    source: Source

    def rewrite(self, edit: Edit, file: IO[bytes]) -> None:
        rewrite_delimited(self, self.source, edit, file)


def _dialect(text: str, source: Source, is_labels: bool) -> tuple[str, str]:
    """Return the text with any line above its header blanked, and its separator."""
    if hint := _SEPARATOR_LINE.match(text):
        text = "\n" + text[hint.end() :]
    if celeba := _CELEBA.match(text):
        return "\n" + text[len(celeba[1]) :] if celeba[1] else text, " "
    # One column of Projector metadata may hold commas.
    is_metadata = is_labels and source.suffix == "tsv" and "\t" not in text
    return text, ONE_COLUMN if is_metadata else sniff_separator(text, is_labels)


def _read_regular_grid(
    source: Source, notes: list[str], is_labels: bool
) -> tuple[Grid, str] | None:
    """Read the file by the fast path, and return its grid and separator, or None if that fails.

    Our own parser reads the first lines. pyarrow reads the rest, if the file is regular UTF-8.
    """
    text, encoding = opening_text(source)
    if encoding not in ("utf_8", "utf-8"):
        return None
    if not source.head_is_all:
        text = text[: text.rfind("\n") + 1]  # drop the last line, which may be incomplete
    text = text.lstrip("\ufeff")
    text, separator = _dialect(text, source, is_labels)
    new_notes: list[str] = []
    # The text may end inside a quoted cell, so ignore errors. The slow path reports real ones.
    with suppress(InputError):
        read_body = partial(regular_columns, source, separator)
        grid = regular_grid(records(text, separator, source.name), source, new_notes, read_body)
        if grid:
            notes += new_notes
            return grid, separator
    return None


def _read_grid(source: Source, notes: list[str], is_labels: bool = False) -> tuple[Grid, str]:
    """Return the file's cells and its separator, and use the fast path where possible."""
    if regular := _read_regular_grid(source, notes, is_labels):
        return regular
    text = read_text(source, notes)
    if '"' not in text:
        lines = text.count("\n")
        if lines > MAX_ROWS + 1:
            check_values(lines, 1)
    text, separator = _dialect(text, source, is_labels)
    return as_grid(records(text, separator, source.name), source, notes), separator


def _read(source: Source) -> TextTable:
    notes: list[str] = []
    grid, separator = _read_grid(source, notes)
    table = as_table(grid.without_blank_rows(), source, notes, make=DelimitedTable)
    assert isinstance(table, DelimitedTable)
    table.source, table.separator = source, separator
    table.suffixes = (_USUAL_SUFFIX.get(separator, ".csv"),)
    if source.suffix in ("csv", "tsv", "txt"):
        table.suffixes += (f".{source.suffix}",)
    if separator == "\t" and not table.has_header and table.is_numeric.all():
        # These are the Projector's vectors, which are written as a zip with their metadata.
        table.usual_suffix = ".zip"
    table.can_add_vectors = separator not in (ONE_COLUMN, " ")
    return table


def _labels(source: Source, rows: int) -> Iterator[Labels]:
    notes: list[str] = []
    return labels_in(_read_grid(source, notes, is_labels=True)[0], source, rows, notes)


CSV = Format(("csv", "tsv", "txt"), lambda source: True, _read, _labels)


def _write(data: Dataset, file: IO[bytes], separator: str) -> None:
    """Write a new table. Keep the input's separator and decimal mark if it had the same format."""
    layout, decimal = data.origin.layout, "."
    is_same_format = data.origin.suffix == _USUAL_SUFFIX.get(separator, ".csv")
    if layout and is_same_format and layout.separator in ",;|\t":
        separator, decimal = layout.separator, layout.decimal
    write_delimited(data, file, separator, decimal)


write_csv, write_tsv = partial(_write, separator=","), partial(_write, separator="\t")


def _metadata_text(text: str) -> str:
    """Escape a cell for the Embedding Projector's metadata.tsv."""
    text = escape(text).translate(TO_PICTURES)
    return '"' + text.replace('"', '""') + '"' if text.startswith('"') else text


def write_projector(data: Dataset, file: IO[bytes]) -> None:
    """Write a zip archive of vectors.tsv and metadata.tsv."""
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        with archive.open("vectors.tsv", "w", force_zip64=True) as member:
            member.writelines(
                ("\t".join(row) + "\n").encode() for row in spelled_rows(data.vectors)
            )
        table = columns_as_text(data)
        if table.shape[1]:
            # Add a column of row numbers. Without it, the Projector would not expect a header
            # above a single column, and it would skip rows that are blank.
            lines = [("", *table.columns), *table.itertuples(name=None)]
            rows = ("\t".join(_metadata_text(str(cell)) for cell in line) for line in lines)
            archive.writestr("metadata.tsv", "".join(f"{row}\n" for row in rows))
