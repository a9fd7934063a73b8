"""Convert a table's cells to text, numbers and labels."""

import re
import unicodedata
from collections import Counter

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from erasure.errors import listed, quoted
from erasure.utils.arrays import Array

# These allow for apostrophes already there, so that unescaping undoes exactly one escape.
_GUARDED = re.compile(r"'*[=+\-@]")
_PADDED = re.compile(r"'*\s.*|.*\s'*", re.DOTALL)
# The Embedding Projector has no quoting, so tabs and line ends are written as Unicode symbols.
TO_PICTURES = str.maketrans("\t\n\r", "\u2409\u240a\u240d")
_FROM_PICTURES = str.maketrans("\u2409\u240a\u240d", "\t\n\r")


# A sign, and then numbers with at most a currency or a unit. A spreadsheet runs none of that.
_SIGNED_NUMBERS = re.compile(
    r"[-+](?:[$€£¥]?[\d.,'\s]*+(?:[eE][-+]?\d++)?\s*+(?:[%$€£¥]|[a-zA-Z]{1,3})?"
    r"|(?:[\d.]++(?:[eE][-+]?\d++)?(?:,?\s++[-+]?|$))++|[-+]*+)"
)


def is_formula(text: str) -> bool:
    """Return True if a spreadsheet would run this cell as a formula. A signed number is not run."""
    text = text.strip()
    if text.startswith(("+", "-")):
        is_name = text[1:].isalpha() and text[1:].lower() not in ("inf", "nan")
        return is_name or not _SIGNED_NUMBERS.fullmatch(text)
    return text.startswith(("=", "@"))


def guarded(text: str) -> str:
    """Put an apostrophe before a formula, and change nothing else."""
    return f"'{text}" if is_formula(text) else text


def escape(text: str) -> str:
    """Add apostrophes to a formula, and to any text that `unescape` or trimming would change."""
    if _PADDED.fullmatch(text):
        return f"'{text}'"
    return f"'{text}" if is_formula(text) or (text[:1] == "'" and _GUARDED.match(text)) else text


def unescape(cell: str) -> str:
    """Undo `escape`, and restore tabs and line ends that were written as symbols."""
    cell = cell.translate(_FROM_PICTURES)
    if not cell.startswith("'"):
        return cell
    if cell.endswith("'") and _PADDED.fullmatch(cell[1:-1]):
        return cell[1:-1]
    return cell[1:] if _GUARDED.match(cell, 1) else cell


MISSING_MARKS = ("na", "n/a", "nan", "null", "none", "#n/a", "<na>")
UNKNOWN = "?"  # how published tables mark a missing value
# Spreadsheets' and SPSS's error values, and the null of database dumps. These are never a class.
NEVER_A_CLASS = r"#(?:NULL!|DIV/0!|VALUE!|NUM!|REF!|NAME\?|ERROR!|NV|SPILL!)|\\N"
# In a numeric column, these also mean "missing": the dots of Stata, SAS and the World Bank,
# dashes, and a few words.
_NO_NUMBER = (
    rf"{NEVER_A_CLASS}|\?|\.{{1,3}}|\.[a-z_]|[-\x{{2013}}\x{{2014}}]{{1,3}}|n\.a\.?|n\.d\.?|nat|nil"
    r"|-nan|missing|undefined|\(null\)|\[null\]|<null>"
)
NUMBER = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
ID_NAME = re.compile(r"(?i:(?:.*[_ .-])?(?:id|uuid|index|idx|key)|row|level_\d)|.*[a-z](?:Id|ID)")
PHONE = r"\+\d[\d ]{8,}|0\d{8,}"
_UNIT = r"[A-Z]{0,2}\p{Sc}|%|USD|EUR|GBP|CHF|\pZ\pL{1,6}$"
_LONGEST_NUMBER = 64
_SNIFFED_CELLS = 200_000


def matches(cells: pa.Array, pattern: str) -> Array:
    """Return a mask of the cells that match the pattern in full. Null cells never match."""
    is_match = pc.match_substring_regex(cells, f"^(?:{pattern})$")
    return np.array(is_match.fill_null(False), dtype=bool)


def uses_decimal_comma(cells: pa.Array, *, on_tie: bool = False) -> bool:
    """Return True if more of the numbers have a decimal comma than a decimal point.

    Ambiguous numbers, such as 1,234 and 1.234, are not counted.
    """
    cells = cells[:_SNIFFED_CELLS]
    decisive = ~matches(cells, r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
    commas, points = (
        matches(cells, f"[-+\u2212]?[0-9{other}\\pZ']*[{mark}][0-9]+(?:[eE][-+]?[0-9]+)?")[decisive]
        for mark, other in ((",", "."), (".", ","))
    )
    return bool(commas.sum() + on_tie > points.sum())


def _as_plain_numbers(cells: pa.Array, decimal_comma: bool) -> pa.Array:
    """Rewrite numbers with a decimal point, a leading minus sign and no thousands separators."""
    thousands, mark = (".", ",") if decimal_comma else (",", ".")
    cells = pc.utf8_ltrim(
        pc.replace_substring(pc.utf8_normalize(cells, "NFKC"), "\u2212", "-"), "'"
    )
    # Accountants write a negative amount in brackets, or with its sign at the end.
    amount = rf"[\d{thousands}]+[{mark}]\d+"
    cells = pc.replace_substring_regex(cells, rf"^\(({amount})\)$|^({amount})-$", r"-\1\2")
    grouping = f"[{thousands} ']"
    grouped = matches(cells, rf"[-+]?[1-9]\d{{0,2}}(?:{grouping}\d{{3}})+(?:[{mark}]\d*)?")
    if grouped.any():
        cells = pc.if_else(grouped, pc.replace_substring_regex(cells, grouping, ""), cells)
    return pc.replace_substring(cells, mark, ".")


def plain_numbers(cells: pa.Array | pa.ChunkedArray) -> Array | None:
    """Parse the cells quickly if every one is a plain, finite number. Otherwise return None."""
    try:
        cells[:20].cast(pa.float64())  # a cast that fails is slow on a long column
        numbers = np.asarray(cells.cast(pa.float64()))
    except pa.ArrowInvalid:
        return None
    return numbers if np.isfinite(numbers).all() else None


def parse_numbers(cells: pa.Array, decimal_comma: bool = False) -> Array:
    """Parse the cells as numbers, with NaN wherever a cell is not a number."""
    numbers = np.full(len(cells), np.nan)
    plain = matches(cells, r"[-+]?[0-9]+" if decimal_comma else NUMBER)
    numbers[plain] = cells.filter(plain).cast(pa.float64())
    lengths = np.asarray(pc.binary_length(cells))
    rest = np.flatnonzero(~plain & (lengths > 0) & (lengths <= _LONGEST_NUMBER))
    if len(rest):
        tidied = _as_plain_numbers(cells.take(rest), decimal_comma)
        readable = matches(tidied, NUMBER)
        numbers[rest[readable]] = tidied.filter(readable).cast(pa.float64())
    return numbers


def without_unit(cells: pa.Array, decimal: str) -> pa.Array | None:
    """Strip the unit from amounts such as $1,250.00, 12% or 70 kg, leaving plain numbers as text.

    Return None if the column does not hold amounts. Only the most common unit is removed, so a cell
    in another currency stays unreadable.
    """
    sample = cells[:1000].filter(~is_blank(cells[:1000]))
    if 2 * matches(sample, r"\D{0,6}\d[\d\pZ.,']*\D{0,7}").sum() <= len(sample):
        return None
    units = pc.extract_regex(sample, f"(?P<unit>{_UNIT})").drop_null().field("unit")
    for unit, _ in Counter(units.to_pylist()).most_common(1):
        cells = pc.replace_substring_regex(cells, rf"\pZ*\Q{unit}\E\pZ*", "")
    cells = pc.replace_substring_regex(cells, r"^\((.*)\)$", r"-\1")
    cells = _as_plain_numbers(cells, uses_decimal_comma(cells, on_tie=decimal == ","))
    is_amount = matches(cells, NUMBER) & ~matches(cells, PHONE)
    return cells if 2 * is_amount.sum() > (~is_blank(cells)).sum() else None


def is_blank(cells: pa.Array) -> Array:
    """Return a mask of the cells that are empty or hold a mark for a missing number."""
    return matches(cells, f"(?i)'*(?:{'|'.join(MISSING_MARKS)}|{_NO_NUMBER})|")


def reads_as_numbers(cells: pa.Array, numbers: Array) -> bool:
    """Return True if every filled cell is a number, and none is a code such as 007."""
    blank = is_blank(cells)
    is_code = matches(cells, rf"0\d+|\d{{16,}}|{PHONE}").any()  # a float would change these
    return bool(not blank.all() and np.isfinite(numbers[~blank]).all() and not is_code)


def text_column(values: list[str | None]) -> pd.Series:
    """Return the values as a column of text, in which empty strings are missing."""
    return pd.Series([value or None for value in values], dtype="str")


def missing_note(name: str, cells: pa.Array) -> list[str]:
    """Return a list with one note on any unusual marks that were read as missing numbers."""
    marks = pc.unique(cells.filter(matches(cells, f"(?i){_NO_NUMBER}"))).to_pylist()
    return [f"In {quoted(name)}, read {listed(marks, 4)} as missing."] if marks else []


def as_written(cells: pa.Array, numbers: Array) -> pa.Array:
    """Return text cells without the apostrophes that guarded them, and with empty ones as null."""
    if matches(cells, "'.*|").all() and reads_as_numbers(cells, numbers):
        cells = pc.utf8_slice_codeunits(cells, 1)
    elif matches(cells, "(?s)'.*|.*[\u2409\u240a\u240d].*").any():
        cells = pa.array([unescape(cell) for cell in cells.to_pylist()], cells.type)
    return pc.if_else(pc.equal(cells, ""), None, cells)


def label_column(name: str, cells: pa.Array, numbers: Array, notes: list[str]) -> pd.Series:
    """Return the cells as numbers if they all are numbers, and otherwise as their original text."""
    is_marked_as_text = matches(cells, "'.*|").all()
    # An id such as 2301.00010 would lose its last digit.
    is_id = bool(ID_NAME.fullmatch(name)) and matches(cells, r".*(?:[.,]\d+0|[eE].*)").any()
    if reads_as_numbers(cells, numbers) and not (is_marked_as_text or is_id):
        notes += missing_note(name, cells)
        are_integers = (numbers == np.round(numbers)).all() and abs(numbers).max() < 2**53
        return pd.Series(numbers.astype(np.int64) if are_integers else numbers)

    present = ~is_blank(cells)
    unreadable = cells.filter(present & ~np.isfinite(numbers)).to_pylist()
    if 0 < len(unreadable) < present.sum() / 10:
        notes.append(
            f"Read {quoted(name)} as text: among its numbers it has {listed(unreadable, 3)}."
        )
    texts = as_written(cells, numbers).to_pylist()
    return text_column([text and unicodedata.normalize("NFC", text) for text in texts])


def column_names(header: list[str]) -> list[str]:
    """Return a distinct, non-empty name for each cell of the header."""
    names: dict[str, None] = {}
    copies: dict[str, int] = {}
    for position, cell in enumerate(header, start=1):
        name = base = cell or f"column {position}"
        while name in names:
            copies[base] = copies.get(base, 1) + 1
            name = f"{base} ({copies[base]})"
        names[name] = None
    return list(names)
