"""Names and text that are safe to write into a file."""

import re
from collections.abc import Collection
from fnmatch import fnmatchcase
from typing import Any

ENCODING_KEY = "table_encoding"  # in an eraser's metadata
NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def free_name(name: str, taken: Any) -> str:
    """Append underscores to the name until it is not among those `taken`."""
    while name in taken:
        name += "_"
    return name


def matching(pattern: str, names: Collection[str]) -> list[str]:
    """Return the name that equals the pattern, or else those that match it as a wildcard."""
    return [pattern] if pattern in names else [n for n in names if fnmatchcase(n, pattern)]


def natural_order(name: str) -> list[str]:
    """Return a sort key under which part-2 comes before part-10."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", name)]
