"""Make features of a table's numbers and categories.

None of them, and no sum of them, may be nearly constant. An edit writes the removed score into
every column, and where one holds the same value in nearly all rows, a probe reads the score back.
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
_ENOUGH = 150  # exceptions to a relation, for a probe's rows to have their share of them
_EXACT, _QUIET = 1e-10, 0.02  # a direction's variance
_MOST_FEATURES = 2000


def _least(rows: int) -> float:
    return max(_LEAST_SHARE * rows, min(_LEAST_ROWS, rows / 10))


def _number(name: str, column: pd.Series) -> Number | None:
    numbers, least = column[np.isfinite(column)].astype(float), _least(len(column))
    if numbers.empty or len(numbers) - numbers.value_counts().max() < least:
        return None
    missing = len(column) - len(numbers)
    return Number(name, float(numbers.mean()), float(numbers.std(ddof=0)), missing >= least)


def _categories(name: str, column: pd.Series) -> Categories | None:
    counts, least = as_categories(column).value_counts().sort_index(), _least(len(column))
    common, rare = counts[counts >= least], counts[counts < least].sum()
    kept = tuple(common.index.drop(OTHER, errors="ignore"))
    if rare >= least or OTHER in common:
        return Categories(name, (*kept, OTHER), OTHER) if kept else None
    if len(kept) < 2:
        return None
    return Categories(name, kept, common.idxmin() if rare else common.idxmax(), bool(rare))


def _near_relations(encoding: TableEncoding, table: pd.DataFrame) -> Iterator[Relation]:
    """Sums of features that hold one value in all but a few rows."""
    vectors = encoding.vectors(table, [])
    vectors -= (centre := vectors.mean(axis=0))
    variances, directions = np.linalg.eigh(vectors.T @ vectors / len(vectors))
    for direction in directions.T[(variances > _EXACT) & (variances < _QUIET)]:
        squares = np.square(vectors @ direction)
        if squares.sum() ** 2 / np.square(squares).sum() < min(_ENOUGH, _least(len(table))):
            yield Relation(tuple(direction.tolist()), float(centre @ direction))


def choose_features(
    table: pd.DataFrame, codes: list[str], width: int | None, notes: list[str]
) -> TableEncoding:
    """`codes` names columns of numbers that stand for categories."""
    parts: dict[str, Number | Categories | None] = {}
    for name in table:
        is_number = table[name].dtype.kind in "iuf" and name not in codes
        parts[name] = (_number if is_number else _categories)(name, table[name])
    dropped = tuple(name for name, part in parts.items() if part is None)
    encoding = TableEncoding(tuple(filter(None, parts.values())), dropped, width)
    names = np.array(encoding.names)
    if not 1 < len(names) <= min(_MOST_FEATURES, len(table) / 4):
        return encoding
    relations = tuple(_near_relations(encoding, table))
    for weights in (np.abs(relation.weights) for relation in relations):
        heaviest = np.argsort(-weights)[: max(2, (weights > 0.3 * weights.max()).sum())]
        notes.append(
            f"{listed(list(names[heaviest]), 4)} determine each other in all but a few rows, "
            "which were brought into line. A probe would read the concept there."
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
    """Amounts are numbers only as features. A column that passes through keeps its unit."""
    table = table.copy(deep=False)
    for name in (name for name in names if pd.api.types.is_string_dtype(table[name].dtype)):
        cells = pa.array(table[name].fillna("").tolist(), pa.large_string())
        if not matches(cells, r"\d*").all() and (bare := without_unit(cells, decimal)):
            table[name] = label_column(name, bare, parse_numbers(bare), []).set_axis(table.index)
    return table


def _are_serial_numbers(name: str, numbers: pd.Series) -> bool:
    """Say whether whole numbers name their rows, where a measure would describe them."""
    count, span = len(numbers), float(np.ptp(numbers)) + 1
    if _SERIAL_NAME.fullmatch(name) and 4 * numbers.nunique() > count:
        return True
    if not numbers.is_unique or count < 5:
        return False
    # So many measurements within this span would have repeated one another about ten times.
    is_dense = span == count or count**2 > 20 * span
    is_in_order = count > MAX_OBVIOUS_CLASSES and numbers.is_monotonic_increasing
    has_one_length = (
        numbers.min() >= 1e5 and len({len(f"{n:.0f}") for n in (numbers.min(), numbers.max())}) == 1
    )
    # Random codes spread evenly over their span, and measures crowd somewhere.
    evenly = np.linspace(numbers.min(), numbers.max(), count)
    is_even = np.abs(np.sort(numbers) - evenly).max() < 2 * span / np.sqrt(count)
    return bool(is_dense or is_in_order or (has_one_length and is_even and count >= 100))


def _is_id_or_text(name: str, column: pd.Series, has_header: bool) -> bool:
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


def _refuse_spoilt_numbers(name: str, column: pd.Series) -> None:
    """One stray word would turn a measure into categories, or into free text."""
    if pd.api.types.is_numeric_dtype(column) or column.nunique() <= MAX_OBVIOUS_CLASSES:
        return
    present = column[as_categories(column) != MISSING]
    others = present[~np.isfinite(pd.to_numeric(present.str.replace(",", "."), errors="coerce"))]
    if 0 < len(others) <= _STRAY_SHARE * len(present):
        raise InputError(
            f"{quoted(name)} holds numbers, and also {listed(list(others.unique()), 3)}. Correct "
            "that or leave those cells empty, or keep the column out.",
            label_columns=None,
        )


def _new_encoding(contents: Contents, reading: Reading) -> TableEncoding:
    assert contents.layout is not None
    layout, table = contents.layout, contents.columns
    offered = [name for name in layout.vector_columns if name in table]
    varied = [name for name in offered if not _has_few_values(table[name])]
    table = _with_amounts(table, varied, layout.decimal)
    for name in offered:
        if not is_identifier(name):
            _refuse_spoilt_numbers(name, table[name])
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
    # Few values under a name such as job_id are codes.
    codes = [n for n in chosen if ID_NAME.fullmatch(n) and not n.lower().endswith("index")]
    codes = [name for name in codes if _has_few_values(table[name])]
    width = None if layout.has_header else len(layout.columns)
    encoding = choose_features(table[chosen], codes, width, reading.notes)
    if len(encoding.names) < 2:
        raise InputError(
            "Once labels, ids, free text and columns that hardly vary are kept out, only "
            f"{listed(encoding.columns) or 'nothing'} is left to erase from. Add more columns."
        )
    categories = sum(isinstance(part, Categories) for part in encoding.parts)
    reading.notes.append(
        f"Made {len(encoding.names):,} features of {counted(len(encoding.parts), 'column')}: "
        f"{len(encoding.parts) - categories} of numbers, each scaled to a mean of 0 and a spread "
        f"of 1, and {categories} of categories, with a column for each category."
    )
    if skipped:
        note = f"Kept {listed(skipped, 20)} out, as ids or free text. Name any that is a feature."
        reading.notes.append(Advice(note, feature_columns=None))
    return encoding


def _check_fits(contents: Contents, fitted: EraserSchema, encoding: TableEncoding) -> None:
    assert contents.layout is not None
    if lacking := [name for name in encoding.columns if name not in contents.columns]:
        raise InputError(
            f"{fitted.name} needs the columns that it was fitted on, and this table lacks "
            f"{listed(lacking, 20)}. It has {listed(list(contents.columns), 20)}. Rename or "
            "add them."
        )
    if (width := len(contents.layout.columns)) != (encoding.width or width):
        raise InputError(
            f"{fitted.name} was fitted on a table of {encoding.width} columns without a header, "
            f"and this one has {width}. Give it the same columns in the same places."
        )


def encoded_table(contents: Contents, reading: Reading) -> Contents:
    assert contents.layout is not None
    fitted, reading.menus.whole_table = reading.options.eraser_schema, contents.columns
    if fitted and (encoding := fitted.encoding):
        _check_fits(contents, fitted, encoding)
        for name in set(encoding.columns) & set(reading.chosen.label_columns):
            raise InputError(
                f"{quoted(name)} is one of the features of {fitted.name}, so it cannot be a label "
                "too. Choose another column."
            )
        reading.notes.append(
            f"Encoded {counted(len(encoding.parts), 'column')} as for {fitted.name}."
        )
    else:
        encoding = _new_encoding(contents, reading)
    measures = [part.column for part in encoding.parts if not isinstance(part, Categories)]
    table = _with_amounts(contents.columns, measures, contents.layout.decimal)
    vectors = encoding.vectors(table, reading.notes, is_new=reading.chosen.follows_eraser)
    kept = reading.chosen.label_columns
    if dropped := [n for n in encoding.dropped if n in contents.columns and n not in kept]:
        reading.notes.append(
            f"Left {listed(dropped, 20)} out altogether. Nearly all rows share one value there, "
            "or have rare ones, and an edit would write the concept into such a column."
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
