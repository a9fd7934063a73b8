"""Turn a table's numeric and categorical columns into features.

No feature, and no linear combination of features, may be nearly constant. An eraser subtracts a
multiple of the concept's score from every column. If a column held the same value in nearly all
rows, a probe could read that score back from it.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from erasure.dataset.encoding import (
    MISSING,
    OTHER,
    Categories,
    Number,
    Relation,
    TableEncoding,
    as_categories,
)
from erasure.errors import Advice, InputError, counted, listed, quoted
from erasure.io.contents import Contents
from erasure.io.labels.keys import is_identifier
from erasure.io.options import EraserSchema
from erasure.io.reading import Reading
from erasure.io.tables.cells import ID_NAME, label_column, matches, parse_numbers, without_unit
from erasure.utils.limits import MAX_OBVIOUS_CLASSES

_LEAST_SHARE, _LEAST_ROWS = 0.025, 30
# A relation with at least this many exceptions is harmless, because the probes' training rows will
# include some of them.
_ENOUGH_EXCEPTIONS = 150
# A direction whose variance lies between these two is nearly, but not exactly, constant.
_ZERO_VARIANCE, _LOW_VARIANCE = 1e-10, 0.02
_MOST_FEATURES = 2000


def _min_count(rows: int) -> float:
    """Return the number of rows that a value must occur in to count as common."""
    return max(_LEAST_SHARE * rows, min(_LEAST_ROWS, rows / 10))


def _number(name: str, column: pd.Series) -> Number | None:
    """Return the encoding of a numeric column, or None if the column is nearly constant."""
    numbers, least = column[np.isfinite(column)].astype(float), _min_count(len(column))
    if numbers.empty or len(numbers) - numbers.value_counts().max() < least:
        return None
    missing = len(column) - len(numbers)
    return Number(name, float(numbers.mean()), float(numbers.std(ddof=0)), missing >= least)


def _categories(name: str, column: pd.Series) -> Categories | None:
    """Return the encoding of a categorical column, or None if too few categories are common."""
    counts, least = as_categories(column).value_counts().sort_index(), _min_count(len(column))
    common, rare = counts[counts >= least], counts[counts < least].sum()
    levels = tuple(common.index.drop(OTHER, errors="ignore"))
    if rare >= least or OTHER in common:
        return Categories(name, (*levels, OTHER), OTHER) if levels else None
    if len(levels) < 2:
        return None
    return Categories(name, levels, common.idxmin() if rare else common.idxmax(), bool(rare))


def _near_relations(encoding: TableEncoding, table: pd.DataFrame) -> Iterator[Relation]:
    """Yield the linear combinations of features that are constant in all but a few rows."""
    vectors = encoding.vectors(table, [])
    centre = vectors.mean(axis=0)
    vectors -= centre
    variances, directions = np.linalg.eigh(vectors.T @ vectors / len(vectors))
    for direction in directions.T[(variances > _ZERO_VARIANCE) & (variances < _LOW_VARIANCE)]:
        squares = np.square(vectors @ direction)
        effective_exceptions = squares.sum() ** 2 / np.square(squares).sum()
        if effective_exceptions < min(_ENOUGH_EXCEPTIONS, _min_count(len(table))):
            yield Relation(tuple(direction.tolist()), float(centre @ direction))


def choose_features(
    table: pd.DataFrame, codes: list[str], width: int | None, notes: list[str]
) -> TableEncoding:
    """Choose how to encode each column of the table, and drop those that hardly vary.

    `codes` names the numeric columns whose values stand for categories. `width` is the number of
    columns in a file without a header, or None if the file has a header.
    """
    parts: dict[str, Number | Categories | None] = {}
    for name in table:
        is_number = table[name].dtype.kind in "iuf" and name not in codes
        parts[name] = (_number if is_number else _categories)(name, table[name])
    dropped = tuple(name for name, part in parts.items() if part is None)
    usable = tuple(part for part in parts.values() if part is not None)
    encoding = TableEncoding(usable, dropped, width)
    names = np.array(encoding.names)
    if not 1 < len(names) <= min(_MOST_FEATURES, len(table) / 4):
        return encoding
    relations = tuple(_near_relations(encoding, table))
    for weights in (np.abs(relation.weights) for relation in relations):
        heaviest = np.argsort(-weights)[: max(2, (weights > 0.3 * weights.max()).sum())]
        notes.append(
            f"{listed(list(names[heaviest]), 4)} determine each other in all but a few rows. "
            "Those rows were adjusted to follow the same rule. Otherwise a probe could read the "
            "concept from these columns after erasure."
        )
    return replace(encoding, relations=relations)


_PROSE_WORDS, _STRAY_SHARE = 6, 0.02
_SERIAL_NAME = re.compile(
    r"(?i:(?:.*[_ .-])?(?:number|no|nr|num|code|ref|#|ssn|mrn|phone|account|customer|patient|user|"
    r"subject|respondent|employee|student|member|record|case|order|invoice|serial)\.?)"
    r"|.*[a-z](?:Number|No|Nr|Code)|(?i:(?:user|cust(?:omer)?|emp|[psu])id)"
)


def _has_few_values(column: pd.Series) -> bool:
    return bool(column.nunique() <= min(MAX_OBVIOUS_CLASSES, column.count() / 2))


def _with_amounts(table: pd.DataFrame, names: list[str], decimal: str) -> pd.DataFrame:
    """Return a copy of the table in which amounts with a unit are parsed as numbers.

    Only the columns in `names` are parsed. A column that is not a feature keeps its unit.
    """
    table = table.copy(deep=False)
    for name in (name for name in names if pd.api.types.is_string_dtype(table[name].dtype)):
        cells = pa.array(table[name].fillna("").tolist(), pa.large_string())
        if matches(cells, r"\d*").all():
            continue
        if bare := without_unit(cells, decimal):
            table[name] = label_column(name, bare, parse_numbers(bare), []).set_axis(table.index)
    return table


def _are_serial_numbers(name: str, numbers: pd.Series) -> bool:
    """Return True if a column of integers looks like row identifiers, and not measurements."""
    count, span = len(numbers), float(np.ptp(numbers)) + 1
    if _SERIAL_NAME.fullmatch(name) and 4 * numbers.nunique() > count:
        return True
    if not numbers.is_unique or count < 5:
        return False
    # This many real measurements in this range would be expected to have about ten repeats.
    is_dense = span == count or count**2 > 20 * span
    is_in_order = count > MAX_OBVIOUS_CLASSES and numbers.is_monotonic_increasing
    has_one_length = (
        numbers.min() >= 1e5 and len({len(f"{n:.0f}") for n in (numbers.min(), numbers.max())}) == 1
    )
    # Random codes spread evenly over their span, while measurements cluster.
    evenly = np.linspace(numbers.min(), numbers.max(), count)
    is_even = np.abs(np.sort(numbers) - evenly).max() < 2 * span / np.sqrt(count)
    return bool(is_dense or is_in_order or (has_one_length and is_even and count >= 100))


def _is_id_or_text(name: str, column: pd.Series, has_header: bool) -> bool:
    """Return True if a column holds identifiers or free text, which make no useful features."""
    if _has_few_values(column):
        return False
    present, distinct = column.dropna(), column.nunique()
    if not pd.api.types.is_numeric_dtype(column):
        is_prose = present[:1000].str.count(" ").mean() + 1 >= _PROSE_WORDS
        return bool(2 * distinct > len(present) or is_prose or ID_NAME.fullmatch(name))
    if present.dtype == bool or (present % 1 != 0).any():
        return False
    is_numbering = _are_serial_numbers(name, present)
    is_measure = name.lower().endswith("index") and distinct < len(present)
    return bool(is_numbering or (has_header and is_identifier(name) and not is_measure))


def _refuse_stray_text(name: str, column: pd.Series) -> None:
    """Raise an error if a column of numbers also holds a few cells of text.

    One stray word would otherwise make the column be read as categories or as free text.
    """
    if pd.api.types.is_numeric_dtype(column) or column.nunique() <= MAX_OBVIOUS_CLASSES:
        return
    present = column[as_categories(column) != MISSING]
    others = present[~np.isfinite(pd.to_numeric(present.str.replace(",", "."), errors="coerce"))]
    if 0 < len(others) <= _STRAY_SHARE * len(present):
        raise InputError(
            f"{quoted(name)} holds numbers, and also {listed(list(others.unique()), 3)}. Correct "
            "or empty those cells, or mark the column as a label so that it is not a feature.",
            label_columns=None,
        )


def _new_encoding(contents: Contents, reading: Reading) -> TableEncoding:
    """Choose the feature columns and their encoding, and add notes that describe the choice."""
    assert contents.layout is not None
    layout, table = contents.layout, contents.columns
    offered = [name for name in layout.vector_columns if name in table]
    varied = [name for name in offered if not _has_few_values(table[name])]
    table = _with_amounts(table, varied, layout.decimal)
    for name in offered:
        if not is_identifier(name):
            _refuse_stray_text(name, table[name])
    skipped = [name for name in offered if _is_id_or_text(name, table[name], layout.has_header)]
    for name in reading.options.feature_columns:
        if name not in layout.columns:
            raise InputError(
                f"There is no column {quoted(name)} to make features of. Choose from "
                f"{listed(layout.columns, 20)}.",
                feature_columns=None,
            )
    skipped = [name for name in skipped if name not in reading.options.feature_columns]
    chosen = [name for name in offered if name not in skipped]
    # A column with a name such as job_id and few distinct values holds category codes.
    codes = [n for n in chosen if ID_NAME.fullmatch(n) and not n.lower().endswith("index")]
    codes = [name for name in codes if _has_few_values(table[name])]
    width = None if layout.has_header else len(layout.columns)
    encoding = choose_features(table[chosen], codes, width, reading.notes)
    if len(encoding.names) < 2:
        raise InputError(
            "The table has too few features to erase from. Without labels, ids, free text and "
            f"columns that hardly vary, it has {listed(encoding.columns) or 'nothing'} left. Add "
            "more columns."
        )
    categories = sum(isinstance(part, Categories) for part in encoding.parts)
    reading.notes.append(
        f"Made {len(encoding.names):,} features of {counted(len(encoding.parts), 'column')}: "
        f"{len(encoding.parts) - categories} numeric and {categories} categorical. Each numeric "
        "column is scaled to a mean of 0 and a standard deviation of 1. Each category gets a "
        "feature of its own."
    )
    if skipped:
        note = (
            f"Kept {listed(skipped, 20)} out of the features, because the values look like ids or "
            "free text. To use such a column anyway, name it as a feature."
        )
        reading.notes.append(Advice(note, feature_columns=None))
    return encoding


def _check_columns_match(contents: Contents, schema: EraserSchema, encoding: TableEncoding) -> None:
    """Raise an error unless the table has the columns that the saved eraser was fitted on."""
    assert contents.layout is not None
    if missing := [name for name in encoding.columns if name not in contents.columns]:
        raise InputError(
            f"{schema.name} needs the columns that it was fitted on, and this table lacks "
            f"{listed(missing, 20)}. It has {listed(list(contents.columns), 20)}. Rename or "
            "add them."
        )
    width = len(contents.layout.columns)
    if encoding.width and width != encoding.width:
        raise InputError(
            f"{schema.name} was fitted on a table of {encoding.width} columns without a header, "
            f"and this one has {width}. Give it the same columns in the same places."
        )


def encoded_table(contents: Contents, reading: Reading) -> Contents:
    """Return the contents with the table's feature columns turned into vectors.

    If the table is read for a saved eraser that has an encoding, that encoding is reused.
    """
    assert contents.layout is not None
    schema, reading.menus.whole_table = reading.options.eraser_schema, contents.columns
    if schema and schema.encoding:
        encoding = schema.encoding
        _check_columns_match(contents, schema, encoding)
        for name in set(encoding.columns) & set(reading.chosen.label_columns):
            raise InputError(
                f"{quoted(name)} is one of the features of {schema.name}, so it cannot be a label "
                "too. Choose another column."
            )
        reading.notes.append(
            f"Encoded {counted(len(encoding.parts), 'column')} in the same way as for "
            f"{schema.name}."
        )
    else:
        encoding = _new_encoding(contents, reading)
    measures = [part.column for part in encoding.parts if not isinstance(part, Categories)]
    table = _with_amounts(contents.columns, measures, contents.layout.decimal)
    vectors = encoding.vectors(table, reading.notes, is_new=reading.chosen.follows_eraser)
    label_columns = reading.chosen.label_columns
    if dropped := [n for n in encoding.dropped if n in contents.columns and n not in label_columns]:
        reading.notes.append(
            f"Left {listed(dropped, 20)} out altogether. In such a column nearly all rows share "
            "one value, or all values are rare. Erasure would write the concept into it, where a "
            "probe could read it."
        )
    used = (*encoding.columns, *dropped)
    carried = {name: cells for name, cells in contents.original.cells.items() if name not in used}
    return replace(
        contents,
        vectors=vectors,
        columns=contents.columns.drop(columns=list(used)),
        original=replace(contents.original, cells=carried),
        dimension_names=encoding.names,
        layout=replace(contents.layout, vector_columns=used, encoding=encoding),
    )
