"""Decide which of a table's columns are the vectors, or the text to encode."""

import re
from collections import defaultdict
from fnmatch import fnmatchcase

import numpy as np
import pyarrow.compute as pc

from erasure.errors import InputError, listed, quoted
from erasure.io.reading import Reading
from erasure.io.tables.cells import ID_NAME, matches
from erasure.io.tables.list_cells import is_text_type, list_rank
from erasure.io.tables.sparse_cells import sparse_columns
from erasure.io.tables.table import Table
from erasure.utils.arrays import Array
from erasure.utils.limits import MAX_OBVIOUS_CLASSES

_LABEL_NAME = re.compile(r"(?i)labels?|target|class")
_DIMENSION_NAME = re.compile(r"(?:[dexv]|dim[a-z]*|emb[a-z]*|vec[a-z]*)?[_ .]*#")
VECTOR_NAME = re.compile(
    r"(?i)(?:.*[_ .])?(?:emb|embeddings?|vec|vectors?|features?)(?:\.(?:values|float|base64))?"
)
_TEXT_NAME = re.compile(r"(?i)(?:.*[_ .])?(?:text|sentence|review|content|bio|body|comment)s?")
_SNIFFED_ROWS = 1000
_ENOUGH_TO_JUDGE = 5
_MORE_THAN_COUNTERS = 8


def is_id(table: Table, position: int) -> bool:
    return position in table.indexes or bool(ID_NAME.fullmatch(table.names[position]))


def _numbers_rows(table: Table, position: int) -> bool:
    """Return True if a column only counts the rows, and the table is long enough to tell."""
    return table.rows >= _ENOUGH_TO_JUDGE and table.counts_rows(position)


def _looks_like_labels(name: str, numbers: Array) -> bool:
    present = numbers[np.isfinite(numbers)]
    if _LABEL_NAME.fullmatch(name) or len(present) < 0.8 * len(numbers):
        return True
    if (present != np.round(present)).any():
        return False
    distinct = len(np.unique(present))
    return distinct <= MAX_OBVIOUS_CLASSES or distinct == len(present)


def _numbered_columns(table: Table, free: list[int]) -> list[int]:
    """Return the likeliest set of numbered columns, such as dim_0 and dim_1, in numeric order."""
    families = defaultdict(list)
    for i in free if table.has_header else []:
        families[re.sub(r"\d+", "#", table.names[i]).lower()].append(i)
    numeric = table.is_numeric[free].sum()
    sizes = {pattern: table.is_numeric[members].sum() for pattern, members in families.items()}
    likely = [
        pattern
        for pattern, size in sizes.items()
        if size >= (2 if _DIMENSION_NAME.fullmatch(pattern) else max(2, 0.75 * numeric))
    ]
    pattern = max(likely, key=lambda key: (key.startswith("dim"), sizes[key]), default=None)
    if pattern is None:
        return []
    members = families[pattern]
    if pattern in ("#", "column #"):  # pandas numbers every column, words and row numbers too
        members = [i for i in members if table.is_numeric[i]]
        if _numbers_rows(table, members[0]):
            members = members[1:]
    return sorted(members, key=lambda i: [int(n) for n in re.findall(r"\d{1,9}", table.names[i])])


def _measured(table: Table, free: list[int]) -> list[int]:
    """Return the numeric columns among `free` that do not look like labels."""
    numeric = [i for i in free if table.is_numeric[i]]
    columns = zip(numeric, table.numbers(numeric).T, strict=True)
    return [i for i, column in columns if not _looks_like_labels(table.names[i], column)]


def _numeric_dimensions(table: Table, free: list[int], has_prose: bool) -> list[int]:
    """Choose the numeric columns that are the vectors, in a table without numbered columns."""
    numeric, measured = [i for i in free if table.is_numeric[i]], _measured(table, free)
    if has_prose and len(numeric) < 10:
        return []  # ratings and prices beside a text
    if not table.has_header and measured:
        # Without a header, assume that labels are at either end. A constant column is a dimension.
        measured = [
            i
            for i in numeric
            if measured[0] <= i <= measured[-1] or np.ptp(table.numbers([i])) == 0
        ]
    if len(measured) >= max(2, len(numeric) / 4):
        return measured
    # Too few columns look like measurements, so the integers are probably counts or pixels.
    return [
        i
        for i in numeric
        if not _LABEL_NAME.fullmatch(table.names[i]) and not _numbers_rows(table, i)
    ]


def _words_per_cell(table: Table, position: int) -> float:
    """Estimate the mean number of words in a cell. Return 0 unless the cells are mostly letters."""
    cells = table.cells(position)[:_SNIFFED_ROWS]
    if not is_text_type(cells.type):
        return 0
    text = " ".join(cells.drop_null().to_pylist())
    letters = sum(map(str.isalpha, text[:100_000]))
    if 2 * letters <= len("".join(text[:100_000].split())):
        return 0
    # Estimate from the length too, for scripts that are written without spaces.
    return max(len(text.split()), len(text.encode()) / 12) / max(1, pc.count(cells).as_py())


def _matching_columns(table: Table, patterns: tuple[str, ...]) -> list[int]:
    """Return the columns that match names, ranges such as `a..z`, or wildcards such as `dim_*`."""
    position = {name: i for i, name in enumerate(table.names)}
    chosen: list[int] = []
    for pattern in patterns:
        if pattern in position:
            matched = [position[pattern]]
        elif f"{pattern}.values" in position:  # as Spark and some stores wrap a vector
            matched = [position[f"{pattern}.values"]]
        else:
            matched = [i for name, i in position.items() if fnmatchcase(name, pattern)]
            for dots in re.finditer(r"(?=\.\.)", pattern):
                first, last = pattern[: dots.start()], pattern[dots.start() + 2 :]
                if first in position and last in position:
                    span = range(position[first], position[last] + 1)
                    matched = [i for i in span if table.is_numeric[i]]
            matched = [i for i in matched if not is_id(table, i)]
        if not matched:
            raise InputError(
                f"{table.name} has no column {quoted(pattern)} to take vectors from. Choose from "
                f"{listed(table.names, 20)}."
            )
        chosen += matched
    return list(dict.fromkeys(chosen))


class ColumnRoles:
    """A table's columns, sorted by what they could be. All are given by position.

    lists: the columns of lists, each with whether it holds fractions and its length.
    embeddings: the columns of lists that look like embeddings.
    sparse, of_sparse: the columns of sparse vectors, and those with their indices and sizes.
    words: the columns of text, each with its mean number of words in a cell.
    free: every column except ids and `of_sparse`.
    labels: the columns that the user named as labels.
    """

    def __init__(self, table: Table, reading: Reading, has_labels_file: bool) -> None:
        self.table, self.options = table, reading.options
        self.label_names = reading.chosen.label_columns
        self.is_bare = has_labels_file and not table.has_header and table.is_numeric.all()
        others = [int(i) for i in np.flatnonzero(~table.is_numeric)]
        self.sparse = sparse_columns(table)
        # A sparse vector's indices and size are neither labels nor vectors of their own.
        self.of_sparse = {i for columns in self.sparse.values() for i in columns.companions}
        others = [i for i in others if i not in self.of_sparse]
        ranks = {i: list_rank(table.cells(i)) for i in others}
        ranks |= {i: (True, max(2, ranks[i][1])) for i in self.sparse}
        self.lists = {i: rank for i, rank in ranks.items() if rank[1] > 1}
        words = {i: _words_per_cell(table, i) for i in others if i not in self.lists}
        self.words = {i: count for i, count in words.items() if count}
        self.free = [i for i in range(len(table.names)) if not is_id(table, i)]
        self.free = [i for i in self.free if i not in self.of_sparse]
        self.labels = {i for i in self.free if table.names[i] in self.label_names}
        self.has_prose = any(count >= 4 for count in self.words.values())
        # Any other list is an ordinary column unless it is chosen.
        self.embeddings = {i for i in self.lists if self._is_embedding(i)} - self.labels

    def _is_embedding(self, position: int) -> bool:
        is_long, is_named, has_fractions, _ = self._likelihood_of_list(position)
        is_typed = not is_text_type(self.table.cells(position).type)
        return is_named or position in self.sparse or (is_long and (has_fractions or is_typed))

    def _may_be_vectors(self, position: int, free: list[int]) -> bool:
        """Return True if a column of lists could be the vectors.

        Short lists need more evidence, because they are often phone numbers, coordinates or tags.
        """
        is_long, is_named, has_fractions, length = self._likelihood_of_list(position)
        if is_long or is_named or position in self.sparse:
            return True
        if has_fractions:
            return length > len(_measured(self.table, free))
        cells = self.table.cells(position)[:_SNIFFED_ROWS]
        is_bare = is_text_type(cells.type) and not matches(cells, r".*[\])}]").any()
        return not (is_bare or self.has_prose or len(_measured(self.table, free)) > 1)

    def _guess(self, free: list[int]) -> list[int]:
        """Guess which of the `free` columns are the vectors. Return an empty list if none are."""
        table = self.table
        if self.is_bare and len(free) > 1:  # only numbers, and the labels are in another file
            return free[1:] if _numbers_rows(table, free[0]) else free
        family = _numbered_columns(table, free)
        lists = [i for i in free if i in self.lists and self.lists[i][1] > len(family)]
        if lists := [i for i in lists if self._may_be_vectors(i, free)]:
            # A store for hybrid search keeps its keywords in the sparse vector, so prefer dense.
            dense = [i for i in lists if i not in self.sparse and self._is_embedding(i)]
            return [max(dense or lists, key=self._likelihood_of_list)]
        columns = family or _numeric_dimensions(table, free, self.has_prose)
        return columns if len(columns) > 1 else []

    def _likelihood_of_list(self, position: int) -> tuple[bool, bool, bool, int]:
        """Return a sort key for how likely a column of lists is to be the vectors.

        A name such as `embedding` counts most, unless the lists are very short.
        """
        (has_fractions, length), name = self.lists[position], self.table.names[position]
        is_long = length >= _MORE_THAN_COUNTERS
        return is_long, bool(VECTOR_NAME.fullmatch(name)), has_fractions, length

    def vectors(self) -> list[int]:
        """Return the columns of the vectors: those that the user named, or else a guess.

        The guess is repeated without a label column only if it included that column. So naming a
        column that was taken for a label anyway changes nothing, and every such choice of concept
        and task gives the vectors that `inspect` and the app show.
        """
        if self.options.vector_columns:
            chosen = _matching_columns(self.table, self.options.vector_columns)
            return [i for i in chosen if self.table.names[i] not in self.label_names]
        free = self.free
        while True:
            guess = self._guess(free)
            labels = self.labels.intersection(guess)
            if not labels:
                return guess
            free = [i for i in free if i not in labels]

    def text(self) -> int:
        """Return the column of text to encode: the one that the user named, or else a guess."""
        table, names = self.table, self.table.names
        for name in self.options.text:
            if name not in names:
                raise InputError(
                    f"{table.name} has no text column {quoted(name)}. Choose from "
                    f"{listed(names, 20)}."
                )
        if self.options.text:
            return names.index(self.options.text[0])
        candidates = [i for i in self.free if i in self.words and i not in self.labels]
        if not candidates:
            raise InputError(
                f"{table.name} has no vectors. Its columns are {listed(names)}. Vectors need at "
                "least two columns of numbers, a column of lists, or a column of text to encode. "
                "Add those, or use this file as the labels of another file."
            )

        def likelihood(i: int) -> tuple[bool, float]:
            variety = pc.count_distinct(table.cells(i)[:_SNIFFED_ROWS]).as_py()
            return bool(_TEXT_NAME.fullmatch(names[i])), variety * self.words[i]

        return max(candidates, key=likelihood)
