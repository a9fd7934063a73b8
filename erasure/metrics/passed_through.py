"""Find columns that are copied unchanged into the erased table, and reveal the concept there."""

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
_PRIOR_ROWS = 5
_SIGNIFICANT_Z = 3.5
_LEAST_LIFT = 0.05  # with many rows, far less than this is still significant


def _tokenisations(column: pd.Series) -> Iterator[list[list[str]]]:
    """Yield each row's tokens, once for each way in which a cell can reveal the concept.

    The tokens are the complete value, its numeric size, its place in the alphabet, its words, or
    single characters, such as the last letter of a name.
    """
    text = column.astype("str").fillna("")
    yield [[cell] for cell in text]
    if text.nunique() <= _RANGES[0]:
        return
    is_number = pd.api.types.is_numeric_dtype(column)
    if is_number:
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


def _token_predictions(tokens: list[list[str]], centred: Array) -> Iterator[Array]:
    """Yield two predictions for the test rows, from the mean target of each of their tokens.

    `tokens` lists the training rows first, and `centred` holds their centred targets. The first
    prediction uses every token. The second uses only the significant ones, because the many
    meaningless tokens would hide a faint leak.
    """
    hasher = FeatureHasher(_FEATURES, input_type="string", alternate_sign=False)
    features = hasher.transform(tokens).sign()
    train, test = features[: len(centred)], features[len(centred) :]
    sums, counts = train.T @ centred, np.asarray(train.sum(axis=0)).T
    token_effects = sums / (counts + _PRIOR_ROWS)
    is_significant = sums**2 > _SIGNIFICANT_Z**2 * centred.var(axis=0) * counts * (
        1 - counts / len(centred)
    )
    yield from (
        np.asarray(test @ weights) for weights in (token_effects, token_effects * is_significant)
    )


def _best_ranking(result: Score) -> Ranking:
    """Return the ranking of the class that is most surely above chance."""
    return max((r for r in result.rankings if r.units), key=lambda r: r.lift - 3 * r.error)


def passed_through(
    columns: pd.DataFrame, concept: Concept, split: Split, can_encode: bool
) -> tuple[AuditWarning, ...]:
    """Return a warning if any of the `columns` predicts the concept, and otherwise nothing.

    `can_encode` says whether the user could erase from those columns too, as the warning then
    recommends.
    """
    train, test = split.rows("fit"), np.concatenate([split.rows("probe"), split.rows("test")])
    train, test = (rows[sampled_rows(len(rows), _MOST_ROWS)] for rows in (train, test))
    if not (columns.shape[1] and len(train) and concept.take(test).varies()):
        return ()
    concept = concept.binned(3)
    targets = concept.values[train, None] == np.arange(len(concept.classes))

    def significant_ranking(predictions: Array) -> Ranking | None:
        result = score(concept.take(test), predictions, split.groups[test], graded=False)
        is_found = replace(result, tries=10 * columns.shape[1]).finds_concept
        if is_found and _best_ranking(result).lift > _LEAST_LIFT:
            return _best_ranking(result)
        return None

    predictive: dict[str, Ranking] = {}
    summed_predictions = np.zeros((len(test), targets.shape[1]))
    for name, column in columns.iloc[np.concatenate([train, test])].items():
        candidates = []
        for tokens in _tokenisations(column):
            for predictions in _token_predictions(tokens, targets - targets.mean(axis=0)):
                if ranking := significant_ranking(predictions):
                    candidates.append((ranking, predictions))
        if candidates:
            predictive[str(name)], predictions = max(candidates, key=lambda item: item[0].lift)
            summed_predictions += predictions
    if not predictive:
        return ()
    names = sorted(predictive, key=lambda name: predictive[name].lift, reverse=True)
    best, joint = predictive[names[0]], significant_ranking(summed_predictions)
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
