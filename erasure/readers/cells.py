"""Text cells -> numbers, labels and column names."""

import re
from collections import Counter

import numpy as np
import pandas as pd
import pyarrow as pa

from erasure.arrays import Array
from erasure.errors import counted, listed, quoted
from erasure.limits import MAX_CLASSES

MISSING_MARKS = ("na", "n/a", "nan", "null", "#n/a", "<na>")
_NUMBER = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
# What a spreadsheet would run as a formula, behind the apostrophes that stop it.
FORMULA = r"'*[=+\-@\t\r]"
_SNIFFED_ROWS = 200


def uses_decimal_comma(grid: pd.DataFrame) -> bool:
    """By the numbers that can be read one way only; 1,234 and 1.234 do not count."""
    cells = pd.Series(grid.iloc[:_SNIFFED_ROWS].to_numpy().ravel(), dtype="string[pyarrow]")
    decisive = cells[~cells.str.fullmatch(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")]
    commas, points = (
        decisive.str.fullmatch(f"[-+\u2212]?[0-9{other}]*[{mark}][0-9]+(?:[eE][-+]?[0-9]+)?").sum()
        for mark, other in ((",", "."), (".", ","))
    )
    return bool(commas > points)


def parse_numbers(cells: pd.Series, decimal_comma: bool) -> Array:
    """NaN wherever a cell is not a number."""
    if not decimal_comma:
        try:
            return np.array(pa.array(cells).cast(pa.float64()))
        except pa.ArrowInvalid:
            pass
    thousands, mark = (".", ",") if decimal_comma else (",", ".")
    cells = cells.str.normalize("NFKC").str.replace("\u2212", "-").str.lstrip("'")
    grouping = f"[{thousands} ']"
    grouped = cells.str.fullmatch(rf"[-+]?[1-9]\d{{0,2}}(?:{grouping}\d{{3}})+(?:[{mark}]\d*)?")
    cells = cells.mask(grouped, cells.str.replace(grouping, "", regex=True))
    cells = cells.str.replace(mark, ".")
    return np.array(pa.array(cells.where(cells.str.fullmatch(_NUMBER), "nan")).cast(pa.float64()))


def is_blank(cells: pd.Series) -> Array:
    """Empty, or a mark for a missing number."""
    return cells.str.lower().isin(("", *MISSING_MARKS)).to_numpy(dtype=bool)


def label_column(name: str, cells: pd.Series, numbers: Array, notes: list[str]) -> pd.Series:
    """Numbers if every cell is one; otherwise text, which stays as it was written."""
    cells = cells.reset_index(drop=True)
    blank = is_blank(cells)
    is_code = cells.str.fullmatch(r"0\d+|\d{16,}").any()  # a float would change these
    if np.isfinite(numbers[~blank]).all() and not is_code:
        whole = (
            not blank.any() and (numbers == np.round(numbers)).all() and abs(numbers).max() < 2**53
        )
        return pd.Series(numbers.astype(np.int64) if whole else numbers)

    unreadable = cells[~blank & ~np.isfinite(numbers)]
    if 0 < len(unreadable) < (~blank).sum() / 10:
        notes.append(
            f"Read {quoted(name)} as text: among its numbers it has {listed(list(unreadable), 3)}."
        )
    missing = (cells == "").to_numpy(dtype=bool)
    # Among words, "null" and "nan" are words; among a few classes they mark a gap.
    if cells.nunique() <= min(MAX_CLASSES, len(cells) / 2):
        if marks := sorted(set(cells[blank & ~missing])):
            count = counted(int((blank & ~missing).sum()), "cell")
            notes.append(f"In {quoted(name)}, read {listed(marks)} ({count}) as missing.")
        missing = blank
        spellings = Counter(value.casefold() for value in cells.unique())
        if alike := sorted(v for v in cells[~missing].unique() if spellings[v.casefold()] > 1):
            notes.append(
                f"In {quoted(name)}, {listed(alike)} differ only in case, and are separate classes."
            )
    cells = cells.str.replace(f"^'({FORMULA})", r"\1", regex=True)
    return pd.Series(cells.to_numpy(dtype=object)).mask(missing).astype("str")


def column_names(header: list[str]) -> list[str]:
    """Tidy, non-empty and distinct."""
    names: dict[str, None] = {}
    for position, cell in enumerate(header, start=1):
        cell = re.sub(f"^'({FORMULA})", r"\1", cell.removeprefix("# ") if position == 1 else cell)
        name = base = " ".join(cell.split()) or f"column {position}"
        copy = 1
        while name in names:
            copy += 1
            name = f"{base} ({copy})"
        names[name] = None
    return list(names)
