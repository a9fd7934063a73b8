"""Find a word's row, and search the vectors before and after erasure without an erased copy.

An erased vector is x - codes(x) @ left.T. Its dot product with any vector therefore follows from
the original's dot product and from a few numbers for each word, the codes. For an eraser that is
not a projection, the codes are the complete edit.
"""

import difflib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from erasure.dataset import Dataset, row_captions
from erasure.eraser import Eraser
from erasure.eraser.base import BaseEraser
from erasure.errors import InputError, listed, quoted
from erasure.utils.arrays import Array, row_chunks, row_norms

_WORD_COLUMNS = ("word", "words", "token", "term")
_SNIFFED_ROWS = 1000
_SUGGESTED_FROM = 100_000  # word vectors list the commonest words first


def word_column(data: Dataset) -> str | None:
    """Return the name of the column that holds the words, or None if there is none.

    It is a column called `word` or similar, or else a column of single words that rarely repeat.
    """
    for name, column in data.columns.items():
        if name.lower() in _WORD_COLUMNS and not pd.api.types.is_numeric_dtype(column):
            return str(name)
    captions = row_captions(data)
    if captions is None:
        return None
    sample = captions[:_SNIFFED_ROWS].dropna().astype("str")
    is_word = sample.map(str.isalpha).astype(bool)
    return str(captions.name) if is_word.mean() > 0.7 < sample.nunique() / len(sample) else None


def typed_words(text: str) -> list[str]:
    """Split a text into distinct words: at commas, semicolons or lines, or else at spaces."""
    parts = re.split(r"[,;\n]", text) if re.search(r"[,;\n]", text.strip()) else text.split()
    words = (part.strip() for part in parts)
    return list(dict.fromkeys(word for word in words if word))


class Vocabulary:
    """Looks up the rows of words in a data set of word vectors."""

    def __init__(self, data: Dataset) -> None:
        column = word_column(data)
        if column is None:
            raise InputError(
                f"{data.name} has no column of words. Open word vectors, or name that column "
                "'word'."
            )
        self.vectors = data.vectors
        self.words: list[str] = data.columns[column].astype("str").fillna("").tolist()
        # Backwards, so that a repeated word keeps its first row.
        self._rows = dict(zip(self.words[::-1], range(len(self.words))[::-1], strict=True))

    def find(self, word: str) -> int | None:
        """Return the word's row, also trying other capitalisations, or None if it is unknown."""
        spellings = (word, word.lower(), word.capitalize(), word.replace(" ", "_"))
        return next((self._rows[s] for s in spellings if s and s in self._rows), None)

    def rows(self, words: Iterable[str]) -> tuple[list[int], list[str]]:
        """Return the rows of the known words, and the list of the unknown words."""
        row_of_word = {word: self.find(word) for word in words}
        rows = dict.fromkeys(row for row in row_of_word.values() if row is not None)
        return list(rows), [word for word, row in row_of_word.items() if row is None]

    def suggestions(self, word: str) -> list[str]:
        """Return known words that are spelled like this one."""
        word = word.lower()[:50]
        alike = [w for w in self.words[:_SUGGESTED_FROM] if abs(len(w) - len(word)) <= 2]
        return difflib.get_close_matches(word, alike, 5, 0.7) or difflib.get_close_matches(
            word, alike[:20_000], 3, 0.4
        )

    def row(self, word: str) -> int:
        """Return the word's row. If it is unknown, raise InputError with suggestions."""
        row = self.find(word)
        if row is not None:
            return row
        close = self.suggestions(word)
        advice = f"Did you mean {listed(close)}?" if close else "Try a commoner word."
        raise InputError(f"There is no vector for {quoted(word)}. {advice}")


Ranking = list[tuple[int, float]]


@dataclass(frozen=True)
class Rankings:
    """Pairs of a row and its cosine similarity, the nearest first, before and after erasure."""

    before: Ranking
    after: Ranking


def _top(scores: Array, count: int, without: list[int]) -> Ranking:
    """Return the `count` best rows and their scores, leaving out the rows in `without`."""
    scores[without] = -np.inf
    count = min(count, len(scores) - len(set(without)))
    if count < 1:
        return []
    # The top scores of a sample are a lower bound for the true top, which leaves few rows to sort.
    sample = scores[:: max(1, len(scores) // (400 * count))]
    rows = np.flatnonzero(scores >= np.partition(sample, -count)[-count])
    rows = rows[np.argsort(-scores[rows], kind="stable")[:count]]
    return [(int(row), float(scores[row])) for row in rows]


class Space:
    """Searches word vectors by cosine similarity, before and after one eraser."""

    def __init__(self, vectors: Array, eraser: BaseEraser) -> None:
        self._vectors, self._eraser = vectors, eraser
        self._left = eraser.left if isinstance(eraser, Eraser) else None
        shape = len(vectors), vectors.shape[1] if self._left is None else eraser.rank
        self._codes = np.empty(shape, vectors.dtype)
        self._norms, self._erased_norms, self._edits = np.empty((3, len(vectors)), vectors.dtype)
        for rows in row_chunks(*vectors.shape):
            chunk = vectors[rows].astype(float)
            if isinstance(eraser, Eraser):
                self._codes[rows] = codes = (chunk - eraser.mean) @ eraser.right.T
                edit = np.dot(codes, eraser.left.T)
            else:
                self._codes[rows] = edit = chunk - eraser(chunk)
            self._norms[rows], self._erased_norms[rows] = row_norms(chunk), row_norms(chunk - edit)
            self._edits[rows] = np.linalg.norm(edit, axis=1)

    def _erased_cosines(self, products: Array, query: Array) -> Array:
        """Return the cosine of every erased vector with `query`.

        `products` holds the original vectors' dot products with `query`, and is overwritten.
        """
        along = query if self._left is None else query @ self._left
        products -= np.dot(self._codes, along.astype(products.dtype))
        products /= self._erased_norms
        products /= np.linalg.norm(query) or 1
        return products

    @cached_property
    def _along_left(self) -> Array:
        left = self._left
        return self._vectors if left is None else self._vectors @ left.astype(self._vectors.dtype)

    def neighbours(self, row: int, count: int = 10) -> Rankings:
        """Return a row's nearest neighbours before and after erasure, in one pass over the data."""
        products = self._vectors @ self._vectors[row]
        before = _top(products / (self._norms * self._norms[row]), count, [row])
        products -= np.dot(self._along_left, self._codes[row])
        after = self._erased_cosines(products, self._eraser(self._vectors[row]))
        return Rankings(before, _top(after, count, [row]))

    def analogy(self, a: int, b: int, c: int, count: int = 5, *, strict: bool = True) -> Rankings:
        """Rank the answers to "a is to b as c is to what?". If `strict`, exclude a, b and c."""
        rows, signs = [a, b, c], np.array([-1, 1, 1], self._vectors.dtype)
        query = (signs / self._norms[rows]) @ self._vectors[rows]
        erased = (signs / self._erased_norms[rows]) @ self._eraser(self._vectors[rows])
        before = self._vectors @ query / (self._norms * (np.linalg.norm(query) or 1))
        after = self._erased_cosines(self._vectors @ erased, erased)
        return Rankings(*(_top(s, count, rows if strict else []) for s in (before, after)))

    def moved_most(self, count: int = 20) -> Ranking:
        """Return the rows that erasure moved furthest, relative to their length."""
        return _top(self._edits / self._norms, count, [])

    def nearest(self, rows: Array) -> tuple[Array, Array]:
        """Return each row's nearest other row, before and after erasure."""
        rankings = [self.neighbours(int(row), 1) for row in rows]
        return np.array([r.before[0][0] for r in rankings]), np.array(
            [r.after[0][0] for r in rankings]
        )
