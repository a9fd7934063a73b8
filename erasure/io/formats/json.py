"""Read and write JSON and JSON Lines, as pandas, embedding services and plain Python write them."""

import codecs
import json
import re
from collections.abc import Callable, Iterator
from itertools import islice
from typing import IO, Any

import numpy as np
import pyarrow as pa

from erasure.dataset import Dataset
from erasure.errors import InputError, counted, listed, quoted
from erasure.io.carrying import carried, json_holds
from erasure.io.formats.format import Format
from erasure.io.formats.json_rows import (
    Row,
    flat_rows,
    holds_one_vector,
    in_own_order,
    is_vector,
    weight,
)
from erasure.io.formats.json_template import LocatedJson, rewritten_json
from erasure.io.formats.label_studio import are_tasks, task_rows
from erasure.io.source import Source, exact_text, opening_text, read_text
from erasure.io.tables.table import Edit
from erasure.io.tables.typed_table import TypedTable
from erasure.io.tables.writing import in_input_order, list_name
from erasure.utils.limits import check_unpacked, check_values
from erasure.utils.names import free_name

Columns = dict[str, list[Any]]

_LINES = ("jsonl", "ndjson")
_SUFFIXES = ("json", *_LINES)
_START = re.compile(r'\s*(?:\{\s*["}]|\[\s*[\[{]|\[[-+.\deE,\s]*\]\s*(?:\[|$))')
_SPACE = re.compile(r"\s*")
_COLUMN_NAME = re.compile(r"(?i)(?:emb|embedding|vec|vector|feature|label|id|text|word)s?|[xy]")
_SPLIT_KEYS = {"columns", "data"}
_RESPONSE_ITEM_KEYS = {"index", "embedding"}
_SNIFFED_MEMBERS = 50


def _values(text: str, name: str) -> Iterator[Any]:
    """Yield each top-level value. JSON has one, and JSON Lines has one on each line."""
    decoder, position = json.JSONDecoder(strict=False), 0
    while space := _SPACE.match(text, position):
        if space.end() >= len(text):
            return
        try:
            value, position = decoder.raw_decode(text, space.end())
        except json.JSONDecodeError as error:
            raise InputError(
                f"Line {error.lineno} of {name} is not valid JSON ({error.msg}, at character "
                f"{error.colno}). Correct it, or save the file again with json.dump."
            ) from error
        except ValueError as error:
            raise InputError(f"{name} has a number too long to read. Save it as text.") from error
        yield value


def _from_rows(rows: list[Any], source: Source, notes: list[str]) -> Columns:
    """Convert a list of rows to columns. A row can be an object, a list or a single value."""
    check_values(len(rows), 1)
    if rows and all(isinstance(row, list) and row and isinstance(row[0], dict) for row in rows):
        rows = [row for reply in rows for row in in_own_order(reply, notes)]
    if not any(isinstance(row, dict) for row in rows):
        if not any(isinstance(row, list) for row in rows):
            return {"value": rows}
        if not all(isinstance(row, list) and str in map(type, row) for row in rows):
            return {"vector": rows}
        rows = [{f"column {i}": cell for i, cell in enumerate(row, start=1)} for row in rows]
    for position, row in enumerate(rows):
        if not isinstance(row, dict):
            raise InputError(
                f"Row {position + 1:,} of {source.name} is {quoted(row)}, but the other rows are "
                "JSON objects. Correct or delete that row."
            )
    if are_tasks(rows):
        rows = task_rows(rows, notes)
    if rows[0].keys() <= _RESPONSE_ITEM_KEYS or rows[0].get("object") == "embedding":
        rows = in_own_order(rows, notes)
    rows = flat_rows(rows, source.name, notes)
    check_values(len(rows), 1)
    columns: Columns = {}
    for position, row in enumerate(rows):
        for key, value in row.items():
            if key not in columns:
                check_unpacked(source.name, source.size, 8 * len(rows) * (len(columns) + 1))
                columns[key] = [None] * len(rows)
            columns[key][position] = value
    return columns


def _keyed(rows: dict[str, Row], source: Source, notes: list[str]) -> Columns:
    """Convert {key: row} to columns, with a column for the keys unless they are row numbers."""
    if list(rows) == [str(row) for row in range(len(rows))]:
        return _from_rows(list(rows.values()), source, notes)
    name = free_name("key", next(iter(rows.values())))
    return _from_rows([{name: key, **row} for key, row in rows.items()], source, notes)


def _from_mappings(top: dict[str, Row], source: Source, notes: list[str]) -> Columns:
    """Convert an object of objects to columns, after guessing which level holds the rows.

    pandas writes {column: {row: cell}} by default, and {row: {column: cell}} on request.
    """
    first = next(iter(top.values()))
    by_row = any(map(is_vector, first.values())) and not all(map(is_vector, first.values()))
    kinds = {type(cell) for cell in first.values()} - {type(None)}
    if by_row or (str in kinds and len(kinds) > 1) or not all(key.isdigit() for key in first):
        return _keyed(top, source, notes)
    keys = list(dict.fromkeys(key for column in top.values() for key in column))
    check_unpacked(source.name, source.size, 8 * len(keys) * len(top))
    columns = {name: [column.get(key) for key in keys] for name, column in top.items()}
    return columns if keys == [str(row) for row in range(len(keys))] else {"key": keys, **columns}


def _from_vectors_by_id(top: Row, holder: str, source: Source, notes: list[str]) -> Columns:
    """Convert an object to columns, when its member `holder` maps ids to vectors.

    Any other member that has at least half of the same ids becomes a column too.
    """
    ids = top[holder]
    members = {
        name: cells
        for name, cells in top.items()
        if isinstance(cells, dict) and 2 * len(cells.keys() & ids.keys()) >= len(ids)
    }
    rows: dict[str, Row] = {
        key: {name: cells.get(key) for name, cells in members.items()} for key in ids
    }
    for row in rows.values():
        if isinstance(row[holder], dict):
            row |= row.pop(holder)
    return _keyed(rows, source, notes)


def _from_lists(top: Row, source: Source, notes: list[str]) -> Columns:
    """Convert an object of lists to columns.

    The list that is most likely to hold the vectors sets the number of rows, and lists of any other
    length are skipped.
    """
    lists = {key: value for key, value in top.items() if isinstance(value, list) and value}
    if not lists:
        return {"key": list(top), "value": list(top.values())}

    def likelihood(key: str) -> tuple[float, bool, int]:
        cells = lists[key]
        inside = 0 if is_vector(cells) else weight(cells, key)
        return inside, isinstance(cells[0], dict | list), len(cells)

    main = max(lists, key=likelihood)
    columns = {key: value for key, value in lists.items() if len(value) == len(lists[main])}
    if isinstance(lists[main][0], dict):
        notes.append(f"Took the rows under {quoted(main)} in {source.name}.")
        items = in_own_order(columns.pop(main), notes)
        rows = [
            {**{key: cells[i] for key, cells in columns.items()}, **item}
            if isinstance(item, dict)
            else item
            for i, item in enumerate(items)
        ]
        return _from_rows(rows, source, notes)
    if skipped := [key for key in top if key not in columns]:
        count = counted(len(lists[main]), "value")
        notes.append(
            f"Skipped {listed(skipped)} in {source.name}: a column needs {count}, one for each row."
        )
    if len(lists[main]) > 1 and not any(dict in map(type, cells) for cells in columns.values()):
        return columns
    rows = [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]
    return _from_rows(rows, source, notes)


def _nearly_all(members: Row, test: Callable[[Any, str], Any]) -> bool:
    """Return True if there are several members, and over 80% of the first ones pass the test."""
    passed = [bool(test(value, key)) for key, value in islice(members.items(), _SNIFFED_MEMBERS)]
    return len(passed) > 1 and sum(passed) > 0.8 * len(passed)


def _from_object(top: Row, source: Source, notes: list[str]) -> Columns:
    """Recognise the layout of a file that is one JSON object, and convert the object to columns."""
    if top.keys() >= _SPLIT_KEYS and all(isinstance(top[key], list) for key in _SPLIT_KEYS):
        names, cells = [str(name) for name in top["columns"]], top["data"]
        if cells and all(isinstance(row, list) and len(row) == len(names) for row in cells):
            columns = _from_rows(
                [dict(zip(names, row, strict=True)) for row in cells], source, notes
            )
            index, rows = top.get("index"), len(next(iter(columns.values()), ()))
            if isinstance(index, list) and len(index) == rows and index != list(range(rows)):
                return {"": index, **columns}
            return columns
    holder = max(islice(top, _SNIFFED_MEMBERS), key=lambda key: weight(top[key], key), default="")
    inner = top.get(holder)
    if isinstance(inner, dict) and weight(inner, holder):
        are_rows = _nearly_all(top, weight)
        if _nearly_all(inner, holds_one_vector) and (len(inner) > len(top) or not are_rows):
            return _from_vectors_by_id(top, holder, source, notes)
        if not are_rows:  # a wrapper around the rows
            others = {key: value for key, value in top.items() if key != holder}
            hoisted = {f"{holder}.{key}": value for key, value in inner.items()}
            return _from_object(others | hoisted, source, notes)
    values = list(top.values())
    if values and all(isinstance(value, dict) for value in values):
        return _from_mappings(top, source, notes)
    if values and all(map(is_vector, values)):
        has_names = any(map(_COLUMN_NAME.fullmatch, top)) or "dim_0" in top
        if not has_names or len(top) > 2 * len(values[0]):
            return {"word": list(top), "vector": values}
    return _from_lists(top, source, notes)


def _cell_text(value: Any) -> str | None:
    if value is None or (isinstance(value, float) and np.isnan(value)):
        return None
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text.encode(errors="replace").decode()  # JSON allows half a surrogate pair


def _as_array(values: list[Any]) -> pa.Array:
    """Convert a column to an Arrow array, and fall back to text if its values have mixed types."""
    kinds = set(map(type, values))
    # Arrow would count True as 1, and give a sparse vector a field for every index.
    if dict not in kinds and not (bool in kinds and len(kinds - {type(None)}) > 1):
        try:
            return pa.array(values, from_pandas=True)
        except (pa.ArrowException, OverflowError, UnicodeError, TypeError):
            pass
    return pa.array([_cell_text(value) for value in values], pa.large_string())


def _columns_of(values: list[Any], source: Source, notes: list[str]) -> Columns:
    """Convert the top-level values of a JSON or JSON Lines file to columns."""
    if len(values) == 1 and isinstance(values[0], list):
        return _from_rows(values[0], source, notes)
    if len(values) == 1 and isinstance(values[0], dict) and source.suffix not in _LINES:
        return _from_object(values[0], source, notes)
    return _from_rows(values, source, notes)


class JsonTable(TypedTable):
    source: Source

    def rewrite(self, edit: Edit, file: IO[bytes]) -> None:
        text, encoding = exact_text(self.source)
        located = LocatedJson(text, every_number=bool(edit.positions))
        columns = list(_columns_of(located.values, self.source, []).values())
        file.writelines(codecs.iterencode(rewritten_json(located, columns, edit), encoding))


def _read(source: Source) -> JsonTable:
    notes: list[str] = []
    try:
        text = read_text(source, notes)
        check_values(text.count("}\n{") + text.count("]\n[") + 1, 1)  # check before parsing
        values, layout_notes = list(_values(text, source.name)), list[str]()
        del text
        columns = _columns_of(values, source, layout_notes)
        arrays = [_as_array(column) for column in columns.values()]
    except RecursionError as error:
        raise InputError(f"{source.name} is nested too deeply. Save a flat table.") from error
    table = JsonTable(source.name, [_cell_text(key) or "" for key in columns], arrays)
    table.source, table.notes = source, [*notes, *layout_notes]
    is_one_list = len(values) == 1 and isinstance(values[0], list)
    has_lines = not is_one_list and (len(values) != 1 or source.suffix in _LINES)
    table.suffixes = (".jsonl" if has_lines else ".json",)
    if source.suffix in _SUFFIXES:
        table.suffixes += (f".{source.suffix}",)
    # A layout note means that rows were moved or skipped, so they no longer match the records.
    records = values[0] if is_one_list else values
    table.can_drop_rows = len(records) == table.rows > 1 and not layout_notes
    table.can_add_vectors = table.can_drop_rows and isinstance(records[0], dict)
    if any("." in name for name in columns):
        table.structure = ("the nesting of the records",)
    return table


def _matches(source: Source) -> bool:
    return source.suffix in _SUFFIXES or bool(_START.match(opening_text(source)[0]))


JSON = Format(_SUFFIXES, _matches, _read)


def _json_values(cells: pa.Array) -> list[Any]:
    """Return a column as Python values, with None in place of NaN, which JSON does not have."""
    return [None if value != value else value for value in cells.to_pylist()]


def _json_rows(data: Dataset) -> Iterator[bytes]:
    """Yield each row as an encoded JSON object."""
    columns = {name: _json_values(cells) for name, cells in carried(data, json_holds).items()}
    key = list_name(data, columns) or free_name("embedding", columns)
    order = in_input_order(data, columns, [key])
    for row, vector in enumerate(data.vectors):
        record = {name: values[row] for name, values in columns.items()} | {key: vector.tolist()}
        yield json.dumps({name: record[name] for name in order}, ensure_ascii=False).encode()


def write_json_lines(data: Dataset, file: IO[bytes]) -> None:
    file.writelines(row + b"\n" for row in _json_rows(data))


def write_json(data: Dataset, file: IO[bytes]) -> None:
    file.write(b"[\n" + b",\n".join(_json_rows(data)) + b"\n]\n")
