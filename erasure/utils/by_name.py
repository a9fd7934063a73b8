"""Match rows and columns by name, and not by position, wherever they have names."""

import re
from collections.abc import Sequence
from typing import Any

from erasure.errors import InputError, listed

_PLACE = re.compile(r"(?i)((?:[defxv]|(?:col|dim|emb|feat|vec)[a-z]*)?[_ .-]*)\d+")


def only_count(names: Sequence[str]) -> bool:
    """Return True if the names only number the columns, as dim_0, dim_1 and so on do."""
    matches = (_PLACE.fullmatch(name) for name in names)
    stems = {match[1] if match else None for match in matches}
    return len(stems) == 1 and None not in stems


def column_names(vectors: Any) -> list[str]:
    """Return the column names of a DataFrame or of one of its rows. An array has none."""
    is_row = getattr(vectors, "ndim", None) == 1 and hasattr(vectors, "iloc")
    return [str(name) for name in (vectors.index if is_row else getattr(vectors, "columns", ()))]


def column_order(
    fitted: Sequence[str], given: Sequence[str], eraser: str = "The eraser", data: str = "X"
) -> list[int] | None:
    """Return the position of each `given` column among the `fitted` ones.

    Return None if the names say nothing about the order, and raise InputError if they show that the
    columns differ. `eraser` and `data` are the names to use in that error.
    """
    if not (fitted and given):
        return None
    if list(fitted) == list(given):  # even if a name comes twice
        return list(range(len(given)))
    for normalise in (str, lambda name: re.sub(r"[\W_]+", "_", name.casefold())):
        place = {normalise(name): i for i, name in enumerate(fitted)}
        if len(place) == len(fitted) and sorted(place) == sorted(map(normalise, given)):
            return [place[normalise(name)] for name in given]
    is_unnamed = any(name.startswith("column ") for name in (fitted[0], given[0]))
    if (only_count(fitted) or only_count(given)) and (is_unnamed or not {*fitted} & {*given}):
        return None
    if only_count(fitted) and only_count(given) and len(fitted) != len(given):
        return None  # the caller then refuses the data, because its width is wrong
    lacking = [name for name in fitted if name not in given]
    extra = [name for name in given if name not in fitted]
    differences = []
    if lacking:
        differences.append(f"lack {listed(lacking)}")
    if extra:
        differences.append(f"have {listed(extra)}, which the eraser does not")
    raise InputError(
        f"{eraser} was fitted on other columns: the vectors of {data} "
        f"{', and '.join(differences) or 'repeat a name'}. Rename the columns if they measure the "
        "same things, or fit an eraser on this table."
    )


def check_row_order(**tables: Any) -> None:
    """Raise InputError if two pandas objects have the same index in different orders.

    Rows are paired by position, which would then be wrong.
    """
    indexes = [(name, table.index) for name, table in tables.items() if hasattr(table, "iloc")]
    for place, (name, index) in enumerate(indexes):
        for first, first_index in indexes[:place]:
            differs = len(index) == len(first_index) and not index.equals(first_index)
            if differs and index.isin(first_index).all() and first_index.isin(index).all():
                raise InputError(
                    f"{first} and {name} have the same index in different orders, so their "
                    f"rows would be paired wrongly. Give {name}.loc[{first}.index] to pair them "
                    f"by index, or {name}.to_numpy() to pair them by position."
                )
