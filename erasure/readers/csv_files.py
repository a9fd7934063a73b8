"""CSV, TSV and other delimited text, such as the Embedding Projector's two files."""

import re
import unicodedata
from collections.abc import Iterator

from erasure.limits import MAX_ROWS, check_values
from erasure.readers.decoding import read_text
from erasure.readers.grid import Grid, as_grid
from erasure.readers.reading import Contents, Format, Labels, Reading
from erasure.readers.records import ONE_COLUMN, records, sniff_separator
from erasure.readers.source import Source
from erasure.readers.text_table import as_table, labels_in
from erasure.readers.vector_columns import table_contents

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
    separator = ONE_COLUMN if is_metadata else sniff_separator(text)
    return as_grid(records(text, separator, source.name), source, notes), separator


def _read(source: Source, reading: Reading) -> Contents:
    grid, separator = _read_grid(source, reading.notes)
    table = as_table(grid.without_blank_rows(), source.name, reading.notes)
    suffix = ".csv"
    if separator == "\t":
        suffix = ".tsv" if table.has_header or not table.is_numeric.all() else ".zip"
    return table_contents(table, reading, suffix)


def _labels(source: Source, rows: int) -> Iterator[Labels]:
    notes: list[str] = []
    return labels_in(_read_grid(source, notes, is_labels=True)[0], source.name, rows, notes)


CSV = Format(("csv", "tsv", "txt"), lambda source: True, _read, _labels)
