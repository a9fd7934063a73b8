"""Read and write Parquet files. The unpacked size in a file's footer is checked before reading."""

import io
import re
from collections import Counter
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import IO
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq

from erasure.dataset import Dataset
from erasure.errors import InputError, counted, listed
from erasure.io.arrays.parts import SPLIT
from erasure.io.formats.arrow_table import ARROW_ERRORS, ArrowTable, new_arrow_table
from erasure.io.formats.format import Format
from erasure.io.source import Source, wrap_parse_errors
from erasure.io.tables.table import Edit
from erasure.utils.limits import MAX_ARRAY_BYTES, check_bytes, check_unpacked, check_values
from erasure.utils.names import natural_order

_LABEL_COLUMNS = 100
_SHARD = re.compile(r"(?i).*\d[^/]*\.parquet")


def _check_footer(footer: pq.FileMetaData, source: Source) -> None:
    """Raise if the footer declares more rows, values or bytes than the limits allow."""
    groups = [footer.row_group(i) for i in range(footer.num_row_groups)]
    rows = max(footer.num_rows, sum(group.num_rows for group in groups))
    check_values(rows, 1)
    chunks = [group.column(i) for group in groups for i in range(group.num_columns)]
    values = sum(chunk.num_values for chunk in chunks)
    check_values(rows, values // max(rows, 1) - _LABEL_COLUMNS)
    declared = sum(chunk.total_uncompressed_size for chunk in chunks)
    check_unpacked(source.name, source.stored.size, max(declared, 4 * values))


def text_leaves(footer: pq.FileMetaData) -> list[str]:
    """Return the paths of the text and binary columns that are not inside lists.

    These are read as dictionaries, so that their size can be checked before they are expanded.
    """
    return [
        leaf.path
        for leaf in footer.schema
        if leaf.physical_type == "BYTE_ARRAY" and leaf.max_repetition_level == 0
    ]


def writer_like(stored: pq.ParquetFile, schema: pa.Schema, file: IO[bytes]) -> pq.ParquetWriter:
    """Open a writer with the stored file's compression and its way of writing lists and times."""
    footer, leaves = stored.metadata, list(stored.schema)
    compression = footer.row_group(0).column(0).compression.replace("UNCOMPRESSED", "NONE")
    writer = pq.ParquetWriter(
        file,
        schema,
        compression=compression.removesuffix("_RAW") if compression != "LZO" else "SNAPPY",
        use_dictionary=[
            leaf.path for leaf in leaves if leaf.physical_type not in ("FLOAT", "DOUBLE")
        ],
        use_compliant_nested_type=not any(".list.item" in leaf.path for leaf in leaves),
        use_deprecated_int96_timestamps=any(leaf.physical_type == "INT96" for leaf in leaves),
    )
    unlisted = (footer.metadata or {}).keys() - {b"ARROW:schema", *(schema.metadata or {})}
    writer.add_key_value_metadata({key: footer.metadata[key] for key in unlisted})
    return writer


class ParquetTable(ArrowTable):
    suffixes = (".parquet",)

    def __init__(self, stored: pa.Table, source: Source) -> None:
        super().__init__(stored, source)
        self._source = source

    def rewrite(self, edit: Edit, file: IO[bytes]) -> None:
        # Read the file again, because its text columns were read as dictionaries the first time.
        stored = pq.ParquetFile(self._source.file)
        table = self.edited(stored.read(), edit)
        with writer_like(stored, table.schema, file) as writer:
            writer.write_table(table, row_group_size=max(1, stored.metadata.row_group(0).num_rows))


def _read(source: Source) -> ParquetTable:
    check_bytes(source.name, source.size, MAX_ARRAY_BYTES)
    with wrap_parse_errors(source.name, *ARROW_ERRORS):
        footer = pq.read_metadata(source.file)
        _check_footer(footer, source)
        file = pq.ParquetFile(source.file, metadata=footer, read_dictionary=text_leaves(footer))
        return ParquetTable(file.read(), source)


def parquet_shards(paths: list[str]) -> list[str]:
    """Return the paths in order if they are all numbered Parquet files, or else an empty list.

    Files that start with an underscore, such as Spark's _SUCCESS, are ignored.
    """
    paths = [path for path in paths if not PurePosixPath(path).name.startswith("_")]
    return sorted(paths, key=natural_order) if all(map(_SHARD.fullmatch, paths)) else []


def joined_parquet(
    name: str, paths: list[str], opened: Callable[[str], Source], notes: list[str]
) -> Source:
    """Concatenate several Parquet files into one source.

    A folder such as lang=de adds a column, as it does in Spark and pyarrow. File names such as
    train-0.parquet and test-0.parquet add a column called "split".
    """
    tables, total_bytes = [], 0
    splits = {path: re.search(rf"(?i)(?:^|[/_.-]){SPLIT}(?=[/_.-])", path) for path in paths}
    has_splits = all(splits.values()) and len({match[1] for match in splits.values() if match}) > 1
    numbered = (re.fullmatch(r"(.*?)\d+-of-(\d+).*", path) for path in paths)
    for (start, count), present in Counter(match.groups() for match in numbered if match).items():
        if int(count) != present:
            notes.append(f"{name} has only {present:,} of the {int(count):,} files named {start}*.")
    for path in paths:
        shard = opened(path).in_memory()
        with shard.file, wrap_parse_errors(path, *ARROW_ERRORS):
            _check_footer(pq.read_metadata(shard.file), shard)
            table = pq.read_table(shard.file)
        for key, value in re.findall(r"([^/=]+)=([^/]*)/", path):
            cell = None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
            table = table.append_column(key, pa.repeat(pa.scalar(cell, pa.string()), len(table)))
        split = splits[path]
        if has_splits and split and "split" not in table.column_names:
            table = table.append_column("split", pa.repeat(split[1], len(table)))
        tables.append(table)
        total_bytes += table.nbytes
        check_bytes(name, total_bytes, MAX_ARRAY_BYTES)
        if set(table.column_names) != set(tables[0].column_names):
            raise InputError(
                f"{path} and {paths[0]} in {name} have different columns. Keep one table's files "
                "in the folder, or choose a file.",
                part=None,
            )
    with wrap_parse_errors(name, *ARROW_ERRORS):
        combined = pa.concat_tables(tables, promote_options="permissive")
        joined = io.BytesIO()
        pq.write_table(combined, joined, compression="snappy", use_dictionary=False)
    notes.append(f"Joined {counted(len(paths), 'Parquet file')}: {listed(paths, 3)}.")
    return Source(name, joined)


def _matches(source: Source) -> bool:
    return source.head.startswith(b"PAR1") and min(source.head[4:12], default=32) < 32


PARQUET = Format(("parquet",), _matches, _read)


def write_parquet(data: Dataset, file: IO[bytes]) -> None:
    pq.write_table(new_arrow_table(data), file)
