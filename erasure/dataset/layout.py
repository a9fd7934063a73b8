"""How a table was laid out, so that it can be written the same way."""

from dataclasses import dataclass

from erasure.dataset.encoding import TableEncoding


@dataclass(frozen=True)
class Layout:
    """`columns` holds all its names in order, and `vector_columns` those that became the vectors,
    through the `encoding` if there is one."""

    columns: tuple[str, ...]
    vector_columns: tuple[str, ...]
    has_header: bool = True
    separator: str = ","
    decimal: str = "."
    encoding: TableEncoding | None = None
