"""Tables as delimited text in which users' text stays text, and reads back as it was."""

from collections.abc import Callable

import pandas as pd
import pyarrow as pa

from erasure.readers.cells import parse_numbers, reads_as_numbers
from erasure.readers.escaping import escape

Escape = Callable[[str], str]


def _text_cells(column: pd.Series, escaped: Escape) -> pd.Series:
    texts = column.astype("str")
    cells = pa.array(texts.fillna("").tolist(), pa.large_string())
    if reads_as_numbers(cells, parse_numbers(cells)):
        return "'" + texts
    return texts.map(escaped, na_action="ignore")


def as_cells(table: pd.DataFrame, escaped: Escape = escape) -> pd.DataFrame:
    safe = table.copy(deep=False)
    for name, kind in table.dtypes.items():
        if not pd.api.types.is_numeric_dtype(kind):
            safe[name] = _text_cells(table[name], escaped)
    return safe.rename(columns=escaped)


def csv_bytes(table: pd.DataFrame, separator: str = ",") -> bytes:
    """UTF-8 that spreadsheets open rightly, with an apostrophe before text that they would run."""
    # With both line-end characters here, a cell that holds either is quoted.
    text = as_cells(table).to_csv(index=False, sep=separator, lineterminator="\r\n")
    return text.encode("utf-8-sig")
