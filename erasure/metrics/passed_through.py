"""Columns that reach the erased table untouched, and give the concept away there."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.feature_extraction import FeatureHasher

from erasure.dataset.concept import Concept
from erasure.dataset.split import Split
from erasure.errors import listed, quoted
from erasure.metrics.measurements import Score
from erasure.metrics.ranking import MARGIN, Z95, Ranking
from erasure.metrics.scores import score
from erasure.metrics.status import REDUCED
from erasure.metrics.warning import AuditWarning
from erasure.utils.arrays import Array, sampled_rows

_MOST_ROWS, _MOST_WORDS, _MOST_PLACES, _FEATURES = 10_000, 50, 20, 1 << 15
_RANGES = (11, 47)
_PRIOR_ROWS, _SURE = 5, 3.5  # the latter in standard errors
_LEAST_LIFT = 0.05  # with many rows, far less than this is still significant


def _views(column: pd.Series) -> Iterator[list[list[str]]]:
    """Each row's tokens, for each way in which a cell can tell: as a whole, by its size, by its
    place in the alphabet, by its words, or by one character, as a name's ending does."""
    text = column.astype("str").fillna("")
    yield [[cell] for cell in text]
    if text.nunique() <= _RANGES[0]:
        return
    if is_number := pd.api.types.is_numeric_dtype(column):
        orders = [column.astype(float)]
    else:
        digits = text.str.replace(r"[^\d.-]", "", regex=True)
        orders = [text, pd.to_numeric(digits, errors="coerce")]
    for order in orders:
        places = order.rank(pct=True).fillna(-1)
        yield [[f"{count} {place * count // 1}" for count in _RANGES] for place in places]
    if not is_number:
        yield [words[:_MOST_WORDS] for words in text.str.lower().str.findall(r"\w+")]
    if not (is_number and (orders[0] % 1 > 0).any()):
        yield [
            [f"{at} {cell[at]}" for at in range(-min(len(cell), _MOST_PLACES), len(cell[:4]))]
            for cell in text
        ]


def _pulls(tokens: list[list[str]], centred: Array) -> Iterator[Array]:
    """Each token pulls towards the average of the training rows, which come first, that have it.
    Then only the sure ones do, since the many that mean nothing would blur a faint leak."""
    seen = FeatureHasher(_FEATURES, input_type="string", alternate_sign=False)
    features = seen.transform(tokens).sign()
    train, test = features[: len(centred)], features[len(centred) :]
    sums, counts = train.T @ centred, np.asarray(train.sum(axis=0)).T
    pulls = sums / (counts + _PRIOR_ROWS)
    is_sure = sums**2 > _SURE**2 * centred.var(axis=0) * counts * (1 - counts / len(centred))
    yield from (np.asarray(test @ weights) for weights in (pulls, pulls * is_sure))


def _best(found: Score) -> Ranking:
    return max((r for r in found.rankings if r.units), key=lambda r: r.lift - 3 * r.error)


def passed_through(
    columns: pd.DataFrame, concept: Concept, split: Split, can_encode: bool
) -> tuple[AuditWarning, ...]:
    train, test = split.rows("fit"), np.concatenate([split.rows("probe"), split.rows("test")])
    train, test = (rows[sampled_rows(len(rows), _MOST_ROWS)] for rows in (train, test))
    if not (columns.shape[1] and len(train) and concept.take(test).varies()):
        return ()
    concept = concept.binned(3)
    targets = concept.values[train, None] == np.arange(len(concept.classes))

    def read(guesses: Array) -> Ranking | None:
        found = score(concept.take(test), guesses, split.groups[test], graded=False)
        is_found = replace(found, tries=10 * columns.shape[1]).finds_concept
        return _best(found) if is_found and _best(found).lift > _LEAST_LIFT else None

    telling: dict[str, Ranking] = {}
    together = np.zeros((len(test), targets.shape[1]))
    for name, column in columns.iloc[np.concatenate([train, test])].items():
        views = (
            p for tokens in _views(column) for p in _pulls(tokens, targets - targets.mean(axis=0))
        )
        if found := [(ranking, guesses) for guesses in views if (ranking := read(guesses))]:
            telling[str(name)], guesses = max(found, key=lambda item: item[0].lift)
            together += guesses
    if not telling:
        return ()
    names = sorted(telling, key=lambda name: telling[name].lift, reverse=True)
    best, joint = telling[names[0]], read(together)
    strength = (
        f"From {quoted(names[0])} alone, the concept can be predicted with an AUC of "
        f"{(1 + best.lift) / 2:.2f}, where guessing gets 0.50."
    )
    if joint and joint.lift > best.lift + _LEAST_LIFT:
        best = joint
        strength += f" From all of these columns together, the AUC is {(1 + joint.lift) / 2:.2f}."
    advice = "Erase from all columns, or drop" if can_encode else "Drop"
    text = (
        f"These columns still predict {quoted(concept.name)}: {listed(names, len(names))}. They "
        "are not part of the vectors, so they are copied into the erased files unchanged. "
        f"{strength} {advice} these columns before you share the files."
    )
    warning = AuditWarning("passed-through", text)
    warning.remedy = {"all_columns": True} if can_encode else {}
    if best.lift + Z95 * best.error > MARGIN:
        warning.at_best = REDUCED
        warning.reason = (
            "Columns outside the vectors are not erased, and they still give the concept away."
        )
    return (warning,)
