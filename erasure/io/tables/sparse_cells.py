"""Read and write sparse vectors, whose indices and values are in two columns or in one cell."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from erasure.errors import InputError, quoted
from erasure.io.tables.cells import NUMBER, matches
from erasure.io.tables.list_cells import is_list_type, is_text_type, list_items
from erasure.io.tables.table import Table
from erasure.utils.arrays import Array
from erasure.utils.limits import check_values

_VALUES = re.compile(r"(?i)(.*[._])?(?:values?|data)")
_INDICES, _SIZES = ("indices", "indexes", "index", "idx"), ("size", "dim", "dimension", "length")
# Spark prints (size,[indices],[values]), and pgvector {index:value,...}/size, counting from 1.
_SPARK = r"\((\d+), ?\[([\d, ]*)\], ?\[([^\[\]]*)\]\)"
_PAIR = rf"""["']?(\d+)["']? ?: ?({NUMBER})"""
_PAIRS = rf"\{{(?:{_PAIR},? ?)*\}}(?:/\d+)?|(?:{_PAIR}[, ]+)+{_PAIR}"
_RECORD = r"""\{.*["']indices["'] ?: ?\[[\d, ]*\].*["']values["'] ?: ?\[.*\}"""
_SNIFFED_CELLS = 20

Row = tuple[list[int] | None, list[float], int | None]  # indices (None if dense), values, size


@dataclass(frozen=True)
class SparseColumns:
    """The positions of the columns that hold a table's sparse vectors.

    If `indices` is None, each cell of the column `values` holds its own indices.
    """

    values: int
    indices: int | None = None
    size: int | None = None
    kind: int | None = None  # Spark's flag for sparse or dense

    @property
    def companions(self) -> list[int]:
        """The positions of the columns that go with the values: indices, size and type."""
        return [i for i in (self.indices, self.size, self.kind) if i is not None]


def _has_sparse_cells(cells: pa.Array) -> bool:
    if pa.types.is_map(cells.type):
        return bool(pa.types.is_integer(cells.type.key_type)) and bool(
            pa.types.is_floating(cells.type.item_type)
        )
    if not is_text_type(cells.type):
        return False
    sample = cells[:1000].drop_null()
    sample = sample.filter(pc.not_equal(sample, ""))[:_SNIFFED_CELLS]
    is_sparse = matches(sample, f"{_SPARK}|{_PAIRS}|{_RECORD}")
    # Times of day and scores look like pairs too, but have no fractions and no braces.
    is_sure = is_sparse & matches(sample, r"[({].*\d.*|.*\..*")
    return bool(is_sure.any() and (is_sparse | matches(sample, r"\[.*\]")).all())


def _holds_lists(cells: pa.Array) -> bool:
    if is_text_type(cells.type):
        return bool(matches(cells[:_SNIFFED_CELLS], r"(?s)[\[{].*").any())
    return is_list_type(cells.type)


def sparse_columns(table: Table) -> dict[int, SparseColumns]:
    """Find the table's sparse vectors, by the position of the column that holds their values."""
    place = {name.lower(): i for i, name in enumerate(table.names)}
    by_position = {}
    for i in np.flatnonzero(~table.is_numeric).tolist():
        if _has_sparse_cells(table.cells(i)):
            by_position[i] = SparseColumns(i)
        elif match := _VALUES.fullmatch(table.names[i]):
            prefix = (match[1] or "").lower()
            indices, size, kind = (
                next((place[prefix + name] for name in names if prefix + name in place), None)
                for names in (_INDICES, _SIZES, ["type"])
            )
            if indices is None or not all(_holds_lists(table.cells(at)) for at in (i, indices)):
                continue
            # Without a prefix, a column called size or type may well be a label.
            if size is not None and not (prefix and table.is_numeric[size]):
                size = None
            by_position[i] = SparseColumns(i, indices, size, None if size is None else kind)
    return by_position


def _numbers_in(text: str) -> list[float]:
    return [float(number) for number in re.findall(r"[^\s,\[\]]+", text)]


def _parsed(cell: str | list[tuple[int, float]]) -> Row:
    """Parse one cell into its indices (None if it is dense), its values and its size."""
    if not isinstance(cell, str):
        return [index for index, _ in cell], [value for _, value in cell], None
    if spark := re.fullmatch(_SPARK, cell):
        return [int(n) for n in _numbers_in(spark[2])], _numbers_in(spark[3]), int(spark[1])
    if cell.startswith("["):
        return None, _numbers_in(cell), None
    if "indices" in cell:
        record = json.loads(cell.replace("'", '"'))
        return record["indices"], record["values"], record.get("size")
    if not re.fullmatch(_PAIRS, cell):
        raise ValueError(cell)
    pairs, (_, slash, size) = re.findall(_PAIR, cell), cell.rpartition("/")
    indices = [int(index) - bool(slash) for index, _ in pairs]
    return indices, [float(value) for _, value in pairs], int(size) if slash else None


def _lists(cells: pa.Array) -> list[list[float] | None]:
    if not is_text_type(cells.type):
        return list(cells.to_pylist())
    items, lengths = list_items(cells)
    lists = np.split(np.asarray(items.cast(pa.float64())), np.cumsum(lengths)[:-1])
    return [
        part.tolist() if cell else None for part, cell in zip(lists, cells.to_pylist(), strict=True)
    ]


def _rows(table: Table, columns: SparseColumns) -> Iterator[Row | None]:
    """Yield each row's vector, or None for an empty cell."""
    if columns.indices is None:
        for cell in table.cells(columns.values).to_pylist():
            yield None if cell in (None, "") else _parsed(cell)
        return
    sizes = np.full(table.rows, np.nan)
    if columns.size is not None:
        sizes = table.numbers([columns.size])[:, 0]
    lists = (_lists(table.cells(position)) for position in (columns.indices, columns.values))
    for indices, values, size in zip(*lists, sizes, strict=True):
        places = None if indices is None else [int(index) for index in indices]
        yield None if values is None else (places, values, int(size) if size > 0 else None)


def dense_vectors(table: Table, columns: SparseColumns, notes: list[str]) -> tuple[Array, Array]:
    """Return the vectors with their zeros filled in, and which rows have one."""
    name, rows = quoted(table.names[columns.values]), list[Row | None]()
    try:
        rows.extend(_rows(table, columns))
    except (ValueError, TypeError, KeyError, OverflowError) as error:
        raise InputError(
            f"{table.place(len(rows))} has a sparse vector in {name} that cannot be read. Correct "
            "it or drop that row."
        ) from error
    present = [row for row in rows if row]
    sizes = {len(values) if indices is None else size for indices, values, size in present}
    largest = max((max(indices) for indices, _, _ in present if indices), default=0)
    width = max((size for size in sizes if size), default=largest + 1)
    check_values(table.rows, width)
    if sizes == {None}:
        notes.append(
            f"The sparse vectors in {name} do not say how long they are, so they end at the "
            f"largest index and have {width:,} dimensions."
        )
    vectors = np.zeros((table.rows, width))
    for number, row in enumerate(rows):
        if row is None:
            continue
        indices, values, size = row
        places = np.arange(width) if indices is None else np.array(indices, int)
        fits = len(places) == len(values) == len(set(places.tolist())) and size in (None, width)
        if fits and ((places >= 0) & (places < width)).all():
            vectors[number, places] = np.array(values, float)
            if np.isfinite(vectors[number]).all():
                continue
        raise InputError(
            f"{table.place(number)} has a vector in {name} whose indices and values do not "
            f"make a vector of {width:,} finite numbers. Correct it or drop that row."
        )
    return vectors, np.array([row is not None for row in rows])


def spelled_like(cell: str, numbers: list[str]) -> str:
    """Write a dense vector in the notation of the sparse `cell`, listing every index."""
    count, values = len(numbers), ",".join(numbers)
    indices = ",".join(map(str, range(count)))
    if cell.startswith("("):
        return f"({count},[{indices}],[{values}])"
    if cell.startswith("["):
        return f"[{values}]"
    quote = next((mark for mark in "\"'" if mark in cell), "")
    if "indices" in cell:
        record = json.loads(cell.replace("'", '"'))
        record |= {"indices": list(range(count)), "values": [float(n) for n in numbers]}
        return json.dumps(record).replace('"', quote)
    first = int("/" in cell)
    pairs = [f"{quote}{index}{quote}:{number}" for index, number in enumerate(numbers, first)]
    if not cell.startswith("{"):
        return (", " if "," in cell else " ").join(pairs)
    return f"{{{','.join(pairs)}}}/{count}" if first else f"{{{', '.join(pairs)}}}"
