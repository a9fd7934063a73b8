"""Make a column of labels from a search, from selected points, or from example texts."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from erasure.dataset import Dataset
from erasure.dataset.mending import row_numbers
from erasure.errors import InputError, counted, quoted
from erasure.io.added_labels import AddedColumn
from erasure.metrics.words.concepts import both_ends, labels_of_sides, usual_per_side
from erasure.studies.queries import text_vectors
from erasure.utils.arrays import Array, unit_rows
from erasure.utils.progress import ProgressCallback

LEAST_ROWS, MOST_EXAMPLES = 10, 50
_THE_REST = "the rest"
_LONGEST_EXCERPT = 24


def _excerpt(text: str) -> str:
    """Return the start of a text in quotation marks, for the name of a class."""
    words = " ".join(text.strip('"“”').split())
    if len(words) > _LONGEST_EXCERPT:
        words = f"{words[:_LONGEST_EXCERPT].rstrip()}…"
    return f"“{words}”"


def _labels(data: Dataset, classes: Sequence[str], rows: Sequence[Array]) -> pd.Series:
    """Label each class's rows, or raise InputError if a class is too small to be audited."""
    for name, members in zip(classes, rows, strict=True):
        if len(members) < LEAST_ROWS:
            raise InputError(
                f"The new column's class {quoted(name)} would have only "
                f"{counted(len(members), 'row')}. Each class needs at least {LEAST_ROWS} rows, "
                "and hundreds give a firmer result."
            )
    return labels_of_sides(classes, rows, len(data.vectors)).set_axis(row_numbers(data))


def _against_the_rest(data: Dataset, class_name: str, rows: Array) -> pd.Series:
    others = np.setdiff1d(np.arange(len(data.vectors)), rows)
    return _labels(data, (class_name, _THE_REST), (rows, others))


def from_search(data: Dataset, name: str, query: str, rows: Array) -> AddedColumn:
    """Make a column that tells the rows which a search has found from all the others."""
    labels = _against_the_rest(data, f"contains {_excerpt(query)}", rows)
    return AddedColumn(name, labels, is_model_labelled=False)


def from_selection(data: Dataset, name: str, rows: Array) -> AddedColumn:
    """Make a column that tells the rows which were selected in a plot from all the others."""
    return AddedColumn(name, _against_the_rest(data, "selected", rows), is_model_labelled=True)


def example_lines(typed: Sequence[str]) -> list[list[str]]:
    """Split two typed lists into their examples, or raise InputError if they cannot be used."""
    first, second = ([line.strip() for line in text.splitlines() if line.strip()] for text in typed)
    if not (first and second):
        raise InputError("A list is empty. Type at least one example in each, one on each line.")
    if max(len(first), len(second)) > MOST_EXAMPLES:
        raise InputError(f"A list has over {MOST_EXAMPLES} examples. Keep the most typical ones.")
    if both := [line for line in first if line in second]:
        raise InputError(f"Both lists have {_excerpt(both[0])}. Keep it in one list only.")
    return [first, second]


def from_examples(
    data: Dataset, name: str, typed: Sequence[str], progress: ProgressCallback
) -> AddedColumn:
    """Label the rows that lean most towards each of two lists of texts, and no others.

    The difference between the lists' mean vectors gives a direction, as word pairs do.
    """
    first, second = example_lines(typed)
    vectors = unit_rows(text_vectors(data, [*first, *second], [], progress))
    direction = vectors[: len(first)].mean(axis=0) - vectors[len(first) :].mean(axis=0)
    if np.linalg.norm(direction) < 1e-4:
        raise InputError(
            "The encoder gives both lists the same vectors, so they define no direction. Type "
            "examples that differ in meaning."
        )
    classes = [f"like {_excerpt(examples[0])}" for examples in (first, second)]
    if classes[0] == classes[1]:
        classes = ["like the first list", "like the second list"]
    per_side = max(LEAST_ROWS, usual_per_side(len(data.vectors)))
    rows = both_ends(data.vectors, direction, min(per_side, len(data.vectors) // 2))
    return AddedColumn(name, _labels(data, classes, rows), is_model_labelled=True)
