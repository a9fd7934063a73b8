"""Choose a table's features so that none, and no sum of them, is nearly constant.

An edit writes the removed score into every column. Where a column, or a sum of columns, holds one
value in nearly all rows, a probe reads the score back from there.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from erasure.dataset.encoding import (
    OTHER,
    Categories,
    Number,
    Relation,
    TableEncoding,
    as_categories,
)
from erasure.errors import listed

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
