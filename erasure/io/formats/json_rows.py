"""Flatten nested JSON, such as an embedding service's responses, into one row for each vector."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from erasure.errors import counted, listed
from erasure.io.tables.vector_columns import VECTOR_NAME

Row = dict[str, Any]

_INDEX_KEYS = ("index", "text_index", "embedding_index", "text_idx")
_ERROR = re.compile(r"(?i)(?:.*\.)?(?:errors?|error_?message)(?:\..*)?|status")
_RESPONSE_KEY = re.compile(
    r"(?:^|\.)(?:model$|(?:usage|billed_units)\.|embeddings\.(?:float|base64)$)"
)
_FRACTION = re.compile(r"-?\d+\.\d+(?:[eE][-+]?\d+)?")
_SNIFFED_ITEMS, _SNIFFED_KEYS, _MIN_EMBEDDING_LENGTH = 3, 50, 8
_RECORDS_WEIGHT = 0.5  # the weight of a list of objects without vectors


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def is_sparse_vector(value: Any, key: str) -> bool:
    """Return True if the value maps indices to numbers, and its key is a usual name for vectors."""
    if not (isinstance(value, dict) and VECTOR_NAME.fullmatch(key)):
        return False
    return all(index.isdigit() and _is_number(number) for index, number in value.items())


def is_vector(value: Any) -> bool:
    """Return True if the value is a list that starts with a number.

    A long list also counts if it starts with a decimal number in quotes.
    """
    if not (isinstance(value, list) and value):
        return False
    is_quoted = isinstance(value[0], str) and len(value) >= _MIN_EMBEDDING_LENGTH
    return bool(_FRACTION.fullmatch(value[0])) if is_quoted else _is_number(value[0])


def _direct_weight(value: Any, key: str) -> float:
    """Score how much the value itself looks like an embedding, without looking inside objects.

    Longer vectors score higher, and vectors of floats score far higher than lists of integers.
    """
    if isinstance(value, str):  # base64, perhaps
        may_be_packed = len(value) > 10 and not _FRACTION.fullmatch(value)
        return len(value) / 5 if may_be_packed and VECTOR_NAME.fullmatch(key) else 0
    if not is_vector(value) or len(value) < 2:
        return 0
    has_fractions = len(value) >= _MIN_EMBEDDING_LENGTH and not all(
        isinstance(item, int) for item in value[:100]
    )
    return len(value) * (1000 if has_fractions else 1)


def weight(value: Any, key: str = "") -> float:
    """Score how much the best vector inside the value looks like an embedding.

    The score is 0 if there is no vector, except that a list of objects gets a small score.
    """
    if isinstance(value, dict):
        members = islice(value.items(), _SNIFFED_KEYS)
        return max((weight(v, f"{key}.{k}") for k, v in members), default=0)
    if isinstance(value, list) and value and not is_vector(value):
        least = _RECORDS_WEIGHT * (len(value) > 1 and isinstance(value[0], dict))
        return max(least, *(weight(item, key) for item in value[:_SNIFFED_ITEMS]))
    return _direct_weight(value, key)


def flattened(record: Row, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield each value in a nested object with its dotted name, such as `data.embedding`."""
    for key, value in record.items():
        if isinstance(value, dict) and not is_sparse_vector(value, key):
            yield from flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def holds_one_vector(value: Any, key: str = "") -> bool:
    """Return True if the value is a vector, or is an object with a vector that is not in a list."""
    cells = flattened(value) if isinstance(value, dict) else [(key, value)]
    return any(_direct_weight(cell, name) for name, cell in cells)


def in_own_order(items: list[Any], notes: list[str]) -> list[Any]:
    """Sort a response's items by the index that says which input each item belongs to.

    If several responses were concatenated, the index restarts in each of them. Each response is
    then sorted separately, and the index is dropped. Items without a complete index keep their
    order.
    """
    key = next((k for k in _INDEX_KEYS if isinstance(items[0], dict) and k in items[0]), None)
    if not all(isinstance(item, dict) and isinstance(item.get(key), int) for item in items):
        return items
    replies: list[dict[int, Row]] = [{}]
    for item in items:
        if item[key] in replies[-1]:
            replies.append({})
        replies[-1][item[key]] = item
    if any(min(reply) != 0 or max(reply) != len(reply) - 1 for reply in replies):
        return items
    note = f"Sorted the items in each response by their {key!r}, to match the order of the inputs."
    if note not in notes and any(list(reply) != sorted(reply) for reply in replies):
        notes.append(note)
    ordered = [reply[place] for reply in replies for place in range(len(reply))]
    return ordered if len(replies) == 1 else [_without_order(item) for item in ordered]


def _without_order(item: Any) -> Any:
    """Return the item without the index that gives its position in a response."""
    is_row = isinstance(item, dict)
    return {k: v for k, v in item.items() if k not in _INDEX_KEYS} if is_row else item


def _single_rows(record: Row, notes: list[str]) -> Iterator[Row]:
    """Yield the record as one flat row, or as several rows if it lists several inputs' vectors."""
    flat = dict(flattened(record))
    nested = {
        key: weight(value, key)
        for key, value in flat.items()
        if isinstance(value, list) and value and not is_vector(value)
    }
    key = max(nested, key=nested.__getitem__, default="")
    if nested.get(key, 0) <= max([1, *(_direct_weight(v, k) for k, v in flat.items())]):
        yield flat
        return
    items = flat[key]
    parallel_lists = {
        name: cells
        for name, cells in flat.items()
        if isinstance(cells, list) and len(cells) == len(items) and name != key
        if "layer" not in name.lower()
    }
    is_reply = VECTOR_NAME.fullmatch(key) and any(map(_RESPONSE_KEY.search, flat))
    if isinstance(items[0], list) and not (parallel_lists or is_reply):
        yield flat  # one input's layers or tokens
        return
    shared = {name: cell for name, cell in flat.items() if not isinstance(cell, list)}
    for place, item in enumerate(in_own_order(items, notes)):
        item_cells = {name: cells[place] for name, cells in parallel_lists.items()}
        yield from _single_rows(shared | item_cells | {key: _without_order(item)}, notes)


def _without_failures(rows: list[Row], name: str, notes: list[str]) -> list[Row]:
    """Drop the rows that hold an error instead of a vector, and add a note about them.

    The output of a batch job has a line for every request, including those that failed.
    """
    has_vector = [holds_one_vector(row) for row in rows]
    if all(has_vector) or not any(has_vector):
        return rows
    failed = [
        not answered and any(cell and _ERROR.fullmatch(key) for key, cell in row.items())
        for row, answered in zip(rows, has_vector, strict=True)
    ]
    if places := [str(place + 1) for place, has_failed in enumerate(failed) if has_failed]:
        notes.append(
            f"Skipped {counted(len(places), 'failed request')} in {name}. The file has an error "
            f"instead of a vector in row {listed(places)}."
        )
    return [row for row, has_failed in zip(rows, failed, strict=True) if not has_failed]


def flat_rows(records: list[Row], name: str, notes: list[str]) -> list[Row]:
    """Flatten the records into one row for each vector, and drop any failed requests."""
    rows = [row for record in records for row in _single_rows(record, notes)]
    may_have_failed = any(map(_ERROR.fullmatch, {key for row in rows for key in row}))
    return _without_failures(rows, name, notes) if may_have_failed else rows
