"""Find a word's row, and search the vectors before and after erasure without an erased copy.

An erased vector is x - codes(x) @ left.T, so its product with anything follows from the original's
and from a few numbers a word. For a map that is no projection, the codes are the whole edit.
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
    """A column called `word` or the like, or else one of single words that hardly recur."""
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
    """Separated by commas or lines; without any, by spaces."""
    parts = re.split(r"[,;\n]", text) if re.search(r"[,;\n]", text.strip()) else text.split()
    return list(dict.fromkeys(word for part in parts if (word := part.strip())))


class Vocabulary:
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
        spellings = (word, word.lower(), word.capitalize(), word.replace(" ", "_"))
        return next((self._rows[s] for s in spellings if s and s in self._rows), None)

    def rows(self, words: Iterable[str]) -> tuple[list[int], list[str]]:
        """The rows of those that it has, and the words that it lacks."""
        found = {word: self.find(word) for word in words}
        rows = dict.fromkeys(row for row in found.values() if row is not None)
        return list(rows), [word for word, row in found.items() if row is None]

    def suggestions(self, word: str) -> list[str]:
        word = word.lower()[:50]
        alike = [w for w in self.words[:_SUGGESTED_FROM] if abs(len(w) - len(word)) <= 2]
        return difflib.get_close_matches(word, alike, 5, 0.7) or difflib.get_close_matches(
            word, alike[:20_000], 3, 0.4
        )

    def row(self, word: str) -> int:
        if (row := self.find(word)) is not None:
            return row
        close = self.suggestions(word)
        advice = f"Did you mean {listed(close)}?" if close else "Try a commoner word."
        raise InputError(f"There is no vector for {quoted(word)}. {advice}")


Ranking = list[tuple[int, float]]


@dataclass(frozen=True)
class Rankings:
    """Rows and their cosines, the nearest first."""

    before: Ranking
    after: Ranking


def _top(scores: Array, count: int, without: list[int]) -> Ranking:
    scores[without] = -np.inf
    count = min(count, len(scores) - len(set(without)))
    if count < 1:
        return []
    # A sample's top bounds the whole top from below, which leaves few rows to sort.
    sample = scores[:: max(1, len(scores) // (400 * count))]
    rows = np.flatnonzero(scores >= np.partition(sample, -count)[-count])
    rows = rows[np.argsort(-scores[rows], kind="stable")[:count]]
    return [(int(row), float(scores[row])) for row in rows]


class Space:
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
        """`products` are those of the original vectors with `query`. They are overwritten."""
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
        """In one pass over the vectors."""
        products = self._vectors @ self._vectors[row]
        before = _top(products / (self._norms * self._norms[row]), count, [row])
        products -= np.dot(self._along_left, self._codes[row])
        after = self._erased_cosines(products, self._eraser(self._vectors[row]))
        return Rankings(before, _top(after, count, [row]))

    def analogy(self, a: int, b: int, c: int, count: int = 5, *, strict: bool = True) -> Rankings:
        """`a` is to `b` as `c` is to what? If `strict`, the answer is none of the three."""
        rows, signs = [a, b, c], np.array([-1, 1, 1], self._vectors.dtype)
        query = (signs / self._norms[rows]) @ self._vectors[rows]
        erased = (signs / self._erased_norms[rows]) @ self._eraser(self._vectors[rows])
        before = self._vectors @ query / (self._norms * (np.linalg.norm(query) or 1))
        after = self._erased_cosines(self._vectors @ erased, erased)
        return Rankings(*(_top(s, count, rows if strict else []) for s in (before, after)))

    def moved_most(self, count: int = 20) -> Ranking:
        """By the edit's length over the vector's."""
        return _top(self._edits / self._norms, count, [])

    def nearest(self, rows: Array) -> tuple[Array, Array]:
        """Each row's nearest other row, before and after."""
        found = [self.neighbours(int(row), 1) for row in rows]
        return np.array([f.before[0][0] for f in found]), np.array([f.after[0][0] for f in found])
