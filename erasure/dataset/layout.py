"""How a table was laid out, so that it can be written the same way."""

from dataclasses import dataclass

from erasure.dataset.encoding import TableEncoding


@dataclass(frozen=True)
class Layout:
    """The columns and the notation of a table that was read.

    `columns` holds all the column names in order. `vector_columns` holds those that became the
    vectors, by way of `encoding` if there is one.
    """

    columns: tuple[str, ...]
    vector_columns: tuple[str, ...]
    has_header: bool = True
    separator: str = ","
    decimal: str = "."
    encoding: TableEncoding | None = None
