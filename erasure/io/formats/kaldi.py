"""Read Kaldi's text archives, in which each vector is an id and numbers in square brackets."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from erasure.errors import InputError, quoted
from erasure.io.formats.format import Format
from erasure.io.source import Source, opening_text, read_text
from erasure.io.tables.typed_table import TypedTable
from erasure.utils.limits import check_values

_START = re.compile(r"\s*+[^\s\[\]\",;{]++[ \t]++\[\s++[-+.\deEnaif\s]++(?:\]|\Z)")
_ENTRY = r"(?s)^(?P<id>\S+)[ \t]+\[(?P<vector>.*)$"


def _read(source: Source) -> TypedTable:
    notes: list[str] = []
    text = read_text(source, notes)
    check_values(text.count("]"), 1)
    entries = pc.split_pattern(pa.array([text], pa.large_string()), "]").flatten()
    entries = pc.utf8_trim_whitespace(entries)
    parts = pc.extract_regex(entries[:-1], _ENTRY)
    if parts.null_count or entries[-1].as_py() or not len(parts):
        bad = entries[pc.index(parts.is_null(), True).as_py()].as_py()
        raise InputError(
            f"{source.name} has {quoted(bad)} where there should be an id followed by numbers in "
            "square brackets. Correct that entry, or copy the file again if it was cut short."
        )
    ids, numbers = parts.flatten()
    numbers = pc.utf8_trim_whitespace(numbers)
    if pc.any(pc.match_substring(numbers, "\n")).as_py():
        raise InputError(
            f"{source.name} holds a matrix of frames for each id. Average them in Python: "
            f"ark = dict(kaldiio.load_ark({source.name!r})); np.savez('plain.npz', id=list(ark), "
            "vectors=[frames.mean(0) for frames in ark.values()])"
        )
    opening, closing, nothing = (pa.scalar(mark, pa.large_string()) for mark in ("[", "]", ""))
    cells = pc.binary_join_element_wise(opening, numbers, closing, nothing)
    table = TypedTable(source.name, ["id", "vector"], [ids, cells])
    table.notes = notes
    return table


KALDI = Format(("ark", "txt"), lambda s: bool(_START.match(opening_text(s)[0])), _read)
