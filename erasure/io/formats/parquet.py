"""Parquet. Its footer says how large it will become, which is checked first."""

import io
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import PurePosixPath
from typing import IO
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from erasure.dataset import Dataset
from erasure.errors import InputError, counted, listed
from erasure.io.contents import ReadState
from erasure.io.source import Source, as_damage
from erasure.io.tables.typed_table import TypedTable, typed_format
from erasure.io.tables.writing import in_input_order, list_name, wide_table
from erasure.utils.limits import MAX_ARRAY_BYTES, check_bytes, check_unpacked, check_values
from erasure.utils.names import free_name, natural_order

ENCODER_KEY = b"encoder"
PARQUET_ERRORS = (pa.ArrowException, OSError, ValueError, KeyError)
_LABEL_COLUMNS = 100
_SHARD = re.compile(r"(?i).*\d[^/]*\.parquet")


def _check_footer(footer: pq.FileMetaData, source: Source) -> None:
    groups = [footer.row_group(i) for i in range(footer.num_row_groups)]
    rows = max(footer.num_rows, sum(group.num_rows for group in groups))
    check_values(rows, 1)
    chunks = [group.column(i) for group in groups for i in range(group.num_columns)]
    values = sum(chunk.num_values for chunk in chunks)
    check_values(rows, values // max(rows, 1) - _LABEL_COLUMNS)
    declared = sum(chunk.total_uncompressed_size for chunk in chunks)
    check_unpacked(source.name, source.stored.size, max(declared, 4 * values))


def _spelled_out(column: pa.ChunkedArray, source: Source) -> pa.Array:
    """A dictionary can repeat one long text millions of times, so its size is counted first."""
    if pa.types.is_dictionary(column.type):
        kind = column.type.value_type
        if kind in (pa.string(), pa.binary(), pa.large_string(), pa.large_binary()):
            lengths = (pc.binary_length(c.dictionary).take(c.indices) for c in column.chunks)
            size = sum(pc.sum(chunk).as_py() or 0 for chunk in lengths)
            check_unpacked(source.name, source.stored.size, size)
        column = column.cast(pa.large_string() if kind == pa.string() else kind)
    if pa.types.is_decimal(column.type):
        column = column.cast(pa.float64())
    if pa.types.is_temporal(column.type):
        column = column.cast(pa.string())
    array = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    array = array.storage if isinstance(array, pa.ExtensionArray) else array
    array.validate(full=True)
    return array


def text_leaves(footer: pq.FileMetaData) -> list[str]:
    """To be read as dictionaries, so that their size can be counted."""
    return [
        leaf.path
        for leaf in footer.schema
        if leaf.physical_type == "BYTE_ARRAY" and leaf.max_repetition_level == 0
    ]


def as_typed_table(
    stored: pa.Table, metadata: dict[bytes, bytes] | None, source: Source
) -> TypedTable:
    while any(pa.types.is_struct(kind) for kind in stored.schema.types):
        stored = stored.flatten()
    columns = [_spelled_out(column, source) for column in stored.columns]
    table = TypedTable(source.name, stored.column_names, columns)
    table.encoder = (metadata or {}).get(ENCODER_KEY, b"").decode()
    table.suffix = ".parquet"
    return table


def with_row_names(stored: pa.Table) -> pa.Table:
    """pandas keeps an evenly spaced index in the metadata, also one that runs backwards."""
    with suppress(ValueError, TypeError, KeyError, AttributeError, OverflowError):
        (index,) = stored.schema.pandas_metadata["index_columns"]
        rows = range(index["start"], index["stop"], index["step"])
        if len(rows) == len(stored) and (index["name"] or rows != range(len(rows))):
            name = str(index["name"] or "__index_level_0__")
            return stored.append_column(name, [np.arange(rows.start, rows.stop, rows.step)])
    return stored


def _open(source: Source, notes: list[str]) -> TypedTable:
    check_bytes(source.name, source.size, MAX_ARRAY_BYTES)
    with as_damage(source.name, *PARQUET_ERRORS):
        footer = pq.read_metadata(source.file)
        _check_footer(footer, source)
        file = pq.ParquetFile(source.file, metadata=footer, read_dictionary=text_leaves(footer))
        return as_typed_table(with_row_names(file.read()), footer.metadata, source)


def parquet_shards(paths: list[str]) -> list[str]:
    """The numbered Parquet files of one table, if there is nothing else but Spark's marks."""
    paths = [path for path in paths if not PurePosixPath(path).name.startswith("_")]
    return sorted(paths, key=natural_order) if all(map(_SHARD.fullmatch, paths)) else []


def joined_parquet(
    name: str, paths: list[str], opened: Callable[[str], Source], reading: ReadState
) -> Source:
    """A folder such as lang=de gives a column, as it does in Spark and pyarrow."""
    tables, values = [], 0
    for path in paths:
        with (shard := opened(path).in_memory()).file, as_damage(path, *PARQUET_ERRORS):
            _check_footer(pq.read_metadata(shard.file), shard)
            table = pq.read_table(shard.file)
        for key, value in re.findall(r"([^/=]+)=([^/]*)/", path):
            cell = None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
            table = table.append_column(key, pa.repeat(pa.scalar(cell, pa.string()), len(table)))
        tables.append(table)
        check_bytes(name, values := values + table.nbytes, MAX_ARRAY_BYTES)
        if set(table.column_names) != set(tables[0].column_names):
            raise InputError(
                f"{path} and {paths[0]} in {name} have different columns. Keep one table's files "
                "in the folder, or choose a file.",
                part=None,
            )
    with as_damage(name, *PARQUET_ERRORS):
        whole = pa.concat_tables(tables, promote_options="permissive")
        pq.write_table(whole, joined := io.BytesIO(), compression="none", use_dictionary=False)
    reading.notes.append(f"Joined {counted(len(paths), 'Parquet file')}: {listed(paths, 3)}.")
    return Source(name, joined)


def _matches(source: Source) -> bool:
    return source.head.startswith(b"PAR1") and min(source.head[4:12], default=32) < 32


PARQUET = typed_format(("parquet",), _matches, _open)


def parquet_table(data: Dataset) -> pa.Table:
    if data.dimension_names:
        table = pa.Table.from_pandas(wide_table(data), preserve_index=False)
    else:
        columns = {name: pa.array(c, from_pandas=True) for name, c in data.columns.items()}
        flat = pa.array(np.ascontiguousarray(data.vectors).ravel())
        lists = pa.FixedSizeListArray.from_arrays(flat, data.vectors.shape[1])
        key = list_name(data) or free_name("embedding", columns)
        table = pa.table(columns | {key: lists}).select(in_input_order(data, [key]))
    return table.replace_schema_metadata({ENCODER_KEY: data.encoder})


def write_parquet(data: Dataset, file: IO[bytes]) -> None:
    pq.write_table(parquet_table(data), file)
