"""Vectors and their columns as tables: CSV, TSV, xlsx, Parquet, JSON and the Projector's pair."""

import json
import re
import zipfile
from collections.abc import Iterator
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from erasure.dataset import Dataset
from erasure.errors import InputError
from erasure.export.cells import as_cells, csv_bytes
from erasure.export.rendering import NOT_IN_XML
from erasure.export.tables import free_name
from erasure.readers.escaping import TO_PICTURES, escape, unescape
from erasure.readers.parquet_files import ENCODER_KEY
from erasure.readers.typed_table import TypedTable
from erasure.readers.vector_columns import guess_vector_columns

_SHEET_ROWS, _SHEET_COLUMNS, _CELL_CHARACTERS = 1_048_575, 16_384, 32_767


def _reads_back(table: pd.DataFrame, names: list[str]) -> bool:
    if not table.columns.is_unique:
        return False
    columns = [pa.array(column, from_pandas=True) for _, column in table.items()]
    return guess_vector_columns(TypedTable("", list(table.columns), columns)) == names


def _wide(data: Dataset) -> pd.DataFrame:
    """A column a dimension, under the names it came with if those are guessed right again."""

    def under(names: list[str]) -> pd.DataFrame:
        return pd.concat([data.columns, pd.DataFrame(data.vectors, columns=names)], axis=1)

    names = list(data.dimension_names)
    if names and _reads_back(table := under(names), names):
        return table
    prefix = "dim_"
    while any(re.fullmatch(rf"(?i){prefix}\d+", name) for name in data.columns):
        prefix += "_"
    return under([f"{prefix}{i}" for i in range(data.vectors.shape[1])])


def write_csv(data: Dataset, file: IO[bytes]) -> None:
    file.write(csv_bytes(_wide(data)))


def write_tsv(data: Dataset, file: IO[bytes]) -> None:
    file.write(csv_bytes(_wide(data), "\t"))


def _sheet_text(text: str) -> str:
    """A typed cell is never run, so it needs an escape only where reading would change it."""
    if len(text) > _CELL_CHARACTERS or NOT_IN_XML.search(text):
        raise InputError(
            f"A text has control characters or over {_CELL_CHARACTERS:,} characters, which a "
            "spreadsheet cell cannot hold. Choose Parquet or CSV."
        )
    return text if unescape(text.strip()) == text else escape(text)


def write_xlsx(data: Dataset, file: IO[bytes]) -> None:
    import openpyxl
    from openpyxl.cell import WriteOnlyCell

    if (
        len(data.vectors) > _SHEET_ROWS
        or data.vectors.shape[1] > _SHEET_COLUMNS - data.columns.shape[1]
    ):
        raise InputError(
            f"A sheet holds {_SHEET_ROWS:,} rows and {_SHEET_COLUMNS:,} columns, too few for "
            "this data. Choose Parquet or CSV."
        )
    table = as_cells(_wide(data), _sheet_text)
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("Vectors")

    def cell(value: Any) -> Any:
        if not isinstance(value, str):
            return None if pd.isna(value) else value
        typed = WriteOnlyCell(sheet, value)
        typed.data_type = "s"  # or "=1+1" would become a formula
        return typed

    sheet.append([cell(name) for name in table.columns])
    for row in table.itertuples(index=False, name=None):
        sheet.append([cell(value) for value in row])
    book.save(file)


def parquet_table(data: Dataset) -> pa.Table:
    if data.dimension_names:
        table = pa.Table.from_pandas(_wide(data), preserve_index=False)
    else:
        columns = {name: pa.array(c, from_pandas=True) for name, c in data.columns.items()}
        flat = pa.array(np.ascontiguousarray(data.vectors).ravel())
        lists = pa.FixedSizeListArray.from_arrays(flat, data.vectors.shape[1])
        table = pa.table(columns | {free_name("embedding", columns): lists})
    return table.replace_schema_metadata({ENCODER_KEY: data.encoder})


def write_parquet(data: Dataset, file: IO[bytes]) -> None:
    pq.write_table(parquet_table(data), file)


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


def _metadata_text(text: str) -> str:
    text = escape(text).translate(TO_PICTURES)
    return '"' + text.replace('"', '""') + '"' if text.startswith('"') else text


def write_projector(data: Dataset, file: IO[bytes]) -> None:
    """A zip archive of vectors.tsv and metadata.tsv."""
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        with archive.open("vectors.tsv", "w", force_zip64=True) as member:
            vectors = pd.DataFrame(data.vectors)
            vectors.to_csv(member, sep="\t", header=False, index=False, lineterminator="\n")
        if data.columns.shape[1]:
            # With row numbers, the Projector takes a header above one column, and skips no row
            # as blank.
            cells = as_cells(data.columns, _metadata_text).astype("str").fillna("")
            lines = [("", *cells.columns), *cells.itertuples(name=None)]
            text = "".join("\t".join(map(str, line)) + "\n" for line in lines)
            archive.writestr("metadata.tsv", text)
