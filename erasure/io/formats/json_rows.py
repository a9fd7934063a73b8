"""Find the rows in nested JSON: one for each vector, wherever a service has put it."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from erasure.errors import counted, listed
from erasure.io.tables.vector_columns import VECTOR_NAME

Row = dict[str, Any]

_OWN_ORDER = ("index", "text_index", "embedding_index", "text_idx")
_ERROR = re.compile(r"(?i)(?:.*\.)?(?:errors?|error_?message)(?:\..*)?|status")
_OF_A_REPLY = re.compile(
    r"(?:^|\.)(?:model$|(?:usage|billed_units)\.|embeddings\.(?:float|base64)$)"
)
_FRACTION = re.compile(r"-?\d+\.\d+(?:[eE][-+]?\d+)?")
_SNIFFED_ITEMS, _SNIFFED_KEYS, _MORE_THAN_COUNTERS = 3, 50, 8
_RECORDS = 0.5  # the weight of a list of objects without vectors


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def is_sparse_vector(value: Any, key: str) -> bool:
    """Say whether this maps indices to values, under a name that vectors have."""
    if not (isinstance(value, dict) and VECTOR_NAME.fullmatch(key)):
        return False
    return all(index.isdigit() and _is_number(number) for index, number in value.items())


def is_vector(value: Any) -> bool:
    if not (isinstance(value, list) and value):
        return False
    is_quoted = isinstance(value[0], str) and len(value) >= _MORE_THAN_COUNTERS
    return bool(_FRACTION.fullmatch(value[0])) if is_quoted else _is_number(value[0])


def _own_weight(value: Any, key: str) -> float:
    if isinstance(value, str):  # base64, perhaps
        may_be_packed = len(value) > 10 and not _FRACTION.fullmatch(value)
        return len(value) / 5 if may_be_packed and VECTOR_NAME.fullmatch(key) else 0
    if not is_vector(value) or len(value) < 2:
        return 0
    has_fractions = len(value) >= _MORE_THAN_COUNTERS and not all(
        isinstance(item, int) for item in value[:100]
    )
    return len(value) * (1000 if has_fractions else 1)


def weight(value: Any, key: str = "") -> float:
    """How much the best vector inside looks like an embedding; 0 if there is none."""
    if isinstance(value, dict):
        members = islice(value.items(), _SNIFFED_KEYS)
        return max((weight(v, f"{key}.{k}") for k, v in members), default=0)
    if isinstance(value, list) and value and not is_vector(value):
        least = _RECORDS * (len(value) > 1 and isinstance(value[0], dict))
        return max(least, *(weight(item, key) for item in value[:_SNIFFED_ITEMS]))
    return _own_weight(value, key)


def flattened(record: Row, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict) and not is_sparse_vector(value, key):
            yield from flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def holds_one_vector(value: Any, key: str = "") -> bool:
    cells = flattened(value) if isinstance(value, dict) else [(key, value)]
    return any(_own_weight(cell, name) for name, cell in cells)


def in_own_order(items: list[Any], notes: list[str]) -> list[Any]:
    """A reply's items, sorted by the index that says which input each answers. Where several
    replies stand end to end, the index starts anew and is dropped."""
    key = next((k for k in _OWN_ORDER if isinstance(items[0], dict) and k in items[0]), None)
    if not all(isinstance(item, dict) and isinstance(item.get(key), int) for item in items):
        return items
    replies: list[dict[int, Row]] = [{}]
    for item in items:
        if item[key] in replies[-1]:
            replies.append({})
        replies[-1][item[key]] = item
    if any(min(reply) != 0 or max(reply) != len(reply) - 1 for reply in replies):
        return items
    note = f"Put each reply's items in the order of their {key!r}."
    if note not in notes and any(list(reply) != sorted(reply) for reply in replies):
        notes.append(note)
    ordered = [reply[place] for reply in replies for place in range(len(reply))]
    return ordered if len(replies) == 1 else [_without_order(item) for item in ordered]


def _without_order(item: Any) -> Any:
    is_row = isinstance(item, dict)
    return {k: v for k, v in item.items() if k not in _OWN_ORDER} if is_row else item


def _single_rows(record: Row, notes: list[str]) -> Iterator[Row]:
    """The record, flat; or if it holds a list of several inputs' vectors, a row for each."""
    flat = dict(flattened(record))
    nested = {
        key: weight(value, key)
        for key, value in flat.items()
        if isinstance(value, list) and value and not is_vector(value)
    }
    key = max(nested, key=nested.__getitem__, default="")
    if nested.get(key, 0) <= max([1, *(_own_weight(v, k) for k, v in flat.items())]):
        yield flat
        return
    items = flat[key]
    beside = {
        name: cells
        for name, cells in flat.items()
        if isinstance(cells, list) and len(cells) == len(items) and name != key
        if "layer" not in name.lower()
    }
    is_reply = VECTOR_NAME.fullmatch(key) and any(map(_OF_A_REPLY.search, flat))
    if isinstance(items[0], list) and not (beside or is_reply):
        yield flat  # one input's layers or tokens
        return
    shared = {name: cell for name, cell in flat.items() if not isinstance(cell, list)}
    for place, item in enumerate(in_own_order(items, notes)):
        own = {name: cells[place] for name, cells in beside.items()}
        yield from _single_rows(shared | own | {key: _without_order(item)}, notes)


def _without_failures(rows: list[Row], name: str, notes: list[str]) -> list[Row]:
    """A batch's output has a line for each request that failed, too."""
    has_vector = [holds_one_vector(row) for row in rows]
    if all(has_vector) or not any(has_vector):
        return rows
    failed = [
        not answered and any(cell and _ERROR.fullmatch(key) for key, cell in row.items())
        for row, answered in zip(rows, has_vector, strict=True)
    ]
    if places := [str(place + 1) for place, has_failed in enumerate(failed) if has_failed]:
        notes.append(
            f"Skipped {counted(len(places), 'failed request')} in {name}, with an error in place "
            f"of a vector: row {listed(places)}."
        )
    return [row for row, has_failed in zip(rows, failed, strict=True) if not has_failed]


def flat_rows(records: list[Row], name: str, notes: list[str]) -> list[Row]:
    rows = [row for record in records for row in _single_rows(record, notes)]
    may_have_failed = any(map(_ERROR.fullmatch, {key for row in rows for key in row}))
    return _without_failures(rows, name, notes) if may_have_failed else rows
