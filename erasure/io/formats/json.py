"""JSON and JSON Lines, in the layouts that pandas, embedding services and plain Python write."""

import json
import re
from collections.abc import Iterator
from typing import IO, Any

import numpy as np
import pyarrow as pa

from erasure.dataset import Dataset
from erasure.errors import InputError, counted, listed, quoted
from erasure.io.decoding import opening_text, read_text
from erasure.io.source import Source
from erasure.io.tables.typed_table import TypedTable, typed_format
from erasure.utils.limits import check_unpacked, check_values
from erasure.utils.names import free_name

Columns = dict[str, list[Any]]

_SUFFIXES = ("json", "jsonl", "ndjson")
_START = re.compile(r'\s*(?:\{\s*["}]|\[\s*[\[{]|\[[-+.\deE,\s]*\]\s*(?:\[|$))')
_SPACE = re.compile(r"\s*")
_COLUMN_NAME = re.compile(r"(?i)(?:emb|embedding|vec|vector|feature|label|id|text|word)s?|[xy]")
_SPLIT_KEYS = {"columns", "data"}


def _values(text: str, name: str) -> Iterator[Any]:
    """One value for JSON; one a line for JSON Lines."""
    decoder, position = json.JSONDecoder(strict=False), 0
    while (space := _SPACE.match(text, position)) and space.end() < len(text):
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


def _flattened(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _from_rows(rows: list[Any], source: Source) -> Columns:
    check_values(len(rows), 1)
    if not any(isinstance(row, dict) for row in rows):
        if not any(isinstance(row, list) for row in rows):
            return {"value": rows}
        if not all(isinstance(row, list) and str in map(type, row) for row in rows):
            return {"vector": rows}
        rows = [{f"column {i}": cell for i, cell in enumerate(row, start=1)} for row in rows]
    columns: Columns = {}
    for position, row in enumerate(rows):
        if not isinstance(row, dict):
            raise InputError(
                f"Row {position + 1:,} of {source.name} is {quoted(row)} where the others are "
                "objects. Correct it or drop it."
            )
        for key, value in _flattened(row):
            if key not in columns:
                check_unpacked(source.name, source.size, 8 * len(rows) * (len(columns) + 1))
                columns[key] = [None] * len(rows)
            columns[key][position] = value
    return columns


def _is_vector(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and type(value[0]) in (int, float)


def _from_mappings(top: dict[str, dict[str, Any]], source: Source) -> Columns:
    """pandas writes {column: {row: cell}} by default, and {row: {column: cell}} on request."""
    first = next(iter(top.values()))
    by_row = any(map(_is_vector, first.values())) and not all(map(_is_vector, first.values()))
    kinds = {type(cell) for cell in first.values()} - {type(None)}
    if by_row or (str in kinds and len(kinds) > 1) or not all(key.isdigit() for key in first):
        keys, columns = list(top), _from_rows(list(top.values()), source)
    else:
        keys = list(dict.fromkeys(key for column in top.values() for key in column))
        check_unpacked(source.name, source.size, 8 * len(keys) * len(top))
        columns = {name: [column.get(key) for key in keys] for name, column in top.items()}
    counts_rows = keys == [str(row) for row in range(len(keys))]
    return columns if counts_rows else {"key": keys, **columns}


def _from_object(top: dict[str, Any], source: Source, notes: list[str]) -> Columns:
    values = list(top.values())
    if top.keys() >= _SPLIT_KEYS and all(isinstance(top[key], list) for key in _SPLIT_KEYS):
        names = [str(name) for name in top["columns"]]
        if all(isinstance(row, list) and len(row) == len(names) for row in top["data"]):
            return _from_rows([dict(zip(names, row, strict=True)) for row in top["data"]], source)
    if values and all(isinstance(value, dict) for value in values):
        return _from_mappings(top, source)
    if values and all(map(_is_vector, values)):
        has_names = any(map(_COLUMN_NAME.fullmatch, top)) or "dim_0" in top
        if not has_names or len(top) > 2 * len(values[0]):
            return {"word": list(top), "vector": values}
    lists = {key: value for key, value in top.items() if isinstance(value, list) and value}
    if not lists:
        return {"key": list(top), "value": values}
    longest = max(lists, key=lambda key: (isinstance(lists[key][0], dict | list), len(lists[key])))
    if isinstance(lists[longest][0], dict):
        notes.append(f"Took the rows under {quoted(longest)} in {source.name}.")
        return _from_rows(lists[longest], source)
    columns = {key: value for key, value in lists.items() if len(value) == len(lists[longest])}
    if skipped := [key for key in top if key not in columns]:
        rows = counted(len(lists[longest]), "value")
        notes.append(f"Skipped {listed(skipped)} in {source.name}: a column needs {rows}.")
    return columns


def _cell_text(value: Any) -> str | None:
    if value is None or (isinstance(value, float) and np.isnan(value)):
        return None
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text.encode(errors="replace").decode()  # JSON allows half a surrogate pair


def _as_array(values: list[Any]) -> pa.Array:
    kinds = set(map(type, values))
    if not (bool in kinds and len(kinds - {type(None)}) > 1):  # Arrow would count True as 1
        try:
            return pa.array(values, from_pandas=True)
        except (pa.ArrowException, OverflowError, UnicodeError, TypeError):
            pass
    return pa.array([_cell_text(value) for value in values], pa.large_string())


def _open(source: Source, notes: list[str]) -> TypedTable:
    try:
        values = list(_values(read_text(source, notes), source.name))
        has_lines = len(values) != 1 or source.suffix in ("jsonl", "ndjson")
        if len(values) == 1 and isinstance(values[0], list):
            columns, has_lines = _from_rows(values[0], source), False
        elif has_lines or not isinstance(values[0], dict):
            columns = _from_rows(values, source)
        else:
            columns = _from_object(values[0], source, notes)
        arrays = [_as_array(column) for column in columns.values()]
    except RecursionError as error:
        raise InputError(f"{source.name} is nested too deeply. Save a flat table.") from error
    table = TypedTable(source.name, [_cell_text(key) or "" for key in columns], arrays)
    table.suffix = ".jsonl" if has_lines else ".json"
    return table


def _matches(source: Source) -> bool:
    return source.suffix in _SUFFIXES or bool(_START.match(opening_text(source)[0]))


JSON = typed_format(_SUFFIXES, _matches, _open)


def _json_rows(data: Dataset) -> Iterator[bytes]:
    key = free_name("embedding", data.columns)
    columns = data.columns.astype(object).where(data.columns.notna(), None).to_dict("list")
    for row, vector in enumerate(data.vectors):
        record = {name: values[row] for name, values in columns.items()} | {key: vector.tolist()}
        yield json.dumps(record, ensure_ascii=False).encode()


def write_json_lines(data: Dataset, file: IO[bytes]) -> None:
    file.writelines(row + b"\n" for row in _json_rows(data))


def write_json(data: Dataset, file: IO[bytes]) -> None:
    file.write(b"[\n" + b",\n".join(_json_rows(data)) + b"\n]\n")
