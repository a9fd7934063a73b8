"""Columns that reach the erased table untouched, and give the concept away there."""

from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.feature_extraction import FeatureHasher

from erasure.dataset.concept import Concept
from erasure.dataset.split import Split
from erasure.errors import listed, quoted
from erasure.metrics.scores import score
from erasure.metrics.warning import AuditWarning
from erasure.utils.arrays import Array, sampled_rows
from erasure.utils.limits import MAX_OBVIOUS_CLASSES

_MOST_ROWS, _MOST_WORDS, _FEATURES, _BINS = 20_000, 50, 1 << 15, 12
_PRIOR_ROWS = 5
_LEAST_LIFT = 0.05  # with many rows, far less than this is still significant


def _tokens(column: pd.Series) -> list[list[str]]:
    """A category, a number's range, or a text's words."""
    if pd.api.types.is_numeric_dtype(column) and column.nunique() > MAX_OBVIOUS_CLASSES:
        column = np.ceil(column.rank(pct=True) * _BINS)
    text = column.astype("str").fillna("")
    if 4 * text.nunique() <= len(text):
        return [[cell] for cell in text]
    return [words[:_MOST_WORDS] for words in text.str.lower().str.findall(r"\w+")]


def _predictions(column: pd.Series, targets: Array, is_train: Array) -> Array:
    """Each token pulls towards the average of the training rows that have it."""
    seen = FeatureHasher(_FEATURES, input_type="string", alternate_sign=False)
    features = seen.transform(_tokens(column)).sign()
    train, centred = features[is_train], targets[is_train] - targets[is_train].mean(axis=0)
    pulls = (train.T @ centred) / (np.asarray(train.sum(axis=0)).T + _PRIOR_ROWS)
    return np.asarray(targets[is_train].mean(axis=0) + features[~is_train] @ pulls)


def passed_through(
    columns: pd.DataFrame, concept: Concept, split: Split, can_encode: bool
) -> tuple[AuditWarning, ...]:
    train, test = split.rows("fit"), np.concatenate([split.rows("probe"), split.rows("test")])
    train, test = (rows[sampled_rows(len(rows), _MOST_ROWS)] for rows in (train, test))
    if not (columns.shape[1] and len(train) and concept.take(test).varies()):
        return ()
    rows = np.concatenate([train, test])
    values, is_train = concept.values[rows, None], np.arange(len(rows)) < len(train)
    targets = values if concept.continuous else 1.0 * (values == np.arange(len(concept.classes)))
    lifts = {}
    for name, column in columns.iloc[rows].items():
        guesses = _predictions(column, targets, is_train)
        found = score(concept.take(test), guesses, split.groups[test], graded=False)
        lift = max(ranking.lift for ranking in found.rankings if ranking.units)
        if replace(found, tries=5 * columns.shape[1]).finds_concept and lift > _LEAST_LIFT:
            lifts[str(name)] = lift
    if not lifts:
        return ()
    names = sorted(lifts, key=lifts.__getitem__, reverse=True)
    best = lifts[names[0]]
    strength = (
        f"a correlation of {best:.2f}" if concept.continuous else f"an AUC of {(1 + best) / 2:.2f}"
    )
    advice = "Erase from all columns (--all-columns), or drop" if can_encode else "Drop"
    text = (
        f"Columns that are not part of the vectors pass into the erased table untouched, and "
        f"these predict {quoted(concept.name)}: {listed(names, len(names))}. From "
        f"{quoted(names[0])} alone it is read with {strength}. {advice} them before you share it."
    )
    return (AuditWarning("passed-through", text, **({"all_columns": True} if can_encode else {})),)
