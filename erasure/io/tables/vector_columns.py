"""Which of a table's columns are the vectors, or the text to encode."""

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
    return table.rows >= _ENOUGH_TO_JUDGE and table.counts_rows(position)


def _looks_like_labels(name: str, numbers: Array) -> bool:
    present = numbers[np.isfinite(numbers)]
    if _LABEL_NAME.fullmatch(name) or len(present) < 0.8 * len(numbers):
        return True
    if (present != np.round(present)).any():
        return False
    distinct = len(np.unique(present))
    return distinct <= MAX_OBVIOUS_CLASSES or distinct == len(present)


def _family(table: Table, free: list[int]) -> list[int]:
    """Numbered columns such as dim_0, dim_1, ..., in the order of their numbers."""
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
    """The numbers that are not labels."""
    numeric = [i for i in free if table.is_numeric[i]]
    columns = zip(numeric, table.numbers(numeric).T, strict=True)
    return [i for i, column in columns if not _looks_like_labels(table.names[i], column)]


def _numbers(table: Table, free: list[int], has_prose: bool) -> list[int]:
    numeric, measured = [i for i in free if table.is_numeric[i]], _measured(table, free)
    if has_prose and len(numeric) < 10:
        return []  # ratings and prices beside a text
    if not table.has_header and measured:
        # Without names, labels stand at either end, and a constant is a dead dimension.
        measured = [
            i
            for i in numeric
            if measured[0] <= i <= measured[-1] or np.ptp(table.numbers([i])) == 0
        ]
    if len(measured) >= max(2, len(numeric) / 4):
        return measured
    # Counts or pixels.
    return [
        i
        for i in numeric
        if not _LABEL_NAME.fullmatch(table.names[i]) and not _numbers_rows(table, i)
    ]


def _words_per_cell(table: Table, position: int) -> float:
    """0 unless the column is text, mostly of letters."""
    cells = table.cells(position)[:_SNIFFED_ROWS]
    if not is_text_type(cells.type):
        return 0
    text = " ".join(cells.drop_null().to_pylist())
    letters = sum(map(str.isalpha, text[:100_000]))
    if 2 * letters <= len("".join(text[:100_000].split())):
        return 0
    # By length too, for scripts that are written without spaces.
    return max(len(text.split()), len(text.encode()) / 12) / max(1, pc.count(cells).as_py())


def _named(table: Table, patterns: tuple[str, ...]) -> list[int]:
    """Each pattern is a name, a range such as `a..z`, or a wildcard such as `dim_*`."""
    position = {name: i for i, name in enumerate(table.names)}
    chosen: list[int] = []
    for pattern in patterns:
        if pattern in position:
            found = [position[pattern]]
        elif f"{pattern}.values" in position:  # as Spark and some stores wrap a vector
            found = [position[f"{pattern}.values"]]
        else:
            found = [i for name, i in position.items() if fnmatchcase(name, pattern)]
            for dots in re.finditer(r"(?=\.\.)", pattern):
                first, last = pattern[: dots.start()], pattern[dots.start() + 2 :]
                if first in position and last in position:
                    span = range(position[first], position[last] + 1)
                    found = [i for i in span if table.is_numeric[i]]
            found = [i for i in found if not is_id(table, i)]
        if not found:
            raise InputError(
                f"{table.name} has no column {quoted(pattern)} to take vectors from. Choose from "
                f"{listed(table.names, 20)}."
            )
        chosen += found
    return list(dict.fromkeys(chosen))


class ColumnRoles:
    """The columns that could be vectors or text."""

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
        """A few numbers in a cell are as often a phone number, a place or some tags."""
        is_long, is_named, has_fractions, length = self._likelihood_of_list(position)
        if is_long or is_named or position in self.sparse:
            return True
        if has_fractions:
            return length > len(_measured(self.table, free))
        cells = self.table.cells(position)[:_SNIFFED_ROWS]
        is_bare = is_text_type(cells.type) and not matches(cells, r".*[\])}]").any()
        return not (is_bare or self.has_prose or len(_measured(self.table, free)) > 1)

    def _guess(self, free: list[int]) -> list[int]:
        table = self.table
        if self.is_bare and len(free) > 1:  # its labels are elsewhere
            return free[1:] if _numbers_rows(table, free[0]) else free
        family = _family(table, free)
        lists = [i for i in free if i in self.lists and self.lists[i][1] > len(family)]
        if lists := [i for i in lists if self._may_be_vectors(i, free)]:
            # A store that searches both ways keeps its keywords in the sparse vector.
            dense = [i for i in lists if i not in self.sparse and self._is_embedding(i)]
            return [max(dense or lists, key=self._likelihood_of_list)]
        found = family or _numbers(table, free, self.has_prose)
        return found if len(found) > 1 else []

    def _likelihood_of_list(self, position: int) -> tuple[bool, bool, bool, int]:
        """A name counts for most, but not on a few counters."""
        (has_fractions, length), name = self.lists[position], self.table.names[position]
        is_long = length >= _MORE_THAN_COUNTERS
        return is_long, bool(VECTOR_NAME.fullmatch(name)), has_fractions, length

    def vectors(self) -> list[int]:
        """A column that the guess takes for a label anyway changes nothing by being named as one.
        So every choice of concept and task gives the vectors that `inspect` and the app show."""
        if self.options.vector_columns:
            chosen = _named(self.table, self.options.vector_columns)
            return [i for i in chosen if self.table.names[i] not in self.label_names]
        free = self.free
        while taken := self.labels.intersection(guess := self._guess(free)):
            free = [i for i in free if i not in taken]
        return guess

    def text(self) -> int:
        table, names = self.table, self.table.names
        for wanted in self.options.text:
            if wanted not in names:
                raise InputError(
                    f"{table.name} has no text column {quoted(wanted)}. Choose from "
                    f"{listed(names, 20)}."
                )
        if self.options.text:
            return names.index(self.options.text[0])
        candidates = [i for i in self.free if i in self.words and i not in self.labels]
        if not candidates:
            raise InputError(
                f"{table.name} has no vectors: among its columns ({listed(names)}) there are "
                "neither two of numbers, nor lists, nor text to encode. Add them, or use it as "
                "the labels of another file."
            )

        def likelihood(i: int) -> tuple[bool, float]:
            variety = pc.count_distinct(table.cells(i)[:_SNIFFED_ROWS]).as_py()
            return bool(_TEXT_NAME.fullmatch(names[i])), variety * self.words[i]

        return max(candidates, key=likelihood)
