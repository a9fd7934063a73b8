"""Merge the different spellings of each class."""

import unicodedata
from collections import defaultdict

import pandas as pd
import pyarrow as pa

from erasure.dataset.encoding import folded
from erasure.errors import counted, listed, quoted
from erasure.io.tables.cells import (
    ID_NAME,
    MISSING_MARKS,
    NEVER_A_CLASS,
    UNKNOWN,
    is_blank,
    missing_note,
    parse_numbers,
    reads_as_numbers,
)
from erasure.utils.limits import MAX_CLASSES

_WORDS = ("word", "token", "text", "file")
_SHOWN_MERGES = 5


def _merge_column(name: str, column: pd.Series, keep_case: bool, notes: list[str]) -> pd.Series:
    """Replace each class's spellings with the most common one, and add a note that says so."""
    counts = column.value_counts(sort=False)
    if len(counts) > 5 * MAX_CLASSES:
        return column
    groups: dict[str, dict[str, int]] = defaultdict(lambda: defaultdict(int))
    tidy = {value: unicodedata.normalize("NFC", " ".join(value.split())) for value in counts.index}
    key = {value: text if keep_case else folded(text) for value, text in tidy.items()}
    for value, count in counts.items():
        groups[key[value]][tidy[value]] += count
    # If values hardly repeat, they are words and not classes, so "Bill" and "bill" stay apart.
    if len(groups) > min(MAX_CLASSES, max(2, 2 * counts.sum() / 3)):
        return column

    # A question mark means "missing", unless other punctuation marks are classes too.
    if UNKNOWN in groups and all(any(map(str.isalnum, g)) for g in groups if g != UNKNOWN):
        unknown = column.str.strip() == UNKNOWN
        notes.append(
            f"In {quoted(name)}, read {counted(unknown.sum(), 'question mark')} as missing."
        )
        return _merge_column(name, column.mask(unknown), keep_case, notes)
    if marks := [value for value in counts.index if value.lower() in MISSING_MARKS]:
        notes.append(
            f"In {quoted(name)}, kept {listed(marks)} as a class. If it means that the label is "
            "missing, leave those cells empty."
        )
    usual_spelling = {
        group: min(spellings.items(), key=lambda item: (item[0].endswith("."), -item[1]))[0]
        for group, spellings in groups.items()
    }
    # A class with only one spelling stays exactly as it is, including its spaces.
    sizes = pd.Series(key).value_counts()
    changes = {
        v: usual_spelling[k] for v, k in key.items() if sizes[k] > 1 and v != usual_spelling[k]
    }
    if not changes:
        return column
    merges = [f"{quoted(old)} as {quoted(new)}" for old, new in changes.items()]
    remainder = f" and {len(merges) - _SHOWN_MERGES} more" if len(merges) > _SHOWN_MERGES else ""
    notes.append(f"In {quoted(name)}, read {', '.join(merges[:_SHOWN_MERGES])}{remainder}.")
    return column.replace(changes).replace("", None).astype("str")


def _without_missing_marks(name: str, column: pd.Series, notes: list[str]) -> pd.Series:
    """Read marks such as #NULL! as missing. Return numbers if all the other cells are numbers."""
    cells = pa.array(column.fillna("").str.strip(), pa.large_string())
    cells = cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
    if (is_blank(cells) & column.notna().to_numpy()).any():
        numbers = parse_numbers(cells)
        if reads_as_numbers(cells, numbers):
            notes += missing_note(name, cells)
            return pd.Series(numbers, index=column.index)
    is_error = column.str.fullmatch(NEVER_A_CLASS)
    if is_error.any():
        notes.append(f"In {quoted(name)}, read {listed(column[is_error].unique(), 4)} as missing.")
    return column.mask(is_error)


def merge_spellings(
    columns: pd.DataFrame, text: str | None, keep_case: bool, notes: list[str]
) -> pd.DataFrame:
    """Merge spellings such as `Male`, `male ` and `male.` into one class in each column.

    Columns of words or ids, and the column named by `text`, are left as they are.
    """
    merged = columns.copy(deep=False)
    for name, column in columns.items():
        identifies_rows = name == text or name.lower() in _WORDS or ID_NAME.fullmatch(name)
        if pd.api.types.is_string_dtype(column) and not identifies_rows:
            merged[name] = _without_missing_marks(name, column, notes)
            if pd.api.types.is_string_dtype(merged[name]):
                merged[name] = _merge_column(name, merged[name], keep_case, notes)
    return merged
