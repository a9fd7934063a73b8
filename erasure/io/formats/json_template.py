"""Write a copy of a JSON file in which only the vectors have changed."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from erasure.io.tables.new_cells import spelled_rows, with_numbers
from erasure.io.tables.table import Edit
from erasure.utils.names import free_name

Span = tuple[int, int]
Splice = tuple[int, int, str]  # a span of the text, and what takes its place

_BETWEEN = re.compile(r"[\s,:\ufeff\0\x1a]*")
_FLAT_LIST = re.compile(r'\[[^\[\]{}"]*+\]')


class _Integer(int):
    """An integer with its own `id`. Python shares plain small integers, so their ids repeat."""


class LocatedJson:
    """The parsed values of a valid JSON text, with the position of each value in that text.

    A flat list of numbers gets one span, unless `every_number` asks for a span for each number.
    """

    def __init__(self, text: str, every_number: bool) -> None:
        self.text, self._every_number = text, every_number
        self._decoder = json.JSONDecoder(strict=False)
        self._spans: dict[int, tuple[int, int, Any]] = {}  # holding the value keeps its id unique
        self.values = self._items(0, "")[0]

    def span(self, value: Any) -> Span:
        """Return the start and the end of a value that came from this text."""
        return self._spans[id(value)][:2]

    def _items(self, at: int, closing: str) -> tuple[list[Any], int]:
        """Parse the values from `at` up to `closing`, and return them and the next position."""
        items: list[Any] = []
        while True:
            gap = _BETWEEN.match(self.text, at)
            assert gap is not None  # the pattern also matches an empty string
            start = gap.end()
            if self.text[start : start + 1] == closing:
                return items, start + 1
            item, at = self._value(start)
            items.append(item)

    def _value(self, start: int) -> tuple[Any, int]:
        """Parse the value at `start` and record its span. Return the value and its end."""
        value: Any
        opening = self.text[start]
        if opening == "{":
            items, end = self._items(start + 1, "}")
            value = dict(zip(items[0::2], items[1::2], strict=True))
        elif opening == "[" and (self._every_number or not _FLAT_LIST.match(self.text, start)):
            value, end = self._items(start + 1, "]")
        else:
            value, end = self._decoder.raw_decode(self.text, start)
            value = _Integer(value) if type(value) is int else value
        self._spans[id(value)] = start, end, value
        return value, end

    @property
    def records(self) -> list[Any]:
        """The lines of a JSON Lines file, or the items of a top-level list."""
        is_one_list = len(self.values) == 1 and isinstance(self.values[0], list)
        return list(self.values[0] if is_one_list else self.values)


def _replacing(located: LocatedJson, old: Any, new: Any) -> Splice:
    """Return the splice that replaces the value `old` with `new`, in the same style."""
    start, end = located.span(old)
    if isinstance(old, str):
        return start, end, json.dumps(new if isinstance(new, str) else repr(new))
    if not isinstance(new, list):  # a number, or a cell of a mixed column, which is JSON already
        return start, end, new if isinstance(new, str) else repr(new)
    numbers = [item if isinstance(item, str) else repr(item) for item in np.ravel(new).tolist()]
    return start, end, with_numbers(located.text[start:end], numbers)


def _splices(located: LocatedJson, columns: Sequence[list[Any]], edit: Edit) -> Iterator[Splice]:
    """Yield the splices that put the edit's vectors into the text."""
    rows = edit.rows.tolist()
    if edit.adds_vectors:
        records = located.records
        key = json.dumps(free_name("embedding", {key for record in records for key in record}))
        for row, numbers in zip(rows, spelled_rows(edit.vectors), strict=True):
            start, end = located.span(records[row])
            at = start + len(located.text[start : end - 1].rstrip())
            yield at, at, f", {key}: [{', '.join(numbers)}]"
    new_columns = {position: cells.to_pylist() for position, cells in edit.cells.items()}
    new_columns |= dict(
        zip(edit.positions, edit.vectors.T.tolist() if edit.positions else [], strict=True)
    )
    for position, new_cells in new_columns.items():
        for row, new in zip(rows, new_cells, strict=True):
            if new is not None:
                yield _replacing(located, columns[position][row], new)


def _removals(located: LocatedJson, dropped: list[int]) -> Iterator[Splice]:
    """Yield the splices that remove the dropped records.

    Each record is removed with the separator after it. Records at the end of the file are removed
    with the separator before them instead.
    """
    spans = [located.span(record) for record in located.records] if dropped else []
    last_kept = max(set(range(len(spans))) - set(dropped), default=0)
    for row in dropped:
        if row < last_kept:
            yield spans[row][0], spans[row + 1][0], ""
        else:
            yield spans[row - 1][1], spans[row][1], ""


def rewritten_json(located: LocatedJson, columns: Sequence[list[Any]], edit: Edit) -> Iterator[str]:
    """Yield the new text in pieces. `columns` holds the table's cells as the located values."""
    at = 0
    splices = [*_splices(located, columns, edit), *_removals(located, edit.dropped.tolist())]
    for start, end, new in sorted(splices):
        yield located.text[at:start] + new
        at = end
    yield located.text[at:]
