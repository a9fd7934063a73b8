"""Make labels for word vectors, from pairs such as he - she or from two lists of words."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from erasure.dataset import Dataset
from erasure.errors import InputError, listed, quoted
from erasure.metrics.words.space import Vocabulary, typed_words
from erasure.utils.arrays import Array, row_norms

PAPER_PER_SIDE = 7500
_LEAST_PER_SIDE = 4
BY_CONSTRUCTION = (
    "These labels were made from a direction in the vectors, so the two classes are linearly "
    "separable by construction. A probe's high score before erasure therefore proves nothing about "
    "the words' meaning."
)


def usual_per_side(words: int) -> int:
    """Return the default number of words in each class.

    It is the R-LACE paper's number, or an eighth of the vocabulary if the vocabulary is small.
    """
    return PAPER_PER_SIDE if words >= 4 * PAPER_PER_SIDE else max(_LEAST_PER_SIDE, words // 8)


def both_ends(vectors: Array, direction: Array, count: int) -> tuple[Array, Array]:
    """Return the `count` rows with the highest cosine to the direction, and the lowest."""
    order = np.argsort(vectors @ direction / row_norms(vectors), kind="stable")
    return order[::-1][:count], order[:count]


def labels_of_sides(names: Sequence[str], rows: Sequence[Array], count: int) -> pd.Series:
    """Return a column of `count` labels, in which each side's rows have that side's name."""
    labels = np.full(count, None, object)
    for name, members in zip(names, rows, strict=True):
        labels[members] = name
    return pd.Series(labels, dtype="str")


@dataclass(frozen=True, eq=False)
class Sides:
    """The two classes of a concept that is defined by words.

    rows: the rows of each class. For pairs, the words that lean most towards the class come first.
    options: the command-line options that select these rows again.
    pairs: the rows of the word pairs that defined the concept, if any did.
    """

    names: tuple[str, str]
    rows: tuple[Array, Array]
    notes: list[str]
    options: dict[str, Any]
    pairs: tuple[tuple[int, int], ...] = ()

    @property
    def column(self) -> str:
        return "{} - {}".format(*self.names)

    def added_to(self, data: Dataset) -> Dataset:
        """Return the data with these labels as a new column, and with the notes about them."""
        added = {self.column: labels_of_sides(self.names, self.rows, len(data.vectors))}
        origin = replace(data.origin, defined=data.origin.defined | {self.column: self.options})
        if self.pairs:
            origin = replace(origin, model_labelled=(*origin.model_labelled, self.column))
        notes = [
            note
            for note in data.notes
            if note not in self.notes and not self._is_note_about_column(note)
        ]
        return replace(
            data, columns=data.columns.assign(**added), notes=notes + self.notes, origin=origin
        )

    def _is_note_about_column(self, note: str) -> bool:
        return note.startswith(f"{quoted(self.column)} labels")


def _parse_pair(text: str, vocabulary: Vocabulary) -> tuple[int, int]:
    """Return the rows of the two words in a text such as "he,she" or "he - she"."""
    words = typed_words(text.replace(" - ", ","))
    if len(words) == 1 and vocabulary.find(words[0]) is None:
        words = words[0].split("-")
    if len(words) != 2:
        raise InputError(
            f"{quoted(text)} is not a pair of two different words. Write it as he,she."
        )
    return vocabulary.row(words[0]), vocabulary.row(words[1])


def sides_by_pairs(vocabulary: Vocabulary, typed: list[str], per_side: int | None) -> Sides:
    """Label the words whose cosine with the pairs' mean difference is highest, and lowest.

    `per_side` is the number of words in each class, or None for the default.
    """
    vectors, words = vocabulary.vectors, vocabulary.words
    pairs = tuple(dict.fromkeys(_parse_pair(text, vocabulary) for text in typed))
    if not pairs:
        raise InputError("There is no pair yet. Type one, such as he,she.")
    count = usual_per_side(len(words)) if per_side is None else per_side
    if not _LEAST_PER_SIDE <= count <= len(words) // 2:
        raise InputError(
            f"Cannot take {count:,} words for each side from a vocabulary of {len(words):,} words. "
            f"Choose a number from {_LEAST_PER_SIDE} to {len(words) // 2:,}."
        )
    direction = np.sum([vectors[first] - vectors[second] for first, second in pairs], axis=0)
    if not np.any(direction):
        raise InputError(
            "The pairs cancel out, so they give no direction. Put the same side first in each "
            "pair, as in he,she and man,woman."
        )
    names = words[pairs[0][0]], words[pairs[0][1]]
    spelled = [f"{words[first]},{words[second]}" for first, second in pairs]
    sides = Sides(
        names, both_ends(vectors, direction, count), [], {"pair": spelled, "per_side": count}, pairs
    )
    note = (
        f"{quoted(sides.column)} labels the {count:,} words that lean most towards "
        f"{quoted(names[0])}, and the {count:,} that lean most towards {quoted(names[1])}."
    )
    return replace(sides, notes=[note, BY_CONSTRUCTION])


def sides_by_lists(vocabulary: Vocabulary, typed: list[str]) -> Sides:
    """Label the words of two typed lists, with one class for each list."""
    if len(typed) != 2:
        raise InputError(
            f"A concept needs two lists of words, not {len(typed)}. Give two.", list=None
        )
    lists = [typed_words(text) for text in typed]
    (first, unknown_first), (second, unknown_second) = map(vocabulary.rows, lists)
    if both := [vocabulary.words[row] for row in sorted(set(first) & set(second))]:
        raise InputError(f"Both lists have {listed(both)}. Keep each word in one list only.")
    unknown = unknown_first + unknown_second
    missing = f" There is no vector for {listed(unknown)}." if unknown else ""
    if min(len(first), len(second)) < _LEAST_PER_SIDE:
        raise InputError(
            f"The lists have {len(first)} and {len(second)} known words; each needs at least "
            f"{_LEAST_PER_SIDE}, and dozens are better.{missing}"
        )
    names = vocabulary.words[first[0]], vocabulary.words[second[0]]
    options = {"list": [",".join(words) for words in lists]}
    sides = Sides(names, (np.array(first), np.array(second)), [], options)
    note = f"{quoted(sides.column)} labels two lists, of {len(first):,} and {len(second):,} words."
    return replace(sides, notes=[note + missing])
