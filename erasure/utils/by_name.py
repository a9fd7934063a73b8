"""Where rows or columns have names, the names decide, and not their places."""

import re
from collections.abc import Sequence
from typing import Any

from erasure.errors import InputError, listed

_PLACE = re.compile(r"(?i)((?:[defxv]|(?:col|dim|emb|feat|vec)[a-z]*)?[_ .-]*)\d+")


def only_count(names: Sequence[str]) -> bool:
    """Whether names such as dim_0, dim_1, ... say no more than where each column stands."""
    stems = {match[1] if (match := _PLACE.fullmatch(name)) else None for name in names}
    return len(stems) == 1 and None not in stems


def column_names(vectors: Any) -> list[str]:
    """Of a DataFrame, or of one row of it. An array has none."""
    is_row = getattr(vectors, "ndim", None) == 1 and hasattr(vectors, "iloc")
    return [str(name) for name in (vectors.index if is_row else getattr(vectors, "columns", ()))]


def column_order(
    fitted: Sequence[str], given: Sequence[str], eraser: str = "The eraser", data: str = "X"
) -> list[int] | None:
    """Each given column's place among the fitted ones; None if names cannot tell."""
    if not (fitted and given):
        return None
    if list(fitted) == list(given):  # even if a name comes twice
        return list(range(len(given)))
    for fold in (str, lambda name: re.sub(r"[\W_]+", "_", name.casefold())):
        place = {fold(name): i for i, name in enumerate(fitted)}
        if len(place) == len(fitted) and sorted(place) == sorted(map(fold, given)):
            return [place[fold(name)] for name in given]
    is_unnamed = any(name.startswith("column ") for name in (fitted[0], given[0]))
    if (only_count(fitted) or only_count(given)) and (is_unnamed or not {*fitted} & {*given}):
        return None
    if only_count(fitted) and only_count(given) and len(fitted) != len(given):
        return None  # which is then refused for its width
    lacking = [name for name in fitted if name not in given]
    spare = [name for name in given if name not in fitted]
    differences = [f"lack {listed(lacking)}"] * bool(lacking)
    differences += [f"have {listed(spare)}, which the eraser does not"] * bool(spare)
    raise InputError(
        f"{eraser} was fitted on other columns: the vectors of {data} "
        f"{', and '.join(differences) or 'repeat a name'}. Rename the columns if they are the same "
        "measures, or fit an eraser on this table."
    )


def check_row_order(**tables: Any) -> None:
    """Rows are paired by place, which is wrong where pandas objects list them in two orders."""
    indexes = [(name, table.index) for name, table in tables.items() if hasattr(table, "iloc")]
    for place, (name, index) in enumerate(indexes):
        for first, usual in indexes[:place]:
            differs = len(index) == len(usual) and not index.equals(usual)
            if differs and index.isin(usual).all() and usual.isin(index).all():
                raise InputError(
                    f"{first} and {name} have the same index in different orders, so their "
                    f"rows would be paired wrongly. Give {name}.loc[{first}.index], or if the "
                    f"places are right, {name}.to_numpy()."
                )
