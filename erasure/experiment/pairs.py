"""The pairs of rows that Pair PCA is fitted on."""

import numpy as np

from erasure.dataset import Dataset
from erasure.errors import InputError, quoted
from erasure.experiment.question import Question
from erasure.io.demos import DEMOS
from erasure.metrics.words.concepts import sides_by_pairs
from erasure.metrics.words.vocabulary import Vocabulary
from erasure.utils.arrays import Array


def pairs_among(data: Dataset, question: Question, rows: Array) -> Array:
    """Row numbers, (m, 2). Typed pairs count wherever they lie, since they made the labels."""
    typed, demo = data.origin.defined.get(question.concepts[0]), DEMOS.get(data.name)
    # A demo's own pairs belong to its own concept.
    if typed and question.pairs in (None, demo and demo.pairs):
        if "pair" not in typed:
            raise InputError(
                "Pair PCA needs pairs of words, and two lists have none. Define the concept by "
                "pairs, or choose another method.",
                pair=None,
            )
        return np.array(sides_by_pairs(Vocabulary(data), typed["pair"], typed["per_side"]).pairs)
    if not (column := question.pairs or question.group):
        raise InputError(
            "Pair PCA needs pairs of rows, such as he and she. Choose a column in which the two "
            "rows of a pair share a value.",
            pairs=None,
        )
    values = data.column(column).iloc[rows]
    pairs = [both for both in values.groupby(values).indices.values() if len(both) == 2]
    if not pairs:
        raise InputError(
            f"No value of {quoted(column)} is shared by exactly two fit rows, so there are no "
            "pairs. Choose another column, or add pairs."
        )
    return np.asarray(rows[np.array(pairs)])
