"""CSV, TSV and other delimited text, such as the Embedding Projector's two files."""

import re
import unicodedata
import zipfile
from collections.abc import Iterator
from functools import partial
from typing import IO

import pandas as pd

from erasure.dataset import Dataset
from erasure.io.contents import Contents, Format, Labels, ReadState
from erasure.io.source import Source, read_text
from erasure.io.tables.cells import TO_PICTURES, escape
from erasure.io.tables.grid import Grid, as_grid
from erasure.io.tables.records import ONE_COLUMN, records, sniff_separator
from erasure.io.tables.splitting import table_contents
from erasure.io.tables.text_table import as_table, labels_in
from erasure.io.tables.writing import as_cells, csv_bytes, in_input_order, list_name, wide_table
from erasure.utils.limits import MAX_ROWS, check_values

_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\n')
# A count that is often wrong, the attributes' names, then a file name and its -1s and 1s.
_CELEBA = re.compile(r"(\d+ *\n)?(?:[^\s,;]++ *+)++\n[^\s,;]+\.(?:jpe?g|png)(?: +-?1)++ *\n")


def _read_grid(source: Source, notes: list[str], is_labels: bool = False) -> tuple[Grid, str]:
    text = unicodedata.normalize("NFC", read_text(source, notes))
    if '"' not in text and (lines := text.count("\n")) > MAX_ROWS + 1:
        check_values(lines, 1)
    if hint := _SEPARATOR_LINE.match(text):
        text = "\n" + text[hint.end() :]
    if celeba := _CELEBA.match(text):
        text = "\n" * bool(celeba[1]) + text[len(celeba[1] or "") :]
        return as_grid(records(text, " ", source.name), source, notes), " "
    # One column of Projector metadata may hold commas.
    is_metadata = is_labels and source.suffix == "tsv" and "\t" not in text
    separator = ONE_COLUMN if is_metadata else sniff_separator(text, is_labels)
    return as_grid(records(text, separator, source.name), source, notes), separator


def _read(source: Source, reading: ReadState) -> Contents:
    grid, separator = _read_grid(source, reading.notes)
    table = as_table(grid.without_blank_rows(), source.name, reading.notes)
    suffix, table.separator = ".csv", separator
    if separator == "\t":
        suffix = ".tsv" if table.has_header or not table.is_numeric.all() else ".zip"
    return table_contents(table, reading, suffix)


def _labels(source: Source, rows: int) -> Iterator[Labels]:
    notes: list[str] = []
    return labels_in(_read_grid(source, notes, is_labels=True)[0], source.name, rows, notes)


CSV = Format(("csv", "tsv", "txt"), lambda source: True, _read, _labels)


def _write(data: Dataset, file: IO[bytes], separator: str) -> None:
    """Laid out as it came, if it came in this format."""
    layout, table = data.origin.layout, wide_table(data)
    decimal, header = ".", True
    if layout and data.origin.suffix == {",": ".csv", "\t": ".tsv"}[separator]:
        if layout.separator in ",;|\t":
            separator, decimal = layout.separator, layout.decimal
        header = layout.has_header or tuple(table) != layout.columns
        if name := list_name(data):
            lists = [f"[{', '.join(vector.astype(str))}]" for vector in data.vectors]
            table = data.columns.assign(**{name: lists})[in_input_order(data, [name])]
    file.write(csv_bytes(table, separator, decimal, header=header, labels=data.columns))


write_csv, write_tsv = partial(_write, separator=","), partial(_write, separator="\t")


def _metadata_text(text: str) -> str:
    text = escape(text).translate(TO_PICTURES)
    return '"' + text.replace('"', '""') + '"' if text.startswith('"') else text


def write_projector(data: Dataset, file: IO[bytes]) -> None:
    """A zip archive of vectors.tsv and metadata.tsv."""
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        with archive.open("vectors.tsv", "w", force_zip64=True) as member:
            vectors = pd.DataFrame(data.vectors)
            vectors.to_csv(member, sep="\t", header=False, index=False, lineterminator="\n")
        if data.columns.shape[1]:
            # With row numbers, the Projector takes a header above one column, and skips no row
            # as blank.
            cells = as_cells(data.columns, _metadata_text).astype("str").fillna("")
            lines = [("", *cells.columns), *cells.itertuples(name=None)]
            text = "".join("\t".join(map(str, line)) + "\n" for line in lines)
            archive.writestr("metadata.tsv", text)
