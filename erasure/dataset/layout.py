"""How a table was laid out, so that it can be written the same way."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from erasure.dataset.encoding import TableEncoding

_PLACE = re.compile(r"(?i)((?:[defxv]|(?:col|dim|emb|feat|vec)[a-z]*)?[_ .-]*)\d+")


def only_count(names: Sequence[str]) -> bool:
    """Whether names such as dim_0, dim_1, ... say no more than where each column stands."""
    stems = {match[1] if (match := _PLACE.fullmatch(name)) else None for name in names}
    return len(stems) == 1 and None not in stems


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
