"""Parse the body of a delimited file quickly with pyarrow, if it has no irregularities."""

import codecs
import re

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from erasure.io.source import Source
from erasure.utils.limits import MAX_TEXT_BYTES, check_bytes, check_values

_BLOCK_BYTES = 1 << 23
_MOST_COLUMNS = 10_000  # pyarrow's cost for each column outweighs its speed beyond this


def _has_only_proper_quotes(body: pa.Buffer, separator: str) -> bool:
    """Return True if every quote mark belongs to a quoted cell that ends on the same line."""
    stop = re.escape(separator).replace("\\\t", "\t")
    cell = rf'(?:"(?:[^"\n]|"")*"|[^"\n{stop}]*)'
    text = pa.LargeStringArray.from_buffers(1, pa.array([0, body.size]).buffers()[1], body)
    return bool(
        pc.match_substring_regex(text, rf"\A(?:{cell}(?:{stop}|\r?\n))*{cell}\z")[0].as_py()
    )


def regular_columns(source: Source, separator: str, first_line: int, width: int) -> pa.Table | None:
    """Return the cells from this line on as text, with one row for each line.

    Return None unless the file is plain UTF-8, and every line has `width` cells and proper quotes.
    """
    if separator not in ",;|\t" or not 1 < width <= _MOST_COLUMNS:
        return None
    check_bytes(source.name, source.size, MAX_TEXT_BYTES)
    raw, start = source.read_bytes(), 0
    has_inner_bom = raw.find(b"\xef", 1) >= 0 and raw.find(codecs.BOM_UTF8, 1) >= 0
    if b"\0" in raw or b"\x1a" in raw or has_inner_bom or re.search(rb"\r(?!\n)", source.head[:-1]):
        return None
    for _ in range(first_line - 1):
        start = raw.find(b"\n", start) + 1
    body = pa.py_buffer(raw).slice(start)
    if raw.find(b'"', start) >= 0 and not _has_only_proper_quotes(body, separator):
        return None
    lines = raw.count(b"\n", start) + (not raw.endswith(b"\n"))
    check_values(lines, 1)
    names = [str(position) for position in range(width)]
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(body),
            arrow_csv.ReadOptions(column_names=names, block_size=_BLOCK_BYTES, use_threads=False),
            arrow_csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowInvalid:
        return None
    return table if len(table) == lines else None
