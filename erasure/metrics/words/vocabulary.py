"""Find a word's row, or say what is near to its spelling."""

import difflib
import re
from collections.abc import Iterable

import pandas as pd

from erasure.dataset import Dataset, row_captions
from erasure.errors import InputError, listed, quoted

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
